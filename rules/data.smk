rule fetch:
    """Read or download a data set, on the submitting host."""
    input:
        PLAN.inputs("fetch"),
    output:
        PLAN.output("fetch"),
    log:
        PLAN.log("fetch"),
    localrule: True
    conda:
        PLAN.environment
    threads: PLAN.threads("fetch")
    resources:
        mem_mb=PLAN.memory("fetch"),
        runtime=PLAN.runtime("fetch"),
    params:
        launch=PLAN.launcher("fetch"),
    shell:
        "{params.launch} {threads} {wildcards.job}"


rule split:
    """Draw the train, optimization, validation and test rows."""
    input:
        PLAN.inputs("split"),
    output:
        PLAN.output("split"),
    log:
        PLAN.log("split"),
    conda:
        PLAN.environment
    threads: PLAN.threads("split")
    resources:
        mem_mb=PLAN.memory("split"),
        runtime=PLAN.runtime("split"),
    params:
        launch=PLAN.launcher("split"),
    shell:
        "{params.launch} {threads} {wildcards.job}"
