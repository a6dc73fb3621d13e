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
        command=PLAN.command("fetch"),
    shell:
        "{params.command}"


rule split:
    """Draw the train, optimization, validation and test rows."""
    input:
        PLAN.inputs("split"),
    output:
        PLAN.output("split"),
    log:
        PLAN.log("split"),
    group:
        "prepare"
    conda:
        PLAN.environment
    threads: PLAN.threads("split")
    resources:
        mem_mb=PLAN.memory("split"),
        runtime=PLAN.runtime("split"),
    params:
        command=PLAN.command("split"),
    shell:
        "{params.command}"
