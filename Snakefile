include: "rules/common.smk"
include: "rules/files.smk"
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


for plugin in RUN.tasks.plugins:
    if plugin.endswith(".smk"):

        include: Path(plugin).absolute()
