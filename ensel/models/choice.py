"""A selected ensemble that can read new predictions, and its JSON record."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ensel.core.files import write_text
from ensel.core.messages import listing
from ensel.core.outputs import Outputs, side_by_side
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.data.predictions.lazy import AnswerReader, LazyReader, Reply
from ensel.data.predictions.reader import Predictions, new_from_python, raw_replies, read_new
from ensel.data.predictions.schema import MemberSchema
from ensel.data.predictions.sources import PredictionsLike
from ensel.fusion.rule import FOR_OPEN_ANSWERS, Fusion
from ensel.models.selection import Selection

_ReplyOf = Callable[[int, np.ndarray], Reply]  # It takes a member's index among the chosen.
NewPredictions: TypeAlias = "PredictionsLike | Predictions"

FORMAT = 3
_FORMAT_1_OF_PROBABILITIES = ("roc_auc", "log_loss", "brier")


@dataclass(eq=False, repr=False, kw_only=True)
class Choice(Selection):
    """The result of ``ensel.select``: some members of a pool, and the rule that fuses them.

    Attributes
    ----------
    members : ndarray
        The chosen members' positions, in rising order.
    names : list of str or None
        Their names, if the pool had any.
    weights : ndarray
        How often each counts: all ones, unless the search picks with replacement.
    classes : ndarray
        The sorted classes, which are the columns of ``predict_proba``. Empty in a regression.
    pool_size : int
        How many members there were to choose from.
    metric, search, objective : str
        How they were chosen.
    history : list of dict
        A record for each step or generation of the search.
    front : list of dict
        For ``nsga2``, a record for each trade-off.
    archive : HallOfFame, ParetoFront or None
        For ``ga`` and ``nsga2``, DEAP's archive. Fitness is the loss on the validation rows.
    label_members : list of str
        The members that gave labels, where others gave probabilities.
    confident : list of str
        The members whose confidence counts, by name or position.
    costs : ndarray or None
        The chosen members' costs, if any were given.
    forms : dict
        ``logits`` or ``ranks``, by name or position, for members that gave those.
    layout : dict
        The columns that the predictions were read from, and the key that joined their files.

    Examples
    --------
    >>> chosen = ensel.select({"svm": [0, 1, 1, 1], "knn": [1, 0, 0, 0]}, [0, 1, 1, 0], size=1)
    >>> chosen.names, chosen.fusion
    (['svm'], 'majority')
    >>> chosen.save("choice.json")
    >>> ensel.Choice.load("choice.json").predict({"svm": [1, 0]})
    array([1, 0])
    """

    schema: MemberSchema

    @property
    def names(self) -> list[str] | None:
        return self.schema.names if self.schema.is_named else None

    @property
    def label_members(self) -> list[str]:
        return self.schema.label_members

    @property
    def confident(self) -> list[str]:
        return list(self.schema.confident)

    @property
    def forms(self) -> dict[str, str]:
        return self.schema.forms

    @property
    def layout(self) -> dict[str, str | list[str]]:
        return self.schema.layout

    def __repr__(self) -> str:
        shown = ("members", "weights", "classes", "pool_size", "metric", "search", "objective")
        return f"Choice({', '.join(f'{key}={getattr(self, key)!r}' for key in (*shown, 'names'))})"

    def predict(
        self, predictions: NewPredictions, confidence: "PredictionsLike | None" = None
    ) -> np.ndarray:
        """Predict a label or a number for each new row.

        If a member gives a label that is not among ``classes``, the plain vote decides that row.
        Many such labels, or a class in another letter case, are refused. A cascade instead counts
        the member as abstaining. A row on which all members abstain gets the classes' shares or,
        in a regression, the mean of the target. Open answers come back as objects, with None for
        such a row.

        Parameters
        ----------
        predictions : array, DataFrame or dict
            The pool's predictions, in the form that ``ensel.select`` was given. An array holds
            every member of the pool. Where members have names, the chosen ones are enough.
        confidence : array, DataFrame or dict, optional
            As in ``ensel.select``. It is needed if the choice has ``confident`` members.

        Returns
        -------
        ndarray
            A label or a number for each row.
        """
        new = new_from_python(predictions, confidence, self.target, self.schema)
        if not (self.fitted.cascade or self.target.is_open):
            outputs = read_new(new, self.target, self.schema)
            if len(outputs.classes) > len(self.classes):
                return self._predict_with_new_labels(outputs)
            if not self._needs_only_agreement:
                return self.decode(self.fuse(outputs))
        return self._answer(*self._at_hand(new))[0]

    def predict_proba(
        self, predictions: NewPredictions, confidence: "PredictionsLike | None" = None
    ) -> np.ndarray:
        """Predict class probabilities for new rows. For a vote, they are the shares of the votes.

        Parameters
        ----------
        predictions, confidence : array, DataFrame or dict
            As in ``predict``.

        Returns
        -------
        ndarray
            Samples by ``classes``.
        """
        if self.target.is_regression:
            raise ValueError("this ensemble predicts numbers, and has no probabilities")
        return self.fused(new_from_python(predictions, confidence, self.target, self.schema))

    def fused(self, predictions: Predictions) -> np.ndarray:
        """Return probabilities or, in a regression, a column of numbers.

        :meta private:
        """
        if self.fitted.cascade or self.target.is_open:
            return self._probabilities(*self._at_hand(predictions))
        outputs = read_new(predictions, self.target, self.schema)
        if new := set(outputs.classes.tolist()) - set(self.classes.tolist()):
            raise ValueError(
                f"the members predict {listing(new)}, which selection never met: "
                "select again, naming all the classes with classes="
            )
        return self.fuse(outputs)

    def asked(
        self, predictions: NewPredictions, confidence: "PredictionsLike | None" = None
    ) -> np.ndarray:
        """Tell which members are asked on each row. ``predict`` reads no other cell.

        Parameters
        ----------
        predictions, confidence : array, DataFrame or dict
            As in ``predict``.

        Returns
        -------
        ndarray
            Booleans, samples by the pool's members. Rows differ only for a cascade.

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> chosen.asked([[1, 0]]).tolist()
        [[True, False]]
        """
        new = new_from_python(predictions, confidence, self.target, self.schema)
        steps = self._answer(*self._at_hand(new))[1]
        asked = np.zeros((len(steps), self.pool_size), bool)
        asked[:, self.order] = np.arange(len(self.members)) < steps[:, None]
        return asked

    def predict_lazily(
        self, ask: Callable[[int, np.ndarray], Reply], n_rows: int, probabilities: bool = False
    ) -> np.ndarray:
        """Predict, and ask the members for only the outputs that are needed.

        Parameters
        ----------
        ask : callable
            ``ask(member, rows)`` gets a position in the pool and an array of row numbers. It
            returns that member's outputs on those rows, in the form that it was chosen on. A
            member with a confidence returns the pair ``(labels, confidence)``.
        n_rows : int
            How many rows there are to answer.
        probabilities : bool
            Whether to return probabilities.

        Returns
        -------
        ndarray
            As ``predict`` or ``predict_proba``.

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> chosen.predict_lazily(lambda member, rows: rows % 2, n_rows=3)
        array([0, 1, 0])
        """

        def reply_of(index: int, rows: np.ndarray) -> Reply:
            return ask(int(self.members[index]), rows.copy())

        if probabilities:
            return self._probabilities(reply_of, n_rows)
        return self._answer(reply_of, n_rows)[0]

    def record(self) -> dict[str, Any]:
        """Return the choice as plain data.

        Returns
        -------
        dict
            What ``save`` writes.
        """
        return {
            "format": FORMAT,
            **self.schema.record(),
            "weights": self.weights.tolist(),
            **self.target.record(),
            "metric": self.metric,
            "metric_of_probabilities": self.metric_needs_proba,
            "search": self.search,
            "objective": self.objective,
            **self.fitted.record(),
            **self.spending(),
            "positive": self.positive,
            "threshold": self.threshold,
            "versions": {name: version(name) for name in ("ensel", "scikit-learn")},
        }

    @classmethod
    def from_record(cls, record: Any) -> "Choice":
        """Rebuild a choice from plain data.

        Parameters
        ----------
        record : dict
            What ``record`` gave, in this release or an earlier one.

        Returns
        -------
        Choice
        """
        _check_format(record)
        try:
            needs_proba = record["metric"] in _FORMAT_1_OF_PROBABILITIES
            return cls(
                members=np.array(record["positions"], dtype=np.int64),
                weights=np.array(record["weights"]),
                target=Target.from_record(record),
                fitted=Fusion.from_record(record),
                pool_size=record["pool_size"],
                metric=record["metric"],
                metric_needs_proba=record.get("metric_of_probabilities", needs_proba),
                search=record["search"],
                objective=record["objective"],
                costs=np.array(record["costs"]) if "costs" in record else None,
                schema=MemberSchema.from_record(record),
            )
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"the record is damaged ({type(error).__name__}: {error})") from None

    def save(self, path: str | Path) -> None:
        """Write the record as JSON, for ``Choice.load`` or ``ensel predict``.

        Parameters
        ----------
        path : str or Path
            The file to write or replace.
        """
        write_text(path, json.dumps(self.record(), indent=1, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> "Choice":
        """Read a saved choice.

        Parameters
        ----------
        path : str or Path
            A file from ``save`` or ``ensel select --save``, or a record in ``results/models``.

        Returns
        -------
        Choice

        Examples
        --------
        >>> ensel.Choice.load("results/models/pets.json").fusion
        'stacking'
        """
        try:
            return cls.from_record(json.loads(Path(path).read_bytes()))
        except ValueError as error:
            raise ValueError(f"{path} is not a usable choice: {error}") from None

    def _predict_with_new_labels(self, outputs: Outputs) -> np.ndarray:
        """Fuse the rows that hold only known classes as usual, and vote on the others."""
        is_known = np.isin(outputs.classes.astype(object), self.classes.astype(object))
        is_known = np.append(is_known, True)  # The code for abstaining.
        recoded = np.cumsum(is_known) - 1
        usual_rows = is_known[outputs.labels].all(axis=1)
        usual = Outputs(recoded[outputs.labels[usual_rows]], Samples.unknown(self.target))
        usual.confidence = outputs.rows(usual_rows).confidence
        labels = outputs.classes[outputs.votes(self.weights).argmax(axis=1)]
        labels[usual_rows] = self.decode(self.fuse(usual))
        return labels

    @property
    def _needs_only_agreement(self) -> bool:
        """Whether an answer follows from which members agree, among too many classes to list."""
        fusion = self.fitted
        is_of_votes = fusion.rule in FOR_OPEN_ANSWERS and not fusion.decision
        return self.target.has_many_classes and is_of_votes and self.schema.pool_kind == "labels"

    def _at_hand(self, predictions: Predictions) -> tuple[_ReplyOf, int]:
        """Return a function that gives a member's cells of some rows, and the number of rows."""
        replies = raw_replies(predictions, self.target, self.schema)

        def reply_of(index: int, rows: np.ndarray) -> Reply:
            values, confidence = replies[index]
            return values[rows] if confidence is None else (values[rows], confidence[rows])

        return reply_of, len(replies[0][0])

    def _answer(self, reply_of: _ReplyOf, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's prediction, and how many members were asked about it."""
        if not self._needs_only_agreement:
            reader = LazyReader(self.target, self.schema, n_rows)
            fused, steps = self._fuse_replies(self.fitted, reader, reply_of)
            return self.decode(fused), steps
        answers = AnswerReader(self.target, self.schema, n_rows)
        fusion = replace(self.fitted, class_shares=None)
        if fusion.cascade:
            fusion.cascade = replace(fusion.cascade, factors=[])
        proba, steps = self._fuse_replies(fusion, answers, reply_of)
        shares = self.fitted.class_shares
        return answers.best_answers(proba, 0 if shares is None else int(shares.argmax())), steps

    def _probabilities(self, reply_of: _ReplyOf, n_rows: int) -> np.ndarray:
        if self.target.is_open:
            raise ValueError("open answers have no classes, and so no probabilities")
        reader = LazyReader(self.target, self.schema, n_rows)
        return self._fuse_replies(self.fitted, reader, reply_of)[0]

    def _fuse_replies(
        self, fusion: Fusion, reader: LazyReader, reply_of: _ReplyOf
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ask the members as the fusion needs them. Return its result, and each row's steps."""

        def ask(index: int, rows: np.ndarray) -> Outputs:
            return reader.read(index, reply_of(index, rows), rows)

        if fusion.cascade:
            run = fusion.run_cascade(ask, reader.n_rows, reader.n_classes, self.weights)
            return fusion.cascade_probabilities(*run), run.steps
        rows = np.arange(reader.n_rows)
        outputs = side_by_side([ask(index, rows) for index in range(len(self.members))])
        outputs.weights = self.weights.astype(float)
        return fusion.probabilities(outputs), np.full(len(rows), len(self.members))


def make_choice(selection: Selection, pool: MemberSchema) -> Choice:
    """Join a selection with how its pool was read. Every interface gets its choice from here."""
    schema = pool.of_members(selection.members.tolist())
    if not selection.fitted.reads_confidence:
        schema.confident = []
    return Choice(**vars(selection), schema=schema)


def _check_format(record: object) -> None:
    """Refuse what is not a record, or is one from a later release."""
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it was not saved by ensel")
    if record["format"] > FORMAT:
        raise ValueError(f"it has format {record['format']}, which needs a later ensel")
