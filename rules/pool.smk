rule member:
    """Train one whole learner, and get its out-of-fold probabilities."""
    input:
        fetch=FETCH,
        split=SPLIT,
    output:
        MEMBER,
    log:
        log_of(MEMBER),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("member"),
        runtime=minutes("member"),
    params:
        stage=Stage(RUN, "member"),
    shell:
        RUN_STAGE


rule pool:
    """Train the members with a generator, or gather the whole learners."""
    input:
        fetch=FETCH,
        split=SPLIT,
        member=each("member", MEMBER),
    output:
        POOL,
    log:
        log_of(POOL),
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "pool")
    resources:
        mem_mb=memory("pool"),
        runtime=minutes("pool"),
    params:
        stage=Stage(RUN, "pool"),
    shell:
        RUN_STAGE


rule oracle:
    """Record each member's labels, and where they are right, on every split."""
    input:
        fetch=FETCH,
        split=SPLIT,
        pool=each("pool", POOL),
    output:
        ORACLE,
    log:
        log_of(ORACLE),
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "oracle")
    resources:
        mem_mb=memory("oracle"),
        runtime=minutes("oracle"),
    params:
        stage=Stage(RUN, "oracle"),
    shell:
        RUN_STAGE


rule probabilities:
    """Record each member's probabilities, if a later stage needs them."""
    input:
        fetch=FETCH,
        split=SPLIT,
        pool=each("pool", POOL),
    output:
        PROBABILITIES,
    log:
        log_of(PROBABILITIES),
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "probabilities")
    resources:
        mem_mb=memory("probabilities"),
        runtime=minutes("probabilities"),
    params:
        stage=Stage(RUN, "probabilities"),
    shell:
        RUN_STAGE


rule costs:
    """Measure each member's time and size, if a search has its costs in those units."""
    input:
        fetch=FETCH,
        pool=each("pool", POOL),
    output:
        COSTS,
    log:
        log_of(COSTS),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("costs"),
        runtime=minutes("costs"),
    params:
        stage=Stage(RUN, "costs"),
    shell:
        RUN_STAGE


rule diversity:
    """Make the members' errors and the ten pair tables."""
    input:
        oracle=ORACLE,
    output:
        DIVERSITY,
    log:
        log_of(DIVERSITY),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("diversity"),
        runtime=minutes("diversity"),
    params:
        stage=Stage(RUN, "diversity"),
    shell:
        RUN_STAGE
