"""Gather every job's rows into tables, and publish them with the models and the run's record."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import yaml

from ensel.data.spreadsheets import to_csv
from ensel.studies.comparison import compare
from ensel.studies.complexity_summary import judge_fusions, judge_measures
from ensel.workflow.job import Job
from ensel.workflow.locations import safe_name
from ensel.workflow.publishing import Published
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
    found = dict([*_selection(job, config), *_studies(job), *_complexity(job, config)])
    files: dict[str, str | bytes] = {f"{n}.csv": to_csv(found[n]) for n in job.settings["tables"]}
    recommended = {}
    for names, export in job.read_all("export"):
        name, info = names["dataset"], export.info
        stem = f"models/{safe_name(name)}"
        files[f"{stem}.json"] = json.dumps(info["record"], indent=1, ensure_ascii=False) + "\n"
        if (model := export.get("model")) is not None:
            files[f"{stem}.skops"] = model.tobytes()
        recommended[name] = info["row"] | {"names": info["record"]["members"]}
        recommended[name]["file"] = f"{stem}.{'json' if model is None else 'skops'}"
    files["recommended.json"] = json.dumps(recommended)
    files["resolved-config.yaml"] = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    files["run.json"] = json.dumps(_record(job), indent=1)
    Published(job.folder).write("tables", files, job.record["files"])
    job.write()


def _frame(groups: Iterable[tuple[dict[str, Any], list[Any]]]) -> pd.DataFrame:
    """Rows from several jobs, each with its job's names in front. Lists and dicts become JSON."""
    return pd.DataFrame(
        names | {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        for names, rows in groups
        for row in rows
    )


def _selection(job: Job, config: dict[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    if not (parts := [(names, cached.info) for names, cached in job.read_all("evaluate")]):
        return
    dynamic = {tuple(names.values()): cached.info for names, cached in job.read_all("dynamic")}
    table = _frame(
        (names, [*info["baselines"], *info["rows"], *dynamic.get(tuple(names.values()), ())])
        for names, info in parts
    )
    further = [c for c in table if c.startswith(("validation_", "test_")) and c not in _SELECTION]
    table = table[[*_SELECTION, *further]].astype({"target_size": "Int64"})
    yield "selection", table
    yield "comparison", compare(table, job.settings["better"], **config["comparison"])
    for name in ("convergence", "fronts", "cascades"):
        yield name, _frame((names, info[name]) for names, info in parts)


def _studies(job: Job) -> Iterator[tuple[str, pd.DataFrame]]:
    pieces: dict[str, list[pd.DataFrame]] = {}
    for names, cached in [*job.read_all("correlate"), *job.read_all("study")]:
        for name, table in cached.content.items():
            keys = pd.DataFrame({key: names[key] for key in _POOL}, index=table.index)
            pieces.setdefault(name, []).append(pd.concat([keys, table], axis=1))
    for name, tables in pieces.items():
        yield name, pd.concat([t for t in tables if len(t)] or tables, ignore_index=True)


def _complexity(job: Job, config: dict[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    if parts := job.read_all("complexity"):
        table = _frame((names, cached.info) for names, cached in parts)
        varied = list(config["complexity"]["grid"])
        for name in varied:  # As given, so that None stays a value and 2 does not become 2.0.
            table[name] = [str(row[name]) for _, cached in parts for row in cached.info]
        yield "complexity", table
        yield "complexity_measures", judge_measures(table, varied)
        yield "complexity_fusions", judge_fusions(table, varied)


def _record(job: Job) -> dict[str, Any]:
    first_splits = [(names, split) for names, split in job.read_all("split") if not names["repeat"]]
    return {
        "format": 1,
        "partial": job.settings["partial"],
        "missing_datasets": job.settings["missing"],
        "better": job.settings["better"],
        "tables": job.settings["tables"],
        "config": job.settings["config"],
        "versions": versions(),
        "input_sha256": job.record["files"],
        "datasets": {names["dataset"]: split.info for names, split in first_splits},
        "oracles": [
            names | {"file": os.path.relpath(oracle.path, job.folder), "id": oracle.record["id"]}
            for names, oracle in job.read_all("oracle")
        ],
        "seeds": job.record["seeds"],
    }
