"""The built-in fusion rules and decisions in ONNX."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.metrics import SMALLEST_PROBABILITY
from ensel.fusion.decision import Decision
from ensel.fusion.log_odds import FLOOR as ODDS_FLOOR
from ensel.fusion.stacking import FLOOR
from ensel.models.choice import Choice
from ensel.models.onnx.graph import INT64, Graph

_WEIGHTED_SUMS = ("weighted", "spectral", "weighted_mean")


def fuse(graph: Graph, predictions: str, choice: Choice) -> str:
    """Fuse (samples, members, classes) probabilities or one-hot votes into (samples, classes)."""
    state = choice.fitted.state
    counts = choice.weights.astype(float)
    n_members = len(counts)
    n_classes = len(choice.classes)

    def summed(values: str, weights: ArrayLike) -> str:
        weighted = graph.Mul(values, np.asarray(weights, float)[:, None])
        return graph.ReduceSum(weighted, [1], keepdims=0)

    def looked_up(table: np.ndarray, bias: np.ndarray) -> str:
        flat = graph.Reshape(predictions, [-1, n_members * n_classes])
        return graph.linear(flat, table.reshape(-1, n_classes), bias)

    def median() -> str:
        repeats = 1 if n_classes else choice.weights  # Only a median of numbers counts repeats.
        indices = np.arange(n_members).repeat(repeats)
        count = len(indices)
        gathered = graph.Gather(predictions, indices, axis=1)
        ordered = graph.TopK(gathered, [count], axis=1, outputs=2)[0]
        middle_two = np.bincount([(count - 1) // 2, count // 2], minlength=count)
        return summed(ordered, middle_two)

    def blend() -> str:
        # Three square roots make the eighth root.
        roots = graph.Sqrt(graph.Sqrt(graph.Sqrt(graph.Max(predictions, 0.0))))
        proba = graph.Softmax(graph.Add(summed(roots, 8 * state["weights"]), state["bias"]))
        if not (mean_share := state.get("mean_share")):
            return proba
        mean = summed(predictions, mean_share * state["weights"] / state["weights"].sum())
        return graph.Add(graph.Mul(proba, 1 - mean_share), mean)

    def stacking() -> str:
        scores = graph.Add(summed(predictions, state["weights"]), state["bias"])
        if "matrix" in state:
            scores = graph.Add(scores, looked_up(state["matrix"], np.zeros(n_classes)))
        if choice.fitted.uses_probabilities:
            logs = graph.Log(graph.Add(summed(predictions, counts / counts.sum()), FLOOR))
            scores = graph.Add(scores, graph.Mul(logs, float(state["log_weight"])))
        return graph.Softmax(scores)

    def log_odds() -> str:
        scores: str | float = 0.0
        for index in range(n_members):
            added = member_scores(graph, graph.Gather(predictions, index, axis=1), index, choice)
            scores = graph.Add(added, scores)
        return odds_of(graph, graph.Mul(scores, float(state["scale"])), choice)

    def product() -> str:
        logs = graph.Log(graph.Max(predictions, SMALLEST_PROBABILITY))
        return graph.Softmax(summed(logs, counts))

    rules: dict[str, Callable[[], str]] = {
        **dict.fromkeys(["majority", "mean"], lambda: summed(predictions, counts)),
        **dict.fromkeys(_WEIGHTED_SUMS, lambda: summed(predictions, state["weights"])),
        "min": lambda: graph.ReduceMin(predictions, [1], keepdims=0),
        "max": lambda: graph.ReduceMax(predictions, [1], keepdims=0),
        "naive_bayes": lambda: graph.Softmax(looked_up(state["evidence"], state["prior"])),
        "median": median,
        "product": product,
        "blend": blend,
        "log_odds": log_odds,
        "stacking": stacking,
        "trained": stacking,
    }
    if choice.fusion not in rules:
        raise ValueError(f"the fusion rule {choice.fusion!r} is a plugin's, and has no ONNX form")
    support = rules[choice.fusion]()
    if not n_classes:
        totals = {"mean": counts.sum(), "median": 2.0}
        return graph.Div(support, float(totals.get(choice.fusion, 1)))
    has_none = graph.Equal(graph.total(support), 0.0)  # Such a row gets equal shares.
    support = graph.Add(support, graph.double(has_none))
    return graph.Div(support, graph.total(support))


def member_scores(graph: Graph, prediction: str, index: int, choice: Choice) -> str:
    """Return what one member adds to the sum of a cascade or of ``log_odds``."""
    state, n_classes = choice.fitted.state, len(choice.classes)
    if choice.fusion != "log_odds":
        return graph.Mul(prediction, float(choice.weights[index]))
    labels = graph.likeliest(prediction)
    if "tables" in state:
        table = state["tables"][index, :-1] + state["votes"][index, 0] * np.eye(n_classes)
        scores = graph.Gather(table, labels)
    else:
        is_label = graph.Equal(graph.Unsqueeze(labels, [1]), np.arange(n_classes))
        scores = graph.Mul(graph.double(is_label), float(state["votes"][index, 0]))
    if "log_weights" not in state:
        return scores
    logs = graph.Log(graph.Add(prediction, ODDS_FLOOR))
    return graph.Add(scores, graph.Mul(logs, float(state["log_weights"][index])))


def odds_of(graph: Graph, scores: str, choice: Choice) -> str:
    """Turn the scaled sum of ``log_odds`` into support."""
    if "tables" in choice.fitted.state:
        return graph.Softmax(scores)
    return graph.Mul(graph.Softmax(scores), graph.double(graph.Greater(scores, 0.0)))


def decide(graph: Graph, proba: str, decision: Decision, n_classes: int) -> str:
    """Turn fused probabilities into a class code for each sample."""
    if "threshold" in decision:
        positive = decision["positive"]
        positive_proba = graph.Gather(proba, positive, axis=1)
        is_reached = graph.reaches(positive_proba, decision["threshold"])
        return graph.Where(is_reached, positive, 1 - positive)
    if "cuts" in decision:
        order = np.array(decision.get("order", range(n_classes)))
        expected = graph.MatMul(proba, np.argsort(order).astype(float)[:, None])
        passed = graph.Cast(graph.Greater(expected, decision["cuts"]), to=INT64)
        return graph.Gather(order, graph.ReduceSum(passed, [1], keepdims=0))
    return graph.likeliest(graph.Mul(proba, decision.get("factors", 1.0)))
