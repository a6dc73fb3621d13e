"""What a user can ask for in each interface. Each function yields (kind, part, work)."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import psutil
import yaml
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import ensel
from benchmarks import made_up
from ensel.core.metrics import METRICS
from ensel.core.samples import Samples
from ensel.core.target import REGRESSION, Target
from ensel.data.tables.datasets import read_dataset
from ensel.parts import registry
from ensel.pools.training import train_pool
from ensel.workflow.locations import workflow_root

MEMBERS = 60


class Inputs:
    """Made-up predictions and a table with that many rows, also as files in ``folder``."""

    def __init__(self, rows, folder):
        self.folder = folder
        self.labels, self.y = made_up.labels(rows, MEMBERS)
        self.proba, _ = made_up.probabilities(rows, MEMBERS)
        self.values, self.truth = self.proba[:, :, 0] + self.y[:, None], self.y + 0.5
        table = made_up.table(rows)
        self.features, self.target = table.drop(columns="y"), table["y"].to_numpy()
        self.X = self.features.drop(columns="kind").to_numpy()
        self.amounts = self.target + self.X[:, 0]
        self.tables = self._write_tables(table)
        self._write_predictions()

    def _write_tables(self, table):
        folder = self.folder
        table.to_csv(folder / "t.csv", index=False)
        table.to_csv(folder / "t.csv.gz", index=False)
        table.to_csv(folder / "t.decimal-comma.csv", index=False, sep=";", decimal=",")
        table.to_parquet(folder / "t.parquet")
        table.to_excel(folder / "t.xlsx", index=False)
        kinds = [f"@attribute {n} {'{a,b,c,d}' if n == 'kind' else 'numeric'}" for n in table]
        rows = table.to_csv(index=False, header=False, na_rep="?")
        (folder / "t.arff").write_text("\n".join(["@relation t", *kinds, "@data", rows]))
        return sorted(folder.iterdir())

    def _write_predictions(self):
        folder, wide = self.folder, pd.DataFrame(self.labels).add_prefix("m")
        wide.assign(y=self.y).to_csv(folder / "p.csv", index=False)
        wide = wide.assign(id=np.arange(len(wide)), y=self.y)
        wide.melt(["id", "y"], var_name="who", value_name="said").to_csv(
            folder / "long.csv", index=False
        )
        for name in wide.columns[:MEMBERS]:
            wide[["id", name]].to_csv(folder / f"{name}.csv", index=False)
        wide[["id", "y"]].to_csv(folder / "truth.csv", index=False)
        np.save(folder / "p.npy", self.proba)
        np.save(folder / "y.npy", self.y)


class Command:
    """``python -m LINE`` in a folder, after a shell line that sets the scene."""

    def __init__(self, folder, line, before="", **variables):
        self.folder, self.line, self.before, self.variables = folder, line, before, variables

    def __call__(self):
        self._check(self._start())

    def peak_bytes(self):
        """Run it again, and sample the size of its largest process."""
        process, peak = self._start(), 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(one.memory_info().rss for one in family))
            time.sleep(0.02)
        self._check(process)
        return peak

    def _start(self):
        subprocess.run(["sh", "-c", self.before], cwd=self.folder, check=True)
        line = [sys.executable, "-m", *shlex.split(self.line)]
        variables = os.environ | self.variables
        with (self.folder / "output.txt").open("w") as output:
            return psutil.Popen(line, cwd=self.folder, env=variables, stdout=output, stderr=output)

    def _check(self, process):
        if process.wait():
            raise SystemExit(f"{self.line} failed: {(self.folder / 'output.txt').read_text()}")


def functions(given):
    labels, proba, y = given.labels, given.proba, given.y
    for name, part in registry.parts("objective").items():
        rows = (proba if part.traits["probabilities"] else labels, y)
        settings = {"positive": 0}
        selecting = {"size": 10, "objective": name, "fusion": "majority", "positive": 0}
        if part.traits.get("numbers") == "only":
            rows, settings = (given.values, given.truth), {}
            selecting = {"size": 10, "objective": name, "metric": "rmse"}
        kind = "`sigma` (quadratic)" if name == "sigma" else "`measure`"
        yield kind, name, partial(ensel.measure, name, *rows, **settings)
        if name != "sigma":
            yield "`select`, by objective", name, partial(ensel.select, *rows, **selecting)
    for name in registry.parts("search"):
        settings = {"search": name, "size": {"exhaustive": 3, "nsga2": None}.get(name, 10)}
        yield (
            "`select`, by search",
            name,
            partial(ensel.select, labels, y, fusion="majority", **settings),
        )
    for name in registry.parts("fusion"):
        yield "`select`, by fusion", name, partial(ensel.select, proba, y, size=10, fusion=name)
    for name, metric in METRICS.items():
        work = partial(ensel.select, proba, y, metric=name, positive=0)
        if metric.is_regression:
            work = partial(ensel.select, given.values, given.truth, metric=name)
        yield "`select`, by metric", name, work
    yield "`select` from labels", "", partial(ensel.select, labels, y)
    yield "`select` a cascade", "", partial(ensel.select, labels, y, cascade=True)
    yield from _choices(given)
    yield from _analyses(given)


def _choices(given):
    labels, y = given.labels, given.y
    cascade = ensel.select(labels, y, cascade=True)
    for name, work in {
        "predict": partial(ensel.select(labels, y).predict, labels),
        "predict_proba": partial(ensel.select(given.proba, y).predict_proba, given.proba),
        "asked": partial(cascade.asked, labels),
        "predict_lazily": partial(cascade.predict_lazily, lambda m, rows: labels[rows, m], len(y)),
    }.items():
        yield "a `Choice`'s methods", name, work


def _analyses(given):
    labels, y = given.labels, given.y
    draws = [given.proba[:, :30], given.proba[:, 30:]]
    for name, work in {
        "pairwise": partial(ensel.pairwise, "q", labels, y),
        "per_sample": partial(ensel.per_sample, "sigma_prime", labels, y),
        "margins": partial(ensel.margins, labels, y),
        "bias_variance": partial(ensel.bias_variance, labels, y),
        "bias_variance_diversity": partial(ensel.bias_variance_diversity, draws, y),
        "ambiguity": partial(ensel.ambiguity, given.values, given.truth),
    }.items():
        yield "analyses", name, work
    yield "`sensitivity` (quadratic)", "", partial(ensel.sensitivity, labels, y)


def estimators(given):
    X, y = given.X, given.target
    forest = RandomForestClassifier(100, max_depth=8, random_state=0)
    listed = [LogisticRegression(), *(DecisionTreeClassifier(max_depth=d) for d in (3, 6, 9))]
    regressors = RandomForestRegressor(100, max_depth=8, max_features="sqrt", random_state=0)
    yield "`fit`", "forest", partial(ensel.EnsembleSelector(forest, size=3).fit, X, y)
    yield "`fit`", "list", partial(ensel.EnsembleSelector(listed, size=3).fit, X, y)
    regressor = ensel.EnsembleSelectorRegressor(regressors, size=10)
    yield "`fit`", "regressor", partial(regressor.fit, X, given.amounts)
    yield "`predict`", "regressor", partial(regressor.predict, X)

    forest.fit(X[:1000], y[:1000])
    fixed = ensel.EnsembleSelector(forest, size=10, prefit=True)
    cascade = ensel.EnsembleSelector(forest, cascade=True, prefit=True)
    for name, model in [("fixed", fixed), ("cascade", cascade)]:
        yield "`fit`, prefit", name, partial(model.fit, X, y)
        yield "`predict`", name, partial(model.predict, X)
    for suffix in ("skops", "onnx"):
        yield (
            "model files",
            f"save {suffix}",
            partial(ensel.save_model, fixed, given.folder / f"m.{suffix}"),
        )
    yield "model files", "load", partial(ensel.load_model, given.folder / "m.skops")
    for name in registry.parts("dynamic"):
        model = ensel.DynamicSelector(forest, method=name, prefit=True)
        yield "dynamic (quadratic)", name, lambda model=model: model.fit(X, y).predict(X)


def workflow(given):
    def pool(generator, learner, size):
        is_regressor = learner == "linear" or learner.endswith("_regressor")
        samples = Samples(given.target, Target(np.arange(3)))
        if is_regressor:
            samples = Samples(given.amounts, REGRESSION)
        settings = {"generator": generator, "learners": [(learner, {})], "size": size}
        rng = np.random.default_rng(0)
        train_pool(given.features, samples, rng, **settings).outputs(given.features)

    for name in registry.parts("generator"):
        yield "generators", name, partial(pool, name, "tree", 5)
    for name in registry.parts("learner"):
        kind = "neighbours (quadratic)" if name.startswith("knn") else "learners"
        yield kind, name, partial(pool, "random_subspace", name, 1)
    for path in given.tables:
        yield "readers", path.name.removeprefix("t."), partial(read_dataset, str(path), "y")

    folder, config = given.folder, {"datasets": {"t": {"path": "t.csv", "target": "y"}}}
    study = config | {"results": "study", "correlation": {}, "studies": {"decomposition": {}}}
    study["selection"] = {"objectives": ["paper"], "searches": ["ga"]}
    for name, own in [("ensel", config), ("study", study)]:
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(own))
    snakefile = shlex.quote(str(workflow_root() / "Snakefile"))
    snakemake = f"snakemake --cores all --snakefile {snakefile} --configfile ensel.yaml"
    yield "plain `snakemake`", "", Command(folder, snakemake, "rm -rf results")
    yield "`ensel run`", "", Command(folder, "ensel run", "rm -rf results")
    yield "the report alone", "", Command(folder, "ensel run", "rm results/report.html")
    yield "nothing to do", "", Command(folder, "ensel run")
    yield "a study of 22 objectives", "", Command(folder, "ensel run study.yaml", "rm -rf study")
    yield "`load_results`", "", lambda: ensel.load_results(folder / "results").oracle("t")


def commands(given):
    command, members = partial(Command, given.folder), " ".join(f"m{m}.csv" for m in range(MEMBERS))
    yield "`--help`", "", command("ensel --help")
    yield "`list`", "", command("ensel list")
    yield "`init`", "", command("ensel init t.csv --target y -o new.yaml --force")
    yield "`run`, after `init`", "", command("ensel run new.yaml", "rm -rf results/new")
    select = "ensel select p.csv --target y --save c.json"
    yield "`select`", "", command(select)
    yield "the first `select`", "", command(select, "rm -rf kernels", NUMBA_CACHE_DIR="kernels")
    for name, line in {
        "npy": "p.npy --labels y.npy",
        "long form": "long.csv --target y --id id --member who --prediction said",
        "a file each": f"{members} --labels truth.csv --target y --id id",
    }.items():
        yield "`select`, other layouts", name, command(f"ensel select {line}")
    yield "`predict`", "choice", command("ensel predict c.json p.csv")
    yield "`predict`", "model", command("ensel predict results/new/models/t.skops t.csv")
    yield "`convert`", "", command("ensel convert results/new/models/t.skops t.onnx")


INTERFACES = {
    "Python": functions,
    "Estimators": estimators,
    "Workflow": workflow,
    "Commands": commands,
}
