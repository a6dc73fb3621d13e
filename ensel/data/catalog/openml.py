"""Data sets and benchmark suites from OpenML."""

import hashlib
import json
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import requests

from ensel import register
from ensel.core.files import write_text
from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.data.catalog.downloads import TIMEOUT, cache_folder
from ensel.data.dataset import Dataset
from ensel.data.tables.arff import read_arff
from ensel.data.tables.datasets import from_table

SUITE_URL = "https://www.openml.org/api/v1/json/study/{}"
_MOST_NUMERIC_CLASSES = 20  # OpenML declares classes as nominal, but some uploads do not.


@register.source("openml")
def openml(
    *, id: int, target: str | None = None, drop: Sequence[str] = (), numbers: bool = False
) -> Dataset:
    """An OpenML data set by id."""
    description, features, content = _download(id)
    where = f"OpenML data set {id}"

    def marked(flag: str) -> list[str]:
        return [feature["name"] for feature in features if feature[flag] == "true"]

    stated = description.get("default_target_attribute") or []
    targets = marked("is_target") or (stated.split(",") if isinstance(stated, str) else stated)
    if not target and len(targets) != 1:
        found = f"the targets {listing(targets)}" if targets else "no class column"
        raise ValueError(f"{where} has {found}: name one with `target`")
    table = read_arff(where, content.decode())
    target = table.find(target or targets[0], "target")
    is_unsure = not numbers and target not in table.nominal
    if is_unsure and len(set(table.classes(target))) > _MOST_NUMERIC_CLASSES:
        raise ValueError(f"{where}: {target!r} is a number to predict, not a class. {FOR_NUMBERS}")
    unused = [*marked("is_ignore"), *marked("is_row_identifier")]
    unused += targets if target in targets else []
    dataset = from_table(table, target, [*drop, *filter(table.has, unused)], numbers=numbers)
    dataset.credit = f"{where}, {description['name']}"
    return dataset


def _download(id: int) -> tuple[dict[str, Any], list[dict[str, str]], bytes]:
    """Return a data set's description, its features and its ARFF file, from the cache if there.

    scikit-learn downloads them. Its ``fetch_openml`` is of no use here, since that truncates an
    ``integer`` attribute, and fails on dates.
    """
    from sklearn.datasets import _openml

    home = str(cache_folder() / "openml")
    earlier = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # scikit-learn sets none.
    try:
        description = _openml._get_data_description_by_id(id, home, n_retries=1)
        features = _openml._get_data_features(id, home, n_retries=1)
        with _openml._open_openml_url(description["url"], home, n_retries=1) as file:
            content = file.read()
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != description["md5_checksum"]:
            Path(file.name).unlink()
            raise OSError("what arrived has the wrong checksum")
    except (OSError, EOFError) as error:
        raise OSError(
            f"cannot download OpenML data set {id} ({error}). Save its ARFF file from "
            f"https://www.openml.org/d/{id}, and name that under `path`. The file does not mark "
            "the columns that the page lists as ignored or as row ids: name those under `drop`"
        ) from error
    finally:
        socket.setdefaulttimeout(earlier)
    return description, features, content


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
