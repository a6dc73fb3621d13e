"""Whole runs under plain Snakemake on every core, beside version 0.2.0 on the same libraries."""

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
RELEASE = "b524ac9"

SMALL = {"datasets": {"wine": {}}}
STUDY = {
    "repeats": 5,
    "datasets": {name: {} for name in ("wine", "breast_cancer", "digits", "sonar")},
    "pools": {"trees": {"size": 30}},
    "selection": {
        "objectives": ["paper"],
        "searches": {"swap": {"size": 7}, "ga": {"generations": 50}},
        "fusions": ["majority"],
    },
}


def released():
    folder = ROOT / "benchmarks" / ".cache" / RELEASE
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def run(root, config):
    """Run in an empty folder. Return its seconds, those of a run after it, and the tables."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ensel.yaml").write_text(yaml.safe_dump(config))
        line = [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile")]
        line += ["--cores", "all", "--configfile", "ensel.yaml"]
        where = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(root)}}

        def snakemake():
            subprocess.run(line, check=True, capture_output=True, **where)

        seconds = timed(snakemake)[0]
        idle_seconds = timed(snakemake, runs=3)[0]
        paths = [path for path in Path(folder).rglob("*.csv") if path.name != "timings.csv"]
        return seconds, idle_seconds, {path.name: pd.read_csv(path) for path in paths}


def main():
    roots = released(), ROOT
    compare = yaml.safe_load((roots[0] / "config" / "compare.yaml").read_text())
    one_set = SMALL | {"repeats": 1}
    for root in roots:  # Compile the kernels.
        for config in (compare | one_set, STUDY | one_set, SMALL):
            run(root, config)
    ratio_header()
    for title, aim, config in [
        ("One small data set", 1, SMALL),
        ("A study of 991 small jobs", 1.7, STUDY),
        ("The `compare` preset", 2.5, compare),
    ]:
        theirs, ours = (run(root, config) for root in roots)
        agree(all(ours[2][name].equals(table) for name, table in theirs[2].items()), title)
        ratio(title, theirs[0], ours[0], aim)
        ratio("The same, with nothing to do", theirs[1], ours[1], 1.5)
