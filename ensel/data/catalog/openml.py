"""Data sets and benchmark suites from OpenML."""

import json

import requests

from ensel import register
from ensel.core.files import write_text
from ensel.data.catalog.downloads import cache_folder
from ensel.data.dataset import Dataset

SUITE_URL = "https://api.openml.org/api/v1/json/study/{}"


@register.source("openml")
def openml(*, id: int, target: str | None = None) -> Dataset:
    """An OpenML data set by id, through scikit-learn."""
    from sklearn.datasets import fetch_openml

    try:
        data = fetch_openml(
            data_id=id,
            target_column=target or "default-target",
            as_frame=True,
            data_home=str(cache_folder()),
            n_retries=1,
        )
    except OSError as error:
        raise OSError(
            f"cannot download OpenML data set {id} ({error}). Save its ARFF file from "
            f"https://www.openml.org/d/{id}, and name that under `path`"
        ) from error
    if data.target is None or data.target.ndim != 1 or data.target.dtype.kind == "f":
        raise ValueError(f"OpenML data set {id} has no class column: name one with `target`")
    credit = f"OpenML data set {id}, {data.details['name']}"
    return Dataset(data.data, data.target.to_numpy(), credit=credit)


def suite(id: int) -> list[int]:
    """The ids of a suite's data sets. The answer is kept, so later runs need no network."""
    kept = cache_folder() / f"openml-suite-{id}.json"
    if not kept.is_file():
        try:
            response = requests.get(SUITE_URL.format(id), timeout=30)
            response.raise_for_status()
            ids = [int(number) for number in response.json()["study"]["data"]["data_id"]]
        except (requests.RequestException, KeyError) as error:
            raise ValueError(
                f"cannot list OpenML suite {id} ({type(error).__name__}). Check the id, or name "
                "its data sets one by one with `openml`"
            ) from error
        write_text(kept, json.dumps(ids))
    return json.loads(kept.read_text())
