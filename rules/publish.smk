rule tables:
    """Gather the tables, the models and the record of the run."""
    input:
        guarded_rerun_trigger("tables"),
        split=each("split", "<results>/cache/split/{dataset}/{repeat}.npz"),
        oracle=each("oracle", "<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz"),
        correlate=each(
            "correlate", "<results>/cache/correlate/{dataset}/{pool}/{repeat}.npz"
        ),
        study=each(
            "study", "<results>/cache/study/{study}/{dataset}/{pool}/{repeat}.npz"
        ),
        complexity=each(
            "complexity", "<results>/cache/complexity/{dataset}/{repeat}.npz"
        ),
        evaluate=each(
            "evaluate", "<results>/cache/evaluate/{dataset}/{pool}/{repeat}.npz"
        ),
        dynamic=each("dynamic", "<results>/cache/dynamic/{dataset}/{pool}/{repeat}.npz"),
        baseline=each(
            "baseline", "<results>/cache/baseline/{dataset}/{repeat}/{baseline}.npz"
        ),
        pool=each("pool", "<results>/cache/pool/{dataset}/{pool}/{repeat}.npz"),
        export=each("export", "<results>/cache/export/{dataset}.npz"),
    output:
        "<results>/cache/tables.npz",
        [report(update(path), category="Tables") for path in published("tables")],
    log:
        "<results>/logs/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("tables"),
    shell:
        RUN_STAGE


rule report:
    """Write the page, and its tables and figures for papers."""
    input:
        guarded_rerun_trigger("report"),
        tables="<results>/cache/tables.npz",
    output:
        "<results>/cache/report.npz",
        [report(update(path), category="Report") for path in published("report")],
    log:
        "<results>/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("report"),
    shell:
        RUN_STAGE


rule earlier_file:
    """Bring a figure that is asked for by name up to date, or say that it is no longer made."""
    input:
        "<results>/cache/report.npz",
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
