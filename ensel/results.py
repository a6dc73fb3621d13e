"""Reading a results folder, for a notebook and for the report."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensel.core.messages import unknown
from ensel.core.splits import SPLITS
from ensel.core.target import Target
from ensel.data.spreadsheets import restore
from ensel.workflow.cache import Cached, write

# Columns that are text, even where a name looks like a number.
_KEYS = ("dataset", "pool")
_TEXT: tuple[str, ...] = (*_KEYS, "search", "objective", "other", "fusion")
_TEXT += ("control", "same_as", "metric", "outcome", "member", "column")
# Columns that hold lists, by table.
_JSON = {"selection": ("members", "weights"), "fronts": ("members", "weights", "values")}


@dataclass
class Oracle:
    """A pool's outputs on one split. ``predictions`` and ``y`` go straight into ``ensel.select``.

    Attributes
    ----------
    predictions : DataFrame
        Labels or numbers, with a column for each member, indexed by the row's position in the
        data. None where a member abstains.
    y : ndarray
        The true labels. None for a class that only a given test set holds.
    correct : ndarray
        Samples by members: whether the member is right.

    Examples
    --------
    >>> oracle = ensel.load_results("results").oracle("pets")
    >>> ensel.pairwise("q", oracle.predictions, oracle.y).shape
    (6, 6)
    """

    predictions: pd.DataFrame
    y: np.ndarray
    correct: np.ndarray


class Results:
    """A results folder. Each CSV file is a data frame under its name, such as ``selection``.

    Parameters
    ----------
    folder : str or Path
        As in ``ensel.load_results``.

    Attributes
    ----------
    config : dict
        The run's config, with its defaults.
    run : dict
        The content of ``run.json``.

    Examples
    --------
    >>> results = ensel.load_results("results")
    >>> results.metrics, results.recommended["pets"]["size"]
    (['accuracy'], 6)
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / "run.json").is_file():
            raise ValueError(f"{folder} is not a results folder: it has no run.json")
        self.run: dict[str, Any] = json.loads((self.folder / "run.json").read_bytes())
        self.config: dict[str, Any] = self.run["config"]

    def __getattr__(self, name: str) -> Any:
        run = self.__dict__.get("run", {})  # While unpickling there is none.
        if name not in run.get("tables", ()):
            raise AttributeError(f"these results have no table {name!r}")
        is_of_a_study = name in self.config.get("studies", ())  # It names its own columns.
        text_columns = _KEYS if is_of_a_study else _TEXT
        dtype = dict.fromkeys(text_columns, str)
        path = self.folder / f"{name}.csv"
        table = restore(pd.read_csv(path, dtype=dtype, keep_default_na=False, na_values=[""]))
        for column in _JSON.get(name, ()):
            table[column] = table[column].map(json.loads)
        setattr(self, name, table)
        return table

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.run["tables"]]

    @property
    def metrics(self) -> list[str]:
        """The config's metrics. The first is that of the ``score`` columns."""
        metric = self.config["metric"]
        return [metric] if isinstance(metric, str) else metric

    @cached_property
    def recommended(self) -> dict[str, dict[str, Any]]:
        """The exported ensemble of each data set."""
        return json.loads((self.folder / "recommended.json").read_bytes())

    def oracle(
        self, dataset: str, pool: str | None = None, repeat: int = 0, split: str = "test"
    ) -> Oracle:
        """Load a pool's cached outputs, unless a later, unfinished run has made them anew.

        Parameters
        ----------
        dataset : str
            Its name in the config.
        pool : str, optional
            Likewise. It may be left out if there is only one.
        repeat : int
            Counted from 0.
        split : {"train", "optimization", "validation", "test"}
            Which rows.

        Returns
        -------
        Oracle
        """
        entries = self.run["oracles"]
        for key, value in [("dataset", dataset), ("pool", pool), ("repeat", repeat)]:
            choices = list(dict.fromkeys(entry[key] for entry in entries))
            if value is None and len(choices) == 1:
                continue
            if value not in choices:
                raise ValueError(unknown(key, value, choices))
            entries = [entry for entry in entries if entry[key] == value]
        entry = entries[0]
        path = self.folder / entry["file"]
        cached = Cached(path)
        ids = (cached.data_id, dict(cached.record or {}).get("id"))  # The second is from 0.2.
        if "id" in entry and entry["id"] not in ids:
            raise ValueError(
                f"{path} has been made anew since these results. Finish that run, or open the "
                "file with ensel.load_oracle"
            )
        return load_oracle(path, split)


def load_results(folder: str | Path = "results") -> Results:
    """Open a results folder: its tables, its config, its record and its cached oracles.

    Parameters
    ----------
    folder : str or Path
        The folder that the config names under ``results``.

    Returns
    -------
    Results

    Examples
    --------
    >>> ensel.load_results("results").selection["search"].tolist()
    ['all', 'single_best', 'ga']
    """
    return Results(folder)


def load_oracle(path: str | Path, split: str = "test") -> Oracle:
    """Open an oracle by its path, as in a Snakemake rule of your own.

    Parameters
    ----------
    path : str or Path
        A file in ``results/cache/oracle``.
    split : {"train", "optimization", "validation", "test"}
        Which rows.

    Returns
    -------
    Oracle

    Examples
    --------
    >>> from pathlib import Path
    >>> path = next(Path("results/cache/oracle").rglob("*.npz"))
    >>> ensel.load_oracle(path, split="test").predictions.shape
    (12, 6)
    """
    if split not in SPLITS:
        raise ValueError(unknown("split", split, SPLITS))
    cached = Cached(path)
    labels, y, rows = (cached.get(f"{split}_{name}") for name in ("labels", "y", "rows"))
    if labels is None:
        raise ValueError(f"{path} is not an oracle. ensel.load_cached opens any cached file")
    target = Target(np.array(cached.info["classes"]))
    correct = labels == y[:, None]
    if not target.is_regression:
        labels, y = _decoded(labels, target.classes), _decoded(y, target.classes)
    return Oracle(pd.DataFrame(labels, index=rows, columns=cached.info["members"]), y, correct)


def _decoded(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the labels, with None for a code past the classes: an abstention or a new class."""
    if codes.max(initial=0) < len(classes):
        return classes[codes]
    classes_or_none = np.append(classes.astype(object), [None])
    return classes_or_none[np.minimum(codes, len(classes))]


def load_cached(path: str | Path) -> dict[str, Any]:
    """Open any cached file. It may hold a pickle, so open only files that you trust.

    Parameters
    ----------
    path : str or Path
        A file in ``results/cache``.

    Returns
    -------
    dict
        Its arrays by name, its ``record`` and any ``info`` (both plain data), and any ``content``
        (the pickled object).

    Examples
    --------
    >>> from pathlib import Path
    >>> path = next(Path("results/cache/oracle").rglob("*.npz"))
    >>> ensel.load_cached(path)["info"]["classes"]
    ['cat', 'dog']
    """
    return Cached(path).everything()


def save_cached(
    path: str | Path, *, info: object = None, content: object = None, **arrays: ArrayLike
) -> None:
    """Write a cache file, as in a Snakemake rule of your own that replaces a stage.

    Parameters
    ----------
    path : str or Path
        The rule's output.
    info : plain data, optional
        It is saved as JSON.
    content : object, optional
        It is pickled.
    **arrays
        The stage's arrays by name. A ``record`` from ``ensel.load_cached`` is left out.

    Examples
    --------
    >>> ensel.save_cached("split.npz", train=[0, 1], optimization=[2], validation=[], test=[3])
    >>> ensel.load_cached("split.npz")["train"]
    array([0, 1])
    """
    arrays.pop("record", None)
    write(path, arrays, content, info=info)
