include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/pool.smk"
include: "rules/correlation.smk"
include: "rules/selection.smk"
include: "rules/complexity.smk"
include: "rules/publish.smk"


rule all:
    default_target: True
    input:
        PLAN.targets,


onsuccess:
    print(f"The report is in {PLAN.published('report')[0]}", file=sys.stderr)
