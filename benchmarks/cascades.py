"""Cascades beside their whole pools, our fixed ensembles, and a whole forest in ONNX Runtime."""

import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import ensel
from benchmarks import pools
from benchmarks.pools import table
from benchmarks.timing import header, ours, row
from ensel.core.outputs import Outputs
from ensel.pools.encoder import transform
from ensel.pools.preprocessing import learn_recipes

TUNING = ["satellite", "nist_digits", "wa_churn", "hpc_data"]
HELD_OUT = ["letter", "mlc_churn", "credit_data", "stackoverflow"]


def error(chosen, predictions, y):
    return np.mean(chosen.predict(predictions) != y)


def one_pool(name, family, repeat):
    case = pools.case(name, family, repeat)
    chosen = ensel.select(case.seen, case.y, cascade=True)
    asked = chosen.asked(case.unseen).sum(axis=1).mean()
    fixed = ensel.select(case.seen, case.y, size=round(asked), fusion="majority")
    votes = Outputs(case.unseen, n_classes=len(chosen.classes)).votes()
    errors = {"cascade": chosen, "fixed": fixed}
    errors = {key: error(each, case.unseen, case.y_test) for key, each in errors.items()}
    return errors | {"whole": np.mean(votes.argmax(axis=1) != case.y_test), "asked": asked}


def quality(names=(*TUNING, *HELD_OUT)):
    cases = [
        (n, family, repeat) for n in names for family in pools.FAMILIES for repeat in pools.SPLITS
    ]
    found = pd.DataFrame({case: one_pool(*case) for case in cases}).T.groupby(level=[0, 1]).mean()
    name, family = (found.index.get_level_values(level) for level in (0, 1))
    parts = {"All": name.notna(), "Tuning": name.isin(TUNING), "Held out": name.isin(HELD_OUT)}
    parts |= {each: family == each for each in pools.FAMILIES}
    header("", *parts)
    for title, values in [
        ("Members asked for a row", found["asked"]),
        ("Error over the whole pool's", found["cascade"] / found["whole"]),
        ("Error over the fixed ensemble's", found["cascade"] / found["fixed"]),
    ]:
        row(title, *(f"{np.exp(np.log(values[rows]).mean()):.3f}" for rows in parts.values()))
    by_data = np.exp(np.log(found["cascade"] / found["fixed"]).groupby(level=0).mean())
    print(f"\nOver the fixed ensemble's, by data set: {by_data.round(2).to_dict()}")


def forest(name):
    """The forest is trained on all but the test rows, and the cascade found out of bag."""
    data = table(name)
    X = transform(learn_recipes(data.features, False), data.features, np.float32)[:20_000]
    X, X_test, y, y_test = train_test_split(
        X, data.samples().y[:20_000], test_size=0.4, random_state=0
    )
    whole = RandomForestClassifier(500, random_state=0)
    model = ensel.EnsembleSelector(whole, cascade=True).fit(X, y)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    graph = to_onnx(whole.fit(X, y), X[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    X_test = np.ascontiguousarray(X_test)
    theirs, (said, _) = ours(lambda: session.run(None, {"X": X_test}))
    our, own = ours(lambda: model.predict(X_test))
    singles = [X_test[[k]] for k in range(200)]
    their_row = ours(lambda: [session.run(None, {"X": one}) for one in singles])[0]
    our_row = ours(lambda: [model.predict(one) for one in singles])[0]
    trees = np.column_stack([tree.predict(X_test) for tree in whole.estimators_])
    asked = model.choice_.asked(trees).sum(axis=1).mean()
    errors = (np.mean(labels != y_test) for labels in (said, own))
    micro = (f"{1e6 * seconds / len(singles):.0f}" for seconds in (their_row, our_row))
    row(name, f"{asked:.1f}", *(f"{e:.2%}" for e in errors), f"{theirs / our:.1f}x", *micro)
    return theirs / our


def main():
    quality()
    header(
        "Forest of 500",
        "Trees asked",
        "Its error",
        "Cascade's",
        "Faster by",
        "One row (µs)",
        "Cascade's",
    )
    ratios = [forest(name) for name in TUNING + HELD_OUT]
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.1f}x, aim 15x")
