rule complexity:
    """Vary the members' complexity, and measure them on the training rows."""
    input:
        PLAN.inputs("complexity"),
    output:
        PLAN.output("complexity"),
    log:
        PLAN.log("complexity"),
    conda:
        PLAN.environment
    threads: PLAN.threads("complexity")
    resources:
        mem_mb=PLAN.memory("complexity"),
        runtime=PLAN.runtime("complexity"),
    params:
        launch=PLAN.launcher("complexity"),
    shell:
        "{params.launch} {threads} {wildcards.job}"
