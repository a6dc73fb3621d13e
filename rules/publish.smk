rule export:
    """Save the ensemble that the validation rows recommend."""
    input:
        PLAN.inputs("export"),
    output:
        PLAN.output("export"),
    log:
        PLAN.log("export"),
    conda:
        PLAN.environment
    threads: PLAN.threads("export")
    resources:
        mem_mb=PLAN.memory("export"),
        runtime=PLAN.runtime("export"),
    params:
        launch=PLAN.launcher("export"),
    shell:
        "{params.launch} {threads} {wildcards.job}"


rule tables:
    """Gather the tables, the models and the record of the run."""
    input:
        PLAN.inputs("tables"),
    output:
        PLAN.output("tables"),
        [report(update(path), category="Tables") for path in PLAN.published("tables")],
    log:
        PLAN.log("tables"),
    conda:
        PLAN.environment
    threads: PLAN.threads("tables")
    resources:
        mem_mb=PLAN.memory("tables"),
        runtime=PLAN.runtime("tables"),
    params:
        launch=PLAN.launcher("tables"),
    shell:
        "{params.launch} {threads}"


rule report:
    """Write the page, and its tables and figures for papers."""
    input:
        PLAN.inputs("report"),
    output:
        PLAN.output("report"),
        [report(update(path), category="Report") for path in PLAN.published("report")],
    log:
        PLAN.log("report"),
    conda:
        PLAN.environment
    threads: PLAN.threads("report")
    resources:
        mem_mb=PLAN.memory("report"),
        runtime=PLAN.runtime("report"),
    params:
        launch=PLAN.launcher("report"),
    shell:
        "{params.launch} {threads}"
