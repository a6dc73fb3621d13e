"""Gather every job's rows into tables, and publish them with the models and the run's record."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import yaml

from ensel.core.metrics import METRICS
from ensel.data.spreadsheets import to_csv
from ensel.studies.comparison import compare
from ensel.studies.complexity_summary import judge_fusions, judge_measures
from ensel.workflow.job import Job, remove_superseded
from ensel.workflow.locations import safe_name
from ensel.workflow.stages.publishing import publish
from ensel.workflow.versions import versions

_POOL = ("dataset", "pool", "repeat")
_SELECTION = [
    *_POOL, "search", "objective", "fusion", "replication", "size", "members",
    "validation_accuracy", "test_accuracy", "validation_score", "test_score",
    "random_test_accuracy", "random_test_score", "target_size", "weights", "objective_used",
    "fusion_used",
]  # fmt: skip


def run(job: Job) -> None:
    config = job.settings["config"]
    tables = dict([*_selection(job, config), *_correlation(job), *_complexity(job, config)])
    files: dict[str, str | bytes] = {f"{n}.csv": to_csv(t) for n, t in tables.items() if len(t)}
    recommended = {}
    for (name,), export in job.read_all("export"):
        info, stem = export.info, f"models/{safe_name(name)}"
        files[f"{stem}.json"] = json.dumps(info["record"], indent=1, ensure_ascii=False) + "\n"
        if (model := export.get("model")) is not None:
            files[f"{stem}.skops"] = model.tobytes()
        recommended[name] = info["row"] | {"names": info["record"]["members"]}
        recommended[name]["file"] = f"{stem}.{'json' if model is None else 'skops'}"
    files["recommended.json"] = json.dumps(recommended)
    files["resolved-config.yaml"] = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    files["run.json"] = json.dumps(_record(job, [n for n, t in tables.items() if len(t)]), indent=1)
    publish(job, files)
    for _, oracle in () if job.settings["partial"] else job.read_all("oracle"):
        remove_superseded(oracle.path)


def _frame(keys: tuple[str, ...], groups: Iterable[tuple[list[Any], list[Any]]]) -> pd.DataFrame:
    """Rows from several jobs, each with its job's names in front. Lists and dicts become JSON."""
    return pd.DataFrame(
        dict(zip(keys, names, strict=True))
        | {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        for names, rows in groups
        for row in rows
    )


def _selection(job: Job, config: dict[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    if not (parts := [(names, cached.info) for names, cached in job.read_all("evaluate")]):
        return
    table = _frame(_POOL, ((names, info["baselines"] + info["rows"]) for names, info in parts))
    table = table[_SELECTION].astype({"target_size": "Int64"})
    yield "selection", table
    yield "comparison", compare(table, METRICS[config["metric"]].better, **config["comparison"])
    for name in ("convergence", "fronts"):
        yield name, _frame(_POOL, ((names, info[name]) for names, info in parts))


def _correlation(job: Job) -> Iterator[tuple[str, pd.DataFrame]]:
    parts = [
        (names, cached.info, cached.get("mutual")) for names, cached in job.read_all("correlate")
    ]
    yield "correlation", _frame(_POOL, ((names, info["rows"]) for names, info, _ in parts))
    pairs = (
        (
            names,
            [
                {"objective": first, "other": second, "correlation": mutual[i, j]}
                for i, first in enumerate(info["objectives"])
                for j, second in enumerate(info["objectives"][:i])
            ],
        )
        for names, info, mutual in parts
    )
    yield "objective_correlation", _frame(_POOL, pairs)


def _complexity(job: Job, config: dict[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    if parts := job.read_all("complexity"):
        table = _frame(("dataset", "repeat"), ((names, cached.info) for names, cached in parts))
        varied = list(config["complexity"]["grid"])
        for name in varied:  # As given, so that None stays a value and 2 does not become 2.0.
            table[name] = [str(row[name]) for _, cached in parts for row in cached.info]
        yield "complexity", table
        yield "complexity_measures", judge_measures(table, varied)
        yield "complexity_fusions", judge_fusions(table, varied)


def _record(job: Job, tables: list[str]) -> dict[str, Any]:
    plan, folder = job.plan, job.spec["folder"]
    config = job.settings["config"]
    return {
        "format": 1,
        "partial": job.settings["partial"],
        "missing_datasets": job.settings["missing"],
        "tables": tables,
        "config": config,
        "versions": versions(),
        "input_sha256": plan["file_hashes"],
        "datasets": {
            names[0]: split.info for names, split in job.read_all("split") if not names[1]
        },
        "oracles": [
            {**dict(zip(_POOL, names, strict=True)), "file": os.path.relpath(oracle.path, folder)}
            for names, oracle in job.read_all("oracle")
        ],
        "seeds": {
            key: spec["seed"] for key, spec in plan["jobs"].items() if spec["seed"] is not None
        },
    }
