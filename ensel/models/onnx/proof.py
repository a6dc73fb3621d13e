"""Run a finished graph in ONNX Runtime, and refuse it unless it answers as Python does."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from onnx import ModelProto

from ensel.core.messages import listing
from ensel.core.types import Features
from ensel.data.tables.readings import NUMBER, TEXT
from ensel.models.ensemble import BaseEnsemble
from ensel.models.examples import differences
from ensel.models.inputs import as_categories, as_type
from ensel.models.onnx.graph import run
from ensel.models.onnx.rows import Plain, text_columns

# Rounding carries a rare row across one tree's threshold, and more rarely changes its label.
_MOST_OTHER_SCORES, _MOST_OTHER_LABELS = 0.01, 0.002
_TIE = 1e-6
TOO_FINE = (
    "the input X is float32, which is too coarse for this model's features, as it is for Unix "
    "seconds. Subtract an offset from them, or fit on a data frame, whose inputs are doubles"
)


class Trial(NamedTuple):
    """Some rows, a few words on which they are, and Python's fused predictions for them."""

    words: str
    rows: Plain
    expected: np.ndarray


def for_plain_rows(model: BaseEnsemble) -> BaseEnsemble:
    """Return the model as one that takes a table's dates and amounts as numbers, as ONNX does."""
    if not model.pool.recipes:
        return model
    model = copy.copy(model)
    readings = {name: TEXT if is_text else NUMBER for name, is_text in text_columns(model).items()}
    model.record_ = model.record_ | {"readings": readings}
    return model


def answered(model: BaseEnsemble, batches: Iterable[tuple[str, Plain]]) -> Iterator[Trial]:
    """Yield a trial for each batch that Python answers. Members may refuse gaps, for instance."""
    for words, rows in batches:
        expected = None
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            expected = model._fused(_typed(model, rows))
        if expected is not None:
            yield Trial(words, rows, expected)


def prove(
    model: BaseEnsemble,
    built: ModelProto,
    of_members: Callable[[], ModelProto],
    trials: list[Trial],
) -> None:
    """Raise a ``ValueError`` that names the members at fault, unless every trial agrees.

    ``of_members`` builds a graph whose output is every member's prediction.
    """
    try:
        results = run(built, [_feed(model, trial.rows) for trial in trials])
    except Exception as error:  # The runtime raises types of its own.
        names = [member.name for member in model.pool.members]
        problem = f"ONNX Runtime cannot run the graph of the members {listing(names)}: {error}"
        raise ValueError(problem) from None
    for trial, result in zip(trials, results, strict=True):
        if share := _share_that_differs(model, trial.expected, result):
            raise ValueError(
                f"in ONNX Runtime, {share:.0%} of the answers differ from Python's on {trial.words}"
                f", because {_cause(model, trial, of_members())}"
            )


def _share_that_differs(
    model: BaseEnsemble, expected: np.ndarray, result: list[np.ndarray]
) -> float:
    """Return the share of the rows with another answer, or 0 if rounding explains it."""
    answers = model.choice.decode(expected)
    if model.pool.target.is_regression:
        share = differences(model.choice, answers[:, None], result[0][:, None]).mean()
        return share if share > _MOST_OTHER_SCORES else 0
    second, first = np.sort(expected)[:, -2:].T
    other_labels = np.mean((result[0] != answers) & (first - second > _TIE))
    other_scores = differences(model.choice, expected, result[1]).mean()
    is_wrong = other_labels > _MOST_OTHER_LABELS or other_scores > _MOST_OTHER_SCORES
    return max(other_labels, other_scores, 0.01) if is_wrong else 0


def _cause(model: BaseEnsemble, trial: Trial, of_members: ModelProto) -> str:
    """Say which members differ, and whether it is only because their input is rounded."""
    [[found]] = run(of_members, [_feed(model, trial.rows)])

    def differing(rows: Plain) -> list[str]:
        with warnings.catch_warnings(action="ignore"):
            X = model._checked(_typed(model, rows))
            outputs = model.pool.outputs(X, probabilities=model.choice.fitted.uses_probabilities)
        return [
            member.name
            for position, member in enumerate(model.pool.members)
            if differences(
                model.choice, outputs.members([position]).support(), found[:, position]
            ).any()
        ]

    if not (names := differing(trial.rows)):
        names = [member.name for member in model.pool.members]
        return f"the fusion of the members {listing(names)} magnifies their rounding"
    is_matrix = isinstance(trial.rows, np.ndarray)
    if is_matrix and not differing(trial.rows.astype(np.float32).astype(float)):
        return f"for member {listing(names)}, {TOO_FINE}"
    cure = "Select without it, or keep the .skops form"
    return f"member {listing(names)} cannot be converted exactly. {cure}"


def _typed(model: BaseEnsemble, rows: Plain) -> Features:
    """Return plain rows in the types that the model was fitted on."""
    if isinstance(rows, np.ndarray):
        is_single = model.record_.get("summary", {}).get("is_single")
        return rows.astype(np.float32).astype(float) if is_single else rows
    if model.pool.recipes:
        return rows
    columns = {}
    for name, reading in model.record_["readings"].items():
        column = rows[name]
        if reading["kind"] != "text":
            column = as_type(column, reading)
        elif reading["dtype"] == "category":
            column = as_categories(column, reading)
        elif reading["has_none"]:
            column = column.where(column.notna(), None)
        columns[name] = column
    return pd.DataFrame(columns)


def _feed(model: BaseEnsemble, rows: Plain) -> dict[str, np.ndarray]:
    """Return plain rows as the graph's inputs."""
    if isinstance(rows, np.ndarray):
        with np.errstate(over="ignore"):
            return {"X": rows.astype(np.float32)}
    feed = {}
    for name, is_text in text_columns(model).items():
        column = (
            rows[name].fillna("").map(str).to_numpy(object) if is_text else rows[name].to_numpy()
        )
        if not is_text and model.record_["readings"][name].get("dtype") == "float32":
            column = column.astype(np.float32).astype(float)
        feed[name] = column[:, None]
    return feed
