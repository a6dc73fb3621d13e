"""Whole runs of the workflow on every core, beside version 0.1.0 on the same libraries."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.timing import agree, ratio, ratio_header, timed

ROOT = Path(__file__).absolute().parent.parent
RELEASE = "ce1d6e4"

SMALL = {"datasets": {"wine": {}}}
STUDY = {
    "repeats": 2,
    "datasets": {name: {} for name in ("wine", "breast_cancer", "digits", "sonar")},
    "pools": {"trees": {"size": 30}},
    "selection": {
        "objectives": ["me", "mve", "q", "df", "compound_kw", "compound_df", "vote_brier"],
        "searches": {"swap": {"size": 7}, "ga": {"generations": 50}},
        "fusions": ["majority"],
    },
}
LARGE = {
    "repeats": 10,
    "datasets": {f"d{k}": {"source": "wine"} for k in range(50)},
    "pools": {name: {"learner": name} for name in ("knn", "qda", "tree")},
    "selection": {"objectives": ["paper"], "searches": ["ga"]},
}


def released():
    folder = ROOT / "benchmarks" / ".cache" / RELEASE
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def run(root, config, *options):
    """The seconds of a run in an empty folder, and the tables that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ensel.yaml").write_text(yaml.safe_dump(config))
        name = config if isinstance(config, str) else "ensel.yaml"
        line = [sys.executable, "-m", "ensel", "run", name, *options]
        where = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(root)}}
        seconds, _ = timed(lambda: subprocess.run(line, check=True, capture_output=True, **where))
        return seconds, {path.name: pd.read_csv(path) for path in Path(folder).rglob("*.csv")}


def main():
    roots = released(), ROOT
    warming = {"datasets": {"wine": {}}, "correlation": {"replications": 1}}
    warming["pools"] = {"p": {"learner": ["tree", "qda", "mlp"], "size": 15}}
    warming["selection"] = STUDY["selection"] | {"objectives": ["paper", "auto"]}
    warming["selection"] |= {"fusions": ["auto", "weighted", "naive_bayes"]}
    for root in roots:
        run(root, warming)  # Compiles the kernels.
    ratio_header()
    for title, aim, config, *options in [
        ("A study of 163 small jobs", 5, STUDY),
        ("One small data set", 2, SMALL),
        (
            "0.1.0's `compare` preset",
            3,
            yaml.safe_load((roots[0] / "config/compare.yaml").read_text()),
        ),
        ("The `ko2006-correlation` preset", 3, "ko2006-correlation"),
        ("Planning 39,000 jobs", 1, LARGE, "--dry-run", "--quiet"),
    ]:
        (theirs, their_tables), (ours, our_tables) = (run(root, config, *options) for root in roots)
        agree(all(our_tables[n][list(t)].equals(t) for n, t in their_tables.items()), title)
        ratio(title, theirs, ours, aim)
