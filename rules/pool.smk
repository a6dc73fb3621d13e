rule member:
    """Train one whole learner, and get its out-of-fold probabilities."""
    input:
        rerun_trigger("member"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
    output:
        "<results>/cache/member/{dataset}/{pool}/{repeat}/{member}.npz",
    log:
        "<results>/logs/member/{dataset}/{pool}/{repeat}/{member}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("member"),
        runtime=minutes("member"),
    params:
        stage=stage("member"),
    shell:
        RUN_STAGE


rule pool:
    """Train the members with a generator, or gather the whole learners."""
    input:
        rerun_trigger("pool"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
        member=each(
            "member", "<results>/cache/member/{dataset}/{pool}/{repeat}/{member}.npz"
        ),
    output:
        "<results>/cache/pool/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/pool/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "pool")
    resources:
        mem_mb=memory("pool"),
        runtime=minutes("pool"),
    params:
        stage=stage("pool"),
    shell:
        RUN_STAGE


rule oracle:
    """Record each member's labels, and where they are right, on every split."""
    input:
        rerun_trigger("oracle"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
        pool=if_trained("<results>/cache/pool/{dataset}/{pool}/{repeat}.npz"),
    output:
        "<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/oracle/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "oracle")
    resources:
        mem_mb=memory("oracle"),
        runtime=minutes("oracle"),
    params:
        stage=stage("oracle"),
    shell:
        RUN_STAGE


rule probabilities:
    """Record each member's probabilities, if a later stage needs them."""
    input:
        rerun_trigger("probabilities"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
        pool=if_trained("<results>/cache/pool/{dataset}/{pool}/{repeat}.npz"),
    output:
        "<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/probabilities/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "probabilities")
    resources:
        mem_mb=memory("probabilities"),
        runtime=minutes("probabilities"),
    params:
        stage=stage("probabilities"),
    shell:
        RUN_STAGE


rule costs:
    """Measure each member's time and size, if a search has its costs in those units."""
    input:
        rerun_trigger("costs"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        pool=if_trained("<results>/cache/pool/{dataset}/{pool}/{repeat}.npz"),
    output:
        "<results>/cache/costs/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/costs/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("costs"),
        runtime=minutes("costs"),
    params:
        stage=stage("costs"),
    shell:
        RUN_STAGE


rule diversity:
    """Make the members' errors and the ten pair tables."""
    input:
        rerun_trigger("diversity"),
        oracle="<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
    output:
        "<results>/cache/diversity/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/diversity/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("diversity"),
        runtime=minutes("diversity"),
    params:
        stage=stage("diversity"),
    shell:
        RUN_STAGE
