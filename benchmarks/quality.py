"""Test error of the default selection over its peers', on real pools."""

import numpy as np
import pandas as pd

import ensel
from benchmarks import autogluon
from benchmarks.blends import loss
from benchmarks.pools import FAMILIES, HELD_OUT, RARE, SPLITS, TUNING, case
from benchmarks.timing import header, row

PEER = {"search": "forward", "objective": "mve", "size": 15}
METHODS = {
    "peer": PEER | {"fusion": "majority"},
    "Default, plain vote": {"size": 15, "fusion": "majority"},
    "Default, auto fusion": {"size": 15},
    "Peer with auto fusion": PEER,
    "Whole pool, stacking": {"size": 100, "fusion": "stacking"},
    "Whole pool, plain vote": {"size": 100, "fusion": "majority"},
}
FEWER = range(3, 15)
LARGE = ["satellite", "nist_digits", "letter"]
BINARY = ["wdbc", "card", "ionosphere", "cancer", "heart", "vote", "sonar"]


def ratios(records):
    """Each pool's loss over the peer's, after averaging over its splits."""
    means = pd.DataFrame(records).groupby(["data", "family"]).mean()
    return np.log(means.div(means.pop("peer"), axis=0))


def show(logs, columns):
    data, family = (logs.index.get_level_values(level) for level in (0, 1))
    groups = {"All": slice(None), "Tuning": data.isin(TUNING), "Held out": data.isin(HELD_OUT)}
    groups["Over 2,000 rows"] = data.isin(LARGE)
    groups |= {name: family == name for name in FAMILIES if name in family}
    header("", *groups)
    for column in columns:
        row(column, *(f"{np.exp(logs.loc[rows, column].mean()):.3f}" for rows in groups.values()))


def with_labels():
    methods = METHODS | {
        f"{size} {fusion}": {"size": size, "fusion": fusion}
        for size in FEWER
        for fusion in ("majority", "auto")
    }
    records = []
    for name in TUNING + HELD_OUT:
        for family in FAMILIES:
            for one in (case(name, family, repeat) for repeat in SPLITS):
                said = {
                    k: ensel.select(one.seen, one.y, **s).predict(one.unseen)
                    for k, s in methods.items()
                }
                errors = {key: np.mean(labels != one.y_test) for key, labels in said.items()}
                records.append({"data": name, "family": family, **errors})
    logs = ratios(records)
    show(logs, list(METHODS)[1:])
    header("Members that equal the peer's 15", "All", "Held out")
    for fusion in ("majority", "auto"):
        enough = [
            next((size for size in FEWER if part[f"{size} {fusion}"].mean() <= 0), "15 or more")
            for part in (logs, logs.loc[HELD_OUT])
        ]
        row(fusion, *enough)


def with_probabilities(metric, names, rare=False):
    records = []
    for name in names:
        for family in ("mixed", "forest"):
            for one in (case(name, family, repeat, proba=True, rare=rare) for repeat in SPLITS):
                weights = autogluon.select(autogluon.layout(one.seen), one.y, metric).weights_
                chosen = ensel.select(
                    one.seen, one.y, metric=metric, size=int(np.count_nonzero(weights))
                )
                proba = {"peer": weights @ one.unseen, "ours": chosen.predict_proba(one.unseen)}
                losses = {key: loss(metric, one.y_test, p) for key, p in proba.items()}
                records.append({"data": name, "family": family, **losses})
    logs = ratios(records)["ours"]
    cells = [
        logs,
        logs[logs.index.isin(HELD_OUT, level=0)],
        logs.xs("mixed", level=1),
        logs.xs("forest", level=1),
    ]
    title = ("1 - AUC" if metric == "roc_auc" else "Log loss") + ", 2% positives" * rare
    row(
        title,
        f"{(logs <= 0).sum()} of {len(logs)}",
        *(f"{np.exp(part.mean()):.3f}" for part in cells),
    )


def main():
    with_labels()
    header("Over AutoGluon's", "Pools no worse", "All", "Held out", "mixed", "forest")
    with_probabilities("log_loss", TUNING + HELD_OUT)
    with_probabilities("roc_auc", BINARY)
    for metric in ("log_loss", "roc_auc"):
        with_probabilities(metric, RARE, rare=True)
