"""Data sets and benchmark suites from OpenML."""

import json
import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import requests

from ensel import register
from ensel.core import limits
from ensel.core.files import write_text
from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.data.catalog.downloads import TIMEOUT, cache_folder
from ensel.data.dataset import Dataset
from ensel.data.tables.datasets import from_table
from ensel.data.tables.frames import from_frame

if TYPE_CHECKING:
    from sklearn.utils import Bunch

SUITE_URL = "https://www.openml.org/api/v1/json/study/{}"
_MOST_NUMERIC_CLASSES = 20  # OpenML declares classes as nominal, but some uploads do not.


@register.source("openml")
def openml(
    *, id: int, target: str | None = None, drop: Sequence[str] = (), numbers: bool = False
) -> Dataset:
    """An OpenML data set by id, through scikit-learn."""
    try:
        data = _fetch(id, "default-target")
    except ValueError:  # scikit-learn refuses targets of mixed types, or with missing values.
        data = _fetch(id, None)
    stated = data.details.get("default_target_attribute") or []
    if isinstance(stated, str):
        stated = stated.split(",")
    targets = data.target_names or stated
    where = f"OpenML data set {id}"
    if not target and len(targets) != 1:
        found = f"the targets {listing(targets)}" if targets else "no class column"
        raise ValueError(f"{where} has {found}: name one with `target`")
    frame = _dense(data) if data.frame is None else data.frame
    table = from_frame(where, frame)
    target = table.find(target or targets[0], "target")
    is_unsure = not numbers and target not in table.nominal
    if is_unsure and len(set(table.classes(target))) > _MOST_NUMERIC_CLASSES:
        raise ValueError(f"{where}: {target!r} is a number to predict, not a class. {FOR_NUMBERS}")
    other_targets = targets if target in targets else []
    dataset = from_table(table, target, [*drop, *other_targets], numbers=numbers)
    dataset.credit = f"{where}, {data.details['name']}"
    return dataset


def _fetch(id: int, target_column: str | None) -> "Bunch":
    """Download a data set, or read it from the cache.

    The parser is liac-arff, since the other fails on nominal columns such as {0,1}, and on sparse
    data.
    """
    from sklearn.datasets import fetch_openml

    earlier = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # fetch_openml has none of its own.
    try:
        home = str(cache_folder())
        return fetch_openml(
            data_id=id, target_column=target_column, parser="liac-arff", data_home=home, n_retries=1
        )
    except OSError as error:
        raise OSError(
            f"cannot download OpenML data set {id} ({error}). Save its ARFF file from "
            f"https://www.openml.org/d/{id}, and name that under `path`. The file does not mark "
            "the columns that the page lists as ignored or as row ids: name those under `drop`"
        ) from error
    finally:
        socket.setdefaulttimeout(earlier)


def _dense(data: "Bunch") -> pd.DataFrame:
    """Turn sparse data, which comes as a matrix with codes for nominal values, into a frame."""
    limits.check("cells of a sparse data set (rows x columns)", int(np.prod(data.data.shape)))
    frame = pd.DataFrame(data.data.toarray(), columns=data.feature_names)
    for name in set(data.categories or ()) & set(frame):
        codes = frame[name].fillna(-1).astype(int)
        frame[name] = pd.Categorical.from_codes(codes, data.categories[name])
    for index, name in enumerate(data.target_names):
        values = data.target.reshape(len(frame), -1)[:, index]
        frame[name] = pd.Categorical(values) if values.dtype == object else values
    return frame


def suite(id: int) -> list[int]:
    """Return the ids of a suite's data sets. They are cached, so later runs need no network."""
    cached = cache_folder() / "openml-suites" / f"{id}.json"
    if not cached.is_file():
        try:
            response = requests.get(SUITE_URL.format(id), timeout=TIMEOUT)
            response.raise_for_status()
            listed = response.json()["study"]["data"]["data_id"]  # One alone is not in a list.
            ids = [int(number) for number in np.atleast_1d(listed)]
        except (requests.RequestException, KeyError) as error:
            raise ValueError(
                f"cannot list OpenML suite {id} ({type(error).__name__}). Check the id, or name "
                "its data sets one by one with `openml`"
            ) from error
        write_text(cached, json.dumps(ids))
    return json.loads(cached.read_text())
