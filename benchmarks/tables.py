"""`ensel init` and `ensel run` beside AutoGluon's `medium_quality`, on real tables."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import ensel
from benchmarks.mixed_pools import HELD_OUT, MOST_ROWS, TUNING
from benchmarks.pools import table
from benchmarks.timing import header, ours, row, timed
from ensel.data.dataset import Dataset
from ensel.pools.encoder import transform
from ensel.pools.preprocessing import learn_recipes

ROOT = Path(__file__).absolute().parent.parent
# AutoGluon takes ten minutes on nist_digits.
TABLES = [name for name in [*TUNING, *HELD_OUT] if name != "nist_digits"]
# Each row's title, the peer, what is compared, and the aim.
ROWS = [
    ("Log loss", "autogluon", "log_loss", 0.92),
    ("1 - AUC", "autogluon", "auc", 1),
    ("Error", "autogluon", "error", 1),
    ("1 - AUC, over the plain mean's", "mean", "auc", 1),
    ("Error, over the plain mean's", "mean", "error", 1),
    ("Time to fit", "autogluon", "fit", 1),
    ("Time to predict", "autogluon", "predict", 0.5),
    ("File size", "autogluon", "size", 0.5),
]


def command(folder, *words):
    """In a new process, which may use every core."""
    free = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    where = {"cwd": folder, "env": free | {"PYTHONPATH": str(ROOT)}}
    subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True, **where)


def write_split(name, folder):
    data = table(name)
    frame = data.features.assign(y=data.samples().y).sample(frac=1, random_state=0)[:MOST_ROWS]
    parts = train_test_split(frame, test_size=0.3, stratify=frame["y"], random_state=0)
    for part, rows in zip(("train", "test"), parts, strict=True):
        rows.to_csv(folder / f"{part}.csv", index=False)


def with_ensel(folder, test, metric="log_loss"):
    def fit():
        options = ["--target", "y", "--metric", metric, "--refit", "--force"]
        command(folder, "ensel", "init", "train.csv", *options)
        command(folder, "ensel", "run")

    seconds, path = timed(fit)[0], folder / "results/models/train.skops"
    model = ensel.load_model(path)
    predict, proba = ours(lambda: getattr(model, "predict_proba", model.predict)(test))
    return {"proba": proba, "fit": seconds, "predict": predict, "size": path.stat().st_size}


def with_autogluon(folder, *metric):
    command(folder, "benchmarks.autogluon_fit", ".", *metric)
    with np.load(folder / "autogluon.npz") as found:
        return dict(found)


def plain_mean(train, test):
    seen, unseen = (Dataset(part.drop(columns="y"), part["y"]).features for part in (train, test))
    recipes = learn_recipes(seen, scale=True)
    models = [LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(random_state=0)]
    models.append(RandomForestClassifier(300, random_state=0))
    fitted = [model.fit(transform(recipes, seen), train["y"]) for model in models]
    return {"proba": np.mean([one.predict_proba(transform(recipes, unseen)) for one in fitted], 0)}


def scores(y, proba, **measured):
    """Half a row is added to each count of errors, since a perfect score has no ratio."""
    proba = proba / proba.sum(axis=1, keepdims=True, dtype=float)
    auc = roc_auc_score(y, proba[:, 1] if proba.shape[1] == 2 else proba, multi_class="ovr")
    found = {"log_loss": log_loss(y, proba), "auc": 1 - auc + 2 / len(y) ** 2}
    found["error"] = np.mean(proba.argmax(axis=1) != y) + 0.5 / len(y)
    return pd.Series(found | {key: float(value) for key, value in measured.items()})


def compare(folder):
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    found = {"ensel": with_ensel(folder, test), "autogluon": with_autogluon(folder)}
    found["mean"] = plain_mean(train, test)
    return pd.concat({side: scores(test["y"], **own) for side, own in found.items()})


def main():
    header("Table", "Log loss", "AutoGluon's", "Seconds", "AutoGluon's", "kB", "AutoGluon's")
    results = {}
    for name in ["ionosphere", *TABLES]:  # The first compiles the kernels, and is done again.
        with tempfile.TemporaryDirectory() as folder:
            write_split(name, Path(folder))
            results[name] = found = compare(Path(folder))
        shown = [("log_loss", 1, ".3f"), ("fit", 1, ".1f"), ("size", 1000, ",.0f")]
        sides = ("ensel", "autogluon")
        row(name, *(format(found[s, key] / unit, form) for key, unit, form in shown for s in sides))
    results = pd.DataFrame(results).T
    header("Over AutoGluon's", "All", "Tuning", "Held out", "Tables no worse", "Aim")
    for title, peer, key, aim in ROWS:
        logs = np.log(results["ensel", key] / results[peer, key])
        is_tuning = logs.index.isin(TUNING)
        ratios = [np.exp(part.mean()) for part in (logs, logs[is_tuning], logs[~is_tuning])]
        verdict = f"{aim}{'' if ratios[0] <= aim else ', missed'}"
        row(title, *(f"{r:.3f}" for r in ratios), f"{(logs <= 0).sum()} of {len(logs)}", verdict)
