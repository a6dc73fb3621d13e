rule tables:
    """Gather the tables, the models and the record of the run."""
    input:
        fetch=each("fetch", FETCH),
        split=each("split", SPLIT),
        oracle=each("oracle", ORACLE),
        correlate=each("correlate", CORRELATE),
        study=each("study", STUDY),
        complexity=each("complexity", COMPLEXITY),
        evaluate=each("evaluate", EVALUATE),
        dynamic=each("dynamic", DYNAMIC),
        baseline=each("baseline", BASELINE),
        pool=each("pool", POOL),
        export=each("export", EXPORT),
    output:
        TABLES,
        [report(update(path), category="Tables") for path in published("tables")],
    log:
        log_of(TABLES),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=Stage(RUN, "tables"),
    shell:
        RUN_STAGE


rule report:
    """Write the page, and its tables and figures for papers."""
    input:
        tables=TABLES,
    output:
        REPORT,
        [report(update(path), category="Report") for path in published("report")],
    log:
        log_of(REPORT),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=Stage(RUN, "report"),
    shell:
        RUN_STAGE


rule earlier_file:
    """Bring a figure that is asked for by name up to date, or say that it is no longer made."""
    input:
        REPORT,
    output:
        update(in_results("{name}")),
    log:
        "<results>/logs/earlier_file/{name}.log",
    wildcard_constraints:
        name=published_earlier(),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "test -f {output:q} && touch {output:q} || "
        "{{ echo ensel: this config no longer makes {output:q} | tee {log:q} >&2; exit 1; }}"
