"""From a validated config to its jobs. Each job is given only the settings that it uses."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ensel.core import limits, seeds
from ensel.core.metrics import METRICS
from ensel.diversity.names import WINDEATT
from ensel.fusion.auto import candidates
from ensel.parts import registry
from ensel.selection.method import Method
from ensel.workflow import fingerprints as stamps
from ensel.workflow.config.schema import Config, Data, Pool, Search
from ensel.workflow.config.validation import complexity_pool, generator_options, learners_of
from ensel.workflow.jobs import Jobs
from ensel.workflow.locations import PACKAGE, cache_path, safe_name

Parts = list[tuple[str, str]]
_GATHERED = ("split", "oracle", "correlate", "evaluate", "complexity", "export")


@dataclass
class _Outputs:
    """The jobs that give one pool's outputs on one split."""

    names: tuple[str, str, int]
    size: int
    oracle: str
    diversity: str
    probabilities: str
    pool: str | None = None
    parts: Parts = field(default_factory=list)


def plan_jobs(config: Config) -> dict[str, Any]:
    """Everything that the Snakefile and the jobs need to know, as plain data."""
    _check_count(config)
    jobs, folder = Jobs(config), Path(config.results)
    by_dataset = {name: _plan_dataset(jobs, name, data) for name, data in config.datasets.items()}
    missing = []
    if config.partial:
        for name, keys in by_dataset.items():
            if not all(Path(cache_path(config.results, key)).exists() for key in keys):
                missing.append(name)
        if len(missing) == len(by_dataset):
            raise ValueError("partial: no data set has finished; run with --keep-going first")
        folder /= "partial"
    finished = {name: keys for name, keys in by_dataset.items() if name not in missing}
    published = {"tables": _plan_tables(jobs, finished, missing, folder)}
    template = stamps.file_hash(PACKAGE / "report" / "page.html.j2")
    published["report"] = jobs.add(
        "report",
        ["partial"] * config.partial,
        {"template": template},
        {"tables": published["tables"]},
        seeded=False,
        folder=str(folder),
        published=["report.html"],
    )
    return {
        "results": config.results,
        "jobs": jobs.by_key,
        "sources": jobs.sources,
        "file_hashes": jobs.file_hashes,
        "published": published,
    }


def _check_count(config: Config) -> None:
    study = config.selection
    searches = len(study.objectives) * len(study.searches) if study else 0
    pools = len(config.datasets) * len(config.pools) * len(config.outer_splits)
    limits.check("jobs", pools * (searches + 5))


def _plan_dataset(jobs: Jobs, name: str, data: Data) -> list[str]:
    """Plan one data set, and return the keys of the jobs whose results are gathered."""
    config, keys = jobs.config, []
    fetch = _plan_fetch(jobs, name, data)
    assert data.split
    for repeat, (round_, fold, folds) in enumerate(config.outer_splits):
        settings = {"amounts": data.split.model_dump(), "fold": fold, "folds": folds}
        settings["fold_seed"] = seeds.derive(config.seed, "folds", name, round_)
        split = jobs.add("split", [name, repeat], settings, {"data": fetch})
        keys.append(split)
        inputs = {"data": fetch, "split": split}
        if config.complexity and not data.predictions:
            keys.append(_plan_complexity(jobs, name, repeat, data, inputs))
        if not (config.selection or config.correlation):
            continue
        pools: dict[str, Any] = {"predictions": None} if data.predictions else config.pools
        outputs = [_plan_pool(jobs, (name, n, repeat), p, data, inputs) for n, p in pools.items()]
        keys += [one.oracle for one in outputs]
        if config.correlation:
            keys += [_plan_correlation(jobs, one) for one in outputs]
        if config.selection:
            evaluations = [_plan_selection(jobs, one) for one in outputs]
            keys += evaluations
            if repeat == 0:  # Other repeats' validation rows are this one's test rows.
                keys.append(_plan_export(jobs, name, outputs, evaluations))
    return keys


def _plan_fetch(jobs: Jobs, name: str, data: Data) -> str:
    settings = data.model_dump(exclude_defaults=True, exclude={"split", "subspace"})
    if data.source or data.openml:
        source = data.source or "openml"
        options = data.options if data.source else {"id": data.openml, "target": data.target}
        settings = {"source": source, "options": options}
        return jobs.add("fetch", [name], settings, {}, [("source", source)], seeded=False)
    files = [path for path in (data.path, data.test_path, data.labels) if path]
    stage = "fetch_predictions" if data.predictions else "fetch_table"
    files += data.predictions or []
    return jobs.add("fetch", [name], settings, {}, stage=stage, files=files, seeded=False)


def _training(pool: Pool, data: Data) -> tuple[dict[str, Any], Parts]:
    """The arguments of ``train_pool``, and the parts that they name."""
    settings = pool.model_dump(include={"generator", "size", "scale", "min_accuracy"})
    settings |= {"learners": learners_of(pool), "options": generator_options(pool, data)}
    return settings, [("generator", pool.generator), *(("learner", n) for n in pool.learner)]


def _plan_pool(
    jobs: Jobs, names: tuple[str, str, int], pool: Pool | None, data: Data, inputs: dict[str, str]
) -> _Outputs:
    trained, parts, size, prefix = None, list[tuple[str, str]](), 0, "given_"
    if pool:
        settings, parts = _training(pool, data)
        size, prefix = pool.size, ""
        trained = jobs.add("pool", names, settings, inputs, parts, members=size)
    oracle, soft = (
        jobs.add(
            rule,
            names,
            {"probabilities": rule == "probabilities"},
            inputs | {"pool": trained},
            parts,
            stage=prefix + "oracle",
            seeded=False,
            members=size,
        )
        for rule in ("oracle", "probabilities")
    )
    measures = [("pairwise measure", "dm")]
    diversity = jobs.add("diversity", names, {}, {"oracle": oracle}, measures, seeded=False)
    return _Outputs(names, size, oracle, diversity, soft, trained, parts)


def _wants_probabilities(config: Config, outputs: _Outputs, kind: str, name: str) -> bool:
    """Optional probabilities are used if the metric needs them, or they came with the data."""
    if (kind, name) == ("objective", "auto"):
        trait = "optional"
    else:
        trait = registry.get(kind, name).traits["probabilities"]
    judged_on_them = any(
        METRICS[n].needs_probabilities for n in (name, config.metric) if n in METRICS
    )
    return trait is True or (trait == "optional" and (judged_on_them or outputs.pool is None))


def _reading(outputs: _Outputs, soft: bool, tables: bool = True) -> dict[str, Any]:
    return {
        "oracle": outputs.oracle,
        "diversity": outputs.diversity if tables else None,
        "probabilities": outputs.probabilities if soft else None,
    }


def _plan_correlation(jobs: Jobs, outputs: _Outputs) -> str:
    config, study = jobs.config, jobs.config.correlation
    assert study
    soft = [n for n in study.objectives if _wants_probabilities(config, outputs, "objective", n)]
    parts = [("objective", name) for name in ["me", "mve", *study.objectives]]
    settings = study.model_dump() | {"with_probabilities": soft}
    return jobs.add("correlate", outputs.names, settings, _reading(outputs, bool(soft)), parts)


def _fusion_parts(config: Config, names: Iterable[str]) -> Parts:
    """The rules, with those that ``auto`` may pick and the plain ones that baselines use."""
    tried = [n for soft in (False, True) for n in candidates(METRICS[config.metric], soft)]
    return [
        ("fusion", n) for n in sorted({*names, "majority", *(tried if "auto" in names else ())})
    ]


def _plan_selection(jobs: Jobs, outputs: _Outputs) -> str:
    config, study = jobs.config, jobs.config.selection
    assert study
    selects = [
        _plan_select(jobs, outputs, name, search, objective)
        for name, search in study.searches.items()
        for objective in (study.objectives if _part_of(search).traits["objective"] else ["none"])
    ]
    soft = [name for name in study.fusions if _wants_probabilities(config, outputs, "fusion", name)]
    needed = bool(soft) or METRICS[config.metric].needs_probabilities
    return jobs.add(
        "evaluate",
        outputs.names,
        {"metric": config.metric, "fusions": study.fusions, "with_probabilities": soft},
        _reading(outputs, needed, tables=False) | {"selections": selects},
        [*_fusion_parts(config, study.fusions), ("objective", config.metric)],
        effort=len(selects) * study.replications * len(study.fusions) / 50,
    )


def _part_of(search: Search) -> registry.Part:
    return registry.get("search", search.method or "")


def _plan_select(jobs: Jobs, outputs: _Outputs, name: str, search: Search, objective: str) -> str:
    config, part = jobs.config, _part_of(search)
    assert config.selection
    settings = {key: getattr(search, key) for key in Search.model_fields}
    settings["options"] = search.options
    settings["replications"] = config.selection.replications if part.traits["random"] else 1
    used = ["mve" if objective == "none" else objective]
    if objective == "auto":
        settings["metric"] = config.metric
        used = [
            Method(metric=config.metric, search=part.name).objective_for(soft)
            for soft in (False, True)
        ]
    others = part.traits["uses"](search.options) if part.traits["uses"] else []
    soft = any(
        _wants_probabilities(config, outputs, "objective", n)
        for n in [objective, *others]
        if n != "none"
    )
    return jobs.add(
        "select",
        [*outputs.names, name, objective],
        settings,
        _reading(outputs, soft),
        [("search", part.name), *(("objective", n) for n in [*used, *others])],
        effort=settings["replications"] * len(search.size or [0]) / 10,
    )


def _plan_export(jobs: Jobs, name: str, outputs: list[_Outputs], evaluations: list[str]) -> str:
    config = jobs.config
    assert config.selection
    pools = [one.pool for one in outputs if one.pool]
    parts = [part for one in outputs for part in one.parts]
    inputs: dict[str, Any] = {"evaluations": evaluations, "pools": pools}
    inputs["oracles"] = [one.oracle for one in outputs]
    return jobs.add(
        "export",
        [name],
        {"metric": config.metric},
        inputs,
        parts,
        seeded=False,
        has_model=bool(pools),
    )


def _plan_complexity(jobs: Jobs, name: str, repeat: int, data: Data, inputs: dict[str, str]) -> str:
    config, study = jobs.config, jobs.config.complexity
    assert study
    training, parts = _training(complexity_pool(config), data)
    parts += [("objective", n) for n in WINDEATT]
    parts += _fusion_parts(config, study.fusions)
    settings = study.model_dump(include={"grid", "noise", "fusions"}) | {"training": training}
    effort = len(study.noise) * sum(map(len, study.grid.values()))
    return jobs.add(
        "complexity", [name, repeat], settings, inputs, parts, members=study.size, effort=effort
    )


def _plan_tables(
    jobs: Jobs, finished: dict[str, list[str]], missing: list[str], folder: Path
) -> str:
    config = jobs.config
    keys = [key for own in finished.values() for key in own]
    inputs = {rule: [key for key in keys if key.startswith(f"{rule}/")] for rule in _GATHERED}
    published = ["run.json", "resolved-config.yaml", "recommended.json"]
    tables = {
        "evaluate": ["selection", "comparison"],
        "correlate": ["correlation"],
        "complexity": ["complexity"],
    }
    published += [f"{name}.csv" for rule, names in tables.items() if inputs[rule] for name in names]
    for export in (jobs.by_key[key] for key in inputs["export"]):
        stem = f"models/{safe_name(export['names'][0])}"
        published += [f"{stem}.json", *[f"{stem}.skops"] * export["has_model"]]
    resolved = config.model_dump(mode="json", exclude={"results", "partial"}, exclude_none=True)
    return jobs.add(
        "tables",
        ["partial"] * config.partial,
        {"config": resolved, "missing": missing, "partial": config.partial},
        inputs,
        seeded=False,
        folder=str(folder),
        published=published,
    )
