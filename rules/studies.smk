rule correlate:
    """Correlate objectives with the accuracy of random ensembles."""
    input:
        rerun_trigger("correlate"),
        **if_needed(
            "correlate",
            probabilities="<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz",
        ),
        oracle="<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
        diversity="<results>/cache/diversity/{dataset}/{pool}/{repeat}.npz",
    output:
        "<results>/cache/correlate/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/correlate/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("correlate"),
        runtime=minutes("correlate"),
    params:
        stage=stage("correlate"),
    shell:
        RUN_STAGE


rule study:
    """Run a registered study on one pool."""
    input:
        rerun_trigger("study"),
        **if_needed(
            "study",
            probabilities="<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz",
        ),
        oracle="<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz",
        diversity="<results>/cache/diversity/{dataset}/{pool}/{repeat}.npz",
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
    output:
        "<results>/cache/study/{study}/{dataset}/{pool}/{repeat}.npz",
    log:
        "<results>/logs/study/{study}/{dataset}/{pool}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("study"),
        runtime=minutes("study"),
    params:
        stage=stage("study"),
    shell:
        RUN_STAGE


rule complexity:
    """Vary the members' complexity, and measure them on the training rows."""
    input:
        rerun_trigger("complexity"),
        fetch="<results>/cache/fetch/{dataset}.npz",
        split="<results>/cache/split/{dataset}/{repeat}.npz",
    output:
        "<results>/cache/complexity/{dataset}/{repeat}.npz",
    log:
        "<results>/logs/complexity/{dataset}/{repeat}.log",
    conda:
        ENVIRONMENT
    threads: estimates.threads(RUN, "complexity")
    resources:
        mem_mb=memory("complexity"),
        runtime=minutes("complexity"),
    params:
        stage=stage("complexity"),
    shell:
        RUN_STAGE
