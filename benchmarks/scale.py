"""The largest inputs: time and peak memory, each in a process of its own."""

import pickle
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import yaml
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

import ensel
from benchmarks import made_up
from benchmarks.timing import header, ours, row, timed

LARGE = {
    "repeats": 10,
    "datasets": {f"d{k}": {"source": "wine"} for k in range(50)},
    "pools": {name: {"learner": name} for name in ("knn", "qda", "tree")},
    "selection": {"objectives": ["paper"], "searches": ["ga"]},
}


def select(rows, members):
    said, y = made_up.labels(rows, members, classes=10)
    ensel.select(said[:300, :9], y[:300])
    seconds, _ = timed(lambda: ensel.select(said, y))
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
    )
    return seconds, int(peak.split()[1]) / 1e6


def plan(*options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ensel.yaml").write_text(yaml.safe_dump(LARGE))
        line = [sys.executable, "-m", "ensel", "run", "--dry-run", *options]
        seconds, _ = timed(
            lambda: subprocess.run(line, cwd=folder, check=True, capture_output=True)
        )
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6


def main():
    header("Work", "Seconds", "Peak memory (GB)")
    sizes = [(100_000, 100), (1_000_000, 100), (200_000, 1000), (5000, 10_000)]
    works = {f"Default select, {m:,} members x {n:,} rows": (select, n, m) for n, m in sizes}
    works["Planning 50 data sets x 3 pools x 10 repeats x 22 objectives"] = (plan, "--quiet")
    works["The same dry run, describing every job"] = (plan,)
    for title, work in works.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            row(title, *(f"{value:.3g}" for value in process.submit(*work).result()))

    X, y = load_digits(return_X_y=True)
    forest = RandomForestClassifier(500, random_state=0)
    cut = ensel.EnsembleSelector(forest, size=50).fit(X, y).ensemble_
    models, many = (forest.fit(X, y), cut), X.repeat(10, axis=0)
    seconds = [ours(lambda model=model: model.predict(many))[0] for model in models]
    sizes = [len(pickle.dumps(model)) for model in models]
    header("A forest of 500 cut to 50", "Ratio")
    row("Prediction is faster by", f"{seconds[0] / seconds[1]:.1f}x")
    row("The pickle is smaller by", f"{sizes[0] / sizes[1]:.1f}x")
