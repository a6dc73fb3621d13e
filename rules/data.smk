rule fetch:
    """Read or download a data set, on the submitting host."""
    input:
        files=data_files,
    output:
        FETCH,
    log:
        log_of(FETCH),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=Stage(RUN, "fetch"),
    shell:
        RUN_STAGE


rule split:
    """Draw the train, optimization, validation and test rows."""
    input:
        fetch=FETCH,
    output:
        SPLIT,
    log:
        log_of(SPLIT),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory("split"),
        runtime=minutes("split"),
    params:
        stage=Stage(RUN, "split"),
    shell:
        RUN_STAGE
