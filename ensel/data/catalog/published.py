"""Register the public data sets of the two papers by name."""

import gzip
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensel import register
from ensel.data.catalog.downloads import SHA256, locate
from ensel.data.dataset import Dataset

_UCI = "https://archive.ics.uci.edu/"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_QMNIST = "https://raw.githubusercontent.com/facebookresearch/qmnist/master/"
_MNIST_BY = (
    "MNIST by LeCun, Cortes and Burges, with NIST's labels; series from QMNIST by Yadav and Bottou"
)


@dataclass(frozen=True)
class _Entry:
    """Where a UCI data set is, and how to read it.

    ``archive`` is its zip file at UCI, and ``folder`` its older address there.
    """

    archive: str
    folder: str
    files: tuple[str, ...]  # A second file is the official test set.
    credit: str
    target: int = -1
    has_id: bool = False
    separator: str = ","
    header_lines: int = 0
    test_repeats_training: bool = False
    zero_against_rest: bool = False


_ENTRIES = {
    "wdbc": _Entry(
        "17/breast+cancer+wisconsin+diagnostic",
        "breast-cancer-wisconsin/",
        ("wdbc.data",),
        "Wolberg, Street and Mangasarian",
        target=1,
        has_id=True,
    ),
    "satellite": _Entry(
        "146/statlog+landsat+satellite",
        "statlog/satimage/",
        ("sat.trn", "sat.tst"),
        "Srinivasan (Statlog)",
        separator=" ",
    ),
    "segmentation": _Entry(
        "50/image+segmentation",
        "image/",
        ("segmentation.data", "segmentation.test"),
        "the Vision Group, University of Massachusetts",
        target=0,
        header_lines=5,
        test_repeats_training=True,
    ),
    "letter": _Entry(
        "59/letter+recognition",
        "letter-recognition/",
        ("letter-recognition.data",),
        "Slate",
        target=0,
    ),
    "cancer": _Entry(
        "15/breast+cancer+wisconsin+original",
        "breast-cancer-wisconsin/",
        ("breast-cancer-wisconsin.data",),
        "Wolberg",
        has_id=True,
    ),
    "card": _Entry(
        "27/credit+approval",
        "credit-screening/",
        ("crx.data",),
        "a confidential source, through Quinlan",
    ),
    "heart": _Entry(
        "45/heart+disease",
        "heart-disease/",
        ("processed.cleveland.data",),
        "Detrano",
        zero_against_rest=True,
    ),
    "ionosphere": _Entry(
        "52/ionosphere", "ionosphere/", ("ionosphere.data",), "Sigillito, Johns Hopkins APL"
    ),
    "vote": _Entry(
        "105/congressional+voting+records",
        "voting-records/",
        ("house-votes-84.data",),
        "the Congressional Quarterly Almanac and Schlimmer",
        target=0,
    ),
    "sonar": _Entry(
        "151/connectionist+bench+sonar+mines+vs+rocks",
        "undocumented/connectionist-bench/sonar/",
        ("sonar.all-data",),
        "Gorman and Sejnowski",
    ),
}


def _read_uci_file(entry: _Entry, name: str) -> pd.DataFrame:
    url = f"{_UCI}ml/machine-learning-databases/{entry.folder}{name}"
    path = locate(url, SHA256[name], archive=f"{_UCI}static/public/{entry.archive}.zip")
    return pd.read_csv(
        path, sep=entry.separator, header=None, skiprows=entry.header_lines, na_values="?"
    )


def _read_uci(entry: _Entry, official_split: bool) -> Dataset:
    """Read a UCI data set's files into one table, and mark its official test rows if asked."""
    files = entry.files
    if entry.test_repeats_training and not official_split:
        files = files[1:]
    frames = [_read_uci_file(entry, name) for name in files]
    table = pd.concat(frames, ignore_index=True)
    labels = table.pop(table.columns[entry.target]).to_numpy()
    if entry.has_id:
        table = table.iloc[:, 1:]
    table.columns = [f"x{position + 1}" for position in range(table.shape[1])]
    if entry.zero_against_rest:
        labels = (labels > 0).astype(int)
    is_test = None
    if official_split and len(frames) == 2:
        is_test = np.arange(len(table)) >= len(frames[0])
    credit = f"UCI Machine Learning Repository (CC BY 4.0), by {entry.credit}"
    return Dataset(table, labels, is_test=is_test, credit=credit)


def _register_uci(name: str, entry: _Entry) -> None:
    def load(*, official_split: bool = True) -> Dataset:
        return _read_uci(entry, official_split)

    load.__doc__ = f"UCI data by {entry.credit}."
    register.source(name)(load)


for _name, _entry in _ENTRIES.items():
    _register_uci(_name, _entry)


@register.source("nist_digits")
def nist_digits(*, official_split: bool = True) -> Dataset:
    """MNIST as 132 concavity, contour and surface features, tested on other writers' digits."""
    from ensel.data.catalog.digit_features import digit_features

    def read(base: str, name: str, dtype: str, header: int) -> np.ndarray:
        content = gzip.decompress(locate(base + name, SHA256[name]).read_bytes())
        return np.frombuffer(content, dtype, offset=header)

    features, labels, series = [], [], []
    for part, qmnist_part in [("train", "train"), ("t10k", "test")]:
        images = read(_MNIST, f"{part}-images-idx3-ubyte.gz", "u1", 16).reshape(-1, 28, 28)
        origin = read(_QMNIST, f"qmnist-{qmnist_part}-labels-idx2-int.gz", ">i4", 12)
        features.append(digit_features(images))
        labels.append(read(_MNIST, f"{part}-labels-idx1-ubyte.gz", "u1", 8))
        # QMNIST's second column is the NIST series that each digit came from.
        series.append(origin.reshape(-1, 8)[: len(images), 1])
    is_test = np.concatenate(series) == 4 if official_split else None
    return Dataset(pd.concat(features), np.concatenate(labels), is_test=is_test, credit=_MNIST_BY)
