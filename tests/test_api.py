import json

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.helpers.made_up import label_pool, proba_pool

LABELS, Y = label_pool(classes=2)
PROBA, SOFT_Y = proba_pool()


@pytest.mark.parametrize(
    "names", [[-1, 1], [0, 3], ["no", "yes"], [False, True], [1.0, 2.0], [0.0, 1.0]]
)
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_labels_of_any_type(names, wrap):
    names, plain = np.array(names), ensel.select(LABELS, Y, size=4)
    chosen = ensel.select(wrap(names[LABELS]), names[Y], size=4)
    assert chosen.members.tolist() == plain.members.tolist()
    assert (chosen.predict(wrap(names[LABELS])) == names[plain.predict(LABELS)]).all()
    assert ensel.measure("mve", wrap(names[LABELS]), names[Y]) == ensel.measure("mve", LABELS, Y)


def test_a_table_of_fractions_is_the_probability_of_the_last_class():
    proba, y = proba_pool(classes=2)
    y = np.array(["neg", "pos"])[y]
    flat, full = (ensel.select(p, y, size=3, metric="log_loss") for p in (proba[:, :, 1], proba))
    np.testing.assert_allclose(flat.predict_proba(proba[:, :, 1]), full.predict_proba(proba))
    nullable = pd.DataFrame(proba[:, :, 1]).convert_dtypes()
    assert (flat.predict(nullable) == full.predict(proba)).all()
    assert flat.predict(np.ones((1, 10))).tolist() == ["pos"]


def test_data_frames_are_matched_by_name():
    frame = pd.DataFrame(LABELS).add_prefix("m")
    chosen = ensel.select(frame, Y, size=3, costs=pd.Series(1.0, frame.columns[::-1]), budget=3)
    assert chosen.names == [f"m{member}" for member in chosen.members]
    assert (chosen.predict(frame.iloc[:, ::-1]) == chosen.predict(LABELS)).all()


def test_a_class_missing_from_the_selection_rows():
    rows = SOFT_Y != 1
    chosen = ensel.select(PROBA[rows], SOFT_Y[rows], size=3, fusion="mean")
    np.testing.assert_allclose(chosen.predict_proba(PROBA), PROBA[:, chosen.members].mean(axis=1))
    names = np.array(["x", "y", "z"])
    named = ensel.select(PROBA[rows], names[SOFT_Y[rows]], size=3, fusion="mean", classes=names)
    assert named.members.tolist() == chosen.members.tolist()
    assert (named.predict(PROBA) == names[chosen.predict(PROBA)]).all()


def test_a_label_that_selection_never_met():
    chosen = ensel.select(LABELS, Y, size=3, fusion="stacking")
    new = np.vstack([LABELS[:5], np.full(10, -7)])
    assert chosen.predict(new).tolist() == [*chosen.predict(LABELS[:5]), -7]


def test_validation_rows_may_hold_other_classes():
    chosen = ensel.select(LABELS, Y, validation=label_pool(1), search="forward")
    assert chosen.classes.tolist() == [0, 1, 2]


def test_inputs_and_global_random_state_are_left_alone():
    labels, before = LABELS.astype(np.uint8), np.random.get_state()[1].copy()  # noqa: NPY002
    ensel.select(labels, Y, search="ga", generations=5)
    assert (labels == LABELS).all()
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="later ensel"):
        ensel.Choice.load(tmp_path / "c.json")


def huge(*shape):
    return np.broadcast_to(np.uint8(0), shape)


@pytest.mark.parametrize(
    ("predictions", "y", "settings", "message"),
    [
        (LABELS, Y, {"size": 0}, "size must be from 1 to the pool's 10"),
        (LABELS, Y, {"size": 11}, "size must be from 1 to the pool's 10"),
        (LABELS, Y, {"size": 2.5}, "whole number"),
        (LABELS[:, :1], Y, {}, "one member"),
        (LABELS, Y[1:], {}, "200 rows but y has 199"),
        (LABELS[0], Y, {}, "samples by members"),
        (LABELS[:0], Y[:0], {}, "empty"),
        (LABELS, Y, {"objective": "mvee"}, "did you mean 'mve'"),
        (LABELS, Y, {"objective": "q", "size": 1}, "at least 2"),
        (LABELS, Y, {"metric": "auc"}, "roc_auc"),
        (LABELS, Y, {"sise": 3}, "did you mean 'size'"),
        (LABELS, Y, {"search": "ga", "mutation": 2}, "mutation: should be less than or equal to 1"),
        (LABELS, Y, {"search": "ga", "mate": "cxTwoPont"}, "did you mean 'cxTwoPoint'"),
        (LABELS, Y, {"fusion": "mean"}, "needs probabilities"),
        (LABELS, Y, {"budget": 3}, "needs costs"),
        (LABELS, Y, {"costs": [1, 2]}, "10 numbers"),
        (LABELS, Y, {"costs": [2] * 10, "budget": 5, "size": 3}, "too low"),
        (LABELS, Y, {"groups": [1]}, "groups has 1 values"),
        (LABELS, Y, {"validation": (LABELS[:, :3], Y)}, "validation has members"),
        (LABELS.astype(str), Y, {}, "same labels and type"),
        (LABELS, np.linspace(0, 1, 200), {}, "continuous"),
        (np.column_stack([LABELS, range(200)]), Y, {}, "column 10"),
        (pd.DataFrame(LABELS), pd.Series(Y)[::-1], {}, "another order"),
        (PROBA, SOFT_Y, {"classes": [2, 1, 0]}, "sorted"),
        (LABELS, Y + 1, {}, "member 0 seems to predict positions"),
        (proba_pool(classes=2)[0][:, :, 0], proba_pool(classes=2)[1], {}, "far worse than chance"),
        (pd.DataFrame({"a": LABELS[:, 0], "y": Y}), pd.Series(Y, name="y"), {}, "target column"),
        (PROBA * 2, SOFT_Y, {}, "sum to 1"),
        (PROBA[:, :, 0], SOFT_Y, {}, "two classes"),
        (PROBA, np.array(list("aab"))[SOFT_Y], {}, "classes="),
        (*label_pool(members=100), {"search": "exhaustive", "size": 15}, "too many ensembles"),
        (huge(10, 10_001), Y[:10], {}, "too many members"),
        (huge(10**7, 5000), Y, {}, "too many predicted labels"),
    ],
)
def test_bad_input_names_the_cause(predictions, y, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ensel.select(predictions, y, **settings)


def test_a_data_frame_of_one_column_keeps_its_order():
    levels = ["low", "mid", "high"]
    y = pd.DataFrame({"y": pd.Categorical(levels * 10, levels, ordered=True)})
    labels = np.array([levels * 9 + levels[::-1], levels[::-1] + levels * 9]).T
    assert ensel.select(labels, y, metric="quadratic_kappa").target.levels == levels
