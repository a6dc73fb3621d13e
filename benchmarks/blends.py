"""The default on probabilities beside greedy selection with replacement on the metric itself."""

import numpy as np
import pandas as pd
from autogluon.core.metrics import make_scorer
from sklearn.model_selection import StratifiedShuffleSplit

import ensel
from benchmarks import autogluon
from benchmarks.mixed_pools import HELD_OUT, TUNING, mixed, published
from benchmarks.timing import header, row
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.parts.metrics import get_metric

SPLITS = 4
# Each row's title, metric, whether it is for two classes only, and aim.
ROWS = [
    ("Error", "accuracy", False, 0.95),
    ("Log loss", "log_loss", False, 0.92),
    ("Log loss, two classes", "log_loss", True, 0.98),
    ("1 - AUC", "roc_auc", True, 1.01),
    ("1 - F1", "f1", True, 1.01),
    ("1 - MCC", "mcc", True, 1.01),
    ("1 - average precision", "average_precision", True, 1.01),
    ("Profit forgone", "profit", True, 1.01),
]


@ensel.register.metric("profit", better="higher")
def profit(y, predicted):
    """A share of the most: a positive that is found earns 5, and a false alarm costs 1."""
    return np.sum(predicted * np.where(y, 5, -1)) / np.sum(5 * y)


def pools():
    """Of two classes, the rarer is made the positive one."""
    for name in [*TUNING, *HELD_OUT, "plasticc"]:
        if pool := published(name) if name == "plasticc" else mixed(name):
            proba, y = pool
            is_flipped = proba.shape[2] == 2 and y.mean() > 0.5
            yield (name, proba[:, :, ::-1].copy(), 1 - y) if is_flipped else (name, proba, y)


def loss(metric, y, proba, said=None):
    judge = get_metric(metric)
    return judge.loss(judge.score(Samples(y, Target(np.arange(proba.shape[1]))), proba, said))


def best_threshold(metric, y, proba):
    """Of 200 quantiles."""
    tried = np.quantile(proba[:, 1], np.linspace(0.001, 0.999, 200))
    return min(tried, key=lambda t: loss(metric, y, proba, (proba[:, 1] >= t).astype(int)))


def one_split(metric, seen, y, unseen, y_test):
    theirs = make_scorer("profit", profit, needs_class=True) if metric == "profit" else metric
    weights, said = autogluon.select(autogluon.layout(seen), y, theirs).weights_, None
    if get_metric(metric).is_tuned:
        said = ((weights @ unseen)[:, 1] >= best_threshold(metric, y, weights @ seen)).astype(int)
    size = int(np.count_nonzero(weights))
    found = {"peer": loss(metric, y_test, weights @ unseen, said), "peer_size": size}
    for key, settings in {"same_size": {"size": size}, "default": {}}.items():
        chosen = ensel.select(seen, y, metric=metric, **settings)
        found[key] = loss(metric, y_test, chosen.predict_proba(unseen), chosen.predict(unseen))
    return found | {"size": len(chosen.members)}


def measured(metric, two_classes):
    """Each pool's means over its splits."""
    records = []
    for name, proba, y in pools():
        if two_classes and proba.shape[2] > 2:
            continue
        for seen, unseen in StratifiedShuffleSplit(SPLITS, test_size=0.5, random_state=0).split(
            y, y
        ):
            found = one_split(metric, proba[seen], y[seen], proba[unseen], y[unseen])
            records.append({"pool": name} | found)
    return pd.DataFrame(records).groupby("pool").mean()


def main():
    header(
        "Over the peer's",
        "Pools",
        "All",
        "Tuning",
        "Held out",
        "Aim",
        "Members",
        "Peer's",
        "At the peer's size",
    )
    for title, metric, two_classes, aim in ROWS:
        means = measured(metric, two_classes)
        logs = np.log(means[["default", "same_size"]].div(means["peer"], axis=0))
        is_tuning = logs.index.isin(TUNING)
        ratios = [
            np.exp(part["default"].mean()) for part in (logs, logs[is_tuning], logs[~is_tuning])
        ]
        row(
            title,
            len(means),
            *(f"{ratio:.3f}" for ratio in ratios),
            f"{aim}{'' if round(ratios[0], 3) <= aim else ', missed'}",
            *(f"{means[column].mean():.1f}" for column in ("size", "peer_size")),
            f"{np.exp(logs['same_size'].mean()):.3f}",
        )
