"""What releases wrote still opens. The data in ``stored`` is made up.

``stored/release-0.1`` holds a config, its table, the results of ``ensel run`` less the logs and
the cache that only the workflow reads, and the output of ``ensel predict``.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensel

STORED = Path(__file__).with_name("stored")
RELEASE = STORED / "release-0.1"


def test_a_choice_in_format_1():
    chosen = ensel.Choice.load(STORED / "choice-format-1.json")
    table = pd.DataFrame({"a": ["cat", "dog"], "c": ["dog", "cat"]})
    assert chosen.predict(table).tolist() == ["cat", "dog"]


def test_a_model_in_format_1():
    path = RELEASE / "results" / "models" / "pets.skops"
    needed = json.loads(path.with_suffix(".json").read_text())["versions"]["scikit-learn"]
    if needed.split(".")[:2] != version("scikit-learn").split(".")[:2]:
        with pytest.raises(ValueError, match=f"pip install scikit-learn=={needed}"):
            ensel.load_model(path)
        return
    model, pets = ensel.load_model(path), pd.read_csv(RELEASE / "pets.csv")
    expected = pd.read_csv(RELEASE / "predicted.csv")
    assert model.predict(pets).tolist() == expected["prediction"].tolist()
    np.testing.assert_allclose(model.predict_proba(pets), expected.iloc[:, 1:])


def test_a_results_folder_in_format_1():
    results = ensel.load_results(RELEASE / "results")
    for name in results.run["tables"]:
        assert getattr(results, name).shape == pd.read_csv(results.folder / f"{name}.csv").shape
    assert results.recommended["pets"]["members"] == results.selection["members"][0]
    oracle, pets = results.oracle("pets"), pd.read_csv(RELEASE / "pets.csv")
    assert oracle.y.tolist() == pets["kind"][oracle.predictions.index].tolist()
    best = results.selection.query("search == 'single_best'").iloc[0]
    assert oracle.correct[:, best["members"]].mean() == best["test_accuracy"]
