import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_wine

import ensel
from ensel.core import seeds
from ensel.core.jackknife import wilson
from ensel.core.metrics import METRICS, Metric
from ensel.data.predictions.reader import read_for_measuring
from ensel.pools.folding import LabelledTable
from ensel.selection.problem import random_masks
from ensel.studies.comparison import compare
from ensel.studies.complexity import flip_labels, vary_complexity
from ensel.studies.complexity_summary import (
    MEASURES,
    TARGETS,
    summarize_fusions,
    summarize_measures,
)
from ensel.studies.correlation import correlate
from ensel.studies.recommendation import overruling, recommend
from ensel.studies.running import run_study
from tests.helpers import literal
from tests.helpers.made_up import label_pool, samples_of

SIZES = {"min_size": 4, "max_size": 4, "ensembles": 12, "replications": 2}


def test_correlations_are_taken_within_replications_against_test_accuracy():
    pools = {"test": label_pool(0), "optimization": label_pool(1)}
    splits = {name: read_for_measuring(*pool) for name, pool in pools.items()}
    table = correlate(splits, np.random.default_rng(0), objectives=["q"], **SIZES)["correlation"]
    draws = random_masks(np.full(24, 4), 10, seeds.generator(0, 4)).reshape(2, 12, 10)

    def values(name, split):
        labels, y = pools[split]
        return np.array([[literal.objective(name, labels[:, m], y) for m in d] for d in draws])

    for _, row in table.iterrows():
        sides = (
            values("q", row["measured_on"]),
            -values("mve", "test"),
            values("me", row["measured_on"]),
        )
        matrices = [np.corrcoef(three) for three in zip(*sides, strict=True)]
        assert row["correlation"] == pytest.approx(np.mean([m[0, 1] for m in matrices]))
        partial = [-p[0, 1] / np.sqrt(p[0, 0] * p[1, 1]) for p in map(np.linalg.inv, matrices)]
        assert row["partial_correlation"] == pytest.approx(np.mean(partial))


def test_undefined_correlations_are_counted():
    labels, y = label_pool()
    same = read_for_measuring(labels[:, [0] * 8], y)
    tables = correlate({"test": same}, np.random.default_rng(0), objectives=["compound_q"], **SIZES)
    row = tables["correlation"].iloc[0]
    assert np.isnan(row["correlation"])
    assert row["undefined"] == row["draws"] == 2


def selection(scores, objectives, size=np.nan):
    """``scores`` is data sets by objectives by repeats."""
    index = pd.MultiIndex.from_product(
        [range(len(scores)), objectives, range(scores.shape[2])],
        names=["dataset", "objective", "repeat"],
    )
    fixed = {"pool": "p", "search": "s", "fusion": "f", "size": 5, "target_size": size}
    return pd.DataFrame(
        {"test_score": scores.ravel(), "random_test_score": -9, **fixed}, index
    ).reset_index()


@pytest.mark.slow
def test_noise_is_not_called_a_difference_more_often_than_the_level():
    """Repeats share most of their noise, so counting them as samples would find differences."""
    rng, alpha, trials, holm, friedman = np.random.default_rng(0), 0.1, 200, 0, 0
    for _ in range(trials):
        scores = (
            rng.normal(size=(15, 1, 1))
            + rng.normal(size=(15, 4, 1))
            + rng.normal(0, 0.1, (15, 4, 5))
        )
        table = compare(selection(scores, list("abcd")), "higher", "a", alpha)
        holm += table["different"].eq(True).any()
        friedman += table["p_friedman"].iloc[0] < alpha
    assert holm / trials <= alpha
    assert stats.binomtest(int(friedman), trials, alpha, "greater").pvalue > 0.05


def test_a_real_difference_is_found_with_holms_correction():
    scores = np.random.default_rng(0).normal(0, 0.1, (10, 3, 1)) + np.array([0, 0, 1])[:, None]
    table = compare(selection(scores, list("abc")), "higher", "a").set_index("objective")
    assert table.loc["c", ["mean_rank", "p_holm", "different"]].tolist() == [1, 2 * 2 / 2**10, True]
    assert not table.loc["b", "different"]
    few = compare(selection(scores[:5], list("abc")), "lower", "a").set_index("objective")
    assert few.loc["c", "mean_rank"] == 3
    assert few[["p_friedman", "p_wilcoxon", "p_holm"]].isna().all(axis=None)


def test_one_function_counts_once_and_fixed_sizes_meet_random_ensembles():
    scores = np.tile(np.array([3, 3, 2, 2, 1.0])[:, None], (2, 1, 1))
    names = ["compound_dm", "compound_en", "dm", "kw", "me"]
    ranks = compare(selection(scores, names, size=5), "higher").set_index("objective")["mean_rank"]
    assert ranks[[*names, "none"]].tolist() == [1, 1, 2, 2, 3, 4]


def test_a_search_that_stops_short_keeps_its_data_sets_and_a_baseline_can_be_the_control():
    table = selection(np.ones((6, 1, 1)), ["a"], size=5).assign(size=[5, 5, 4, 3, 2, 4])
    best = table.assign(
        search="single_best", objective="none", fusion="g", target_size=np.nan, test_score=0
    )
    row = (
        compare(pd.concat([table, best]), "higher", "single_best").query("objective == 'a'").iloc[0]
    )
    assert row[["datasets", "control", "mean_rank"]].tolist() == [6, "single_best", 1]


def candidate(size, score, smooth=1.0, noise=0.0, **more):
    names = dict.fromkeys(
        ["pool", "search", "objective", "fusion", "fusion_used", "replication"], ""
    )
    losses = 1 - score + noise * np.array([0, *[-1, 1] * 10]) / np.sqrt(19)
    return (
        names | {"size": size, "validation_score": score, "smooth": smooth, "losses": losses} | more
    )


def test_the_smaller_of_near_equals_is_recommended():
    rows = [candidate(30, 0.9), candidate(9, 0.899), candidate(3, 0.88)]
    assert recommend(rows, METRICS["accuracy"], 5000)["size"] == 9


@pytest.mark.parametrize(("noise", "size"), [(0.03, 15), (0.001, 3)])
def test_a_lead_within_the_noise_does_not_decide(noise, size):
    rows = [candidate(3, 0.93, 0.2, noise), candidate(15, 0.9, 0.15, noise)]
    assert recommend(rows, METRICS["accuracy"], 100)["size"] == size


def test_only_a_clearly_better_baseline_overrules():
    chosen, metric = candidate(3, 0.8), METRICS["accuracy"]
    clear, unclear = (candidate(50, 0.85, noise=noise, search="all") for noise in (0.01, 0.1))
    assert overruling(chosen, [unclear, clear], {}, metric) is clear
    assert overruling(chosen, [unclear], {"all": {"verdict": "unclear"}}, metric) is None
    assert overruling(chosen, [unclear], {"all": {"verdict": "worse"}}, metric) is unclear


@pytest.mark.parametrize(
    ("learner", "key", "values"), [("mlp", "epochs", [1, 30]), ("tree", "max_depth", [1, None])]
)
def test_complexity_with_noise_on_training_rows_only(learner, key, values):
    table, y = load_wine(return_X_y=True, as_frame=True)
    train, test = ((table[start::2], y.to_numpy()[start::2]) for start in (0, 1))

    def run(grid):
        training = {"generator": "bagging", "learners": [(learner, {})], "size": 15}
        settings = {
            "training": training,
            "grid": {key: grid},
            "noise": [0, 0.3],
            "fusions": ["spectral"],
        }
        return vary_complexity(
            *(LabelledTable(table, samples_of(y)) for table, y in (train, test)),
            lambda *_: np.random.default_rng(0),
            **settings,
        )

    simple, rich, _, noisy = run(values)
    assert rich["train_error"] < simple["train_error"]
    assert rich["member_error"] < noisy["member_error"]
    assert noisy["vote_error"] < 0.3
    assert run(values[:1])[0] == pytest.approx(simple)
    assert (
        np.mean(
            flip_labels(np.arange(90) % 3, 0.3, 3, np.random.default_rng(0)) != np.arange(90) % 3
        )
        == 0.3
    )


def test_picks_and_what_they_cost():
    table = pd.DataFrame({"dataset": "d", "noise": 0, "repeat": 0, "epochs": [1, 2, 4]})
    table = table.assign(
        **dict.fromkeys(MEASURES, (1, 2, 3)), **dict.fromkeys(TARGETS, (0.4, 0.1, 0.2))
    )
    judged = summarize_measures(table, ["epochs"]).groupby("measure").first()
    assert judged.loc["sigma", ["pick", "regret"]].tolist() == ["epochs=4", pytest.approx(0.1)]
    assert judged.loc["q", ["pick", "regret"]].tolist() == ["epochs=1", pytest.approx(0.3)]
    assert summarize_fusions(table, ["epochs"])["spread"].tolist() == pytest.approx([0.3, 0.3])


def test_wilson_interval():
    assert wilson(0.9, 50) == pytest.approx(
        tuple(stats.binomtest(45, 50).proportion_ci(method="wilson"))
    )


def test_a_studys_labels_of_rows_and_columns_are_kept(own_parts):
    table = pd.DataFrame({"x": [1.0, 3.0]}).groupby(np.array(["a", "a"])).agg({"x": ["min", "max"]})
    ensel.register.study("ranges")(lambda splits, rng: table)
    found = run_study("ranges", {}, np.random.default_rng(0), {})["ranges"]
    assert found.to_dict("records") == [{"index": "a", "x_min": 1, "x_max": 3}]


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_the_recommendation_does_not_depend_on_a_custom_metrics_scale(scale):
    rows = [candidate(1, 0.1 * scale), candidate(5, 0.3 * scale)]
    assert recommend(rows, Metric("profit", "higher"), 100)["size"] == 5
