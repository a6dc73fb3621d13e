rule select:
    """Run one search on one objective, with all its sizes and replications."""
    input:
        PLAN.inputs("select"),
    output:
        PLAN.output("select"),
    log:
        PLAN.log("select"),
    conda:
        PLAN.environment
    threads: PLAN.threads("select")
    resources:
        mem_mb=PLAN.memory("select"),
        runtime=PLAN.runtime("select"),
    params:
        launch=PLAN.launcher("select"),
    shell:
        "{params.launch} {threads} {wildcards.job}"


rule evaluate:
    """Fuse and score every selected ensemble, beside the baselines."""
    input:
        PLAN.inputs("evaluate"),
    output:
        PLAN.output("evaluate"),
    log:
        PLAN.log("evaluate"),
    conda:
        PLAN.environment
    threads: PLAN.threads("evaluate")
    resources:
        mem_mb=PLAN.memory("evaluate"),
        runtime=PLAN.runtime("evaluate"),
    params:
        launch=PLAN.launcher("evaluate"),
    shell:
        "{params.launch} {threads} {wildcards.job}"
