"""Open answers, and labels among many classes, of which only the agreement counts."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.helpers.commands import call, predicted
from tests.helpers.paid import paid_pool

pytestmark = pytest.mark.filterwarnings("ignore:members abstain")


def test_a_vote_on_answers_never_seen_before():
    labels, _, y = paid_pool(classes=10**6, accuracies=[0.7] * 3)
    chosen = ensel.select(labels, y, open_answers=True, fusion="majority", size=3)
    rows = [
        ["Paris", " Paris ", "Lyon"],
        ["1", 1800.0, "1,800"],
        ["b", "a", None],  # A tie goes to the answer that sorts first.
        ["b", 10, 9],
        [None, "", np.nan],
        ["paris", "Paris", "paris"],
        [10**30 + 1, 10**30, 10**30],
    ]
    expected = ["Paris", 1800, "a", 9, None, "paris", 10**30]
    assert chosen.predict(np.array(rows, object)).tolist() == expected
    with pytest.raises(ValueError, match="no probabilities"):
        chosen.predict_proba(labels)


@pytest.mark.parametrize("cascade", [False, True])
def test_the_command_agrees_with_python(folder, cascade):
    labels, confidence, y = paid_pool(rows=3000, classes=10**6, accuracies=[0.6, 0.7, 0.75])
    frame = pd.DataFrame(labels, columns=["a", "b", "c"]).mask(np.eye(3000, 3, dtype=bool))
    frame["b"] = frame["b"].where(labels[:, 1] == y, "no idea")
    frame[["a_confidence", "b_confidence", "c_confidence"]] = confidence.round(4)
    frame.assign(y=y)[:1500].to_csv("p.csv", index=False)
    frame[1500:].to_csv("new.csv", index=False)
    call(f"select p.csv --target y --open-answers --save c.json {'--cascade' * cascade}")
    chosen = ensel.select(frame[:1500], y[:1500], open_answers=True, cascade=cascade)
    is_right = chosen.predict(frame[1500:]) == y[1500:]
    answers = pd.to_numeric(predicted("predict c.json new.csv")["prediction"], errors="coerce")
    assert (answers == y[1500:]).tolist() == is_right.tolist()
    assert is_right.mean() > 0.82


def test_an_empty_row_is_never_counted_as_right():
    """Member a answers few rows, and would look best if its gaps were taken for any answer."""
    y = np.arange(400) * 3
    a = np.where(np.arange(400) < 100, y, np.nan)
    b = np.where(np.arange(400) % 2, y, y + 1)
    settings = {"open_answers": True, "size": 1, "objective": "accuracy"}
    assert ensel.select({"a": a, "b": b}, y, **settings).names == ["b"]


@pytest.mark.parametrize("fusion", ["majority", "log_odds"])
@pytest.mark.parametrize("cascade", [False, True])
def test_many_classes_need_no_wide_array(fusion, cascade):
    labels, _, y = paid_pool(rows=20_000, classes=1000, accuracies=[0.6, 0.7, 0.7, 0.75])
    settings = {"fusion": fusion, "cascade": cascade, "min_size": 3}
    ensel.select(labels[:4000], y[:4000], **settings).predict(labels[:9])  # Compiles the kernels.
    tracemalloc.start()
    chosen = ensel.select(labels, y, **settings)
    y_pred = chosen.predict(labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1000  # A byte for each row and class.
    assert y_pred[:500].tolist() == chosen.predict_proba(labels[:500]).argmax(axis=1).tolist()
    as_open = ensel.select(labels, y, open_answers=True, **settings)
    assert as_open.members.tolist() == chosen.members.tolist()
    assert np.mean(as_open.predict(labels) == y_pred) > 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "f1_macro"}, "must be accuracy"),
        ({"metric": "rmse"}, "must be accuracy"),
        ({"fusion": "stacking"}, "needs classes"),
        ({"positive": 1}, "no positive class"),
    ],
)
def test_what_needs_classes_is_refused(settings, message):
    labels, _, y = paid_pool(classes=500)
    with pytest.raises(ValueError, match=message):
        ensel.select(labels, y, open_answers=True, **settings)
