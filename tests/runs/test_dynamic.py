"""Dynamic selection in the workflow."""

import numpy as np
import pandas as pd

import ensel
from ensel.pools.encoder import transform
from tests.dynamic.test_methods import METHODS, Literal, data
from tests.helpers.runs import snakemake


def test_in_the_workflow(folder):
    X, y = data()
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    config = {
        "datasets": {"t": {"path": "t.csv", "target": "y"}},
        "selection": {"dynamic": METHODS},
    }
    config["pools"] = {
        "p": {"generator": "bagging", "learner": "naive_bayes", "size": 6, "samples": 30}
    }
    snakemake(folder, config)
    results, pool = (
        ensel.load_results(),
        ensel.load_cached("results/cache/pool/t/p/0.npz")["content"],
    )
    X = transform(pool.recipes, pd.read_csv("t.csv"))
    seen, test = (results.oracle("t", split=s).predictions.index for s in ("optimization", "test"))
    literal = Literal([member.estimator for member in pool.members], X[seen], y[seen])
    rows = results.selection.set_index("search")
    for method in METHODS:
        said = np.argmax(list(literal.answer(method, X[test])), axis=1)
        assert rows.loc[method, "test_accuracy"] == np.mean(said == y[test])
    assert rows.loc["oracle", "test_accuracy"] == results.oracle("t").correct.any(axis=1).mean()
    assert rows.loc["ola", "size"] == 1 < rows.loc["knora_u", "size"] <= 6
    ranks = results.comparison.set_index("search")["mean_rank"]
    assert ranks[METHODS].notna().all() and np.isnan(ranks["oracle"])
