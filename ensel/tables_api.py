"""``ensel.fit``: from a table to a model, in one call."""

import io
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import effective_n_jobs

from ensel.data.codes import as_pandas
from ensel.models.ensemble import BaseEnsemble
from ensel.models.model_file import read_model
from ensel.workflow.config.schema import Data
from ensel.workflow.config.validation import validate
from ensel.workflow.in_memory import InMemoryRun
from ensel.workflow.locations import dataset_name
from ensel.workflow.proposal import propose


def fit(
    data: "pd.DataFrame | str | Path",
    target: str,
    *,
    metric: str | None = None,
    refit: bool = False,
    random_state: int = 0,
    n_jobs: int | None = -1,
    **keys: Any,
) -> BaseEnsemble:
    """Train several learners on a table, blend a few, and score the result on held-out rows.

    This gives what ``ensel init`` and ``ensel run`` give, but writes no files. A data frame gets
    the same splits as a file named ``data.csv`` would.

    Parameters
    ----------
    data : pandas or Polars DataFrame, or path
        The features and the target. Ids and copies of the target are left out, with a warning.
    target : str
        The column of classes, or of numbers to predict.
    metric : str, optional
        The score to select for. By default, it is one that suits the target.
    refit : bool
        Whether to train the chosen members again on every row, once they have been tested.
    random_state : int
        The config's ``seed``.
    n_jobs : int, optional
        How many members are trained at once. It makes no difference to the result.
    **keys
        Further keys of a data set's config, such as ``group``, ``time``, ``drop`` or ``text``.
        ``test_path`` may be a data frame.

    Returns
    -------
    Ensemble or RegressionEnsemble
        Fitted. It also has ``test_score_``, and the data frames ``leaderboard_`` and
        ``importances_``, which are a run's ``members.csv`` and ``importances.csv``.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> frame = load_wine(as_frame=True).frame
    >>> model = ensel.fit(frame, target="target")
    >>> model.test_score_ > 0.9, model.predict(frame[:2])
    (True, array([0, 0]))
    """
    tables = {"path": as_pandas(data), "test_path": as_pandas(keys.pop("test_path", None))}
    paths = {key: _path_of(key, table) for key, table in tables.items() if table is not None}
    frames = {paths[key]: table for key, table in tables.items() if isinstance(table, pd.DataFrame)}
    name = "data" if paths["path"] in frames else dataset_name(paths["path"])
    # This checks the keys, and turns a lone column into a list.
    given = validate({"datasets": {name: {"target": target} | paths | keys}}).datasets[name]
    keys = {key: getattr(given, key) for key in keys}
    proposal = propose(frames.get(paths["path"], paths["path"]), str(target), metric, **keys)
    for remark in proposal.remarks():
        warnings.warn(remark, stacklevel=2)

    dataset = Data.model_validate({"target": target} | paths | proposal.keys)
    config = {
        "seed": random_state,
        "metric": proposal.metric,
        "refit": refit,
        "datasets": {name: dataset.model_dump(exclude_defaults=True)},
        "pools": {"strong": {"folds": proposal.folds, "members": proposal.members}},
    }
    if dataset.fold and proposal.dataset.folds is not None:
        config["folds"] = len(set(proposal.dataset.folds))
    exported = InMemoryRun(validate(config), frames, effective_n_jobs(n_jobs)).export()
    model = read_model(io.BytesIO(exported["model"].tobytes()), "the model")
    row = exported.info["row"]
    if row["constant"]["verdict"] != "better":
        warnings.warn("the model does not clearly beat a constant on the test rows", stacklevel=2)
    model.test_score_ = row["test_score"]
    model.leaderboard_ = pd.DataFrame(row["leaderboard"])
    model.importances_ = pd.DataFrame(row["importances"])
    return model


def _path_of(key: str, table: object) -> str:
    """Return a table's path, or for a data frame a name that stands in for one."""
    if isinstance(table, pd.DataFrame):
        return "the data frame" if key == "path" else "the test frame"
    if not isinstance(table, str | Path):
        raise TypeError(f"fit takes a data frame or a file's path, not {type(table).__name__}")
    return str(table)
