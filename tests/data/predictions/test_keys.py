"""Files are joined on every column of their key, and repeats of a row are averaged."""

import json

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.helpers.commands import call, invoke, predicted

pytestmark = pytest.mark.usefixtures("folder")
SELECT = (
    "select a.csv b.csv --labels y.csv --target y --metric mae --size 2 --fusion mean -o c.json"
)


def sales(weeks=range(1, 21)):
    """Ten stores' weekly sales, and two forecasts that err by exactly 1 and -3."""
    table = pd.MultiIndex.from_product([range(10), weeks], names=["store", "week"]).to_frame(False)
    table["y"] = np.random.default_rng(0).normal(500, 100, len(table)).round(1)
    return table, [table.drop(columns="y").assign(pred=table["y"] + error) for error in (1, -3)]


def write(table, forecasts, index=False):
    table.to_csv("y.csv", index=index)
    forecasts[0].to_csv("a.csv", index=index)
    by_week = forecasts[1].sort_values(["week", "store"], ignore_index=True)
    by_week.to_csv("b.csv", index=index)


def mean_error(options=""):
    return json.loads(call(f"{SELECT} {options} --json"))["cross_validated"]["all"]["score"]


@pytest.mark.parametrize("index", [False, True], ids=["plain", "with row numbers"])
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--prediction pred",
        "--prediction pred --id store --id week",
        "--id STORE --id Week",
        "--group store",
        "--time week",
    ],
)
@pytest.mark.parametrize(
    "weeks",
    [range(1, 21), pd.date_range("2024-01-01", periods=20, freq="7D")],
    ids=["count", "dates"],
)
def test_a_key_of_several_columns(weeks, options, index):
    table, forecasts = sales(weeks)
    write(table, forecasts, index)
    assert mean_error(options) == pytest.approx(1)
    assert ensel.Choice.load("c.json").layout["id"] == ["store", "week"]
    found = predicted("predict c.json a.csv b.csv")
    assert list(found) == ["store", "week", "prediction"]
    np.testing.assert_allclose(found["prediction"], table["y"] - 1)


@pytest.mark.parametrize("first", [0, 100])
def test_an_id_that_only_counts_the_rows_gives_way(first):
    table, forecasts = sales()
    write(table, forecasts)
    for name in "aby":
        pd.read_csv(f"{name}.csv").assign(id=first + np.arange(200)).to_csv(
            f"{name}.csv", index=False
        )
    assert mean_error("--prediction pred") == pytest.approx(1)


def test_a_sample_with_the_key_sets_the_order():
    table, forecasts = sales()
    write(table, forecasts)
    call(SELECT)
    table[["week", "store"]][::-1].assign(sales=0).to_csv("sample.csv", index=False)
    found = predicted("predict c.json a.csv b.csv --like sample.csv")
    assert list(found) == ["week", "store", "sales"]
    np.testing.assert_allclose(found["sales"], table["y"][::-1] - 1)


def test_long_form_takes_the_same_key():
    table, forecasts = sales()
    table.to_csv("y.csv", index=False)
    pd.concat(dict(zip("ab", forecasts, strict=True)), names=["model"]).reset_index("model").to_csv(
        "long.csv", index=False
    )
    options = "--member model --prediction pred --id store --id week"
    call(SELECT.replace("a.csv b.csv", f"long.csv {options}"))
    np.testing.assert_allclose(predicted("predict c.json long.csv")["prediction"], table["y"] - 1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda t: t.assign(week=t["week"] + 1),
            "--prediction pred",
            "differ in 'store', 'week'",
        ),
        (lambda t: t, "--prediction pred --id store", "same 'store', but differ in 'week', 'y'"),
        (lambda t: t[1:], "--id store --id week", "b.csv lacks the ids '0 1'"),
        (lambda t: t.assign(week=t["week"].mask(t.index == 3)), "--id store --id week", "is empty"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(change, options, message):
    table, (first, second) = sales()
    write(table, [first, change(second)])
    assert message in call(f"{SELECT} {options}", code=1)


def test_models_other_outputs_do_not_stop_rows_from_pairing_by_position():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)
    for name in "ab":
        proba = np.clip(0.3 + 0.4 * y + rng.normal(0, 0.2, 100), 0, 1)
        columns = {"p": proba, "label": proba.round(), "loss": rng.random(100), "model": name}
        pd.DataFrame(columns | {"region": np.arange(100) % 3 + 5, "y": y}).to_csv(
            f"{name}.csv", index=False
        )
    assert "on 100 rows" in call("select a.csv b.csv --target y --prediction p")


def repeated(**columns):
    """Three repeats whose forecasts err by 1 and by -3 on average."""
    table = sales()[0].assign(id=np.arange(200) + 1000)[["id", "y"]]
    table.to_csv("y.csv", index=False)
    for name, error in [("a", 1), ("b", -3)]:
        parts = [table[["id"]].assign(pred=table["y"] + error + shift) for shift in (-7, 2, 5)]
        rows = pd.concat(parts).assign(**columns)
        rows.sample(frac=1, random_state=ord(name)).to_csv(f"{name}.csv", index=False)
    return table


@pytest.mark.parametrize("column", [None, "repeat", "fold", "Rep"])
def test_repeats_are_averaged(column):
    table = repeated(**{column: np.repeat([1, 2, 3], 200)} if column else {})
    assert mean_error() == pytest.approx(1)
    found = predicted("predict c.json a.csv b.csv").sort_values("id")
    np.testing.assert_allclose(found["prediction"], table["y"] - 1)


def test_a_column_that_tells_repeats_apart_is_named():
    repeated(horizon=np.repeat([0.5, 1, 2], 200))
    assert "differ in 'horizon'" in call(f"{SELECT} --prediction pred", code=1)
    assert mean_error("--prediction pred --drop horizon") == pytest.approx(1)


def test_repeats_in_long_form():
    repeated(repeat=np.repeat([1, 2, 3], 200))
    long = pd.concat([pd.read_csv(f"{name}.csv").assign(model=name) for name in "ab"])
    long.to_csv("long.csv", index=False)
    line = SELECT.replace("a.csv b.csv", "long.csv --member model --prediction pred --id id")
    assert json.loads(call(f"{line} --json"))["cross_validated"]["all"]["score"] == pytest.approx(1)


def test_repeated_labels_are_voted_on():
    y = np.array(["cat", "dog"] * 20)
    other = y[::-1]
    frame = pd.DataFrame(
        {"id": np.tile(np.arange(40), 3), "a": [*other, *y, *y], "b": [*other, *y, *other]}
    )
    frame.loc[0, "a"] = frame.loc[40, "a"] = "dog"
    assert ensel.select(frame, np.tile(y, 3), size=1).names == ["a"]


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "rmse"])
def test_a_member_in_another_order_is_asked_about(metric):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    frame = pd.DataFrame(np.clip(0.25 + 0.5 * y[:, None] + rng.normal(0, 0.2, (300, 3)), 0, 1))
    frame = (frame.round() if metric == "accuracy" else frame).add_prefix("m")
    frame.assign(y=y).to_csv("p.csv", index=False)
    assert not invoke(f"select p.csv --target y --metric {metric}").stderr
    frame["m1"] = rng.permutation(frame["m1"])
    frame.assign(y=y).to_csv("p.csv", index=False)
    warning = "'m1': no better than chance. Are the rows .* in the same order"
    with pytest.warns(UserWarning, match=warning):
        ensel.select(frame, y, metric=metric)
    assert "'m1': no better" in invoke(f"select p.csv --target y --metric {metric}").stderr


@pytest.mark.parametrize("name", ["", "__index_level_0__", "rownames", "Row.names", "X", "...1"])
def test_row_labels_are_no_member_under_any_programs_name(name):
    rng = np.random.default_rng(0)
    number = rng.permutation(200) + 1
    y = number > 100
    frame = pd.DataFrame(np.clip(0.3 + 0.4 * y[:, None] + rng.normal(0, 0.3, (200, 2)), 0, 1))
    frame = frame.add_prefix("m").assign(**{name: number})
    assert ensel.select(frame, y, metric="roc_auc").pool_size == 2


@pytest.mark.parametrize("name", ["price_index", "rep", "kfold"])
def test_a_member_may_be_named_like_another_column(name):
    y = sales()[0]["y"]
    values = y.round(-1) if name == "price_index" else y + 1
    assert ensel.select({"a": y + 50, name: values}, y, metric="mae", size=1).names == [name]


def test_an_index_that_starts_again_is_ignored():
    table, (first, second) = sales()
    rows = pd.DataFrame({"y": table["y"], "a": first["pred"], "b": second["pred"]})
    rows.set_axis(np.arange(200) % 40).to_csv("p.csv")
    assert "on 200 rows" in call("select p.csv --target y --metric mae")


@pytest.mark.parametrize("columns", [["pred"], ["shop", "wk", "pred"]])
def test_a_new_file_without_the_saved_key_is_refused(columns):
    write(*sales())
    call(f"{SELECT} --prediction pred")
    pd.read_csv("b.csv").rename(columns={"store": "shop", "week": "wk"})[columns].to_csv(
        "b.csv", index=False
    )
    assert "'store', 'week' but b.csv has none" in call("predict c.json a.csv b.csv", code=1)


def test_new_rows_of_one_group_are_not_averaged():
    table, forecasts = sales()
    for name, forecast in zip("ab", forecasts, strict=True):
        rows = pd.DataFrame({"patient_id": table["store"], "pred": forecast["pred"]})
        rows.assign(y=table["y"]).to_csv(f"{name}.csv", index=False)
    call(SELECT.replace("--labels y.csv", "--prediction pred --group patient_id"))
    np.testing.assert_allclose(predicted("predict c.json a.csv b.csv")["prediction"], table.y - 1)


@pytest.mark.parametrize("values", [[0, 1], [0.1, 0.35]])
def test_a_column_that_could_pass_for_a_member_still_tells_repeats_apart(values):
    y = np.tile(np.arange(100) % 2, 2)
    proba = np.clip(0.3 + 0.4 * y + np.random.default_rng(0).normal(0, 0.2, 200), 0, 1)
    frame = pd.DataFrame({"id": np.arange(200) % 100, "dose": np.repeat(values, 100), "a": proba})
    with pytest.raises(ValueError, match="differ in 'dose'"):
        ensel.select(frame, y, metric="roc_auc")


def test_repeats_beside_a_row_number_are_averaged():
    table = repeated(repeat=np.repeat([1, 2, 3], 200))
    rows = pd.read_csv("a.csv").merge(table).reset_index()
    rows.assign(other=rows["pred"] + 5).to_csv("p.csv", index=False)
    assert "on 200 rows" in call("select p.csv --target y --metric mae")


def test_long_form_averages_only_true_repeats():
    table = repeated(fold=np.repeat([1, 1, 2], 200), horizon=np.repeat([1, 2, 3], 200))
    long = pd.concat([pd.read_csv(f"{name}.csv").assign(model=name) for name in "ab"])
    long.to_csv("long.csv", index=False)
    line = SELECT.replace("a.csv b.csv", "long.csv --member model --prediction pred --id id")
    assert "differ in 'horizon'" in call(line, code=1)
    call(f"{line} --drop horizon")
    found = predicted("predict c.json long.csv --like y.csv")
    np.testing.assert_allclose(found["y"], table["y"] - 1)


def test_files_that_disagree_are_refused_though_the_labels_have_no_key():
    table, forecasts = sales()
    write(table[["y"]], forecasts)
    assert "a.csv and b.csv differ in 'store', 'week'" in call(
        f"{SELECT} --prediction pred", code=1
    )


def test_fractions_in_another_order_are_refused():
    table, (first, second) = sales()
    latitude = np.random.default_rng(0).random(200) * 90
    table[["y"]].assign(lat=latitude).to_csv("y.csv", index=False)
    first[["pred"]].assign(lat=latitude).to_csv("a.csv", index=False)
    second[["pred"]].assign(lat=latitude.astype("float32"))[::-1].to_parquet("b.pq", index=False)
    line = SELECT.replace("b.csv", "b.pq")
    assert "differ in 'lat'" in call(f"{line} --prediction pred", code=1)


@pytest.mark.parametrize("key", [["image"], ["store", "week"]])
def test_further_shared_columns_do_not_get_in_the_way(key):
    table, forecasts = sales()
    further = {"image": [f"{n}.png" for n in range(200)], "split": "valid"}
    further["age"] = np.where(table.index % 7, table.index % 50, np.nan)
    for name, rows in zip("yab", [table, *forecasts], strict=True):
        rows = rows.assign(**further)[[*key, "age", "split", rows.columns[-1]]]
        rows.sample(frac=1, random_state=ord(name)).to_csv(f"{name}.csv", index=False)
    assert mean_error("--prediction pred") == pytest.approx(1)
    table.assign(**further)[[*key, "y"]].to_csv("sample.csv", index=False)
    found = predicted("predict c.json a.csv b.csv --like sample.csv")
    np.testing.assert_allclose(found["y"], table["y"] - 1)


def test_a_row_that_no_member_answers_needs_no_fold():
    table, (first, second) = sales()
    rows = pd.DataFrame({"a": first["pred"], "b": second["pred"], "fold": table["store"]})
    rows[40:].reindex(table.index).assign(y=table["y"]).to_csv("p.csv", index=False)
    line = "select p.csv --target y --metric mae --fold fold"
    assert "on 160 rows" in call(line)
    rows.assign(fold=rows["fold"][1:], y=table["y"]).to_csv("p.csv", index=False)
    assert "'fold' is empty" in call(line, code=1)


def test_a_regressor_that_never_answers_is_refused():
    y = sales()[0]["y"]
    with pytest.raises(ValueError, match="'b' is empty on every row"):
        ensel.select({"a": y + 1, "b": y * np.nan}, y, metric="rmse")


def test_rows_of_one_patient_are_not_averaged_without_a_word():
    y = np.repeat(np.arange(30) % 2, 4)
    proba = np.clip(
        0.3 + 0.4 * y[:, None] + np.random.default_rng(0).normal(0, 0.2, (120, 2)), 0, 1
    )
    frame = pd.DataFrame(proba, columns=["a", "b"]).assign(patient_id=np.arange(120) // 4)
    with pytest.warns(UserWarning, match="120 rows are averaged into 30 by their 'patient_id'"):
        ensel.select(frame, y)
    grouped = ensel.select(frame, y, groups=frame["patient_id"])
    assert grouped.record() == ensel.select(frame[["a", "b"]], y, groups=frame.patient_id).record()
