"""A model reads new rows as it read its training rows, and answers each of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers.commands import call, invoke, predicted

pytestmark = pytest.mark.usefixtures("folder")


def test_an_empty_row_of_predictions_keeps_its_place():
    pd.DataFrame({"a": [0, 1, 1, 0], "b": [0, 1, 0, 0], "y": [0, 1, 1, 1]}).to_csv(
        "p.csv", index=False
    )
    call("select p.csv --target y --size 2 --fusion majority --folds 2 -o c.json")
    Path("new.csv").write_text("a,b\n,\n1,1\n\n0,0\n,\n")
    result = invoke("predict c.json new.csv")
    assert result.stdout.split() == ["prediction", "1", "1", "0", "1"]  # The commonest class.
    assert "abstain" in result.stderr


def test_each_models_file_may_still_hold_the_target():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    for name in "abc":
        table = pd.DataFrame({"id": range(200), "y": y, "p": 0.3 * y + 0.7 * rng.random(200)})
        table.to_csv(f"{name}.csv", index=False)
    call("select a.csv b.csv c.csv --target y --save choice.json")
    with_target = predicted("predict choice.json a.csv b.csv c.csv")
    for name in "abc":
        pd.read_csv(f"{name}.csv").drop(columns="y").to_csv(f"{name}.csv", index=False)
    assert with_target.equals(predicted("predict choice.json a.csv b.csv c.csv"))
