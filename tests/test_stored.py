"""What releases wrote still opens. The data in ``stored`` is made up.

Each release's folder holds a config, its table, the results of ``ensel run`` less the logs and the
cache that only the workflow reads, and the output of ``ensel predict``. That of 0.2 also holds a
model of numbers and a cascade's choice.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ensel
from tests.helpers.commands import predicted

STORED = Path(__file__).with_name("stored")
RELEASE = STORED / "release-0.1"
RELEASES = [RELEASE, STORED / "release-0.2"]


def test_a_choice_in_format_1():
    chosen = ensel.Choice.load(STORED / "choice-format-1.json")
    table = pd.DataFrame({"a": ["cat", "dog"], "c": ["dog", "cat"]})
    assert chosen.predict(table).tolist() == ["cat", "dog"]


@pytest.mark.parametrize(
    ("release", "model", "rows", "answers"),
    [
        ("release-0.1", "results/models/pets.skops", "pets.csv", "predicted.csv"),
        ("release-0.2", "results/models/pets.skops", "pets.csv", "pets-predicted.csv"),
        ("release-0.2", "prices.skops", "prices.csv", "prices-predicted.csv"),
        ("release-0.2", "cascade.json", "votes.csv", "votes-predicted.csv"),
    ],
)
def test_a_model_or_a_choice_predicts_as_it_did(release, model, rows, answers, monkeypatch):
    monkeypatch.chdir(STORED / release)
    is_choice = model.endswith(".json")
    needed = json.loads(Path(model).with_suffix(".json").read_text())["versions"]["scikit-learn"]
    if not is_choice and needed.split(".")[:2] != version("scikit-learn").split(".")[:2]:
        with pytest.raises(ValueError, match=f"pip install scikit-learn=={needed}"):
            ensel.load_model(model)
        return
    expected = pd.read_csv(answers)
    has_classes = expected.shape[1] > 1
    from_command = predicted(f"predict {model} {rows} {'--probabilities' * has_classes}")
    pd.testing.assert_frame_equal(from_command, expected)

    loaded = ensel.Choice.load(model) if is_choice else ensel.load_model(model)
    table = pd.read_csv(rows)
    pd.testing.assert_series_equal(
        pd.Series(loaded.predict(table), name="prediction"), expected["prediction"]
    )
    assert (loaded.predict(pl.from_pandas(table)) == loaded.predict(table)).all()
    if has_classes:
        np.testing.assert_allclose(loaded.predict_proba(table), expected.iloc[:, 1:], rtol=1e-6)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_results_folder_opens(release):
    results = ensel.load_results(release / "results")
    for name in results.run["tables"]:
        assert getattr(results, name).shape == pd.read_csv(results.folder / f"{name}.csv").shape
    assert results.recommended["pets"]["members"] in results.selection["members"].tolist()
    oracle, pets = results.oracle("pets"), pd.read_csv(release / "pets.csv")
    assert oracle.y.tolist() == pets["kind"][oracle.predictions.index].tolist()
    best = results.selection.query("search == 'single_best'").iloc[0]
    assert oracle.correct[:, best["members"]].mean() == pytest.approx(best["test_accuracy"])
