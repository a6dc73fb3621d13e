"""Export a model to ONNX: its inputs, members, fusion and decision."""

import copy
import json
from dataclasses import replace
from importlib.metadata import version

import numpy as np
from onnx import ModelProto, helper, numpy_helper

from ensel.core.messages import listing
from ensel.core.types import Features
from ensel.models import examples
from ensel.models.choice import Choice
from ensel.models.dynamic import DynamicEnsemble
from ensel.models.ensemble import BaseEnsemble
from ensel.models.onnx import proof, rows
from ensel.models.onnx.cascade import add_cascade
from ensel.models.onnx.estimators import add_estimator, add_transformers
from ensel.models.onnx.fusion import decide, fuse, member_scores, odds_of
from ensel.models.onnx.graph import DOUBLE, FLOAT, Graph
from ensel.models.onnx.inputs import Input, declare_inputs
from ensel.pools.pool import Member

# A library's insides may not be as a converter expects, in a version that is new to it.
_FAILURES = (ValueError, LookupError, AttributeError, TypeError)
_PASS_ROWS = "Pass some of your rows, as X to save_model or as --rows to ensel convert"


def to_onnx(model: BaseEnsemble, X: "Features | None" = None) -> bytes:
    """Return the content of a proved ONNX file, or name the members that have no such form.

    ``X`` holds rows of the user's, if ensel has any. A table's must have been read already.
    """
    _check_has_a_form(model)
    about = {"classes": model.pool.classes.tolist(), "readings": model.record_.get("readings", {})}
    model = proof.for_plain_rows(model) if model.pool.recipes else _knowing(model, X)
    trials = _trials(model, X)
    graph = Graph()
    inputs = declare_inputs(graph, model, trials[0].rows)
    try:
        inputs = add_transformers(graph, model.pool.steps, inputs)
    except _FAILURES as error:
        raise ValueError(f"the pool's preprocessing cannot be exported to ONNX: {error}") from error
    if model.choice.fitted.cascade:
        proba = _cascade(graph, model, inputs)
    else:
        proba = fuse(graph, _members(graph, model, inputs), model.choice)
    built = graph.model(**_outputs(graph, proba, model.choice))
    if X is None and "summary" not in model.record_ and not rows.text_columns(model):
        _check_has_no_large_numbers(built)

    def of_members() -> ModelProto:
        return graph.model(members=(_members(graph, model, inputs), DOUBLE, [None] * 3))

    proof.prove(model, built, of_members, trials)
    built.producer_version = version("ensel")
    helper.set_model_props(built, {key: json.dumps(value) for key, value in about.items()})
    return built.SerializeToString()


def _check_has_a_form(model: BaseEnsemble) -> None:
    if isinstance(model, DynamicEnsemble):
        raise ValueError("dynamic selection has no ONNX form: use .skops")
    if not (model.pool.recipes or hasattr(model, "n_features_in_")):
        raise ValueError("ONNX takes arrays and tables, and this model was fitted on neither")
    if model.record_.get("summary", {}).get("needs_double"):
        names = [member.name for member in model.pool.members]
        raise ValueError(f"for the members {listing(names)}, {proof.TOO_FINE}")


def _check_has_no_large_numbers(built: ModelProto) -> None:
    """Refuse a model of unknown rows whose means or thresholds may be too fine for float32."""
    tensors = [attribute.t for node in built.graph.node for attribute in node.attribute]
    for tensor in [*built.graph.initializer, *tensors]:
        if tensor.data_type == DOUBLE:
            sizes = np.abs(numpy_helper.to_array(tensor))
            if ((sizes > 2**24) & (sizes < 2**62)).any():  # Larger ones are only markers.
                raise ValueError(f"the model may read values too large for float32. {_PASS_ROWS}")


def _knowing(model: BaseEnsemble, X: "Features | None") -> BaseEnsemble:
    """Return the model with a record that also knows the categories among these rows."""
    model = copy.copy(model)
    model.record_ = copy.deepcopy(model.record_)
    if X is not None:
        examples.note_categories(model, X)
    return model


def _trials(model: BaseEnsemble, X: "Features | None") -> list[proof.Trial]:
    """Return Python's answers on the user's rows, on made-up ones, and on variations of both."""
    rng = np.random.default_rng(0)
    batches = [] if X is None else [("your rows", rows.own_rows(model, X))]
    batches.append(("made-up rows", rows.made_up_rows(model, rng)))
    if not (trials := list(proof.answered(model, batches))):
        raise ValueError(f"the model takes none of the rows made up to test it. {_PASS_ROWS}")
    varied = [
        (f"{trial.words} {words}", changed)
        for trial in trials
        for words, changed in rows.variations(model, trial.rows, rng)
    ]
    return [*trials, *proof.answered(model, varied)]


def _members(graph: Graph, model: BaseEnsemble, inputs: Input) -> str:
    """Add the pool, and return its (samples, members, classes) predictions."""
    predictions, problems = [], []
    for member in model.pool.members:
        try:
            predictions.append(graph.Unsqueeze(_member(graph, model, member, inputs), [1]))
        except _FAILURES as error:
            problems.append(f"member {member.name} cannot be exported to ONNX: {error}")
    if problems:
        raise ValueError("; ".join(problems[:5]) + ". Select without it, or keep the .skops form")
    return graph.Concat(*predictions, axis=1)


def _cascade(graph: Graph, model: BaseEnsemble, inputs: Input) -> str:
    """Add a cascade of the pool's members, and return its probabilities."""
    choice, cascade = model.choice, model.choice.fitted.cascade
    assert cascade
    _members(Graph(), model, inputs)  # This names any members that have no ONNX form.
    inputs = replace(inputs, values={k: graph.for_branches(v) for k, v in inputs.values.items()})

    def added(stage: int, rows: str | None) -> str:
        index = cascade.order[stage]
        prediction = _member(graph, model, model.pool.members[index], inputs.of_rows(graph, rows))
        return member_scores(graph, prediction, index, choice)

    def finished(stage: int, sums: str) -> str:
        return graph.Mul(sums, cascade.scales[stage]) if cascade.scales else sums

    support = add_cascade(graph, added, finished, cascade.exits(len(choice.classes)))
    if cascade.scales:
        support = odds_of(graph, support, choice)
    return graph.Div(support, graph.total(support))


def _outputs(
    graph: Graph, proba: str, choice: Choice
) -> dict[str, tuple[str, int, list[int | None]]]:
    """Add the decision, and return each output's value, type and shape by name."""
    count = len(choice.classes)
    if not count:  # A regression.
        least = choice.fitted.decision.get("least", -np.inf)
        return {"prediction": (graph.Reshape(graph.Max(proba, least), [-1]), DOUBLE, [None])}
    labels = np.array(choice.classes.tolist())
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels
    y_pred = graph.Gather(labels, decide(graph, proba, choice.fitted.decision, count))
    return {
        "label": (y_pred, helper.np_dtype_to_tensor_dtype(labels.dtype), [None]),
        "probabilities": (graph.Cast(proba, to=FLOAT), FLOAT, [None, count]),
    }


def _member(graph: Graph, model: BaseEnsemble, member: Member, inputs: Input) -> str:
    """Add a member, and return its probabilities or one-hot vote over the pool's classes.

    A regressor gives one column of numbers.
    """
    if member.columns is not None:
        inputs = inputs.matrix(graph).take(graph, model.pool.columns_of(member))
    with_proba = model.choice.fitted.uses_probabilities and not model.pool.target.is_regression
    method = "predict_proba" if with_proba else "predict"
    prediction = add_estimator(graph, member.estimator, inputs, method)
    if model.pool.target.is_regression:
        return prediction
    to_pool_classes = np.eye(len(model.pool.classes))[member.codes]
    if with_proba:
        return graph.MatMul(prediction, to_pool_classes)
    return graph.Gather(to_pool_classes, prediction)
