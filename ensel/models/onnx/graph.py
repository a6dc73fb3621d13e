"""Write an ONNX graph as plain calls, such as ``graph.Mul(x, 2.0)``."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count, repeat
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    compose,
    helper,
    numpy_helper,
)

OPSETS = {"": 18, "ai.onnx.ml": 3}
DOUBLE = TensorProto.DOUBLE
FLOAT = TensorProto.FLOAT
INT64 = TensorProto.INT64
STRING = TensorProto.STRING
_TEXT_OPSET = 20  # The first with StringSplit, which only a table's text needs.
_TIE = 2e-7  # Probabilities that are equal in Python may differ by this, through float32.
_DOMAINS = dict.fromkeys(["LabelEncoder", "TreeEnsembleRegressor"], "ai.onnx.ml")
_DOMAINS["Tokenizer"] = "com.microsoft"  # ONNX itself cannot cut text at punctuation.


class Graph:
    """An ONNX graph in the making. Each operator is a method, which returns its output's name.

    An argument is the name of a value, or else a constant: floats are doubles, and ints are int64.
    """

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._opsets = dict(OPSETS)
        self._names = (f"ensel/{number}" for number in count())

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        def add(*inputs: ArrayLike, outputs: int = 1, **attributes: Any) -> str | list[str]:
            names = [self._name_of(value) for value in inputs]
            results = [next(self._names) for _ in range(outputs)]
            domain = _DOMAINS.get(operator, "")
            node = helper.make_node(
                operator, names, results, results[0], domain=domain, **attributes
            )
            self._nodes.append(node)
            self._opsets.setdefault(domain, 1)
            if operator in ("StringSplit", "StringConcat"):
                self._opsets[""] = _TEXT_OPSET
            return results[0] if outputs == 1 else results

        return add

    def _name_of(self, value: ArrayLike) -> str:
        """Return an argument's name, and add it as a constant if it has none."""
        return value if isinstance(value, str) else self.constant(value)

    def input(self, name: str, kind: int, width: int) -> str:
        """Declare an input of (rows, ``width``) with the element type ``kind``."""
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None, width]))
        return name

    def constant(self, value: ArrayLike) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name

    def double(self, value: str) -> str:
        """Cast a value to float64."""
        return self.Cast(value, to=DOUBLE)

    def linear(self, X: str, weights: np.ndarray, bias: ArrayLike) -> str:
        """Compute ``X @ weights + bias``."""
        return self.Add(self.MatMul(X, weights.astype(float)), np.asarray(bias, float))

    def total(self, X: str) -> str:
        """Sum over the second axis, and keep that axis."""
        return self.ReduceSum(X, [1])

    def sigmoid(self, X: str) -> str:
        """Compute the logistic function. The runtime's own loses the tails."""
        return self.Reciprocal(self.Add(self.Exp(self.Neg(X)), 1.0))

    def likeliest(self, proba: str) -> str:
        """Return the position of each row's largest probability, and at a tie the first."""
        return self.ArgMax(
            self.double(self.reaches(proba, self.ReduceMax(proba, [1]))), axis=1, keepdims=0
        )

    def reaches(self, proba: str, level: str | float) -> str:
        """Tell whether a probability is at least at that level, but for rounding."""
        return self.GreaterOrEqual(self.Add(proba, _TIE), level)

    def when(
        self, condition: str, build: Callable[[], list[str]], otherwise: list[str], kinds: list[int]
    ) -> list[str]:
        """Return the values that ``build`` adds if the condition holds, and else the others."""

        def branch(values: Callable[[], list[str]]) -> GraphProto:
            outer, self._nodes = self._nodes, []
            try:
                results = [self.Identity(value) for value in values()]
                outputs = list(map(helper.make_tensor_value_info, results, kinds, repeat(None)))
                return helper.make_graph(self._nodes, results[0], [], outputs)
            finally:
                self._nodes = outer

        branches = {"then_branch": branch(build), "else_branch": branch(lambda: otherwise)}
        return self.If(condition, outputs=len(kinds), **branches)

    def for_branches(self, matrix: str) -> str:
        """Return a matrix that ``when`` may read.

        ONNX Runtime drops a pair of casts even if a branch needs their result, so this hides them.
        """
        return self.Flatten(matrix)

    def include(self, model: ModelProto, inputs: Mapping[str, str]) -> list[str]:
        """Add another model, fed with values by its own inputs' names. Return its outputs."""
        prefix = f"{next(self._names)}/"
        inner = compose.add_prefix(model, prefix).graph
        for name, value in inputs.items():
            self._nodes.append(helper.make_node("Identity", [value], [prefix + name]))
        self._nodes += inner.node
        self._constants += inner.initializer
        self._opsets = {opset.domain: opset.version for opset in model.opset_import} | self._opsets
        return [output.name for output in inner.output]

    def model(self, **outputs: tuple[str, int, list[int | None]]) -> ModelProto:
        """Return the finished model. Each output is a value with its type and shape."""
        nodes, described = [], []
        for name, (value, kind, shape) in outputs.items():
            nodes.append(helper.make_node("Identity", [value], [name]))
            described.append(helper.make_tensor_value_info(name, kind, shape))
        graph = helper.make_graph(
            [*self._nodes, *nodes], "ensel", self._inputs, described, self._constants
        )
        opsets = [helper.make_opsetid(*opset) for opset in self._opsets.items()]
        oldest = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=oldest, producer_name="ensel"
        )


def run(model: ModelProto, feeds: Iterable[Mapping[str, np.ndarray]]) -> list[list[Any]]:
    """Load a model in ONNX Runtime, and return its outputs for each of the feeds."""
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4  # Only what is fatal.
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return [session.run(None, feed) for feed in feeds]
