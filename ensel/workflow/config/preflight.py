"""Try learners and plugins on a tiny pool, so that an error shows before any job is submitted."""

import contextlib
import io
import warnings
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import Outputs, make_outputs
from ensel.core.samples import Samples
from ensel.core.splits import SPLITS
from ensel.core.target import REGRESSION, Target
from ensel.data.predictions.schema import MemberSchema
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import Regions, SelectionRows
from ensel.fusion.rule import Fusion
from ensel.models.choice import make_choice
from ensel.models.ensemble import make_ensemble
from ensel.models.model_file import dump_onnx
from ensel.parts import registry
from ensel.parts.metrics import get_metric
from ensel.pools.folding import LabelledTable, train_learner
from ensel.pools.learners import is_regression_learner, make_learner
from ensel.pools.pool import check_gives_probabilities
from ensel.pools.training import train_pool
from ensel.pools.trees import SummedLeaves
from ensel.selection.method import Method, takes_probabilities
from ensel.selection.objectives.preparing import prepare
from ensel.selection.problem import random_masks
from ensel.studies.running import run_study
from ensel.workflow.config.errors import at, at_key
from ensel.workflow.config.names import part_options
from ensel.workflow.config.pools import complexity_pool, learners_of
from ensel.workflow.config.schema import Config, Generated, Learners, SelectionSection

_ROWS, _MEMBERS = 80, 8


def try_parts(config: Config) -> None:
    """Raise a ``ConfigError`` for the first part that fails. Data sources are not run."""
    is_regression = get_metric(config.metrics[0]).is_regression
    tiny_pool = partial(_tiny_pool, is_regression)
    with registry.with_options(part_options(config)):
        if config.has_features:
            _try_pools(config, is_regression)
        _try_baselines(config, is_regression)
        _try_complexity(config, is_regression)
        for key in ("correlation", "selection", "complexity"):
            _try_objectives_and_fusions(config, key, is_regression)
        for name, options in config.studies.items():
            with at("studies", name):
                splits = {split: tiny_pool() for split in SPLITS}
                run_study(name, splits, _rng(), options, retrain=lambda *_: tiny_pool())
        if config.selection:
            _try_selection(config.selection, is_regression)
        if config.export == "onnx":
            _try_onnx(config, is_regression)


def _try_pools(config: Config, is_regression: bool) -> None:
    for name, pool in config.pools.items():
        with at("pools", name):
            if isinstance(pool, Learners):
                _try_learners(pool, is_regression)
                continue
            _try_generated(pool, is_regression)
            if reason := _needs_probabilities(config):
                for learner, params in learners_of(pool):
                    estimator = make_learner(learner, params)
                    check_gives_probabilities(learner, estimator, config.metrics[0], reason)


def _try_baselines(config: Config, is_regression: bool) -> None:
    for name, baseline in config.baselines.items():
        with at("baselines", name):
            learner = baseline.learner or name
            _try_parameters(learner, baseline.params, is_regression)
            for metric in config.metrics:
                if get_metric(metric).needs_probabilities:
                    estimator = make_learner(learner, baseline.params)
                    check_gives_probabilities(learner, estimator, metric, metric)


def _try_complexity(config: Config, is_regression: bool) -> None:
    if study := config.complexity:
        with at("complexity"):
            _try_generated(complexity_pool(config), is_regression)
            if study.learner == "mlp":
                return
            for key, values in study.grid.items():
                for value in values:
                    _try_parameters(study.learner, study.params | {key: value}, is_regression)


def _try_objectives_and_fusions(config: Config, key: str, is_regression: bool) -> None:
    section = getattr(config, key)
    for name in _plugins("objective", getattr(section, "objectives", [])):
        traits = registry.get("objective", name).traits
        if "metric" in traits:
            continue  # It may need the user's own labels.
        with at(key, "objectives"):
            sizes = np.full(3, max(3, traits["min_size"]))
            count = max(_MEMBERS, sizes[0])
            prepare(name, _tiny_pool(is_regression, count))(random_masks(sizes, count, _rng()))
    for name in _plugins("fusion", getattr(section, "fusions", [])):
        with at(key, "fusions"):
            fusion = Fusion.fit(name, _tiny_pool(is_regression), get_metric(config.metrics[0]))
            fusion.probabilities(_tiny_pool(is_regression))
            fusion.saved_state()


def _try_selection(selection: SelectionSection, is_regression: bool) -> None:
    for name in _plugins("dynamic", selection.dynamic):
        with at("selection", "dynamic"):
            features = _tiny_table()[0].to_numpy()
            regions = Regions(SelectionRows(_tiny_pool(is_regression), features, 7))
            DynamicMethod.fit(name, regions).predict(regions)
    for name, search in selection.searches.items():
        if _plugins("search", [search.method]):
            with at("selection", "searches", name):
                method = Method(
                    size=min(search.size[0], _MEMBERS // 2) if search.size else None,
                    metric="rmse" if is_regression else "accuracy",
                    objective="rmse" if is_regression else "mve",
                    search=search.method or name,
                    costs=np.ones(_MEMBERS) if search.costs else None,
                    options=search.options,
                )
                problem = method.problem(_tiny_pool(is_regression), _tiny_pool(is_regression))
                method.solve(problem, _rng())


def _try_onnx(config: Config, is_regression: bool) -> None:
    """Refuse whatever could be recommended, but could then not be exported."""
    with at("export"):
        if not (config.selection and config.has_features):
            raise ValueError("onnx needs selection on a table, since only that makes a model")
        for name in _plugins("fusion", config.selection.fusions):
            raise ValueError(f"the fusion rule {name!r} is a plugin's, and has no ONNX form")
    table, samples = _tiny_table()[0], _tiny_samples(is_regression)
    method = Method(metric="rmse" if is_regression else "accuracy", size=1, search="top").resolved()
    for name, pool in config.pools.items():
        for learner, params in learners_of(pool):
            params = {key: value for key, value in params.items() if key != "class_weight"}
            try:
                with warnings.catch_warnings(action="ignore"):
                    trained = train_learner(LabelledTable(table, samples), learner, params, seed=0)
                    trained = trained.keep([0, 0])  # One member would leave nothing to select.
                    with_proba = hasattr(trained.members[0].estimator, "predict_proba")
                    outputs = trained.outputs(table, samples, probabilities=with_proba)
            except Exception:  # It may be the tiny table's fault.
                continue
            choice = make_choice(method.choose(outputs, _rng()), MemberSchema.of(outputs))
            model = make_ensemble(trained.keep(choice.members), choice)
            model.record_ = {"readings": {}}
            with at("pools", name):
                dump_onnx(model, table)


def _needs_probabilities(config: Config) -> str | None:
    """Return the name of something that trained pools must give probabilities for."""
    of_probabilities = [name for name in config.metrics if get_metric(name).needs_probabilities]
    if config.selection and of_probabilities:
        return of_probabilities[0]
    parts = [("study", name) for name in config.studies]
    if study := config.correlation:
        parts += [("objective", name) for name in study.objectives]
    if selection := config.selection:
        parts += [("objective", n) for n in selection.objectives if n != "auto"]
        parts += [("fusion", name) for name in selection.fusions]
        parts += [("dynamic", name) for name in selection.dynamic]
    needing = (name for kind, name in parts if takes_probabilities(kind, name, config.metrics[0]))
    return next(needing, None)


def _plugins(kind: str, names: Sequence[str | None]) -> list[str]:
    """Return those of the named parts that are not built in."""
    named = [name for name in names if name and name != "auto" and "." not in name]
    return [name for name in named if not registry.get(kind, name).built_in]


def _rng() -> np.random.Generator:
    return np.random.default_rng(0)


def _tiny_samples(is_regression: bool) -> Samples:
    target = REGRESSION if is_regression else Target(np.arange(2))
    return Samples(np.arange(_ROWS) % 2, target)


def _tiny_pool(is_regression: bool, members: int = _MEMBERS) -> Outputs:
    """Make up the outputs of members that are right more often than not."""
    samples = _tiny_samples(is_regression)
    noisy = _rng().normal(0.35 + 0.3 * samples.y[:, None], 0.25, (_ROWS, members))
    second = np.clip(noisy, 0.01, 0.99)
    if is_regression:
        return make_outputs(second, samples)
    return make_outputs(second > 0.5, samples, np.stack([1 - second, second], axis=2))


def _tiny_table(columns: int = 12) -> tuple[pd.DataFrame, np.ndarray]:
    y = np.arange(_ROWS) % 2
    return pd.DataFrame(_rng().random((_ROWS, columns)) + y[:, None] / 2).rename(columns=str), y


def _try_generated(pool: Generated, is_regression: bool) -> None:
    """Try a pool's learners, and train a tiny pool if a plugin takes part."""
    learners = [(name, dict(params)) for name, params in learners_of(pool)]
    for name, params in learners:
        _try_parameters(name, params, is_regression)
    if _plugins("generator", [pool.generator]) or _plugins("learner", pool.learner):
        counts = [value for value in pool.options.values() if isinstance(value, int)]
        table, _ = _tiny_table(min(max([12, *counts]), 10_000))
        for _, params in learners:
            params.pop("class_weight", None)  # The tiny table lacks the user's classes.
        try:
            trained = train_pool(
                table,
                _tiny_samples(is_regression),
                _rng(),
                learners=learners,
                size=len(learners) + 1,
                generator=pool.generator,
                options=pool.options,
            )
            trained.outputs(table)
        except (Exception, SystemExit) as error:
            parts = [registry.get("learner", name) for name in _plugins("learner", pool.learner)]
            culprit = "".join(f"with {part}: " for part in parts)
            raise ValueError(f"{culprit}{error}") from error


def _try_learners(pool: Learners, is_regression: bool) -> None:
    for name, (learner, params) in zip(pool.members, learners_of(pool), strict=True):
        with at_key(f"members.{name}"):
            _try_parameters(learner, params, is_regression)


def _try_parameters(name: str, params: Mapping[str, object], is_regression: bool) -> None:
    """Refuse a learner of the wrong kind, or with a parameter's invalid value.

    Other failures pass, since they may be the tiny table's fault.
    """
    estimator = make_learner(name, params)
    if is_regression_learner(estimator) and not is_regression:
        raise ValueError(f"{name} is a regressor, not a classifier. {FOR_NUMBERS}")
    if is_regression and not is_regression_learner(estimator):
        raise ValueError(f"{name} needs classes, but the metric is of numbers")
    if isinstance(estimator, SummedLeaves):
        estimator = estimator.estimator
    if not params or type(estimator).__module__.startswith("ensel."):
        return
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            estimator.fit(*_tiny_table())
    except Exception as error:
        # scikit-learn's error for an invalid parameter is of both these types.
        if isinstance(error, TypeError) and isinstance(error, ValueError):
            raise
