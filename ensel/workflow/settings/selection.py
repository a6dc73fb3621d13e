"""The tasks that select, score and export ensembles, and their rivals."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from ensel.fusion.auto import candidates
from ensel.parts import registry
from ensel.parts.metrics import get_metric
from ensel.selection.method import Method, takes_probabilities
from ensel.selection.searches.stock import operator_name
from ensel.workflow.config.schema import Config, Data, Learners, Pool, Search
from ensel.workflow.config.selection import method_of
from ensel.workflow.config.sweeps import trained_as
from ensel.workflow.settings.pools import gives_probabilities, training_parts
from ensel.workflow.tasks import Names, Parts, Task


def selection_tasks(config: Config, names: Names, given: bool) -> Iterator[Task]:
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
        parts=[*fusion_parts(config, study.fusions), *_metric_parts(config)],
        seeded=True,
        effort=len(searches) * study.replications * len(study.fusions) / 50,
    )


def dynamic_tasks(config: Config, names: Names, pool: Pool | Learners | None) -> Iterator[Task]:
    """A method that can do without probabilities gets them if every learner has some."""
    if not (study := config.selection) or not study.dynamic:
        return
    at_hand = not isinstance(pool, Pool) or gives_probabilities(pool)
    soft = any(takes_probabilities("dynamic", name, "accuracy", at_hand) for name in study.dynamic)
    settings = {"methods": study.dynamic, "k": study.k}
    yield Task(
        "dynamic",
        names,
        settings | {"metrics": config.metrics, "probabilities": soft},
        parts=[*(("dynamic", name) for name in study.dynamic), *_metric_parts(config)],
    )


def baseline_tasks(config: Config, names: Names, data: Data) -> Iterator[Task]:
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


def fusion_parts(config: Config, names: list[str]) -> Parts:
    """The rules, with those that ``auto`` may pick and the plain one that baselines use."""
    rules = {*names, "majority"}
    if "auto" in names:
        rules.add("blend")
        for has_probabilities in (False, True):
            rules.update(candidates(get_metric(config.metrics[0]), has_probabilities))
    return [("fusion", name) for name in sorted(rules)]


def _metric_parts(config: Config) -> Parts:
    return [("metric", name) for name in config.metrics if name in registry.parts("metric")]


def export_task(config: Config, names: Names, pools: dict[str, Any], selecting: list[Task]) -> Task:
    """It cross-validates the recommended method, and so may run any of them again."""
    parts = [part for pool in pools.values() if pool for part in training_parts(pool)]
    parts += [part for task in selecting for part in task.parts]
    soft = any(task.settings["probabilities"] for task in selecting)
    settings = {"metric": config.metrics[0], "pools": list(pools), "probabilities": soft}
    settings |= {"refit": config.refit, "trained_as": trained_as(config.pools)}
    return Task("export", names, settings, parts=list(dict.fromkeys(parts)), seeded=True)
