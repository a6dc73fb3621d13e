"""A selected ensemble: its members, its fusion, and its JSON record."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ensel.core.files import write_text
from ensel.core.messages import listing
from ensel.core.outputs import Outputs, shares, side_by_side
from ensel.data.predictions.chosen import ChosenReader
from ensel.data.predictions.one_by_one import MemberReader
from ensel.data.predictions.values import Assembled, Known
from ensel.fusion.cascade import Ask, CascadeResult
from ensel.fusion.rule import Fusion

FORMAT = 2
_FORMAT_1_OF_PROBABILITIES = ("roc_auc", "log_loss", "brier")


@dataclass(eq=False)
class Choice:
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
    forms : dict
        ``logits`` or ``ranks``, by name or position, for members that gave those.
    layout : dict
        The columns that the predictions were read from, where the user named them.

    Examples
    --------
    >>> chosen = ensel.select({"svm": [0, 1, 1, 1], "knn": [1, 0, 0, 0]}, [0, 1, 1, 0], size=1)
    >>> chosen.names, chosen.fusion
    (['svm'], 'majority')
    """

    members: np.ndarray
    weights: np.ndarray
    classes: np.ndarray
    fitted: Fusion = field(repr=False)
    pool_size: int
    from_probabilities: bool = field(repr=False)
    metric: str
    search: str
    objective: str
    names: list[str] | None = None
    history: list[dict[str, Any]] = field(default_factory=list, repr=False)
    front: list[dict[str, Any]] = field(default_factory=list, repr=False)
    archive: Any = field(default=None, repr=False)
    label_members: list[str] = field(default_factory=list, repr=False)
    forms: dict[str, str] = field(default_factory=dict, repr=False)
    layout: dict[str, str] = field(default_factory=dict, repr=False)
    positive_code: int | None = field(default=None, repr=False)
    judged_on_probabilities: bool = field(default=False, repr=False)

    @property
    def fusion(self) -> str:
        """The name of the fusion rule. For ``auto``, it is the rule that was picked."""
        return self.fitted.rule

    @property
    def logbook(self) -> Any:
        """For ``ga`` and ``nsga2``, DEAP's ``Logbook``."""
        return None if self.archive is None else self.history

    @property
    def positive(self) -> Any:
        """The positive class, or None if there are more than two and none was named."""
        if self.positive_code is not None:
            return self.classes.tolist()[self.positive_code]
        return self.classes.tolist()[1] if len(self.classes) == 2 else None

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is the answer, if one was tuned."""
        return self.fitted.decision.get("threshold")

    @property
    def order(self) -> np.ndarray:
        """The members as they are asked. A cascade asks each only about the rows still open."""
        return self.members[self.fitted.cascade.order] if self.fitted.cascade else self.members

    @property
    def shares(self) -> np.ndarray:
        """Each member's share of the weight in the fusion."""
        learned = np.asarray(self.fitted.state.get("weights", ()))
        weights = learned if learned.shape == self.weights.shape and learned.any() else self.weights
        return weights / np.abs(weights).sum()

    def predict(self, predictions: Any) -> np.ndarray:
        """The ensemble's answers on new rows.

        Where a member gives a label that selection never met, the plain vote decides the row. A
        cascade counts that member as abstaining.

        Parameters
        ----------
        predictions : array, DataFrame or dict
            The pool's predictions, in the form that ``ensel.select`` was given. An array holds
            every member of the pool. Where members have names, the chosen ones are enough.

        Returns
        -------
        ndarray
            A label or a number for each row.

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> chosen.predict([[1, 0], [0, 1]])
        array([1, 0])
        """
        if not len(self.classes):
            return self.answers(self.fuse(self.reader.read(predictions)[0]))
        if self.fitted.cascade:
            return self.answers(self.predict_proba(predictions))
        outputs, classes = self.reader.read(predictions)
        if len(classes) == len(self.classes):
            return classes[self.fitted.decide(self.fuse(outputs))]
        return self._predict_with_new_labels(outputs, classes)

    def predict_proba(self, predictions: Any) -> np.ndarray:
        """The ensemble's probabilities on new rows. Those of a vote are its shares.

        Parameters
        ----------
        predictions : array, DataFrame or dict
            As in ``predict``.

        Returns
        -------
        ndarray
            Samples by ``classes``.

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> chosen.predict_proba([[1, 0]])
        array([[0., 1.]])
        """
        if not len(self.classes):
            raise ValueError("this ensemble predicts numbers, and has no probabilities")
        if self.fitted.cascade:
            return shares(self._run_on(predictions).support, self.fitted.commonest)
        outputs, classes = self.reader.read(predictions)
        if new := set(classes.tolist()) - set(self.classes.tolist()):
            raise ValueError(
                f"the members predict {listing(new)}, which selection never met: "
                "select again, naming all the classes with classes="
            )
        return self.fuse(outputs)

    def asked(self, predictions: Any) -> np.ndarray:
        """Who is consulted on each row. ``predict`` reads no other cell.

        Parameters
        ----------
        predictions : array, DataFrame or dict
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
        if self.fitted.cascade:
            steps = self._run_on(predictions).steps
        else:
            steps = np.full(self.reader.read(predictions)[0].n_samples, len(self.members))
        asked = np.zeros((len(steps), self.pool_size), bool)
        asked[:, self.order] = np.arange(len(self.members)) < steps[:, None]
        return asked

    def predict_lazily(
        self, ask: Callable[[int, np.ndarray], Any], n_rows: int, probabilities: bool = False
    ) -> np.ndarray:
        """The ensemble's answers, from only the outputs that it needs.

        Parameters
        ----------
        ask : callable
            ``ask(member, rows)`` gets a position in the pool and an array of row numbers. It
            returns that member's outputs on those rows, in the form that it was chosen on.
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
        reader = MemberReader(self.classes, self.known)

        def outputs_of(place: int, rows: np.ndarray) -> Outputs:
            return reader.read(place, ask(int(self.members[place]), rows.copy()), len(rows))

        if self.fitted.cascade:
            soft = shares(self._run(outputs_of, n_rows).support, self.fitted.commonest)
        else:
            parts = [outputs_of(place, np.arange(n_rows)) for place in range(len(self.members))]
            soft = self.fuse(side_by_side(parts))
        return soft if probabilities else self.answers(soft)

    def fuse(self, outputs: Outputs) -> np.ndarray:
        """(samples, classes), from the chosen members' coded outputs.

        :meta private:
        """
        outputs.weights = self.weights.astype(float)
        return self.fitted.probabilities(outputs)

    def answers(self, fused: np.ndarray) -> np.ndarray:
        """(samples,) labels or numbers, from what ``fuse`` gives.

        :meta private:
        """
        said = self.fitted.decide(fused)
        return self.classes[said] if len(self.classes) else said

    def note_forms(self, members: Assembled) -> None:
        """Remember in which form each member's predictions came.

        :meta private:
        """
        self.label_members = list(members.label_members)
        self.forms = dict(members.forms)
        if self.fitted.cascade and any(self.forms.get(key) == "ranks" for key in self._keys):
            raise ValueError(
                "a cascade cannot use ranks, which are known only for all rows at once"
            )

    def record(self) -> dict[str, Any]:
        """The choice as plain data.

        Returns
        -------
        dict
            What ``save`` writes.

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> chosen.record()["positions"]
        [0]
        """
        plain = "labels" if len(self.classes) else "numbers"
        return {
            "format": FORMAT,
            "members": self.names or self.members.tolist(),
            "positions": self.members.tolist(),
            "weights": self.weights.tolist(),
            "pool_size": self.pool_size,
            "classes": self.classes.tolist(),
            "input": "probabilities" if self.from_probabilities else plain,
            "label_members": [name for name in self.names or () if name in self.label_members],
            "metric": self.metric,
            "metric_of_probabilities": self.judged_on_probabilities,
            "search": self.search,
            "objective": self.objective,
            **self.fitted.record(),
            "positive": self.positive,
            "threshold": self.threshold,
            "forms": {name: self.forms[name] for name in self._keys if name in self.forms},
            "layout": self.layout,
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

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> ensel.Choice.from_record(chosen.record()).members
        array([0])
        """
        _check_format(record)
        try:
            positive = record.get("positive")
            return cls(
                members=np.array(record["positions"], dtype=np.int64),
                weights=np.array(record["weights"]),
                classes=np.array(record["classes"]),
                fitted=Fusion.from_record(record),
                pool_size=record["pool_size"],
                from_probabilities=record["input"] == "probabilities",
                metric=record["metric"],
                search=record["search"],
                objective=record["objective"],
                names=record["members"] if isinstance(record["members"][0], str) else None,
                label_members=record["label_members"],
                judged_on_probabilities=record.get(
                    "metric_of_probabilities", record["metric"] in _FORMAT_1_OF_PROBABILITIES
                ),
                forms=record.get("forms", {}),
                layout=record.get("layout", {}),
                positive_code=None if positive is None else record["classes"].index(positive),
            )
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"the record is damaged ({type(error).__name__}: {error})") from None

    def save(self, path: str | Path) -> None:
        """Write the record as JSON, for ``Choice.load`` or ``ensel predict``.

        Parameters
        ----------
        path : str or Path
            The file to write or replace.

        Examples
        --------
        >>> chosen = ensel.select([[0, 1], [1, 1], [1, 0], [0, 0]], [0, 1, 1, 0], size=1)
        >>> chosen.save("choice.json")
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

    @property
    def known(self) -> Known:
        """The form in which each chosen member's predictions come.

        :meta private:
        """
        soft = [name for name in self._keys if name not in self.label_members]
        return Known(
            names=self._keys,
            soft=soft if self.from_probabilities else [],
            forms=self.forms,
            positive=self.positive_code,
        )

    @property
    def reader(self) -> ChosenReader:
        """Reads the chosen members out of new predictions.

        :meta private:
        """
        is_named = bool(self.names)
        return ChosenReader(
            self.members,
            self.pool_size,
            self.classes,
            self.known,
            is_named,
            self.from_probabilities,
        )

    @property
    def _keys(self) -> list[str]:
        return self.names or [str(position) for position in self.members]

    def _predict_with_new_labels(self, outputs: Outputs, classes: np.ndarray) -> np.ndarray:
        """``outputs`` are coded with ``classes``, which hold more than selection met."""
        was_met = np.isin(classes.astype(object), self.classes.astype(object))
        was_met = np.append(was_met, True)  # The code for abstaining.
        own_code = np.cumsum(was_met) - 1
        usual_rows = was_met[outputs.labels].all(axis=1)
        usual = Outputs(own_code[outputs.labels[usual_rows]], n_classes=len(self.classes))
        labels = classes[outputs.votes(self.weights).argmax(axis=1)]
        labels[usual_rows] = self.answers(self.fuse(usual))
        return labels

    def _run(self, ask: Ask, n_rows: int) -> CascadeResult:
        assert self.fitted.cascade
        if self.fitted.uses_probabilities:
            return self.fitted.cascade.run(ask, n_rows, self.weights)
        return self.fitted.cascade.run(
            lambda place, rows: ask(place, rows).without_probabilities(), n_rows, self.weights
        )

    def _run_on(self, predictions: Any) -> CascadeResult:
        return self._run(*self.reader.one_by_one(predictions))


def _check_format(record: Any) -> None:
    """Refuse what is not a record, or is one from a later release."""
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it was not saved by ensel")
    if record["format"] > FORMAT:
        raise ValueError(f"it has format {record['format']}, which needs a later ensel")
