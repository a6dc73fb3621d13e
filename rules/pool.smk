rule pool:
    """Train the members."""
    input:
        PLAN.inputs("pool"),
    output:
        PLAN.output("pool"),
    log:
        PLAN.log("pool"),
    conda:
        PLAN.environment
    threads: PLAN.threads("pool")
    resources:
        mem_mb=PLAN.memory("pool"),
        runtime=PLAN.runtime("pool"),
    params:
        launch=PLAN.launcher("pool"),
    shell:
        "{params.launch} {threads} {wildcards.job}"


rule oracle:
    """Record each member's labels, and where they are right, on every split."""
    input:
        PLAN.inputs("oracle"),
    output:
        PLAN.output("oracle"),
    log:
        PLAN.log("oracle"),
    conda:
        PLAN.environment
    threads: PLAN.threads("oracle")
    resources:
        mem_mb=PLAN.memory("oracle"),
        runtime=PLAN.runtime("oracle"),
    params:
        launch=PLAN.launcher("oracle"),
    shell:
        "{params.launch} {threads} {wildcards.job}"


rule probabilities:
    """Record each member's probabilities, if a later stage needs them."""
    input:
        PLAN.inputs("probabilities"),
    output:
        PLAN.output("probabilities"),
    log:
        PLAN.log("probabilities"),
    conda:
        PLAN.environment
    threads: PLAN.threads("probabilities")
    resources:
        mem_mb=PLAN.memory("probabilities"),
        runtime=PLAN.runtime("probabilities"),
    params:
        launch=PLAN.launcher("probabilities"),
    shell:
        "{params.launch} {threads} {wildcards.job}"


rule diversity:
    """Make the members' errors and the ten pair tables."""
    input:
        PLAN.inputs("diversity"),
    output:
        PLAN.output("diversity"),
    log:
        PLAN.log("diversity"),
    conda:
        PLAN.environment
    threads: PLAN.threads("diversity")
    resources:
        mem_mb=PLAN.memory("diversity"),
        runtime=PLAN.runtime("diversity"),
    params:
        launch=PLAN.launcher("diversity"),
    shell:
        "{params.launch} {threads} {wildcards.job}"
