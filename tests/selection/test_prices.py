"""Paid members: budgets, their own confidence, and what a row costs."""

import json

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.helpers.commands import call, predicted
from tests.helpers.paid import PRICES, paid_pool

pytestmark = pytest.mark.filterwarnings("ignore:members abstain")


def accuracy(chosen, labels, y, confidence=None):
    return np.mean(chosen.predict(labels, confidence) == y)


@pytest.mark.parametrize(
    "settings", [{"cascade": True}, {"fusion": "majority"}, {"cascade": True, "fusion": "majority"}]
)
def test_a_weak_member_does_not_tie_with_a_strong_one(settings):
    labels, _, y = paid_pool(rows=8000, accuracies=[0.6, 0.8], knows=0)
    chosen = ensel.select(labels[:4000], y[:4000], **settings)
    assert (
        accuracy(chosen, labels[4000:], y[4000:]) >= np.mean(labels[4000:, 1] == y[4000:]) - 0.003
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("cascade", [False, True])
@pytest.mark.parametrize("fusion", ["auto", "majority"])
def test_never_worse_than_the_best_affordable_member(seed, cascade, fusion):
    rng = np.random.default_rng(seed)
    labels, _, y = paid_pool(rows=300, accuracies=rng.uniform(0.4, 0.9, 5), seed=seed)
    costs = rng.uniform(1, 10, 5)
    budget = np.sort(costs)[:2].sum() + rng.uniform(0, 5)
    chosen = ensel.select(labels, y, costs=costs, budget=budget, cascade=cascade, fusion=fusion)
    alone = (labels == y[:, None]).mean(axis=0)
    assert accuracy(chosen, labels, y) >= alone[costs <= budget].max()
    assert chosen.mean_cost <= budget


def test_a_size_or_a_named_objective_is_followed_even_so():
    labels, _, y = paid_pool(accuracies=[0.6, 0.8], knows=0)
    for settings in ({"size": 2}, {"min_size": 2}, {"keep": 0}, {"objective": "vote_brier"}):
        assert len(ensel.select(labels, y, fusion="majority", **settings).members) == 2


@pytest.mark.parametrize("cascade", [False, True])
def test_confidence_counts_on_any_scale(cascade):
    labels, confidence, y = paid_pool(rows=6000)
    train, test = slice(3000), slice(3000, None)
    settings = {"costs": PRICES, "budget": 5, "cascade": cascade}
    plain = ensel.select(labels[train], y[train], **settings)
    errors = []
    for given in (confidence, np.exp(confidence), 100 * confidence - 7):
        chosen = ensel.select(labels[train], y[train], confidence=given[train], **settings)
        errors.append(1 - accuracy(chosen, labels[test], y[test], given[test]))
    assert np.ptp(errors) < 0.01
    assert max(errors) < 0.85 * (1 - accuracy(plain, labels[test], y[test]))


@pytest.mark.parametrize("cascade", [False, True])
def test_confidence_counts_without_prices_and_beside_probabilities(cascade):
    labels, confidence, y = paid_pool(classes=2, knows=2.5)
    assert len(ensel.select(labels, y, confidence=confidence, cascade=cascade).members) == 3
    pool = {"a": labels[:, 0], "a_confidence": confidence[:, 0], "b": 0.2 + 0.6 * labels[:, 2]}
    assert ensel.select(pool, y, cascade=cascade).confident == ["a"]


def test_the_cascade_spends_its_budget_and_says_so(tmp_path):
    labels, confidence, y = paid_pool(rows=12_000)
    settings = {"confidence": confidence[:6000], "costs": PRICES, "budget": 5, "cascade": True}
    ensel.select(labels[:6000], y[:6000], **settings).save(tmp_path / "c.json")
    chosen = ensel.Choice.load(tmp_path / "c.json")
    asked = chosen.asked(labels[:6000], confidence[:6000])
    assert chosen.mean_cost == pytest.approx((asked @ PRICES).mean())
    assert chosen.reached == pytest.approx(asked.mean(axis=0)[chosen.members])
    assert json.loads((tmp_path / "c.json").read_text())["mean_cost"] == chosen.mean_cost
    assert 4 < (chosen.asked(labels[6000:], confidence[6000:]) @ PRICES).mean() < 5.15
    assert accuracy(chosen, labels[6000:], y[6000:], confidence[6000:]) > np.mean(labels[:, 2] == y)


@pytest.mark.parametrize("kind", ["few classes", "many classes", "open answers"])
def test_a_cascade_reads_no_answer_or_confidence_that_it_did_not_ask_for(kind):
    labels, confidence, y = paid_pool(classes=4 if kind == "few classes" else 150)
    settings = {"costs": PRICES, "budget": 5, "open_answers": kind == "open answers"}
    chosen = ensel.select(labels, y, confidence=confidence, cascade=True, **settings)
    expected, asked = chosen.predict(labels, confidence), chosen.asked(labels, confidence)
    assert 0.1 < asked[:, chosen.order[-1]].mean() < 0.9
    for junk in (None, "junk", np.inf, 1):
        spoilt = [np.where(asked, array.astype(object), junk) for array in (labels, confidence)]
        assert chosen.predict(*spoilt).tolist() == expected.tolist()
    calls = np.zeros(asked.shape, int)

    def ask(member, rows):
        calls[rows, member] += 1
        return labels[rows, member], confidence[rows, member]

    assert chosen.predict_lazily(ask, len(y)).tolist() == expected.tolist()
    np.testing.assert_array_equal(calls, asked)


def test_log_odds_by_its_definition():
    labels, confidence, y = paid_pool()
    confidence[::7, 1] = np.nan
    chosen = ensel.select(labels, y, confidence=confidence, costs=PRICES, budget=5, cascade=True)
    state, cascade = chosen.fitted.state, chosen.fitted.cascade
    proba = chosen.predict_proba(labels, confidence)
    for row in range(200):
        total = np.zeros(4)
        for index, margin, scale in zip(
            cascade.order, cascade.margins, cascade.scales, strict=True
        ):
            label, sure = (array[row, chosen.members[index]] for array in (labels, confidence))
            sure = state["knots"][index, 8] if np.isnan(sure) else sure
            total += state["tables"][index, label]
            total[label] += np.interp(sure, state["knots"][index], state["votes"][index])
            odds = np.exp(scale * total)
            if np.diff(np.sort(total))[-1] >= margin:
                break
        assert proba[row] == pytest.approx(odds / odds.sum())


@pytest.fixture
def table(folder):
    labels, confidence, y = paid_pool(rows=1200)
    names, members = np.array(["ant", "bee", "cow", "doe"]), ["small", "medium", "large"]
    frame = pd.DataFrame(names[labels], columns=members)
    frame[[f"{name}_confidence" for name in members]] = confidence.round(4)
    pd.DataFrame({"member": members, "cost": PRICES}).to_csv("costs.csv", index=False)
    return frame.assign(y=names[y], id=np.arange(1200) + 500)


@pytest.mark.parametrize("cascade", [False, True])
def test_every_form_of_confidence_gives_the_same_choice(table, cascade):
    members, y = ["small", "medium", "large"], table["y"]
    labels, sure = table[members], table.filter(like="_confidence")
    settings = {"costs": PRICES, "budget": 5, "cascade": cascade}
    shouted = {"costs": dict(zip(map(str.upper, members), PRICES, strict=True))}
    expected = ensel.select(labels, y, confidence=sure.to_numpy(), **settings | shouted)
    answers = expected.predict(labels, sure.to_numpy()).tolist()
    assert expected.confident == expected.names
    for form in [
        (table.drop(columns="y"), None),
        (table.drop(columns="y").rename(columns=lambda name: name.title().replace("_", " ")), None),
        (labels, sure.iloc[:, ::-1]),
        (labels.to_dict("list"), sure.set_axis(members, axis=1).to_dict("list")),
        (labels.to_numpy(), sure),
    ]:
        chosen = ensel.select(form[0], y, confidence=form[1], **settings)
        assert chosen.predict(*form).tolist() == answers
    assert expected.predict(labels.iloc[:, ::-1], sure.to_numpy()[:, ::-1]).tolist() == answers

    table.to_csv("wide.csv", index=False)
    table[["id", "y"]].to_csv("y.csv", index=False)
    parts = [
        pd.DataFrame({"id": table["id"], "answer": table[name], "p": table[f"{name}_confidence"]})
        for name in members
    ]
    for name, part in zip(members, parts, strict=True):
        part.to_csv(f"{name}.csv", index=False)
    long = pd.concat(parts, keys=members, names=["model"]).reset_index(level=0)
    long.to_csv("long.csv", index=False)
    arrays = {"predictions": labels.to_numpy(str), "confidence": sure, "y": y.to_numpy(str)}
    np.savez("all.npz", members=members, **arrays)
    beside = "--labels y.csv --target y --confidence p"
    for files, options in [
        ("wide.csv", "--target y"),
        ("small.csv medium.csv large.csv", beside),
        ("long.csv", f"{beside} --member model --id id --prediction answer"),
        ("all.npz", ""),
    ]:
        budget = f"--costs costs.csv --budget 5 --folds 2 {'--cascade' * cascade}"
        assert "with its confidence" in call(f"select {files} {options} {budget} --save c.json")
        assert predicted(f"predict c.json {files}")["prediction"].tolist() == answers


def test_the_command_shows_the_money(table):
    table.to_csv("p.csv", index=False)
    command = "select p.csv --target y --costs costs.csv --budget 5 --cascade --folds 2"
    text, found = call(command), json.loads(call(command + " --json"))
    assert f"Cost for a row: {found['mean_cost']:.4g}" in text
    assert f"{min(found['reached']):.1%}" in text
    assert "the best single member within the budget (medium), at 3 for a row" in text
    assert [other["budget"] for other in found["other_budgets"]] == [1.25, 2.5, 10]
    for other in found["other_budgets"]:
        assert other["mean_cost"] <= other["budget"]
        assert f"{other['score']:.4f}  a budget of {other['budget']:g}" in text


def test_mistakes_with_confidence(table):
    labels, confidence, y = paid_pool()
    chosen = ensel.select(labels, y, confidence=confidence, costs=PRICES, budget=5, cascade=True)
    frame = pd.DataFrame(labels, columns=["a", "b", "c"])
    stray = {"a": confidence[:, 0], "z": confidence[:, 1]}
    for message, mistake in [
        ("chosen with its confidence", lambda: chosen.predict(labels)),
        (r"return \(labels, conf", lambda: chosen.predict_lazily(lambda m, r: labels[r, m], 5)),
        ("2 columns for 3 members", lambda: ensel.select(labels, y, confidence=confidence[:, :2])),
        ("has 9 rows", lambda: ensel.select(labels, y, confidence=confidence[:9])),
        ("names no member in 'z'", lambda: ensel.select(frame, y, confidence=stray)),
        ("must be numbers", lambda: ensel.select(labels, y, confidence=np.full(labels.shape, "a"))),
        ("finite", lambda: ensel.select(labels, y, confidence=confidence + np.inf)),
        ("goes with a label", lambda: ensel.select(labels, y, metric="mae", confidence=confidence)),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()


def test_a_plain_vote_needs_no_confidence_and_ignores_it():
    labels, confidence, y = paid_pool(accuracies=[0.8] * 5)
    with_it = ensel.select(labels, y, confidence=confidence, fusion="majority", cascade=True)
    without = ensel.select(labels, y, fusion="majority", cascade=True)
    assert with_it.record() == without.record()
