"""Read CatBoost's models, from the JSON that it writes.

Its trees split on three kinds of input: a numeric feature, whether a categorical one has a certain
value, and a statistic of the target for a combination of those. It knows categories only by hashes.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ensel.trees.nodes import Link, Split, Tree, TreeModel, flatten

MULTIPLIER = 0x4906BA494954CB65
"""A combination's key starts at 0. Each part makes it m (key + m part), modulo 2 to the 64."""
NO_HASH = 2**31 - 1  # Stands for any category that the model has not met.


class Test(NamedTuple):
    """What is asked of a feature: if it is above a ``border``, or has a ``hash``, or its hash."""

    feature: int
    border: float | None = None
    hash: int | None = None


class Statistic(NamedTuple):
    """A table of ``values`` by the sorted ``keys`` of a combination, and one for any other."""

    parts: tuple[Test, ...]
    keys: np.ndarray
    values: np.ndarray


class CatBoostFeatures(NamedTuple):
    """The trees read the ``numbers``, then the ``tests`` and then the ``statistics``.

    Attributes
    ----------
    numbers : for each numeric feature's position, whether a gap counts as above every border
    hashes : for each categorical feature's position, the hash of each of its known values
    """

    numbers: dict[int, bool]
    tests: list[Test]
    statistics: list[Statistic]
    hashes: dict[int, dict[Any, int]]


def read_catboost(fitted: BaseEstimator, categories: Mapping[int, Sequence[Any]]) -> TreeModel:
    """Read CatBoost's classifier or regressor, given the values of its categorical features."""
    dump = _dump(fitted, categories)
    info = dump["features_info"]
    if info.get("text_features") or info.get("embedding_features"):
        raise ValueError("it has text or embedding features")
    floats, texts = info.get("float_features", []), info.get("categorical_features", [])
    numbers = {one["flat_feature_index"]: one["nan_value_treatment"] == "AsTrue" for one in floats}
    tests = [
        Test(one["flat_feature_index"], hash=_signed(value, 32))
        for one in texts
        for value in one.get("values") or ()
    ]
    positions = list(numbers), [one["flat_feature_index"] for one in texts]
    statistics = [_statistic(one, dump["ctr_data"], *positions) for one in info.get("ctrs", ())]
    # A split is known by its place among the borders of all the inputs.
    borders = [one["borders"] or () for one in floats] + [[0.5]] * len(tests)
    borders += [one["borders"] for one in info.get("ctrs", ())]
    splits = [(column, np.float32(border)) for column, own in enumerate(borders) for border in own]
    gaps_left = [not is_above for is_above in numbers.values()] + [True] * len(borders)

    scale, bias = dump["scale_and_bias"]
    if "oblivious_trees" in dump:
        trees = [_read_symmetric(one, splits, gaps_left) for one in dump["oblivious_trees"]]
    else:
        trees = [_read_nested(one, splits, gaps_left) for one in dump["trees"]]
    trees = [tree._replace(values=tree.values * scale) for tree in trees]
    start = np.resize(np.array(bias or 0, float), trees[0].values.shape[1])
    loss = fitted.get_all_params()["loss_function"].partition(":")[0]
    links: dict[str, Link] = {"MultiClass": "softmax", "MultiClassOneVsAll": "sigmoid"}
    links |= {"Poisson": "exp", "Tweedie": "exp"}
    model = TreeModel(trees, np.zeros(len(trees), int), start, links.get(loss, "identity"), True)
    if loss in ("Logloss", "CrossEntropy"):
        model = model.with_first_class()

    by_text = {one["value"]: _signed(one["hash"], 32) for one in info.get("cat_features_hash", ())}
    hashes = {k: {value: by_text[str(value)] for value in categories[k]} for k in positions[1]}
    if hashes:
        model.derived = CatBoostFeatures(numbers, tests, statistics, hashes)
        _check_all_are_known(model.derived, fitted.feature_names_)
    return model


def _dump(fitted: BaseEstimator, categories: Mapping[int, Sequence[Any]]) -> dict[str, Any]:
    """Return the model's JSON, with the hashes of those categories."""
    from catboost import Pool

    pool = None
    if categorical := fitted.get_cat_feature_indices():
        if unknown := [k for k in categorical if not categories.get(k)]:
            raise ValueError(f"the categories of {fitted.feature_names_[unknown[0]]!r} are unknown")
        n_rows = max(len(categories[k]) for k in categorical)
        rows = np.zeros((n_rows, len(fitted.feature_names_)), object)
        for k in categorical:
            rows[:, k] = np.resize(np.array(list(map(str, categories[k])), object), n_rows)
        pool = Pool(rows, cat_features=categorical, feature_names=fitted.feature_names_)
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        fitted.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def _signed(number: int | str, bits: int) -> int:
    """Wrap a whole number into a signed one of so many bits."""
    return (int(number) + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _statistic(
    ctr: dict[str, Any], tables: dict[str, Any], floats: list[int], texts: list[int]
) -> Statistic:
    """Work out one of CatBoost's "CTRs" for each combination that it has counts of."""
    parts = []
    for element in ctr["elements"]:
        if "border" in element:
            parts.append(Test(floats[element["float_feature_index"]], border=element["border"]))
        else:
            value = _signed(element["value"], 32) if "value" in element else None
            parts.append(Test(texts[element["cat_feature_index"]], hash=value))
    table = tables[ctr["identifier"]]
    rows = np.array(table["hash_map"], object).reshape(-1, table["hash_stride"])
    rows = rows[[int(key) != 2**64 - 1 for key in rows[:, 0]]]  # That marks an empty slot.
    keys = np.array([_signed(key, 64) for key in rows[:, 0]], np.int64)
    rows = rows[keys.argsort()]
    counts = np.vstack([rows[:, 1:], np.zeros(rows.shape[1] - 1)]).astype(np.float32)
    kind, level = ctr["ctr_type"], ctr["target_border_idx"]
    if kind in ("Counter", "FeatureFreq"):
        hits, total = counts[:, 0], np.float32(table["counter_denominator"])
    elif kind.endswith("MeanValue"):
        hits, total = counts.T
    else:  # The counts are by class, or by level of the target.
        hits = counts[:, level] if kind == "Buckets" else counts[:, level + 1 :].sum(axis=1)
        total = counts.sum(axis=1)
    shares = (hits + ctr["prior_numerator"]) / (total + ctr["prior_denomerator"])
    return Statistic(tuple(parts), np.sort(keys), (shares + ctr["shift"]) * ctr["scale"])


def _read_symmetric(
    tree: dict[str, Any], splits: list[tuple[int, np.float32]], gaps_left: list[bool]
) -> Tree:
    """Read a tree that asks one question at each level. Its last split is the root's."""
    levels = [splits[split["split_index"]] for split in reversed(tree["splits"] or ())]
    inner = [level for depth, level in enumerate(levels) for _ in range(2**depth)]
    leaves = np.reshape(tree["leaf_values"], (len(inner) + 1, -1))
    features, thresholds = map(np.array, zip(*inner, *[(0, 0.0)] * len(leaves), strict=True))
    left = np.append(2 * np.arange(len(inner)) + 1, np.full(len(leaves), -1))
    values = np.vstack([np.zeros((len(inner), leaves.shape[1])), leaves])
    return Tree(features, thresholds, left, left + 1, np.take(gaps_left, features), values)


def _read_nested(
    tree: dict[str, Any], splits: list[tuple[int, np.float32]], gaps_left: list[bool]
) -> Tree:
    def read(node: dict[str, Any]) -> Split | list[float]:
        if "split" not in node:
            return np.atleast_1d(node["value"]).tolist()
        column, border = splits[node["split"]["split_index"]]
        return Split(column, float(border), node["left"], node["right"], gaps_left[column])

    return flatten(tree, read)


def _check_all_are_known(model: CatBoostFeatures, names: list[str]) -> None:
    """Refuse a model that has learned of categories whose text is not known."""
    lacking = [t.feature for t in model.tests if t.hash not in model.hashes[t.feature].values()]
    for (part, *others), keys, _ in model.statistics:
        known = {_signed(MULTIPLIER**2 * one, 64) for one in model.hashes[part.feature].values()}
        if not others and not known.issuperset(keys.tolist()):
            lacking.append(part.feature)
    if lacking:
        raise ValueError(
            f"it knows categories of {names[lacking[0]]!r} that ensel has not seen. Pass rows "
            "with all of them, as X to fit or save_model, or as --rows to ensel convert"
        )
