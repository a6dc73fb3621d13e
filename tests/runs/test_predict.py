"""Predicting with a model that a run has exported."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.helpers.commands import call, invoke, predicted
from tests.helpers.runs import snakemake

pytestmark = pytest.mark.usefixtures("folder")

COLUMNS = ["when", "weight", "city", "amount"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model in which each column can decide the class, its table as typed, and its score."""
    folder, rng = tmp_path_factory.mktemp("model"), np.random.default_rng(0)
    day, kilos, amount = (
        rng.integers(730, size=1500),
        rng.uniform(50, 99, 1500),
        rng.integers(100, 1600, 1500),
    )
    city = rng.choice(["Zürich", "Bern", "Basel"], 1500)
    votes = (day > 365) * 1 + (kilos > 75) + (city == "Zürich") + (amount > 850)
    table = pd.DataFrame({"when": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D")})
    table["when"] = table["when"].dt.strftime("%d/%m/%Y")
    table["weight"] = [f"{value:.1f} kg".replace(".", ",") for value in kilos]
    table["city"], table["amount"] = city, [f"{value:,}".replace(",", ".") for value in amount]
    table["y"] = np.where(votes >= 2, "+ve", "-ve")
    table.to_csv(folder / "t.csv", sep=";", index=False)
    config = {"datasets": {"t": {"path": "t.csv", "target": "y"}}}
    config["pools"] = {"p": {"generator": "bagging", "size": 9}}
    config["selection"] = {"searches": {"top": {"size": 9}}}
    snakemake(folder, config, "results/models/t.skops")
    score = ensel.load_results(folder / "results").recommended["t"]["test_accuracy"]
    return folder / "results/models/t.skops", table, score


def answers(model, table, options=""):
    table.to_csv("new.csv", sep=";", index=False)
    return predicted(f"predict {model} new.csv --probabilities {options}")


def test_dates_and_units_can_decide_the_class(trained):
    model, table, score = trained
    assert score > 0.93
    assert (answers(model, table)["prediction"] == table["y"]).mean() > 0.95


def test_a_row_is_read_alike_alone_and_through_every_interface(trained):
    model, table, _ = trained
    is_open = (table["when"].str[:2].astype(int) <= 12) & table["amount"].str.contains(
        ".", regex=False
    )
    rows = table[is_open][:20].assign(weight="70 kg")
    expected = answers(model, pd.concat([rows, table]))[:20]
    pd.testing.assert_frame_equal(answers(model, rows), expected, check_dtype=False)
    typed = rows.assign(when=pd.to_datetime(rows["when"], dayfirst=True), weight=70.0)
    typed["amount"] = rows["amount"].str.replace(".", "").astype(int)
    for frame in (rows, typed[COLUMNS[::-1]]):
        proba = ensel.load_model(model).predict_proba(frame)
        np.testing.assert_allclose(proba, expected.iloc[:, 1:])


def test_another_unit_or_kind_is_refused(trained):
    model, table, _ = trained
    for change, message in [({"weight": "150 lb"}, "in 'kg'"), ({"when": "soon"}, "not a date")]:
        table[:3].assign(**change).to_csv("new.csv", sep=";", index=False)
        assert message in call(f"predict {model} new.csv", code=1)


def test_a_category_in_another_letter_case(trained):
    model, table, _ = trained
    lower = table.assign(city=table["city"].str.lower())
    pd.testing.assert_frame_equal(answers(model, lower), answers(model, table))


def test_an_empty_column_is_named(trained):
    model, table, _ = trained
    table[:20].assign(weight="").to_csv("new.csv", sep=";", index=False)
    assert "every row is empty in 'weight'" in invoke(f"predict {model} new.csv").stderr


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx", "new.parquet"])
def test_empty_rows_get_their_predictions(trained, name):
    model, table, _ = trained
    rows = (
        table[COLUMNS][:2].assign(when="2023-01-15", amount=900).set_axis([1, 2]).reindex(range(4))
    )
    write = {"new.xlsx": rows.to_excel, "new.parquet": rows.to_parquet}.get(name, rows.to_csv)
    write(name, index=False)
    assert len(predicted(f"predict {model} {name}")) == 4


def test_text_is_exact_unless_a_spreadsheet_could_run_it(trained):
    model, table, _ = trained
    harmless, risky = (
        ["-abc", "@bob", "+49 (30) 1", "007"],
        ["=1+1", "@SUM(A1)", "-2+cmd|' /C x'!A0"],
    )
    table[:7].assign(id=harmless + risky).to_csv("new.csv", sep=";", index=False)
    output = predicted(f"predict {model} new.csv --id id")
    assert output["id"].tolist() == harmless + [f"'{text}" for text in risky]
    assert set(output["prediction"]) == {"+ve", "-ve"}
    assert "3 value(s)" in invoke(f"predict {model} new.csv --id id").stderr
    for name, read in [("out.xlsx", pd.read_excel), ("out.parquet", pd.read_parquet)]:
        assert not invoke(f"predict {model} new.csv --id id -o {name}").stderr
        assert read(name)["id"].tolist() == harmless + risky


def test_the_output_has_the_format_of_its_name(trained):
    model, table, _ = trained
    expected = answers(model, table[:5])
    for name in ("out.csv.gz", "out.tsv", "out.csv.zip", "out.csv.bz2"):
        call(f"predict {model} new.csv --probabilities -o {name}")
        separator = "\t" if "tsv" in name else ","
        pd.testing.assert_frame_equal(pd.read_csv(name, sep=separator), expected)
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).startswith(b"prediction")
    assert "cannot write out.xls" in call(f"predict {model} new.csv -o out.xls", code=1)
