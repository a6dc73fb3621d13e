"""A cascade that answers as one member, or the whole pool, does, with a guarantee."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import ensel
from ensel.core import guarantee
from ensel.selection import imitation
from tests.helpers.commands import call, predicted
from tests.helpers.paid import PRICES, paid_pool

GOOD = [0.85, 0.9, 0.97]


def test_the_bound_is_clopper_and_pearsons():
    for count in (0, 3, 50):
        expected = binomtest(count, 700, alternative="less").proportion_ci().high
        assert guarantee.upper_bound(np.arange(700) < count) == pytest.approx(expected)


def test_testing_stops_at_the_first_failure():
    counts = [0, 2, 40, 1]
    assert guarantee.last_certified(counts, lambda count: np.arange(999) < count, 0.01)[0] == 2
    assert guarantee.last_certified(counts[2:], lambda count: np.arange(999) < count, 0.01) is None


def test_the_guarantee_holds_and_saves_money():
    labels, confidence, _ = paid_pool(rows=60_000, accuracies=GOOD)
    new = labels[40_000:], confidence[40_000:]
    differ, costs = [], []
    for rows in np.arange(40_000).reshape(40, -1):
        settings = {"imitate": 2, "max_disagreement": 0.05, "costs": PRICES}
        chosen = ensel.select(labels[rows], confidence=confidence[rows], **settings)
        assert chosen.guarantee["disagreement_bound"] <= 0.05
        differ.append(np.mean(chosen.predict(*new) != new[0][:, 2]))
        costs.append(chosen.mean_cost)
    assert np.sum(np.array(differ) > 0.05) <= 4
    assert np.mean(differ) > 0.02
    assert np.mean(costs) < 0.6 * PRICES[2]


def test_neither_the_certifying_rows_nor_true_labels_shape_it(monkeypatch):
    labels, confidence, y = paid_pool(accuracies=GOOD)
    confidence[:, 2] = np.arange(len(y))  # It tells the rows apart.
    groups, seen = np.arange(len(y)) // 2, {}

    def spy(name):
        function = getattr(imitation, name)

        def noted(*arguments):
            seen[name] = arguments, function(*arguments)
            return seen[name][1]

        monkeypatch.setattr(imitation, name, noted)

    spy("_split"), spy("_best_plan")
    settings = {"imitate": 2, "max_disagreement": 0.05, "costs": PRICES, "groups": groups}
    chosen = ensel.select(labels, confidence=confidence, **settings)
    parts = seen["_best_plan"][0][0], seen["_split"][1][1]
    planning, certifying = (groups[part.confidence[:, 2].astype(int)] for part in parts)
    assert not set(planning) & set(certifying)
    assert len(set(certifying)) == len(certifying) == chosen.guarantee["certifying_rows"]
    assert ensel.select(labels, y, confidence=confidence, **settings).record() == chosen.record()


@pytest.mark.parametrize("kind", ["labels", "probabilities", "one column", "open answers"])
def test_imitating_the_whole_pool(kind):
    labels, _, _ = paid_pool(rows=8000, accuracies=[0.85] * 15, classes=2)
    P, expected = labels, labels.mean(axis=1) > 0.5
    if kind in ("probabilities", "one column"):
        P = 0.2 + 0.6 * labels
        P = P if kind == "one column" else np.stack([1 - P, P], axis=2)
    settings = {"imitate": "all", "max_disagreement": 0.01, "open_answers": kind == "open answers"}
    chosen = ensel.select(P[:4000], **settings)
    assert np.mean(chosen.predict(P[4000:]) != expected[4000:]) <= 0.01
    assert chosen.mean_cost < 6


@pytest.mark.parametrize("fusion", ["auto", "majority"])
def test_what_cannot_be_certified_goes_to_the_imitated_member(fusion):
    labels = np.random.default_rng(0).integers(3, size=(2000, 3))
    for limit in (0.01, 0):
        settings = {"max_disagreement": limit, "costs": [8, 9, 10], "fusion": fusion}
        chosen = ensel.select(labels, imitate=2, **settings)
        assert (chosen.members.tolist(), chosen.guarantee["disagreement_bound"]) == ([2], 0)


def test_the_command_needs_no_target(folder):
    labels, confidence, _ = paid_pool(accuracies=GOOD)
    members = ["small", "medium", "large"]
    frame = pd.DataFrame(np.array(["ant", "bee", "cow", "doe"])[labels], columns=members)
    frame[[f"{name}_confidence" for name in members]] = confidence.round(4)
    frame.rename_axis("id").to_csv("p.csv")
    pd.DataFrame({"member": members, "cost": PRICES}).to_csv("costs.csv", index=False)
    command = "select p.csv --costs costs.csv --imitate large --max-disagreement 0.04 --save c.json"
    assert "With 95% confidence, it differs from large on at most" in call(command)
    assert json.loads(call(command + " --json"))["guarantee"]["max_disagreement"] == 0.04
    assert 0 < np.mean(predicted("predict c.json p.csv")["prediction"] != frame["large"]) < 0.04


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_disagreement": 0.001}, "at least 3095 rows, 2995 to certify"),
        ({"groups": np.arange(2000) // 10}, "at least 399 groups"),
        ({"max_disagreement": 5}, "a share from 0"),
        ({"imitate": "huge"}, "huge"),
        ({"imitate": 3}, "positions run from 0 to 2"),
        ({"costs": None}, "no member costs less"),
        ({"budget": 4}, "takes no budget"),
        ({"sample_weight": np.arange(2000) + 1}, "no sample weights"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        ensel.select(paid_pool()[0], **{"imitate": 2, "costs": PRICES} | settings)


def test_other_selections_need_labels_and_take_no_limit():
    labels, _, y = paid_pool()
    with pytest.raises(TypeError, match="give the true values"):
        ensel.select(labels)
    with pytest.raises(ValueError, match="needs imitate"):
        ensel.select(labels, y, max_disagreement=0.01)
