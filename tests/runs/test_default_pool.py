"""From a table to a model, with the pool that ``ensel init`` proposes."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import confusion_matrix, f1_score

import ensel
from tests.helpers.commands import call
from tests.helpers.runs import jobs_run, snakemake
from tests.models.test_model_files import in_onnx


def customers(rows=400):
    X, y = make_classification(rows, 6, n_informative=4, weights=[0.7], random_state=0)
    rng, table = np.random.default_rng(0), pd.DataFrame(X).add_prefix("x")
    table.loc[::9, "x1"] = np.nan
    table["plan"] = np.where(y + rng.normal(size=rows) > 1, "gold", "basic")
    table.loc[::11, "plan"] = None
    table["town"] = [f"town {k}" for k in rng.integers(70, size=rows)]
    return table.assign(y=np.where(y, "left", "kept"))


@pytest.fixture
def config(folder):
    customers().to_csv("t.csv", index=False)
    call("init t.csv --target y --metric f1")
    return yaml.safe_load((folder / "ensel.yaml").read_text())


def test_from_a_table_to_a_model(folder, config):
    table, path = customers(), "results/models/t.skops"
    snakemake(folder, config)
    results, model = ensel.load_results(), ensel.load_model(path)
    row, test = results.recommended["t"], table.iloc[results.oracle("t").predictions.index]
    chosen_on = results.oracle("t", split="optimization").predictions.index
    assert sorted([*chosen_on, *test.index]) == list(range(400))
    assert (row["refit"], row["training_rows"]) == (False, 320)
    assert f1_score(test["y"], model.predict(test), pos_label="left") == pytest.approx(
        row["test_score"]
    )
    cells = confusion_matrix(test["y"], model.predict(test))
    assert row["confusion"] == [[*place, count] for place, count in np.ndenumerate(cells) if count]
    page = (folder / "results/report.html").read_text()
    assert all(text in page for text in ("Test f1<b>", "ms for 1,000 rows", "very model"))

    config["pools"]["strong"]["members"]["lightgbm"] = {"n_estimators": 20}
    trained = [job for job in jobs_run(folder, config) if job.startswith("member")]
    assert trained == ["member/t/strong/0/lightgbm"]

    config["selection"]["searches"]["swap"] = {"size": 9}
    snakemake(folder, config)
    before, score = ensel.load_model(path), ensel.load_results().recommended["t"]["test_score"]
    assert jobs_run(folder, config | {"refit": True}) == {"export/t", "tables", "report"}
    row, after = ensel.load_results().recommended["t"], ensel.load_model(path)
    assert (row["test_score"], row["training_rows"]) == (score, 400)
    assert "refit on all 400 rows" in (folder / "results/report.html").read_text()
    is_left = test["y"] == "left"
    errors = [np.abs(one.predict_proba(test)[:, 1] - is_left).mean() for one in (before, after)]
    assert errors[1] < errors[0]

    call(f"convert {path} m.onnx")
    table.loc[5, "town"] = "never seen"
    labels, proba = in_onnx("m.onnx", table)
    np.testing.assert_allclose(proba, after.predict_proba(table), atol=1e-4)
    assert labels.tolist() == after.predict(table).tolist()


def test_test_rows_change_nothing(folder, config):
    config["pools"]["strong"]["members"] = ["logistic", "booster", "qda"]
    config["datasets"]["t"]["test_path"] = "test.csv"
    table, records = customers(), []
    table[:300].to_csv("t.csv", index=False)
    for test in (table[300:], table[300:].assign(y=table["y"][:100].to_numpy(), x0=9.0)):
        test.to_csv("test.csv", index=False)
        snakemake(folder, config, "results/models/t.skops")
        record = json.loads((folder / "results/models/t.json").read_text())
        proba = ensel.load_model("results/models/t.skops").predict_proba(table).tolist()
        records.append([proba, {k: v for k, v in record.items() if not k.startswith("test_")}])
    assert records[0] == records[1]


def test_noise_scores_no_better_than_chance_out_of_fold(folder, config):
    table = customers()
    table.assign(y=table["y"].sample(frac=1, random_state=0).to_numpy()).to_csv(
        "t.csv", index=False
    )
    config["pools"]["strong"]["members"] = ["extra_trees", "booster"]
    snakemake(folder, config | {"metric": "accuracy"})
    assert ensel.load_results().oracle("t", split="optimization").correct.mean() < 0.73


def test_no_member_predicts_a_row_of_a_group_that_it_saw(folder, config):
    table = customers(150).assign(home=range(150), y=["kept", "left"] * 75)
    pd.concat([table] * 4).to_csv("t.csv", index=False)
    config["datasets"]["t"]["group"] = "home"
    config["pools"]["strong"]["members"] = ["extra_trees", "knn"]
    snakemake(folder, config | {"metric": "accuracy"}, "results/recommended.json")
    assert ensel.load_results().oracle("t", split="optimization").correct.mean() < 0.65


def test_a_tiny_table_says_that_it_cannot_tell(folder):
    customers(60).drop(columns="town").to_csv("t.csv", index=False)
    call("init t.csv --target y")
    snakemake(folder, yaml.safe_load((folder / "ensel.yaml").read_text()))
    assert "48 rows are too few to tell" in (folder / "results/report.html").read_text()


def test_a_budget_in_bytes(folder, config):
    config["selection"]["searches"]["swap"] = {"costs": "bytes", "budget": 5000}
    config["pools"]["strong"]["members"] = ["logistic", "forest", "qda"]
    snakemake(folder, config, "results/models/t.skops")
    row = ensel.load_results().recommended["t"]
    assert sum(member["bytes"] for member in row["contributions"]) <= 5000


@pytest.mark.parametrize(("limit", "size"), [({}, 60), ({"max_size": 2}, 2)])
def test_a_poor_selection_gives_way_to_the_whole_pool(folder, limit, size):
    selection = {"searches": {"top": {"size": 2} | limit}, "fusions": ["majority"]}
    pools = {"p": {"generator": "random_forest", "size": 60}}
    config = {"datasets": {"digits": {}}, "pools": pools, "selection": selection, "refit": True}
    snakemake(folder, config)
    row = ensel.load_results().recommended["digits"]
    assert len(ensel.load_model("results/models/digits.skops").estimators_) == row["size"] <= size
    assert ("baseline is clearly better" in (folder / "results/report.html").read_text()) == (
        "overruled" in row
    )
    assert (row["search"] == "all") == (not limit)


@pytest.mark.parametrize(("depth", "is_refitted"), [(2, False), (None, True)])
def test_a_refitted_model_is_as_good_as_the_tested_one(folder, depth, is_refitted):
    table = load_digits(as_frame=True).frame.sample(frac=1, random_state=0)
    table[:1300].to_csv("t.csv", index=False)
    config = {"datasets": {"t": {"path": "t.csv", "target": "target"}}, "refit": True}
    pool = {"generator": "random_forest", "size": 40, "params": {"max_depth": depth}}
    config |= {"pools": {"p": pool}, "selection": {"fusions": ["stacking"]}}
    output = snakemake(folder, config, "results/recommended.json")
    row, new = ensel.load_results().recommended["t"], table[1300:]
    assert row["refit"] == is_refitted == ("do worse after a refit" not in output)
    model = ensel.load_model("results/models/t.skops")
    assert model.score(new.drop(columns="target"), new["target"]) > row["test_score"] - 0.06

    pool["generator"] = "boosting"
    assert "a refit would not keep their score" in snakemake(folder, config, fails=True)
