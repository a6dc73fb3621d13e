"""Every part through every door, on an input and on one with ten times the rows."""

import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import ensel
from benchmarks import made_up
from benchmarks.timing import header, row, timed
from ensel.data.tables.own_data import read_dataset
from ensel.parts import registry
from ensel.pools.training import train_pool

ROWS = 3000


def parts(rows, folder):
    """(door, kind, name, work) for an input of that many rows."""
    said, y = made_up.labels(rows, 60)
    soft, frame = made_up.probabilities(rows, 60)[0], made_up.table(rows)
    for name, part in registry.parts("objective").items():
        if part.traits.get("numbers") == "only":
            continue
        given = soft if part.traits["probabilities"] else said
        kind = "sigma (quadratic)" if name == "sigma" else "measures"
        yield "Python", kind, name, partial(ensel.measure, name, given, y, positive=0)
        if name != "sigma":
            settings = {"size": 10, "objective": name, "fusion": "majority", "positive": 0}
            yield (
                "Python",
                "objectives, default search",
                name,
                partial(ensel.select, given, y, **settings),
            )
    for name in registry.parts("search"):
        size = {"exhaustive": 3, "nsga2": None}.get(name, 10)
        yield (
            "Python",
            "searches",
            name,
            partial(ensel.select, said, y, size=size, search=name, fusion="majority"),
        )
    values, truth = soft[:, :, 0] + y[:, None], y + 0.5
    for name in ("rmse", "mae", "rmsle", "r2", "mape"):
        yield "Python", "regression", name, partial(ensel.select, values, truth, metric=name)
    yield "Python", "cascade", "labels", lambda: ensel.select(said, y, cascade=True).predict(said)
    for name in registry.parts("fusion"):
        yield (
            "Python",
            "fusion rules",
            name,
            lambda n=name: ensel.select(soft, y, size=10, fusion=n).predict(soft),
        )
    yield "Python", "default select", "labels", partial(ensel.select, said, y)
    yield "Python", "default select", "probabilities", partial(ensel.select, soft, y)

    X, target = frame.drop(columns="y"), frame["y"].to_numpy()

    def pool(generator, learner):
        settings = {"generator": generator, "learners": [(learner, {})], "size": 5}
        train_pool(X, target, np.arange(3), np.random.default_rng(0), **settings).outputs(X)

    for name in registry.parts("generator"):
        yield "Workflow", "generators", name, partial(pool, name, "tree")
    for name in registry.parts("learner"):
        if re.search("linear|_regressor|lightgbm|xgboost|catboost", name):
            continue
        kind = "knn (quadratic)" if name == "knn" else "learners"
        yield "Workflow", kind, name, partial(pool, "random_subspace", name)
    for path in _write_formats(frame, folder):
        yield "Workflow", "readers", path.name[2:], partial(read_dataset, str(path), "y")

    numbers = X.drop(columns="kind").to_numpy()
    forest = RandomForestClassifier(100, max_depth=8, random_state=0)
    listed = [LogisticRegression(), *(DecisionTreeClassifier(max_depth=d) for d in (3, 6, 9))]
    for name, members in [("forest", forest), ("list", listed)]:
        yield (
            "Estimator",
            "fit",
            name,
            partial(ensel.EnsembleSelector(members, size=3).fit, numbers, target),
        )
    fitted = ensel.EnsembleSelector(forest.fit(numbers[:1000], target[:1000]), size=10, prefit=True)
    yield "Estimator", "fit, prefit", "forest", partial(fitted.fit, numbers, target)
    yield "Estimator", "predict", "forest", partial(fitted.predict, numbers)
    for name in registry.parts("dynamic"):
        model = ensel.DynamicSelector(forest, method=name, prefit=True)
        yield (
            "Estimator",
            "dynamic (quadratic)",
            name,
            lambda m=model: m.fit(numbers, target).predict(numbers),
        )

    def command(line, before=""):
        subprocess.run(["sh", "-c", before], cwd=folder, check=True)
        subprocess.run(
            [sys.executable, "-m", "ensel", *line.split()],
            cwd=folder,
            check=True,
            capture_output=True,
        )

    pd.DataFrame(said).add_prefix("m").assign(y=y).to_csv(folder / "p.csv", index=False)
    (folder / "ensel.yaml").write_text(
        yaml.safe_dump({"datasets": {"t": {"path": "t.csv", "target": "y"}}})
    )
    yield "Workflow", "whole run", "default", partial(command, "run", "rm -rf results")
    yield "Workflow", "report alone", "default", partial(command, "run", "rm results/report.html")
    yield "Workflow", "nothing to do", "default", partial(command, "run")
    for line in [
        "--help",
        "init t.csv --target y -o new.yaml --force",
        "select p.csv --target y --save c.json",
        "predict c.json p.csv",
        "predict results/models/t.skops t.csv",
    ]:
        kind = line.split()[0] + {"c.json": " (choice)", "results/models/t.skops": " (model)"}.get(
            [*line.split(), ""][1], ""
        )
        yield "Command line", kind, "", partial(command, line)


def _write_formats(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_csv(folder / "t.csv.gz", index=False)
    frame.to_csv(folder / "t.decimal-comma.csv", index=False, sep=";", decimal=",")
    frame.to_parquet(folder / "t.parquet")
    frame.to_excel(folder / "t.xlsx", index=False)
    kinds = [f"@attribute {name} {'{a,b,c,d}' if name == 'kind' else 'numeric'}" for name in frame]
    rows = frame.to_csv(index=False, header=False, na_rep="?")
    (folder / "t.arff").write_text("\n".join(["@relation t", *kinds, "@data", rows]))
    return sorted(folder.iterdir())


def main():
    times = {}
    for rows in (ROWS, 10 * ROWS):
        with tempfile.TemporaryDirectory() as folder:
            for *key, work in parts(rows, Path(folder)):
                times.setdefault(tuple(key), []).append(timed(work, warm=rows == ROWS)[0])
    table = pd.DataFrame(times, index=["small", "large"]).T
    header(
        "Door",
        "Work",
        "Slowest part",
        f"{ROWS:,} rows (s)",
        f"{10 * ROWS:,} rows (s)",
        "Steepest growth",
    )
    for (door, kind), group in table.groupby(level=[0, 1], sort=False):
        group = group.droplevel([0, 1])
        name, growth = group["large"].idxmax(), group["large"] / group["small"]
        steepest = f"{growth.max():.1f}x" + f" ({growth.idxmax()})" * (len(group) > 1)
        row(
            door,
            kind,
            name * (len(group) > 1),
            *(f"{value:.3g}" for value in group.loc[name]),
            steepest,
        )
