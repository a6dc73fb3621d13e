"""Gather every job's rows into tables, and publish them with the models and the run's record."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ensel.data.spreadsheets import to_csv
from ensel.studies.comparison import compare
from ensel.studies.complexity_summary import summarize_fusions, summarize_measures
from ensel.studies.running import KEYS
from ensel.studies.scores import CorrectedTTest
from ensel.workflow.cache import Cached
from ensel.workflow.fingerprints import file_hash, versions
from ensel.workflow.job import Job
from ensel.workflow.locations import safe_name
from ensel.workflow.stages.data_file import read_samples, read_splits

_SELECTION = [
    *KEYS, "search", "objective", "fusion", "replication", "size", "members",
    "validation_accuracy", "test_accuracy", "validation_score", "test_score",
    "random_test_accuracy", "random_test_score", "target_size", "weights", "objective_used",
    "fusion_used",
]  # fmt: skip


def run(job: Job) -> None:
    config = job.settings["config"]
    found = dict([*_selection(job), *_studies(job), *_complexity(job, config)])
    found |= _explanations(job)
    files: dict[str, str | bytes] = {f"{n}.csv": to_csv(found[n]) for n in job.settings["tables"]}
    recommended = {}
    for names, export in job.read_all("export"):
        name = names["dataset"]
        info = export.info
        stem = f"models/{safe_name(name)}"
        files[f"{stem}.json"] = json.dumps(info["record"], indent=1, ensure_ascii=False) + "\n"
        if (model := export.get("model")) is not None:
            files[f"{stem}.skops"] = model.tobytes()
        if (graph := export.get("onnx")) is not None:
            files[f"{stem}.onnx"] = graph.tobytes()
        recommended[name] = info["row"] | {"names": info["record"]["members"]}
        recommended[name]["file"] = f"{stem}.{'json' if model is None else 'skops'}"
    files["recommended.json"] = json.dumps(recommended)
    files["resolved-config.yaml"] = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    files["run.json"] = json.dumps(_record(job), indent=1)
    job.publish(files)


def _frame(groups: Iterable[tuple[dict[str, Any], list[Any]]]) -> pd.DataFrame:
    """Join several jobs' rows, each with its job's names in front. Lists and dicts become JSON."""
    return pd.DataFrame(
        names | {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        for names, rows in groups
        for row in rows
    )


def _selection(job: Job) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the tables of selection, each with its name."""
    results = [(names, cached.info) for names, cached in job.read_all("evaluate")]
    if not results:
        return
    dynamic = {tuple(names.values()): cached.info for names, cached in job.read_all("dynamic")}
    singles: dict[tuple[Any, ...], list[Any]] = {}
    for names, cached in job.read_all("baseline"):
        singles.setdefault((names["dataset"], names["repeat"]), []).append(cached.info["row"])

    def rows_of(names: dict[str, Any], info: Any) -> list[Any]:
        single = singles.get((names["dataset"], names["repeat"]), ())
        return [*info["baselines"], *info["rows"], *dynamic.get(tuple(names.values()), ()), *single]

    table = _frame((names, rows_of(names, info)) for names, info in results)
    scores = ("validation_", "test_", "random_test_")
    further = [c for c in table if c.startswith(scores) and c not in _SELECTION]
    columns = [column for column in _SELECTION if column in table]
    table = table[columns + further].astype({"target_size": "Int64"})
    yield "selection", table
    yield from _comparisons(job, table)
    yield "timings", _timings(job, results)
    for name in ("convergence", "fronts", "cascades"):
        yield name, _frame((names, info[name]) for names, info in results)


def _comparisons(job: Job, selection: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    t_test = CorrectedTTest.from_run(_outline(job))
    settings = job.settings["config"]["comparison"]

    def compared(rows: pd.DataFrame) -> pd.DataFrame:
        return t_test.with_outcomes(compare(rows, job.settings["better"], **settings), rows)

    whole = compared(selection)
    pools = dict(list(selection.groupby("pool", sort=False)))
    by_pool = {name: whole if len(pools) == 1 else compared(rows) for name, rows in pools.items()}
    yield "comparison", whole
    yield "comparison_by_pool", pd.concat(by_pool, names=["pool"]).reset_index("pool")
    yield "scores", t_test.scores(selection)


def _timings(job: Job, evaluations: list[tuple[dict[str, Any], Any]]) -> pd.DataFrame:
    """Gather the run times. A pool's row has no search, and a baseline's row has no pool."""
    timed = [(names, cached) for names, cached in job.read_all("pool") if cached.record]
    rows = [names | {"seconds": cached.info["seconds"]} for names, cached in timed]
    rows += [names | row for names, info in evaluations for row in info["timings"]]
    for names, cached in job.read_all("baseline"):
        rows.append(names | {"search": names["baseline"], "seconds": cached.info["seconds"]})
    return pd.DataFrame(rows, columns=[*KEYS, "search", "objective", "seconds"]).round(6)


def _studies(job: Job) -> Iterator[tuple[str, pd.DataFrame]]:
    pieces: dict[str, list[pd.DataFrame]] = {}
    for names, cached in [*job.read_all("correlate"), *job.read_all("study")]:
        for name, table in cached.content.items():
            keys = pd.DataFrame({key: names[key] for key in KEYS}, index=table.index)
            pieces.setdefault(name, []).append(pd.concat([keys, table], axis=1))
    for name, tables in pieces.items():
        yield name, pd.concat([t for t in tables if len(t)] or tables, ignore_index=True)


def _explanations(job: Job) -> dict[str, pd.DataFrame]:
    """Return the tables of each recommended pool's members, and of its model's columns."""
    rows = [(names, cached.info["row"]) for names, cached in job.read_all("export")]
    return {
        table: _frame((names | {"pool": row["pool"]}, row.get(key, [])) for names, row in rows)
        for table, key in [("members", "leaderboard"), ("importances", "importances")]
    }


def _complexity(job: Job, config: dict[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    if results := job.read_all("complexity"):
        table = _frame((names, cached.info) for names, cached in results)
        varied = list(config["complexity"]["grid"])
        for name in varied:  # As given, so that None stays a value and 2 does not become 2.0.
            table[name] = [str(row[name]) for _, cached in results for row in cached.info]
        yield "complexity", table
        yield "complexity_measures", summarize_measures(table, varied)
        yield "complexity_fusions", summarize_fusions(table, varied)


def _outline(job: Job) -> dict[str, Any]:
    """Return the part of ``run.json`` that the statistical tests need."""
    splits = {n["dataset"]: cached for n, cached in job.read_all("split") if not n["repeat"]}
    datasets = {names["dataset"]: cached for names, cached in job.read_all("fetch")}
    return {
        "config": job.settings["config"],
        "directions": job.settings["directions"],
        "datasets": {name: _described(data, splits[name]) for name, data in datasets.items()},
    }


def _described(data: Cached, split: Cached) -> dict[str, Any]:
    """Describe a data set and its first split."""
    rows = read_splits(split, read_samples(data))
    info = {k: v for k, v in data.info.items() if k not in ("members", "readings", "schema")}
    info["rows"] = {name: len(part) for name, part in rows.items()}
    if (fingerprints := data.get("fingerprints")) is not None:
        repeated = np.isin(fingerprints[rows["test"]], fingerprints[rows["train"]])
        info["test_rows_in_training"] = int(repeated.sum())
    return info


def _record(job: Job) -> dict[str, Any]:
    """Return the content of ``run.json``."""
    return {
        "format": 1,
        "partial": job.settings["partial"],
        "missing_datasets": job.settings["missing"],
        "better": job.settings["better"],
        "tables": job.settings["tables"],
        **_outline(job),
        "versions": versions(),
        "input_sha256": job.record["files"],
        "plugin_sha256": _plugin_hashes(job),
        "touched": job.record["touched"],
        "oracles": [
            names | {"file": os.path.relpath(oracle.path, job.output_folder), "id": oracle.data_id}
            for names, oracle in job.read_all("oracle")
        ],
        "seeds": job.record["seeds"],
    }


def _plugin_hashes(job: Job) -> dict[str, str]:
    """Hash the files of the config's plugins, and any other code of the user's that a job ran."""
    named = zip(job.settings["config"]["plugins"], job.tasks.plugins, strict=True)
    names = {os.path.realpath(path): name for name, path in named if Path(path).is_file()}
    for path in job.tasks.plugin_sources():
        names.setdefault(os.path.realpath(path), os.path.relpath(path))
    return {name: file_hash(path) for path, name in names.items()}
