rule select:
    """Run one search on one objective, with all its sizes and replications."""
    input:
        **if_needed(
            "select",
            costs=COSTS,
            probabilities=PROBABILITIES,
        ),
        oracle=ORACLE,
        diversity=DIVERSITY,
    output:
        SELECT,
    log:
        log_of(SELECT),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("select"),
        runtime=minutes("select"),
    params:
        stage=Stage(RUN, "select"),
    shell:
        RUN_STAGE


rule evaluate:
    """Fuse and score every selected ensemble, beside the baselines."""
    input:
        **if_needed(
            "evaluate",
            probabilities=PROBABILITIES,
        ),
        oracle=ORACLE,
        select=each("select", SELECT),
    output:
        EVALUATE,
    log:
        log_of(EVALUATE),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("evaluate"),
        runtime=minutes("evaluate"),
    params:
        stage=Stage(RUN, "evaluate"),
    shell:
        RUN_STAGE


rule dynamic:
    """Score the methods that choose members anew for each row."""
    input:
        **if_needed(
            "dynamic",
            probabilities=PROBABILITIES,
        ),
        fetch=FETCH,
        pool=each("pool", POOL),
        oracle=ORACLE,
    output:
        DYNAMIC,
    log:
        log_of(DYNAMIC),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("dynamic"),
        runtime=minutes("dynamic"),
    params:
        stage=Stage(RUN, "dynamic"),
    shell:
        RUN_STAGE


rule baseline:
    """Train and score one classifier on every row outside the test split."""
    input:
        fetch=FETCH,
        split=SPLIT,
    output:
        BASELINE,
    log:
        log_of(BASELINE),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("baseline"),
        runtime=minutes("baseline"),
    params:
        stage=Stage(RUN, "baseline"),
    shell:
        RUN_STAGE


rule export:
    """Save the ensemble that the first repeat recommends, and cross-validate its method."""
    input:
        **if_needed(
            "export",
            probabilities=each("probabilities", PROBABILITIES),
        ),
        fetch=FETCH,
        evaluate=each("evaluate", EVALUATE),
        oracle=each("oracle", ORACLE),
        pool=each("pool", POOL),
    output:
        EXPORT,
    log:
        log_of(EXPORT),
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "export")
    resources:
        mem_mb=memory("export"),
        runtime=minutes("export"),
    params:
        stage=Stage(RUN, "export"),
    shell:
        RUN_STAGE
