"""Predictions as people save them give the same choice as a plain array."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

import ensel
from tests.helpers.commands import call, invoke, predicted
from tests.helpers.made_up import label_pool, proba_pool

pytestmark = pytest.mark.usefixtures("folder")
PROBA, Y = proba_pool(members=4, classes=2)
P = PROBA[:, :, 1]
EXPECTED = ensel.select(P, Y, size=3)


def assert_as_expected(files, options):
    call(f"select {files} {options} --size 3 -o c.json")
    found = predicted(f"predict c.json {files} --probabilities")["probability_1"]
    assert found.to_numpy() == pytest.approx(EXPECTED.predict_proba(P)[:, 1], abs=1e-5)
    return ensel.Choice.load("c.json").names


@pytest.mark.parametrize("values", [P, PROBA])
def test_npy_files_and_matrices(values):
    np.save("y.npy", Y)
    np.save("all.npy", values)
    for member in range(4):
        np.save(f"m{member}.npy", values[:, member])
    assert_as_expected("all.npy", "--labels y.npy")
    names = assert_as_expected("m0.npy m1.npy m2.npy m3.npy", "--labels y.npy")
    assert names == [f"m{member}" for member in EXPECTED.members]


def test_a_folder_for_each_model_with_extra_columns():
    for member in range(4):
        Path(f"run{member}").mkdir()
        table = pd.DataFrame({"id": range(200), "y": Y, "loss": P[::-1, 0], "pred": P[:, member]})
        table = table.sample(frac=1, random_state=0) if member else table
        table.to_csv(f"run{member}/oof.csv", index=False)
    files = " ".join(f"run{member}/oof.csv" for member in range(4))
    assert "`prediction`" in call(f"select {files} --target y", code=1)
    names = assert_as_expected(files, "--target y --prediction pred")
    assert names == [f"run{member}" for member in EXPECTED.members]


def test_a_dict_of_members():
    members = {"a": P[:, 0], "b": PROBA[:, 1], "c": pd.Series(P[:, 2]), "d": P[:, 3].tolist()}
    chosen = ensel.select(members, Y, size=3)
    backwards = dict(reversed(members.items()))
    assert chosen.predict_proba(backwards) == pytest.approx(EXPECTED.predict_proba(P), abs=1e-5)


def test_logits_and_ranks_stand_for_probabilities():
    chosen = ensel.select(logit(P), Y, size=3)
    assert chosen.predict_proba(logit(P)) == pytest.approx(EXPECTED.predict_proba(P), abs=1e-5)
    # One row may look like a probability, but is read as the choice's rows were.
    assert chosen.predict_proba([[0.5] * 4]) == pytest.approx(
        EXPECTED.predict_proba([[1 / (1 + np.exp(-0.5))] * 4]), abs=1e-5
    )
    with pytest.raises(ValueError, match="now gives probabilities"):
        chosen.predict(P)
    ranks = rankdata(P, axis=0)
    fused = ensel.select(ranks, Y, size=3, metric="roc_auc").predict_proba(ranks)[:, 1]
    assert roc_auc_score(Y, fused) > roc_auc_score(Y, EXPECTED.predict_proba(P)[:, 1]) - 0.02


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"age": 18 + np.arange(200) % 70}, "", "'age'"),
        ({"weight": P[::-1, 0]}, "", "in `weight`"),
        (
            {"g": np.arange(200) // 4, "k": np.arange(200) % 2},
            "--group g --fold k",
            "several folds",
        ),
    ],
)
def test_columns_that_are_no_members(columns, options, message):
    pd.DataFrame(P).add_prefix("m").assign(**columns, y=Y).to_csv("p.csv", index=False)
    assert message in call(f"select p.csv --target y {options}", code=1)


def test_members_abstain():
    labels = np.array(
        [["None", None, None], ["a", "a", "None"], [None] * 3, ["a", np.nan, "a"]], object
    )
    y = ["None", "a", "a", "a"]
    with pytest.warns(UserWarning, match="abstain"):
        chosen = ensel.select(labels, y, size=3, fusion="majority")
        assert chosen.predict(labels).tolist() == y
        assert ensel.measure("me", labels, y) == pytest.approx(7 / 12)


def test_long_form_equals_a_table_with_empty_cells():
    labels, y = label_pool(members=5)
    wide = pd.DataFrame(np.array(list("abc"))[labels]).add_prefix("w")
    wide = wide.mask(np.random.default_rng(0).random(wide.shape) < 0.2).assign(question=range(200))
    wide.to_csv("wide.csv", index=False)
    wide.melt("question", var_name="worker", value_name="answer").dropna().to_csv(
        "long.csv", index=False
    )
    pd.DataFrame({"question": range(200), "truth": np.array(list("abc"))[y]}).to_csv(
        "t.csv", index=False
    )
    common = "--labels t.csv --target truth --id question --json"
    expected = invoke(f"select wide.csv {common}")
    found = json.loads(
        call(f"select long.csv --member worker --prediction answer {common} -o c.json")
    )
    assert found == json.loads(expected.stdout) | {"layout": found["layout"]}
    assert f"'w0' on {wide['w0'].isna().sum()}" in expected.stderr
    assert len(predicted("predict c.json long.csv")) == 200


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"target": 0.5}, {"target": EXPECTED.predict_proba(P)[:, 1]}),
        ({"0": 0}, {"0": EXPECTED.predict_proba(P)[:, 0]}),
        ({"target": 0}, {"target": EXPECTED.predict(P)}),
        (
            {"class_1": 0, "class_0": 0},
            {f"class_{k}": EXPECTED.predict_proba(P)[:, k] for k in (1, 0)},
        ),
    ],
)
def test_a_submission_takes_the_samples_shape(columns, expected):
    pd.DataFrame(P).add_prefix("m").assign(id=range(200), y=Y).to_csv("p.csv", index=False)
    call("select p.csv --target y --size 3 -o c.json")
    pd.DataFrame({"id": range(199, -1, -1), **columns}).to_csv("sample.csv", index=False)
    found = predicted("predict c.json p.csv --like sample.csv")
    pd.testing.assert_frame_equal(
        found, pd.DataFrame({"id": range(200), **expected})[::-1].reset_index(drop=True), atol=1e-5
    )
    pd.DataFrame({"id": range(1, 201), **columns}).to_csv("sample.csv", index=False)
    assert "200" in call("predict c.json p.csv --like sample.csv", code=1)


def test_parquet_files_are_joined_by_their_index():
    for member in range(4):
        table = pd.DataFrame({"p": P[:, member]}, index=range(1000, 1200))
        (table[::-1] if member else table.assign(y=Y)).to_parquet(f"m{member}.parquet")
    call("select m0.parquet m1.parquet m2.parquet m3.parquet --target y --size 3 -o c.json")
    assert ensel.Choice.load("c.json").shares == pytest.approx(EXPECTED.shares)
