"""Each rule's own settings, drawn from a validated config. The rules themselves are in rules/."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from ensel.core import limits
from ensel.diversity.names import WINDEATT
from ensel.fusion.auto import candidates
from ensel.parts import registry
from ensel.parts.metrics import get_metric
from ensel.pools.learners import make_learner
from ensel.selection.method import Method, takes_probabilities
from ensel.selection.searches.stock import operator_name
from ensel.workflow.config.datasets import published_folds
from ensel.workflow.config.pools import complexity_pool, generator_options, learners_of
from ensel.workflow.config.schema import Config, Data, Learners, Pool, Search
from ensel.workflow.config.selection import method_of
from ensel.workflow.config.sweeps import trained_as
from ensel.workflow.fingerprints import file_hash
from ensel.workflow.locations import PACKAGE, safe_name
from ensel.workflow.tasks import Task

Names = dict[str, str]
Parts = list[tuple[str, str]]


def dataset_tasks(config: Config) -> Iterator[Task]:
    """The tasks of the rules that work on one data set."""
    _check_count(config)
    sources = trained_as(config.pools)
    for dataset, data in config.datasets.items():
        names, given = {"dataset": dataset}, bool(data.predictions)
        yield _fetch(names, data, get_metric(config.metrics[0]).of_numbers)
        yield _split(config, names, data)
        if config.complexity and not given:
            yield _complexity(config, names, data)
        if not (config.selection or config.correlation or config.studies):
            continue
        pools: dict[str, Any] = {"predictions": None} if given else config.pools
        selecting = []
        for name, pool in pools.items():
            own = names | {"pool": name}
            at_hand = not isinstance(pool, Pool) or _for_threshold(config, pool)
            later = [*_studies(config, own, pool, data), *_selection(config, own, at_hand)]
            later += _dynamic(config, own, pool)
            selecting += [task for task in later if task.rule in ("select", "evaluate")]
            soft = any(task.settings["probabilities"] for task in later)
            if pool and sources[name] == name:
                yield from _training_tasks(config, own, pool, data, soft)
            for task in [*_outputs(own, pool, data), *later]:
                task.trained_as = sources[name] if pool else None
                yield task
        if config.selection:
            yield _export(config, names, pools, selecting)
            yield from () if given else _baselines(config, names, data)


def _for_threshold(config: Config, pool: Pool) -> bool:
    """Whether to ask for probabilities, as a threshold on a few votes is coarse.

    A metric that balances the classes needs none, since its fits weigh the rows.
    """
    metric = get_metric(config.metrics[0])
    return metric.is_tuned and not metric.balance and _gives_probabilities(pool)


def _gives_probabilities(pool: Pool) -> bool:
    return all(hasattr(make_learner(*learner), "predict_proba") for learner in learners_of(pool))


def _check_count(config: Config) -> None:
    study = config.selection
    searches = len(study.objectives) * len(study.searches) if study else 0
    pools = len(config.datasets) * len(config.pools) * config.n_splits
    limits.check("jobs", pools * (searches + len(config.studies) + 5))


def _fetch(names: Names, data: Data, numbers: bool) -> Task:
    if data.source or data.openml:
        source = data.source or "openml"
        options = (
            data.options
            if data.source
            else {"id": data.openml, "target": data.target, "drop": data.drop, "numbers": numbers}
        )
        settings = {"source": source, "options": options, "numbers": numbers}
        return Task("fetch", names, settings, parts=[("source", source)])
    settings = data.model_dump(exclude_defaults=True, exclude={"split", "subspace"})
    settings["numbers"] = numbers
    if not data.predictions:  # A table is read alike whichever class is positive.
        settings.pop("positive", None)
    stage = "fetch_predictions" if data.predictions else "fetch_table"
    return Task("fetch", names, settings, stage, files=data.files)


def _split(config: Config, names: Names, data: Data) -> Task:
    assert data.split
    settings = {"amounts": data.split.model_dump(), "folds": config.n_folds, "seed": config.seed}
    if count := published_folds(config, data):
        settings |= {"folds": count, "published": True}
    return Task("split", names, settings, seeded=True)


def _training_tasks(
    config: Config, names: Names, pool: Pool | Learners, data: Data, soft: bool
) -> Iterator[Task]:
    """A generator trains a pool in one job. Whole learners each have their own."""
    common: dict[str, Any] = {"parts": _training_parts(pool), "members": pool.size}
    if isinstance(pool, Pool):
        settings = _training(pool, data)
        yield Task("pool", names, settings, seeded=True, gives_probabilities=soft, **common)
        return
    yield Task("pool", names, {"members": list(pool.members)}, "gather_members", **common)
    for name, learner in zip(pool.members, learners_of(pool), strict=True):
        yield Task(
            "member",
            names | {"member": name},
            {"learners": [learner], "folds": pool.folds, "seed": config.seed},
            parts=[("learner", learner[0])],
            seeded=True,
            members=pool.size,
            effort=2 * pool.folds,
        )


def _outputs(names: Names, pool: Pool | Learners | None, data: Data) -> Iterator[Task]:
    """Without a pool to train, the outputs come with the data."""
    stage, parts, size = "given_oracle", list[tuple[str, str]](), 0
    if pool:
        stage, parts, size = "oracle", _training_parts(pool), pool.size
        yield Task("costs", names, {"size": size}, parts=parts, members=size)
    yield Task(
        "oracle",
        names,
        {"probabilities": False, "positive": data.positive, "size": size},
        stage,
        parts,
        members=size,
    )
    yield Task(
        "probabilities", names, {"probabilities": True, "size": size}, stage, parts, members=size
    )
    yield Task("diversity", names, {}, parts=[("pairwise measure", "dm")])


def _training(pool: Pool | Learners, data: Data) -> dict[str, Any]:
    """The arguments of ``train_pool``, or only the whole learners."""
    if isinstance(pool, Learners):
        return {"learners": learners_of(pool)}
    settings = pool.model_dump(include={"generator", "size", "scale", "min_accuracy", "noise"})
    return settings | {"learners": learners_of(pool), "options": generator_options(pool, data)}


def _training_parts(pool: Pool | Learners) -> Parts:
    learners = [("learner", name) for name, _ in learners_of(pool)]
    return [("generator", pool.generator), *learners] if isinstance(pool, Pool) else learners


def _studies(
    config: Config, names: Names, pool: Pool | Learners | None, data: Data
) -> Iterator[Task]:
    given = not isinstance(pool, Pool)

    def soft(objectives: Iterable[str]) -> list[str]:
        return [
            n for n in objectives if takes_probabilities("objective", n, config.metrics[0], given)
        ]

    def task(rule: str, names: Names, study: str, options: dict[str, Any]) -> Task:
        uses = registry.get("study", study).traits["uses"]
        objectives = uses(options) if uses else []
        wanted = takes_probabilities("study", study, config.metrics[0], given) or any(
            soft(objectives)
        )
        settings: dict[str, Any] = {"study": study, "options": options, "objectives": objectives}
        parts = [("study", study), *(("objective", name) for name in objectives)]
        stage = "study"
        if pool and registry.get("study", study).traits["retrains"]:
            stage, parts = "retraining_study", [*parts, *_training_parts(pool)]
            settings["training"] = _training(pool, data)
        return Task(rule, names, settings | {"probabilities": wanted}, stage, parts, seeded=True)

    if section := config.correlation:
        options = section.model_dump() | {"with_probabilities": soft(section.objectives)}
        yield task("correlate", names, "correlation", options)
    for study, options in config.studies.items():
        yield task("study", {"study": study} | names, study, options)


def _complexity(config: Config, names: Names, data: Data) -> Task:
    study, pool = config.complexity, complexity_pool(config)
    assert study
    settings = study.model_dump(include={"grid", "noise", "fusions"})
    objectives = [("objective", name) for name in WINDEATT]
    return Task(
        "complexity",
        names,
        settings | {"training": _training(pool, data)},
        parts=[*_training_parts(pool), *objectives, *_fusion_parts(config, study.fusions)],
        seeded=True,
        members=study.size,
        effort=len(study.noise) * sum(map(len, study.grid.values())),
    )


def _selection(config: Config, names: Names, given: bool) -> Iterator[Task]:
    if not (study := config.selection):
        return
    soft = [n for n in study.fusions if takes_probabilities("fusion", n, config.metrics[0], given)]
    stand_ins = {name: _stand_in(name, name in soft, config.metrics[0]) for name in study.fusions}
    searches = []
    for name, search in study.searches.items():
        has_objective = registry.get("search", search.method or name).traits["objective"]
        for objective in study.objectives if has_objective else ["none"]:
            own = names | {"search": name, "objective": objective}
            yield _select(config, own, search, list(dict.fromkeys(stand_ins.values())), given)
            searches.append([name, objective])
    settings: dict[str, Any] = {
        "metrics": config.metrics,
        "fusions": stand_ins,
        "searches": searches,
    }
    settings["cascades"] = study.has_cascades
    needed = bool(soft) or any(get_metric(name).needs_probabilities for name in config.metrics)
    yield Task(
        "evaluate",
        names,
        settings | {"with_probabilities": soft, "probabilities": needed},
        parts=[*_fusion_parts(config, study.fusions), *_metric_parts(config)],
        seeded=True,
        effort=len(searches) * study.replications * len(study.fusions) / 50,
    )


def _dynamic(config: Config, names: Names, pool: Pool | Learners | None) -> Iterator[Task]:
    """A method that can do without probabilities gets them if every learner has some."""
    if not (study := config.selection) or not study.dynamic:
        return
    at_hand = not isinstance(pool, Pool) or _gives_probabilities(pool)
    soft = any(takes_probabilities("dynamic", name, "accuracy", at_hand) for name in study.dynamic)
    settings = {"methods": study.dynamic, "k": study.k}
    yield Task(
        "dynamic",
        names,
        settings | {"metrics": config.metrics, "probabilities": soft},
        parts=[*(("dynamic", name) for name in study.dynamic), *_metric_parts(config)],
    )


def _baselines(config: Config, names: Names, data: Data) -> Iterator[Task]:
    for name, baseline in config.baselines.items():
        learner = baseline.learner or name
        settings = {"learners": [(learner, baseline.params)], "scale": baseline.scale}
        yield Task(
            "baseline",
            names | {"baseline": name},
            settings | {"metrics": config.metrics, "positive": data.positive},
            parts=[("generator", "restarts"), ("learner", learner), *_metric_parts(config)],
            seeded=True,
            effort=5,
        )


def _stand_in(fusion: str, takes_probabilities: bool, metric: str) -> str:
    """The objective ``auto`` depends on the fusion, but only on which of these it is like."""
    if get_metric(metric).of_numbers:
        return "auto" if fusion in ("auto", "weighted_mean") else "mean"
    if not takes_probabilities:
        return "majority"
    return "auto" if fusion in ("auto", "blend") else "stacking"


def _select(config: Config, names: Names, search: Search, fusions: list[str], given: bool) -> Task:
    assert config.selection
    objective = "mve" if names["objective"] == "none" else names["objective"]
    variants, objectives = {}, set[str]()
    for fusion in fusions if objective == "auto" or search.cascade else ["auto"]:
        method = method_of(config, search, objective=objective, fusion=fusion)
        follows_fusion = (objective == "auto" or search.cascade) and fusion != "majority"
        soft = method.searches_on_probabilities(given or follows_fusion)
        variants[fusion] = soft = soft or (search.cascade and follows_fusion)
        objectives |= {*map(method.objective_for, (False, soft)), *method.further_objectives}
    fields = {f.name: getattr(method, f.name) for f in dataclasses.fields(method)}
    del fields["size"], fields["fusion"]
    parts = [("objective", name) for name in sorted(objectives & set(registry.parts("objective")))]
    operators = (operator_name(method.options.get(role)) for role in ("select", "mate", "mutate"))
    parts += [("operator", str(name)) for name in operators if name in registry.parts("operator")]
    if method.cascade:
        parts += [("fusion", "majority"), ("fusion", "mean")]
    follows_metric = objective in ("auto", "blend") or method.cascade or method.judge.of_numbers
    if follows_metric:
        parts += _metric_parts(config)
    else:  # A change of metric then repeats no search.
        fields["metric"] = Method.metric
    is_random = registry.get("search", method.search).traits["random"]
    replications, sizes = config.selection.replications if is_random else 1, search.size or [0]
    settings = {"method": fields, "sizes": search.size, "replications": replications}
    settings["costs"] = isinstance(search.costs, str)
    return Task(
        "select",
        names,
        {**settings, "variants": list(variants.items()), "probabilities": any(variants.values())},
        parts=[("search", method.search), *parts],
        seeded=True,
        effort=replications * len(sizes) / 10,
    )


def _fusion_parts(config: Config, names: list[str]) -> Parts:
    """The rules, with those that ``auto`` may pick and the plain one that baselines use."""
    rules = {*names, "majority"}
    if "auto" in names:
        rules.add("blend")
        for has_probabilities in (False, True):
            rules.update(candidates(get_metric(config.metrics[0]), has_probabilities))
    return [("fusion", name) for name in sorted(rules)]


def _metric_parts(config: Config) -> Parts:
    return [("metric", name) for name in config.metrics if name in registry.parts("metric")]


def _export(config: Config, names: Names, pools: dict[str, Any], selecting: list[Task]) -> Task:
    """It cross-validates the recommended method, and so may run any of them again."""
    parts = [part for pool in pools.values() if pool for part in _training_parts(pool)]
    parts += [part for task in selecting for part in task.parts]
    soft = any(task.settings["probabilities"] for task in selecting)
    settings = {"metric": config.metrics[0], "pools": list(pools), "probabilities": soft}
    settings |= {"refit": config.refit, "trained_as": trained_as(config.pools)}
    return Task("export", names, settings, parts=list(dict.fromkeys(parts)), seeded=True)


def publishing_tasks(config: Config, missing: list[str]) -> Iterator[Task]:
    """The tasks that gather all data sets but the ``missing`` ones."""
    finished = {name: data for name, data in config.datasets.items() if name not in missing}
    tables = _table_names(config, finished)
    files = [f"{name}.csv" for name in tables]
    files += ["run.json", "resolved-config.yaml", "recommended.json"]
    for name, data in finished.items() if config.selection else ():
        suffixes = ["json"] if data.predictions else ["json", "skops"]
        files += [f"models/{safe_name(name)}.{suffix}" for suffix in suffixes]
    settings = {
        "config": config.resolved(),
        "missing": missing,
        "tables": tables,
        "published": files,
        "directions": {name: get_metric(name).better for name in config.metrics},
    }
    yield Task(
        "tables",
        {},
        settings | {"partial": config.partial, "better": get_metric(config.metrics[0]).better},
    )
    template = file_hash(PACKAGE / "report" / "page.html.j2")
    settings = {"template": template, "published": ["report.html"]}
    yield Task("report", {}, settings | {"partial": config.partial})


def _table_names(config: Config, datasets: dict[str, Data]) -> list[str]:
    names = []
    if config.selection:
        searches = [
            registry.get("search", s.method or "") for s in config.selection.searches.values()
        ]
        names += [
            "selection",
            "comparison",
            "comparison_by_pool",
            "scores",
            "timings",
            *sorted({n for s in searches for n in s.traits["tables"]}),
        ]
        if config.selection.has_cascades:
            names.append("cascades")
    for study in ["correlation", *config.studies] if config.correlation else config.studies:
        names += [study, *registry.get("study", study).traits["tables"]]
    if config.complexity and not all(data.predictions for data in datasets.values()):
        names += ["complexity", "complexity_measures", "complexity_fusions"]
    return names
