"""Running the real workflow in a folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    """A page's examples."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def command(folder, config, *options, root=ROOT):
    (folder / "ensel.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    snakefile = ["--snakefile", str(root / "Snakefile")]
    return [sys.executable, "-m", "snakemake", *snakefile, *options, "--configfile", "ensel.yaml"]


def snakemake(folder, config, *options, root=ROOT, fails=False):
    """Run, and return what was printed."""
    cores = [] if "--cores" in options else ["--cores", "2"]
    return run(command(folder, config, *options, *cores, root=root), folder, fails)


def run(arguments, folder, fails=False, **environment):
    done = subprocess.run(
        arguments,
        cwd=folder,
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=1200,
    )
    assert bool(done.returncode) == fails, done.stdout[-5000:]
    return done.stdout


def jobs_run(folder, config, *targets, root=ROOT):
    """Run, and return the names of the jobs that wrote their output."""
    cache = folder / "results" / "cache"

    def outputs():
        return {(path, path.stat().st_mtime_ns) for path in cache.rglob("*.npz")}

    before = outputs()
    snakemake(folder, config, *targets, root=root)
    return {str(path.relative_to(cache).with_suffix("")) for path, _ in outputs() - before}


def published(folder):
    """The content of the models' records, and of the tables but for the run times."""
    results = folder / "results"
    paths = [*results.glob("*.csv"), *results.glob("models/*.json")]
    return {
        str(path.relative_to(results)): path.read_text()
        for path in paths
        if path.name != "timings.csv"
    }


def overfull_boxes(tables, folder, points=10):
    """What pdflatex finds too wide or too long among LaTeX tables, in a plain article."""
    start = rf"\documentclass[{points}pt]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (folder / "t.tex").write_text("\n".join([start, *tables, r"\end{document}"]))
    log = run(["pdflatex", "-halt-on-error", "t.tex"], folder)
    assert "Output written" in log
    return re.findall(r"Overfull.*", log)
