rule correlate:
    """Correlate objectives with the accuracy of random ensembles."""
    input:
        PLAN.inputs("correlate"),
    output:
        PLAN.output("correlate"),
    log:
        PLAN.log("correlate"),
    conda:
        PLAN.environment
    threads: PLAN.threads("correlate")
    resources:
        mem_mb=PLAN.memory("correlate"),
        runtime=PLAN.runtime("correlate"),
    params:
        launch=PLAN.launcher("correlate"),
    shell:
        "{params.launch} {threads} {wildcards.job}"
