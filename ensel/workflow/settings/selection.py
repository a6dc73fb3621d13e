"""Make the tasks that select, score and export ensembles, and those of their rivals."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from ensel.fusion.auto import candidates
from ensel.parts import registry
from ensel.parts.metrics import get_metric
from ensel.selection.method import Method, takes_probabilities
from ensel.selection.searches.deap_adapters import operator_name
from ensel.workflow.config.pools import trained_as
from ensel.workflow.config.schema import Config, Data, Generated, Learners, Search
from ensel.workflow.config.selection import method_of
from ensel.workflow.settings.pools import gives_probabilities, training_parts
from ensel.workflow.tasks import Names, Parts, Task


def selection_tasks(config: Config, names: Names, available: bool) -> Iterator[Task]:
    """Yield a task for each search and objective, and one that evaluates them all.

    ``available`` says whether parts that can do without probabilities get them.
    """
    selection, metric = config.selection, config.metrics[0]
    if not selection:
        return
    rules = selection.fusions
    takers = [rule for rule in rules if takes_probabilities("fusion", rule, metric, available)]
    stand_ins = {rule: _stand_in(rule, rule in takers, metric) for rule in rules}
    if selection.has_cascades and "auto" in rules:  # On votes too, their `auto` learns the odds.
        stand_ins["auto"] = "auto"
    fusions = {stand_in: rule in takers for rule, stand_in in stand_ins.items()}
    searches = []
    for name, search in selection.searches.items():
        has_objective = registry.get("search", search.method or name).traits["objective"]
        for objective in selection.objectives if has_objective else ["none"]:
            search_names = names | {"search": name, "objective": objective}
            yield _select(config, search_names, search, fusions, available)
            searches.append([name, objective])
    for_metrics = any(get_metric(name).needs_probabilities for name in config.metrics)
    settings = {
        "metrics": config.metrics,
        "fusions": stand_ins,
        "searches": searches,
        "cascades": selection.has_cascades,
        "with_probabilities": takers,
        "probabilities": bool(takers) or for_metrics,
    }
    yield Task(
        "evaluate",
        names,
        settings,
        parts=[*fusion_parts(config, rules), *_metric_parts(config)],
        seeded=True,
        effort=len(searches) * selection.replications * len(rules) / 50,
    )


def dynamic_tasks(
    config: Config, names: Names, pool: Generated | Learners | None
) -> Iterator[Task]:
    """Yield the task of dynamic selection, if the config has any."""
    if not (config.selection and config.selection.dynamic):
        return
    methods = config.selection.dynamic
    # A method that can do without probabilities gets them if every learner has some.
    available = not isinstance(pool, Generated) or gives_probabilities(pool)
    settings = {
        "methods": methods,
        "k": config.selection.k,
        "metrics": config.metrics,
        "probabilities": any(
            takes_probabilities("dynamic", m, "accuracy", available) for m in methods
        ),
    }
    parts = [*(("dynamic", name) for name in methods), *_metric_parts(config)]
    if pool:  # The job loads the members, whose classes may be a plugin's.
        parts += training_parts(pool)
    yield Task("dynamic", names, settings, parts=parts)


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


def _stand_in(fusion: str, of_probabilities: bool, metric: str) -> str:
    """Return the fusion rule that stands for all those which share a search under ``auto``."""
    if get_metric(metric).is_regression:
        return "auto" if fusion in ("auto", "weighted_mean") else "mean"
    if fusion == "log_odds":
        return fusion
    if not of_probabilities:
        return "majority"
    return "auto" if fusion in ("auto", "blend") else "stacking"


def _select(
    config: Config, names: Names, search: Search, fusions: dict[str, bool], available: bool
) -> Task:
    """Make a search's task. If it depends on the fusion, it has a variant for each of these.

    ``fusions`` says of each rule whether it gets probabilities.
    """
    assert config.selection
    objective = "mve" if names["objective"] == "none" else names["objective"]
    is_cascade = method_of(config, search).cascade
    follows_fusion = objective == "auto" or is_cascade
    variants = {}  # Whether each is given probabilities.
    objectives = set[str]()
    for fusion in fusions if follows_fusion else ["auto"]:
        method = method_of(config, search, objective=objective, fusion=fusion)
        for_fusion = follows_fusion and fusions[fusion]
        for_objective = method.searches_on_probabilities(available or for_fusion)
        variants[fusion] = for_objective or (is_cascade and for_fusion)
        objectives |= {method.objective_for(False), method.objective_for(variants[fusion])}
        objectives |= set(method.further_objectives)
    fields = {f.name: getattr(method, f.name) for f in dataclasses.fields(method)}
    del fields["size"], fields["fusion"]
    parts = _search_parts(method, objectives)
    if objective in ("auto", "blend") or method.cascade or method.resolved_metric.is_regression:
        parts += _metric_parts(config)
    else:  # A change of metric then repeats no search.
        fields["metric"] = Method.metric
    is_random = registry.get("search", method.search).traits["random"]
    replications = config.selection.replications if is_random else 1
    settings = {
        "method": fields,
        "sizes": search.size,
        "replications": replications,
        "costs": isinstance(search.costs, str),
        "variants": list(variants.items()),
        "probabilities": any(variants.values()),
    }
    effort = replications * len(search.size or [None]) / 10
    return Task("select", names, settings, parts=parts, seeded=True, effort=effort)


def _search_parts(method: Method, objectives: set[str]) -> Parts:
    parts = [("search", method.search)]
    parts += [("objective", name) for name in sorted(objectives & set(registry.parts("objective")))]
    operators = (operator_name(method.options.get(role)) for role in ("select", "mate", "mutate"))
    parts += [("operator", str(name)) for name in operators if name in registry.parts("operator")]
    if method.cascade or method.objective == "auto":
        parts += [("fusion", name) for name in ("log_odds", "majority", "mean")]
    return parts


def fusion_parts(config: Config, names: list[str]) -> Parts:
    """Return the rules, with those that ``auto`` may pick and the plain one that baselines use."""
    rules = {*names, "majority"}
    if "auto" in names:
        rules |= {"blend", "log_odds"}
        for has_probabilities in (False, True):
            rules.update(candidates(get_metric(config.metrics[0]), has_probabilities))
    return [("fusion", name) for name in sorted(rules)]


def _metric_parts(config: Config) -> Parts:
    return [("metric", name) for name in config.metrics if name in registry.parts("metric")]


def export_task(config: Config, names: Names, pools: dict[str, Any], selecting: list[Task]) -> Task:
    """Make the task that exports a data set's recommended ensemble."""
    # It cross-validates the recommended method, and so may run any of them again.
    parts = [part for pool in pools.values() if pool for part in training_parts(pool)]
    parts += [part for task in selecting for part in task.parts]
    settings = {
        "metric": config.metrics[0],
        "pools": list(pools),
        "probabilities": any(task.settings["probabilities"] for task in selecting),
        "refit": config.refit,
        "export": config.export,
        "explains": config.explains(names["dataset"]),
        "trained_as": trained_as(config.pools),
    }
    return Task("export", names, settings, parts=list(dict.fromkeys(parts)), seeded=True)
