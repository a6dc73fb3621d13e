rule select:
    """Run one search on one objective, with all its sizes and replications."""
    input:
        rerun_trigger("select"),
        **if_needed(
            "select",
            costs="<results>/cache/costs/{dataset}/{pool}/{repeat}.npz",
            probabilities="<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz",
        ),
        oracle="<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
        diversity="<results>/cache/diversity/{dataset}/{pool}/{repeat}.npz",
    output:
        "<results>/cache/select/{dataset}/{pool}/{repeat}/{search}/{objective}.npz",
    log:
        "<results>/logs/select/{dataset}/{pool}/{repeat}/{search}/{objective}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("select"),
        runtime=minutes("select"),
    params:
        stage=stage("select"),
    shell:
        RUN_STAGE


rule evaluate:
    """Fuse and score every selected ensemble, beside the baselines."""
    input:
        rerun_trigger("evaluate"),
        **if_needed(
            "evaluate",
            probabilities="<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz",
        ),
        oracle="<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
        select=each(
            "select",
            "<results>/cache/select/{dataset}/{pool}/{repeat}/{search}/{objective}.npz",
        ),
    output:
        "<results>/cache/evaluate/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/evaluate/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("evaluate"),
        runtime=minutes("evaluate"),
    params:
        stage=stage("evaluate"),
    shell:
        RUN_STAGE


rule dynamic:
    """Score the methods that choose members anew for each row."""
    input:
        rerun_trigger("dynamic"),
        **if_needed(
            "dynamic",
            probabilities="<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz",
        ),
        fetch="<results>/cache/fetch/{dataset}.npz",
        pool=if_trained("<results>/cache/pool/{dataset}/{pool}/{repeat}.npz"),
        oracle="<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
    output:
        "<results>/cache/dynamic/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/dynamic/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("dynamic"),
        runtime=minutes("dynamic"),
    params:
        stage=stage("dynamic"),
    shell:
        RUN_STAGE


rule baseline:
    """Train and score one classifier on every row outside the test split."""
    input:
        rerun_trigger("baseline"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
    output:
        "<results>/cache/baseline/{dataset}/{repeat}/{baseline}.npz",
    log:
        "<results>/logs/baseline/{dataset}/{repeat}/{baseline}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("baseline"),
        runtime=minutes("baseline"),
    params:
        stage=stage("baseline"),
    shell:
        RUN_STAGE


rule export:
    """Save the ensemble that the first repeat recommends, and cross-validate its method."""
    input:
        rerun_trigger("export"),
        **if_needed(
            "export",
            probabilities=each(
                "probabilities", "<results>/cache/probabilities/{dataset}/{pool}/0.npz"
            ),
        ),
        fetch="<results>/cache/fetch/{dataset}.npz",
        evaluate=each("evaluate", "<results>/cache/evaluate/{dataset}/{pool}/0.npz"),
        oracle=each("oracle", "<results>/cache/oracle/{dataset}/{pool}/0.npz"),
        pool=each("pool", "<results>/cache/pool/{dataset}/{pool}/0.npz"),
    output:
        "<results>/cache/export/{dataset}.npz",
    log:
        "<results>/logs/export/{dataset}.log",
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "export")
    resources:
        mem_mb=memory("export"),
        runtime=minutes("export"),
    params:
        stage=stage("export"),
    shell:
        RUN_STAGE
