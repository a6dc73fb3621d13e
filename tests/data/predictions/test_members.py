"""Members and rows are paired alike through every interface, and never by a guess."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensel
from ensel.data.predictions.files import Layout, from_files
from ensel.data.predictions.reader import read_pool
from tests.helpers.commands import call, invoke, predicted
from tests.helpers.made_up import label_pool, proba_pool

pytestmark = pytest.mark.usefixtures("folder")
ALL = "--fusion mean --json -o c.json"


def record(line):
    return json.loads(call(f"select {line} {ALL}"))


def own_files(ids):
    """A file for each of three members, each in an order of its own."""
    proba, y = proba_pool(members=3, classes=2)
    for member, id in enumerate(ids):
        own = pd.DataFrame({id: np.arange(200) + 1000, "p": proba[:, member, 1]})
        own.sample(frac=1, random_state=member).to_csv(f"m{member}.csv", index=False)
    labels = pd.DataFrame({"id": np.arange(200) + 1000, "y": y})
    labels.to_csv("y.csv", index=False)
    return labels, np.mean(proba.mean(axis=1).argmax(axis=1) == y)


@pytest.mark.parametrize("ids", [("id", "row_id", "id"), ("ID", "PatientId", "case_no")])
def test_ids_under_other_names_are_joined(ids):
    _, accuracy = own_files(ids)
    result = record("m0.csv m1.csv m2.csv --labels y.csv --target y --metric brier")
    assert result["cross_validated"]["all"]["accuracy"] == pytest.approx(accuracy)


@pytest.mark.parametrize("index", [False, True])
def test_labels_without_ids_are_not_paired_by_position(index):
    labels, _ = own_files(["id"] * 3)
    labels[["y"]].to_csv("y.csv", index=index)
    error = call("select m0.csv m1.csv m2.csv --labels y.csv --target y", code=1)
    assert ("lacks the ids" if index else "y.csv has none") in error


@pytest.mark.parametrize(
    ("classes", "endings"),
    [
        (["no", "yes"], ["{}_no", "{}_yes"]),
        (["no", "yes"], ["{}_0", "{}_1"]),
        (["no", "yes"], ["no_{}", "yes_{}"]),
        (["Insured", "Not Insured"], ["{}.Insured", "{}.Not.Insured"]),
        ([1, 2, 3], ["{}_0", "{}_1", "{}_2"]),
        ([0, 1, 2], ["{}_1", "{}_2", "{}_3"]),
        ([-1, 1], ["{}_-1", "{}_1"]),
    ],
)
def test_columns_that_sum_to_one_are_one_member_in_every_interface(classes, endings):
    proba, y = proba_pool(members=2, classes=len(classes))
    y = np.array(classes)[y]
    columns = {
        ending.format(name): proba[:, member, place]
        for member, name in enumerate(["rf", "lr"])
        for place, ending in reversed(list(enumerate(endings)))
    }
    frame = pd.DataFrame(columns)
    frame.assign(y=y).to_csv("p.csv", index=False)
    chosen = ensel.select(frame, y, size=2, fusion="mean")
    assert chosen.names == record("p.csv --target y --size 2")["members"] == ["rf", "lr"]
    from_file = predicted("predict c.json p.csv --probabilities").iloc[:, 1:]
    for found in (chosen.predict_proba(frame.iloc[:, ::-1]), from_file):
        np.testing.assert_allclose(found, proba.mean(axis=1))
    assert ensel.pairwise("q", frame, y).shape == (2, 2)


def test_columns_that_sum_to_one_under_other_names_are_refused():
    proba, y = proba_pool(members=2, classes=2)
    frame = pd.DataFrame({"rf_a": proba[:, 0, 0], "rf_b": proba[:, 0, 1], "lr": proba[:, 1, 1]})
    with pytest.raises(ValueError, match="'rf_a', 'rf_b' sum to 1"):
        ensel.select(frame, y)


def test_a_member_with_no_column_for_a_class_gives_it_nothing():
    proba, y = proba_pool(members=2)
    proba[:, 0, 0] = 0
    proba /= proba.sum(axis=2, keepdims=True)
    frame = pd.DataFrame({f"m{m}_{c}": proba[:, m, k] for m in (0, 1) for k, c in enumerate("abc")})
    frame, y = frame.drop(columns="m0_a"), np.array(list("abc"))[y]
    frame.assign(y=y).to_csv("p.csv", index=False)
    record("p.csv --target y --size 2")
    from_file = predicted("predict c.json p.csv --probabilities").iloc[:, 1:]
    for found in (ensel.select(frame, y, size=2, fusion="mean").predict_proba(frame), from_file):
        np.testing.assert_allclose(found, proba.mean(axis=1))


def test_one_member_that_gives_the_other_class_is_named():
    proba, y = proba_pool(members=4, classes=2)
    frame = pd.DataFrame(proba[:, :, 1]).add_prefix("m").assign(m2=proba[:, 2, 0])
    with pytest.warns(UserWarning, match="probabilities of 'm2' were read as those of '1'"):
        ensel.select(frame, y)
    frame.assign(y=y).to_csv("p.csv", index=False)
    assert "'m2'" in invoke("select p.csv --target y").stderr


@pytest.mark.parametrize("name", ["y_true", "m9"])
def test_a_copy_of_the_target_is_refused(name):
    labels, y = label_pool(members=4)
    frame = pd.DataFrame(labels).add_prefix("m").assign(**{name: y})
    with pytest.raises(ValueError, match=f"'{name}' equals the true labels"):
        ensel.select(frame, y)
    frame.assign(y=y).to_csv("p.csv", index=False)
    assert f"'{name}' equals" in call("select p.csv --target y", code=1)


def test_on_easy_data_a_faultless_member_is_believed():
    y = np.arange(60) % 2
    assert ensel.select(np.column_stack([np.r_[1, y[1:]], y]), y, size=1).members.tolist() == [1]


@pytest.mark.parametrize("names", [range(6), [7, 3, 9, 1, 0, 5], None])
def test_numbered_columns_are_matched_by_name(names):
    labels, y = label_pool(members=6)
    frame = pd.DataFrame(labels, columns=names)
    chosen = ensel.select(labels if names is None else frame, y, size=2)
    assert (chosen.predict(frame.iloc[:, ::-1]) == chosen.predict(labels)).all()


@pytest.mark.parametrize("form", ["%.18e", "%.3f"])
def test_files_from_numpy_lose_no_row(form):
    proba, y = proba_pool(members=3, classes=2)
    for member in range(3):
        np.savetxt(f"m{member}.csv", proba[:, member, 1], fmt=form)
        np.save(f"m{member}.npy", proba[:, member, 1])
    np.savetxt("y.csv", y)
    np.savetxt("all.txt", proba[:10, :, 1], fmt=form)
    np.save("all.npy", proba[:, :, 1])
    expected = proba.mean(axis=1).argmax(axis=1).tolist()
    for files in ("m0.csv m1.csv m2.csv", "m0.npy m1.npy m2.npy", "all.npy"):
        assert record(f"{files} --labels y.csv --size 3")["rows"] == 200
        assert predicted(f"predict c.json {files}")["prediction"].tolist() == expected
    assert predicted("predict c.json all.txt")["prediction"].tolist() == expected[:10]


def test_a_first_row_that_could_be_a_header_is_refused():
    for name in ("a", "b"):
        np.savetxt(f"{name}.csv", [0, 1, 1, 0], fmt="%d")
    pd.DataFrame({"y": [0, 1, 1, 1]}).to_csv("y.csv", index=False)
    assert "could be a header or values" in call("select a.csv b.csv --labels y.csv", code=1)


def test_a_probability_one_step_above_one():
    proba, y = proba_pool(members=3, classes=2)
    table = proba[:, :, 1].astype(np.float32)
    table[0, 0] = np.nextafter(np.float32(1), np.float32(2))
    chosen = ensel.select(table, y, size=3, fusion="product")
    assert chosen.predict_proba(table).min() >= 0


@given(st.randoms(use_true_random=False))
def test_order_and_format_never_change_how_rows_and_members_are_paired(tmp_path_factory, random):
    proba, y = proba_pool(members=3)
    proba, y, folder = proba[:30], np.array(list("abc"))[y[:30]], tmp_path_factory.mktemp("files")
    ids = [f"r{k}" for k in range(30)]

    def save(name, columns):
        frame = pd.DataFrame(columns | {random.choice(["id", "row_id", "ID"]): ids})
        frame = frame.iloc[
            random.sample(range(30), 30), random.sample(range(frame.shape[1]), frame.shape[1])
        ]
        path = folder / f"{name}.{random.choice(['csv', 'xlsx', 'parquet'])}"
        write = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}.get(
            path.suffix, frame.to_csv
        )
        write(path, index=False)
        return str(path)

    files = [save(f"m{m}", dict(zip("abc", proba[:, m].T, strict=True))) for m in range(3)]
    layout = Layout("y", save("truth", {"y": y}))
    predictions = from_files(random.sample(files, 3), layout, is_regression=False)
    outputs, schema = read_pool(predictions)
    labels = predictions.sources[0]
    rows = [ids.index(id) for id in labels.series(*labels.key)]
    members = [int(name[1]) for name in schema.names]
    np.testing.assert_allclose(outputs.probabilities, proba[rows][:, members], rtol=1e-12)
    assert outputs.classes[outputs.y].tolist() == y[rows].tolist()


def test_nan_in_a_list_of_text_is_no_class():
    rows = [["a", np.nan, np.nan], ["b", "b", "a"], ["a", "a", "b"], ["b", np.nan, "b"]]
    columns = dict(zip("uvw", map(list, zip(*rows, strict=True)), strict=True))
    for predictions in (rows, columns):
        with pytest.warns(UserWarning, match="abstain"):
            chosen = ensel.select(predictions, list("abab"), size=3, fusion="majority")
            assert chosen.predict(predictions).tolist() == list("abab")
    with pytest.raises(ValueError, match="y: 1 missing"):
        ensel.select([["a", "b"]] * 4, ["a", np.nan, "b", "a"])


def test_a_group_is_one_however_its_number_is_written():
    proba, y = proba_pool(members=3, classes=2)
    written = [form.format(group) for group in range(50) for form in ("{}", "{}.0", "0{}", "{}")]
    pd.DataFrame(proba[:, :, 1]).add_prefix("m").assign(y=y, g=written).to_csv("p.csv", index=False)
    groups = from_files(["p.csv"], Layout.of({"target": "y", "group": "g"}), False).samples.groups
    assert pd.factorize(groups)[0].tolist() == (np.arange(200) // 4).tolist()


def test_one_member_is_never_read_from_either_of_two_files(folder):
    proba, y = proba_pool(members=2, classes=2)
    for member, name in enumerate("ab"):
        (folder / name).mkdir()
        pd.DataFrame({"p": proba[:, member, 1], "y": y}).to_csv(f"{name}/oof.csv", index=False)
    record("a/oof.csv b/oof.csv --target y --size 2")
    pd.DataFrame({"p": proba[:, 0, 0]}).to_csv("a/other.csv", index=False)
    error = call("predict c.json a/oof.csv b/oof.csv a/other.csv", code=1)
    assert "a/oof.csv and a/other.csv could both be the member 'a'" in error


def test_one_member_never_stands_in_for_another():
    proba, y = proba_pool(members=2, classes=2)
    frame = pd.DataFrame(proba[:, :, 1], columns=["lgb_oof", "lgb_val"])
    chosen = ensel.select(frame, y, size=2, fusion="mean")
    with pytest.raises(ValueError, match="lack the chosen member 'lgb_val'"):
        chosen.predict(frame[["lgb_oof"]].set_axis(["lgb_test"], axis=1))


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
def test_an_id_column_in_a_data_frame_is_no_member(metric):
    proba, y = proba_pool(members=3, classes=2)
    ids = 1 + np.argsort(np.argsort(y, kind="stable"))  # The rows were numbered class by class.
    frame = pd.DataFrame(proba[:, :, 1]).add_prefix("m").assign(ID=ids)
    assert ensel.select(frame, y, metric=metric).pool_size == 3


@pytest.mark.parametrize("column", ["y", "knn"])
def test_a_mistyped_label_is_named(column):
    table = pd.DataFrame({"rf": [0.2, 0.9, 0.4], "knn": list("abb"), "y": list("aba")})
    table.loc[2, column] = "b."
    table.to_csv("p.csv", index=False)
    assert "'b.'" in call("select p.csv --target y", code=1)


def test_numbers_and_what_is_said_of_rows_are_joined_by_id():
    rows = pd.DataFrame({"id": np.arange(30) + 100, "y": np.arange(30) / 4})
    rows.to_csv("y.csv", index=False)
    for member in (1, 2):
        own = rows[["id"]].assign(p=rows["y"] + member, w=rows["id"] / 8)
        own.sample(frac=1, random_state=member).to_csv(f"m{member}.csv", index=False)
    layout = Layout.of({"target": "y", "labels": "y.csv", "weight": "w"})
    outputs, _ = read_pool(from_files(["m1.csv", "m2.csv"], layout, is_regression=True))
    assert outputs.labels.tolist() == [[y + 1, y + 2] for y in rows["y"]]
    assert outputs.sample_weight.tolist() == (rows["id"] / 8).tolist()
