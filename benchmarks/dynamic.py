"""Dynamic selection beside DESlib, which runs in the environment .venv-deslib."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import ensel
from benchmarks import pools
from benchmarks.deslib_side import METHODS, members
from benchmarks.timing import agree, header, ours, row
from ensel.pools.encoder import transform
from ensel.pools.preprocessing import learn_recipes

ROOT = Path(__file__).absolute().parent.parent
ROWS = 10_000


def digits(two_classes):
    """Rows to train on, and 10,000 each to select on and to predict."""
    data = pools.table("nist_digits")
    rows = np.random.default_rng(0).permutation(len(data.labels))[: 2000 + 2 * ROWS]
    features, y = data.features.iloc[rows], data.samples().y[rows]
    X = np.ascontiguousarray(transform(learn_recipes(features, False), features))
    cuts = [2000, 2000 + ROWS]
    return [*np.split(X, cuts), *np.split(y % 2 if two_classes else y, cuts)]


def letters():
    """The same numbers of rows, of which some repeat with a little noise."""
    data, rng = pools.table("letter"), np.random.default_rng(0)
    rows = rng.permutation(2000 + 2 * ROWS) % len(data.labels)
    X = data.features.to_numpy(float)[rows] + rng.normal(0, 0.1, (len(rows), 16))
    cuts = [2000, 2000 + ROWS]
    return [*np.split(X, cuts), *np.split(data.samples().y[rows] // 7, cuts)]


def speed(title, arrays):
    train, seen, new, y_train, y, y_new = arrays
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "rows.npz"), *arrays)
        line = [ROOT / ".venv-deslib/bin/python", "-m", "benchmarks.deslib_side", path]
        subprocess.run(line, check=True, cwd=ROOT)
        theirs = dict(np.load(path))
    pool = members(train, y_train)
    agree((pool[-1].predict(new) == theirs["last"]).all(), "the two sides' trees")
    for method in METHODS:
        model = ensel.DynamicSelector(pool, method=method, scale=False, prefit=True)
        seconds, said = ours(lambda model=model: model.fit(seen, y).predict(new))
        same, peer = np.mean(said == theirs[method]), theirs[f"{method} seconds"]
        agree(same > 0.97, method)
        ratio = f"{peer / seconds:.1f}x{'' if peer > 10 * seconds else ', missed'}"
        row(
            title,
            method,
            f"{peer:.2f}",
            f"{seconds:.2f}",
            ratio,
            f"{same:.2%}",
            f"{np.mean(said != y_new):.2%}",
        )
    yardsticks(title, pool, arrays)


def yardsticks(title, pool, arrays):
    _, seen, new, _, y, y_new = arrays
    for name, settings in {
        "whole pool, vote": {"size": 100, "fusion": "majority"},
        "EnsembleSelector": {},
    }.items():
        model = ensel.EnsembleSelector(pool, prefit=True, **settings).fit(seen, y)
        row(title, name, "", "", "", "", f"{1 - model.score(new, y_new):.2%}")


def main():
    header("Data", "Method", "DESlib (s)", "ensel (s)", "Ratio", "Same answers", "Error")
    speed("Letters, 4 classes", letters())
    speed("Digits, 2 classes", digits(two_classes=True))
    speed("Digits, 10 classes", digits(two_classes=False))
