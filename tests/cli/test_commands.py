import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import ensel
from ensel.cli.main import main
from ensel.workflow.config.validation import validate
from tests.helpers.commands import call, predicted
from tests.helpers.made_up import label_pool, proba_pool

NAMES = np.array(["None", "cat", "dog"])


pytestmark = pytest.mark.usefixtures("folder")


def label_table():
    labels, y = label_pool(members=5)
    table = pd.DataFrame(NAMES[labels]).add_prefix("m")
    return table.assign(y=NAMES[y], row_id=np.arange(200) * 3)


def test_one_table_an_npz_and_shuffled_files_agree():
    table = label_table()
    members = list(table.columns[:5])
    table.to_csv("all.csv", index=False)
    np.savez(
        "all.npz",
        predictions=table[members].to_numpy(str),
        y=table["y"].to_numpy(str),
        members=members,
    )
    table[["row_id", "y"]].to_csv("y.csv", index=False)
    for seed, name in enumerate(members):
        own = table[["row_id", name]].rename(columns={name: "guess"})
        own.sample(frac=1, random_state=seed).to_csv(f"{name}.csv", index=False)
    files = " ".join(f"{name}.csv" for name in members)
    forms = ["all.csv --target Y", "all.npz", f"{files} --labels y.csv --target y"]
    results = [json.loads(call(f"select {form} --size 3 --json --save c.json")) for form in forms]
    layouts = [result.pop("layout") for result in results]
    assert [layout.get("target") for layout in layouts] == ["Y", None, "y"]
    assert results[0] == results[1] == results[2]
    chosen = ensel.select(table[members], table["y"], size=3)
    assert results[0]["members"] == chosen.names
    for source in ("all.csv", "all.npz"):
        assert predicted(f"predict c.json {source}")["prediction"].tolist() == list(
            chosen.predict(table)
        )
    joined = predicted(f"predict c.json {files}").sort_values("row_id")
    assert joined["prediction"].tolist() == list(chosen.predict(table))
    assert "best single member" in call("select all.csv --target y")


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_in_columns(classes):
    proba, y = proba_pool(members=4, classes=classes)
    columns = {
        f"m{m}_{NAMES[c]}": proba[:, m, c] for m in range(4) for c in reversed(range(classes))
    }
    if classes == 2:
        columns = {f"m{m}": proba[:, m, 1] for m in range(4)}
    pd.DataFrame(columns).assign(y=NAMES[y]).to_csv("p.csv", index=False, sep=";", decimal=",")
    call("select p.csv --target y --metric log_loss --size 2 --fusion mean --save c.json")
    chosen = ensel.select(proba, y, metric="log_loss", size=2, fusion="mean")
    table = predicted("predict c.json p.csv --probabilities")
    np.testing.assert_allclose(table.iloc[:, 1:], chosen.predict_proba(proba))


def test_competition_files(folder):
    """Each model's file has an id, a fold, and its prediction under the target's name."""
    proba, y = proba_pool(members=3, classes=2)
    pd.DataFrame({"id": np.arange(200.0), "y": y == 1}).to_csv("train.csv", index=False)
    for member, name in enumerate("abc"):
        own = pd.DataFrame({"id": range(200), "fold": np.arange(200) % 5, "y": proba[:, member, 1]})
        for stage in ("oof", "test"):
            own.to_csv(f"{name}_{stage}.csv", index=False)
    call(
        "select a_oof.csv b_oof.csv c_oof.csv --labels train.csv --target y"
        " --size 3 --fusion mean -o c.json"
    )
    table = predicted("predict c.json c_test.csv a_test.csv b_test.csv")
    assert table["prediction"].tolist() == (proba.mean(axis=1)[:, 1] > 0.5).tolist()


@pytest.mark.parametrize(
    ("place", "given"),
    [("oof/{}.csv.gz", "oof"), ("oof/{}/p.csv", "oof"), ("oof/{}/p.csv", "oof/m0 oof/m1 oof/m2")],
)
def test_predictions_in_folders(folder, place, given):
    table, members = label_table(), ["m0", "m1", "m2"]
    for name in members:
        (folder / place.format(name)).parent.mkdir(parents=True, exist_ok=True)
        table[["row_id", name]].to_csv(place.format(name), index=False)
    table[["row_id", "y"]].to_csv("oof/y.csv", index=False)
    for stray in ("notes.txt", ".hidden.csv"):
        (folder / "oof" / stray).write_text("No predictions.")
    call(f"select {given} --labels oof/y.csv --target y --size 3 -o c.json")
    chosen = ensel.select(table[members], table["y"], size=3)
    assert ensel.Choice.load("c.json").names == members
    data = {"predictions": given.split(), "labels": "oof/y.csv", "target": "y"}
    files = validate({"datasets": {"d": data}}).datasets["d"].predictions
    assert files == [place.format(name) for name in members]
    (folder / "oof" / "y.csv").unlink()
    assert list(predicted(f"predict c.json {given}")["prediction"]) == list(chosen.predict(table))
    assert "also an input" in call(f"predict c.json {given} -o {files[0]}", code=1)


def test_a_folder_that_leaves_the_members_open_is_refused(folder):
    for name in ("runs/a", "runs/b", "empty"):
        (folder / name).mkdir(parents=True)
    for name in ("a/oof", "a/test", "b/oof"):
        label_table()[["m0", "y"]].to_csv(f"runs/{name}.csv", index=False)
    for given in ("runs", "runs/a runs/b"):
        assert "must hold one table" in call(f"select {given} --target y", code=1)
    assert "holds no file of predictions" in call("select empty --target y", code=1)
    label_table().to_csv("runs/all.csv", index=False)
    assert "holds tables, and so does" in call("select runs --target y", code=1)


def test_a_row_is_read_alike_whatever_rows_come_with_it(folder):
    proba, y = proba_pool(members=2, classes=2)
    table = pd.DataFrame(
        {"no_id": proba[:, 0, 1], "hard": proba[:, 1].argmax(axis=1) + 1, "y": y + 1}
    )
    table.to_csv("p.csv", index=False)
    call("select p.csv --target y --size 2 --fusion mean -o c.json")
    (folder / "new.csv").write_text("no_id,hard\n1,1\n")
    assert predicted("predict c.json new.csv --probabilities").to_numpy().tolist() == [
        [1, 0.5, 0.5]
    ]


def test_columns_for_a_class_that_the_target_lacks():
    proba, y = proba_pool(members=2)
    columns = {f"m{m}_{NAMES[c]}": proba[:, m, c] for m in range(2) for c in range(3)}
    pd.DataFrame(columns).assign(y=NAMES[y])[y != 1].to_csv("p.csv", index=False)
    result = json.loads(call("select p.csv --target y --size 2 --json"))
    assert (result["members"], result["classes"]) == (["m0", "m1"], list(NAMES))


def test_scores_come_from_rows_that_the_selection_did_not_see():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.integers(2, size=(300, 201))).add_prefix("c")
    noise.to_csv("p.csv", index=False)
    result = json.loads(call("select p.csv --target c0 --size 15 --json"))
    assert ensel.measure("accuracy", noise[result["members"]], noise["c0"]) > 0.65
    assert all(one["score"] < 0.57 for one in result["cross_validated"].values())


@pytest.mark.parametrize(("option", "count"), [("group", 100), ("fold", 5)])
def test_nor_did_it_see_their_copies_in_the_same_group_or_fold(option, count):
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 201))).add_prefix("c")
    pd.concat([noise.assign(site=np.arange(100) % count)] * 5).to_csv("p.csv", index=False)

    def score(how):
        result = json.loads(call(f"select p.csv --target c0 --size 15 --json --{how} site"))
        return result["cross_validated"]["selected"]["score"]

    assert score(option) < 0.6
    assert score("drop") > 0.65


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "lacks the ids '0'"),
        (lambda t: pd.concat([t, t[:1]]), "row 202 repeats the id"),
        (lambda t: t.drop(columns="row_id")[1:], "b.csv has none"),
        (lambda t: t[::-1].assign(row_id=t["row_id"].to_numpy()), "misaligned"),
        (lambda t: t.assign(m1=t["m1"].str.upper()), "Write them alike"),
    ],
)
def test_bad_predictions_are_refused(change, message):
    table = label_table()
    table[["row_id", "m0", "y"]].to_csv("a.csv", index=False)
    change(table[["row_id", "m1", "y"]]).to_csv("b.csv", index=False)
    assert message in call("select a.csv b.csv --target y", code=1)


def test_costs_groups_and_search_options(folder):
    label_table().assign(site=np.arange(200) % 7).to_csv("p.csv", index=False)
    (folder / "costs.csv").write_text("member,cost\nm4,9\nm3,9\nm2,1\nm1,9\nm0,1\n")
    line = "select p.csv --target y --group site --costs costs.csv --budget 2 --size 2 --json"
    assert json.loads(call(f"{line} --search ga --set generations=9"))["members"] == ["m0", "m2"]
    assert "also an input" in call(f"{line} --save p.csv", code=1)


def test_init_drops_ids_and_never_overwrites(folder):
    label_table().rename(columns={"y": "no"}).to_csv("on.csv", index=False)
    call("init on.csv --target no")
    data = yaml.safe_load((folder / "ensel.yaml").read_text())["datasets"]["on"]
    assert (data["target"], data["drop"]) == ("no", ["row_id"])
    assert "exists already" in call("init on.csv --target no", code=1)


def test_usage_and_config_errors(folder):
    assert "Missing option" in call(f"init {__file__}", code=2)
    assert "did you mean 'ko2006-selection'" in call("run ko2006-selecton", code=1)
    (folder / "ensel.yaml").write_text("seed: 1\nseed: 2\n")
    assert "line 2 repeats 'seed'" in call("run", code=1)


@pytest.mark.parametrize("target", ["selection.csv", "figures/margins.pdf", "tables/data.tex"])
def test_a_result_that_is_asked_for_is_not_taken_for_the_config(target):
    assert "there is no file ensel.yaml" in call(f"run results/{target}", code=1)


def test_list():
    assert all(name in call("list") for name in ("compound_kw", "nsga2", "nist_digits", "slurm"))


def test_help_imports_nothing_heavy():
    code = "import sys, ensel.cli.main; print({'numpy', 'pandas', 'snakemake'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("line", ["mine.yaml -n", "--cores 1 mine.yaml", "-n mine.yaml -c 1"])
def test_the_config_may_follow_options(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ensel.yaml").write_text("datasets: {wine: {}}")
    result = CliRunner().invoke(main, ["run", *line.split()])
    assert "there is no file mine.yaml" in result.output
