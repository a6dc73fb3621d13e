rule fetch:
    """Read or download a data set, on the submitting host."""
    input:
        rerun_trigger("fetch"),
        files=data_files,
    output:
        "<results>/cache/fetch/{dataset}.npz",
    log:
        "<results>/logs/fetch/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("fetch"),
    shell:
        RUN_STAGE


rule split:
    """Draw the train, optimization, validation and test rows."""
    input:
        rerun_trigger("split"),
        fetch="<results>/cache/fetch/{dataset}.npz",
    output:
        "<results>/cache/split/{dataset}/{repeat}.npz",
    log:
        "<results>/logs/split/{dataset}/{repeat}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("split"),
        runtime=minutes("split"),
    params:
        stage=stage("split"),
    shell:
        RUN_STAGE
