"""One study with all that a paper needs: the main table, sweeps, folds, baselines and times."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB

import ensel
from ensel.studies.scores import CorrectedTTest
from ensel.workflow.config.validation import validate
from tests.helpers.runs import jobs_run, snakemake

PLUGIN = """
import random

import ensel


@ensel.register.operator("drop_one")
def drop_one(individual, *, chance=0.5):
    if random.random() < chance:
        individual[random.randrange(len(individual))] = 0
    return (individual,)
"""
X, Y = (part[:600] for part in load_digits(return_X_y=True))
FOLD = 9 + np.random.default_rng(0).integers(4, size=600)
CONFIG = {
    "plugins": ["mine.py"],
    "repeats": 1,
    "design": "kfold",
    "folds": 3,
    "metric": ["accuracy", "log_loss"],
    "datasets": {"own": {"path": "t.csv", "target": "y", "fold": "k"}, "wine": {}},
    "pools": {"bag": {"generator": "bagging", "size": [6, 12], "noise": [0, 0.4]}},
    "baselines": {"bayes": {"learner": "sklearn.naive_bayes.GaussianNB", "scale": False}},
    "selection": {
        "searches": {"ga": {"generations": 3, "mutate": {"name": "drop_one", "chance": 0.9}}},
        "objectives": ["tandem"],
        "fusions": ["majority"],
        "replications": 2,
    },
    "studies": {"decomposition": {"draws": 2}},
    "comparison": {"control": "single_best"},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    pd.DataFrame(X).add_prefix("x").assign(y=Y, k=FOLD).to_csv(folder / "t.csv", index=False)
    (folder / "mine.py").write_text(PLUGIN)
    snakemake(folder, CONFIG)
    return ensel.load_results(folder / "results")


def test_published_folds_and_a_baseline(results):
    rows = results.selection.query("dataset == 'own' and search == 'bayes'")
    assert (
        rows["repeat"].max() == 3
        and results.selection.query("dataset == 'wine'")["repeat"].max() == 2
    )
    for row in rows.itertuples():
        held = row.repeat + 9 == FOLD
        assert results.oracle("own", row.pool, row.repeat).predictions.index.tolist() == [
            *np.flatnonzero(held)
        ]
        assert row.test_accuracy == GaussianNB().fit(X[~held], Y[~held]).score(X[held], Y[held])


def test_a_sweep_trains_only_its_largest_pools(results):
    assert results.selection["pool"].nunique() == 4
    assert len(list((results.folder / "cache/pool/wine").iterdir())) == 2
    small, large, noisy = (
        results.oracle("own", f"bag size={size} noise={noise}")
        for size, noise in [(6, 0), (12, 0), (12, 0.4)]
    )
    assert small.predictions.equals(large.predictions.iloc[:, :6])
    assert noisy.correct.mean() < large.correct.mean() - 0.1
    assert np.array_equal(noisy.y, large.y)
    assert {path.name for path in (results.folder / "figures").glob("sweep*")} == {
        "sweep.bag.size.pdf",
        "sweep.bag.noise.pdf",
    }
    again = validate(results.config | {"plugins": [], "selection": {}, "comparison": {}})
    assert again.resolved()["pools"] == results.config["pools"]


def outcome(results, rows, search, column="test_score", sign=1):
    means = rows.pivot_table(column, "repeat", "search")
    gains, counts = (
        sign * (means[search] - means["single_best"]),
        results.run["datasets"][rows["dataset"].iloc[0]]["rows"],
    )
    ratio = counts["test"] / (counts["train"] + counts["optimization"] + counts["validation"])
    t = gains.mean() / np.sqrt((1 / len(gains) + ratio) * gains.var(ddof=1))
    p = 2 * stats.t.sf(abs(t), len(gains) - 1)
    if np.ptp(gains) < 1e-12 and gains.any():
        p = stats.binomtest(0, len(gains)).pvalue
    return means[search], p, "tie" if not p < 0.05 else "win" if t > 0 else "loss"


def test_the_statistics_match_an_independent_computation(results):
    selection, scores = results.selection, results.scores
    assert len(scores) == 2 * 4 * 4 * 2
    for row in scores.query("search != 'single_best'").itertuples():
        rows = selection[(selection["dataset"] == row.dataset) & (selection["pool"] == row.pool)]
        scored = ("test_score", 1) if row.metric == "accuracy" else ("test_log_loss", -1)
        values, p, word = outcome(results, rows, row.search, *scored)
        assert (row.mean_score, row.sd_score) == pytest.approx((values.mean(), values.std(ddof=1)))
        assert (row.p_value, row.outcome) == (pytest.approx(1 if np.isnan(p) else p), word)
    assert set(scores["outcome"].dropna()) >= {"win", "tie"}
    tables = [results.comparison.assign(pool=None), results.comparison_by_pool]
    for row in pd.concat(tables).query("search != 'single_best'").itertuples():
        own = selection if pd.isna(row.pool) else selection[selection["pool"] == row.pool]
        words = [outcome(results, rows, row.search)[2] for _, rows in own.groupby("dataset")]
        assert [row.wins, row.ties, row.losses] == [words.count(w) for w in ("win", "tie", "loss")]


def test_the_main_table_in_latex_and_on_the_page(results):
    paths = sorted((results.folder / "tables").glob("scores.*"))
    assert len(paths) == 4 * 2
    for path in paths:
        text = path.read_text()
        heading, *rows = (line.split(" & ") for line in re.findall(r"^(.*) \\\\$", text, re.M))
        wine = [row[heading.index("wine")] for row in rows]
        assert len(wine) == 4
        means = [float(re.search(r"[\d.]+", cell)[0]) for cell in wine]
        best = min(means) if "log_loss" in path.name else max(means)
        assert all(mean == best for mean, cell in zip(means, wine, strict=True) if "textbf" in cell)
        assert all(part in text for part in ("textbf", r"$\pm$", "Wins/ties/losses"))
    assert "(+)" in (results.folder / "report.html").read_text()


def test_times_and_the_decomposition(results):
    times = results.timings
    assert times["search"].fillna("pool").value_counts().to_dict() == {
        "ga": 28,
        "pool": 14,
        "bayes": 7,
    }
    assert (times["seconds"] > 0).all()
    terms = results.decomposition
    assert len(terms) == 28 * 3
    np.testing.assert_allclose(
        terms["loss"], terms["bias"] + terms["variance"] - terms["diversity"]
    )


def test_editing_an_operator_reruns_its_searches(results):
    folder = results.folder.parent
    (folder / "mine.py").write_text(PLUGIN.replace("] = 0", "] = 1"))
    target = (
        "results/cache/evaluate/wine/"
        + next((results.folder / "cache/evaluate/wine").iterdir()).name
    )
    ran = jobs_run(folder, CONFIG, f"{target}/0.npz")
    assert {job.split("/")[0] for job in ran} == {"select", "evaluate"}


def test_a_further_size_leaves_the_others_of_a_sweep_as_they_were(tmp_path):
    said = []
    for sizes in ([4, 6], [4, 6, 8]):
        pools = {"rs": {"size": sizes, "features": 0.2, "learner": "tree"}}
        snakemake(
            tmp_path, {"datasets": {"wine": {}}, "pools": pools, "repeats": 1, "selection": {}}
        )
        said.append(
            ensel.load_results(tmp_path / "results").oracle("wine", "rs size=6").predictions
        )
    assert said[0].equals(said[1])


def test_every_metric_has_the_same_control(results):
    t_test = CorrectedTTest.from_run(results.run)
    t_test.control, sized = None, results.selection.assign(target_size=3, size=3)
    for metric in CONFIG["metric"]:
        controls = t_test.against_control(sized, metric).query("is_control and target_size == 3")[
            "search"
        ]
        assert set(controls) == {"random_ensembles"}


def test_equal_gains_in_few_repeats_are_a_tie(results):
    rows = results.selection.query("dataset == 'wine'")
    rows = rows.assign(test_score=np.where(rows["search"] == "ga", 0.9, 0.8))
    judged = (
        CorrectedTTest.from_run(results.run)
        .against_control(rows, "accuracy")
        .query("search == 'ga'")
    )
    assert set(zip(judged["p_value"], judged["outcome"], strict=True)) == {(0.25, "tie")}


def test_a_sweep_may_have_null_for_no_noise(tmp_path):
    pools = {"a": {"size": 4, "noise": [None, 0.1, 0.2]}}
    snakemake(tmp_path, {"datasets": {"wine": {}}, "pools": pools})
    assert (tmp_path / "results" / "figures" / "sweep.a.noise.pdf").is_file()
