rule correlate:
    """Correlate objectives with the accuracy of random ensembles."""
    input:
        **if_needed(
            "correlate",
            probabilities=PROBABILITIES,
        ),
        oracle=ORACLE,
        diversity=DIVERSITY,
    output:
        CORRELATE,
    log:
        log_of(CORRELATE),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("correlate"),
        runtime=minutes("correlate"),
    params:
        stage=Stage(RUN, "correlate"),
    shell:
        RUN_STAGE


rule study:
    """Run a registered study on one pool."""
    input:
        **if_needed(
            "study",
            probabilities=PROBABILITIES,
        ),
        oracle=ORACLE,
        diversity=DIVERSITY,
        fetch=FETCH,
        split=SPLIT,
    output:
        STUDY,
    log:
        log_of(STUDY),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("study"),
        runtime=minutes("study"),
    params:
        stage=Stage(RUN, "study"),
    shell:
        RUN_STAGE


rule complexity:
    """Vary the members' complexity, and measure them on the training rows."""
    input:
        fetch=FETCH,
        split=SPLIT,
    output:
        COMPLEXITY,
    log:
        log_of(COMPLEXITY),
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "complexity")
    resources:
        mem_mb=memory("complexity"),
        runtime=minutes("complexity"),
    params:
        stage=Stage(RUN, "complexity"),
    shell:
        RUN_STAGE
