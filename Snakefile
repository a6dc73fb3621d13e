include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/pool.smk"
include: "rules/studies.smk"
include: "rules/selection.smk"
include: "rules/publish.smk"


rule all:
    default_target: HAS_FIRST_RULE
    input:
        published("tables"),
        published("report"),


for rule_file in RUN.tasks.rule_files:

    include: Path(rule_file).absolute()


onstart:
    gc.freeze()
    gc.enable()


onsuccess:
    announce_report()
