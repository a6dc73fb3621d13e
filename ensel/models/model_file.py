"""Save and load model files: a skops file with its JSON record inside, or ONNX."""

import io
import json
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ensel.core.files import atomic
from ensel.core.messages import listing, needs_extra
from ensel.core.target import Target
from ensel.core.types import Features
from ensel.models.choice import Choice
from ensel.models.dynamic import DynamicEnsemble
from ensel.models.ensemble import BaseEnsemble, make_ensemble
from ensel.models.examples import OWN_ROWS
from ensel.models.trusted import trusted_types
from ensel.pools.encoder import Columns
from ensel.pools.fitting import in_fitted_order
from ensel.pools.pool import Member, Pool

_RECORD = "ensel.json"


def dump_model(pool: Pool, record: Mapping[str, object], **more: object) -> bytes:
    """Return a model file's content. Only the learners are objects; the rest is plain data."""
    import skops.io

    members = [vars(replace(member, drawn=None)) for member in pool.members]
    for member in members:  # Of a search, only the best estimator predicts.
        member["estimator"] = getattr(member["estimator"], "best_estimator_", member["estimator"])
    steps = list(pool.steps)
    content = {"members": members, "recipes": pool.recipes, "forest": pool.forest, "steps": steps}
    buffer = io.BytesIO()
    skops.io.dump(content | more, buffer, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(_RECORD, json.dumps(record))
    return buffer.getvalue()


def save_model(model: BaseEstimator, path: str | Path, X: "Features | None" = None) -> None:
    """Store a fitted ensemble in one file, with only its chosen members.

    Parameters
    ----------
    model : estimator
        A fitted ``EnsembleSelector``, ``EnsembleSelectorRegressor``, ``DynamicSelector`` or
        ``EarlyExitClassifier``, its ``ensemble_``, or a loaded model.
    path : str or Path
        Ends in ``.skops``, for ``load_model`` and ``ensel predict``, or in ``.onnx``.
    X : array or DataFrame, optional
        Rows on which an ONNX file must answer as the model does, besides made-up ones. By default
        they are some of those given to ``fit``, if that was in this process. They are not stored.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
    >>> ensel.save_model(model, "wine.skops")
    """
    ensemble = getattr(model, "ensemble_", model)
    if not isinstance(ensemble, BaseEnsemble):
        raise TypeError(
            f"save_model takes a fitted EnsembleSelector or its ensemble_, not {model!r:.60}"
        )
    if (suffix := Path(path).suffix.lower()) == ".onnx":
        content = dump_onnx(ensemble, OWN_ROWS.get(ensemble) if X is None else _read(ensemble, X))
    elif suffix == ".skops":
        more = {"dynamic": ensemble.learned()} if isinstance(ensemble, DynamicEnsemble) else {}
        content = dump_model(ensemble.pool, ensemble.choice.record() | ensemble.record_, **more)
        _check_loads(content)
    else:
        raise ValueError(f"{path} must end in .skops or .onnx")
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def dump_onnx(ensemble: BaseEnsemble, rows: "Features | None") -> bytes:
    """Return an ONNX file's content, once it has answered these rows and others as Python does."""
    with needs_extra("onnx", "ONNX"):
        from ensel.models.onnx.export import to_onnx
    return to_onnx(ensemble, rows)


def _read(ensemble: BaseEnsemble, X: Features) -> Features:
    """Check a user's rows, and return them with the model's columns in its order."""
    checked = ensemble._checked(X)
    if isinstance(checked, Columns):
        return pd.DataFrame(checked.arrays)
    return in_fitted_order(X, ensemble)


def _check_loads(content: bytes) -> None:
    """Refuse now what would fail to load later: skops writes a lambda without complaint."""
    import skops.io

    try:
        skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))
    except Exception as error:
        raise ValueError(f"the model holds something that cannot be stored: {error}") from error


def load_model(path: str | Path, trust: Collection[str] = ()) -> BaseEnsemble:
    """Load a stored ensemble.

    Parameters
    ----------
    path : str or Path
        A ``.skops`` file from ``save_model`` or from ``results/models``.
    trust : str or list of str
        Further types that the file may hold, such as a plugin's learner.

    Returns
    -------
    Ensemble or RegressionEnsemble
        Fitted. One from the workflow takes data frames with the table's columns.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
    >>> ensel.save_model(model, "wine.skops")
    >>> ensel.load_model("wine.skops").predict(X[:2])
    array([0, 0])
    """
    if Path(path).suffix.lower() == ".onnx":
        raise ValueError(f"{path} is for ONNX Runtime. ensel reads the .skops form")
    with Path(path).open("rb") as file:
        return read_model(file, str(path), trust)


def read_model(file: BinaryIO, path: str, trust: Collection[str] = ()) -> BaseEnsemble:
    """Read a stored ensemble from an open file, which messages call ``path``."""
    try:
        record = _read_record(file)
        choice = Choice.from_record(record)
        made_with = record["versions"]["scikit-learn"]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a model that ensel can load: {error}") from None
    _check_scikit_learn(path, made_with)
    ensemble = _read_ensemble(file, path, choice, trust)
    ensemble.record_ = record
    if record.get("n_features"):
        ensemble.n_features_in_ = record["n_features"]
        if record["readings"]:
            ensemble.feature_names_in_ = np.array(list(record["readings"]), dtype=object)
    return ensemble


def _read_record(file: BinaryIO) -> dict[str, Any]:
    """Return a model file's JSON record, and refuse a damaged file."""
    with zipfile.ZipFile(file) as archive:
        record = json.loads(archive.read(_RECORD))
        if archive.testzip():
            raise ValueError("it is damaged")
    return record


def _check_scikit_learn(path: str | Path, needed: str) -> None:
    """Refuse a model from another minor version, as scikit-learn's are not portable."""
    installed = version("scikit-learn")
    if needed.split(".")[:2] != installed.split(".")[:2]:
        raise ValueError(
            f"{path} needs scikit-learn {needed}, but {installed} is installed: "
            f"pip install scikit-learn=={needed}, or export the model again"
        )


def _read_ensemble(
    file: BinaryIO, path: str, choice: Choice, trust: Collection[str]
) -> BaseEnsemble:
    """Load what ``dump_model`` stored, unless it holds a type that is not trusted."""
    import skops.io

    if isinstance(trust, str):
        trust = [trust]
    trusted = [*trusted_types(), *trust]
    file.seek(0)
    data = file.read()
    if others := sorted(set(skops.io.get_untrusted_types(data=data)) - set(trusted)):
        raise ValueError(
            f"{path} holds types that are not on the allowed list: {listing(others, 20)}. "
            f"If you trust its maker, add {' '.join(f'--trust {name}' for name in others)}"
        )
    try:
        content = skops.io.loads(data, trusted=trusted)
    except ImportError as error:
        raise ValueError(f"{path} needs {error.name}: install it, or pass --plugin") from error
    members = [Member(**member) for member in content["members"]]
    forest, steps = content.get("forest", False), content.get("steps", ())  # Not in format 1.
    pool = Pool(members, Target(choice.classes), content["recipes"], forest, steps)
    if "dynamic" in content:
        return DynamicEnsemble(pool, choice).restore(content["dynamic"])
    return make_ensemble(pool, choice)
