"""Cascades of paid models beside the usual threshold rule, and the guarantee of ``imitate``.

The predictions are read from ``ENSEL_DATA/predictions``.
"""

import itertools
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

import ensel
from benchmarks.timing import header, row

FOLDER = Path(os.environ.get("ENSEL_DATA", "."), "predictions")
TASKS = ["ferplus", "yelp", "fluent"]
SHARES = [0.2, 0.5, 1.0]
TUNING, REPORTED = range(100, 103), range(10)  # Seeds of the splits.
_GRID = np.linspace(0, 1, 41)


def task(name):
    """Return the labels, the confidences, the true labels and the prices."""
    frame = pd.read_csv(FOLDER / f"frugalml_{name}.csv.gz")
    prices = pd.read_csv(FOLDER / "frugalml_costs.csv").query("set == @name")
    members = prices["member"]
    tables = frame[members], frame[members + "_confidence"], frame["y"], prices["cost"]
    return [table.to_numpy() for table in tables]


def run_chain(chain, thresholds, labels, confidence, costs):
    """Each member answers if its confidence reaches its threshold. Return the labels and costs."""
    is_open = np.ones(len(labels), bool)
    y_pred, spent = labels[:, 0].copy(), np.zeros(len(labels))
    for member, threshold in zip(chain, [*thresholds, -np.inf], strict=True):
        y_pred[is_open] = labels[is_open, member]
        spent += is_open * costs[member]
        is_open &= confidence[:, member] < threshold
    return y_pred, spent


def threshold_rules(labels, confidence, y, costs):
    """List every chain of up to three members in rising price, on a grid of thresholds."""
    rules = []
    for length in (1, 2, 3):
        for chain in itertools.combinations(np.argsort(costs), length):
            grids = [[*np.unique(np.quantile(confidence[:, m], _GRID)), np.inf] for m in chain[:-1]]
            for thresholds in itertools.product(*grids):
                y_pred, spent = run_chain(chain, thresholds, labels, confidence, costs)
                rules.append((np.mean(y_pred != y), spent.mean(), chain, thresholds))
    return rules


def peers(name, seed):
    """Return the test error of the threshold rule and of the best member, for each budget."""
    *arrays, costs = task(name)
    P, P_test, C, C_test, y, y_test = train_test_split(*arrays, test_size=0.5, random_state=seed)
    rules = threshold_rules(P, C, y, costs)
    results = {}
    for share, budget in budgets(name).items():
        within = [rule for rule in rules if rule[1] <= budget * (1 + 1e-9)]
        alone = [rule for rule in within if len(rule[2]) == 1]
        y_preds = (run_chain(*min(r)[2:], P_test, C_test, costs)[0] for r in (within, alone))
        results[share] = [np.mean(y_pred != y_test) for y_pred in y_preds]
    return results


def budgets(name):
    labels, _, y, costs = task(name)
    price = costs[(labels == y[:, None]).mean(axis=0).argmax()]
    return {share: share * price for share in SHARES}


def ours(name, seed):
    """Return the test error and the share of the budget spent, with and without confidences."""
    *arrays, costs = task(name)
    P, P_test, C, C_test, y, y_test = train_test_split(*arrays, test_size=0.5, random_state=seed)
    results = {}
    for share, budget in budgets(name).items():
        results[share] = []
        for sure, sure_test in [(C, C_test), (None, None)]:
            chosen = ensel.select(P, y, confidence=sure, costs=costs, budget=budget, cascade=True)
            error = np.mean(chosen.predict(P_test, confidence=sure_test) != y_test)
            spent = (chosen.asked(P_test, confidence=sure_test) @ costs).mean()
            results[share] += [error, spent / budget]
    return results


def compared(seeds, peers=peers):
    """Return the means over the splits for each task and budget, and the largest spending."""
    records = []
    for name, seed in itertools.product(TASKS, seeds):
        theirs = peers(name, seed)
        records += [(name, s, *values, *theirs[s]) for s, values in ours(name, seed).items()]
    columns = ["task", "share", "error", "spent", "labels", "labels_spent", "rule", "member"]
    table = pd.DataFrame(records, columns=columns)
    most = table[["spent", "labels_spent"]].max(axis=None)
    return table.groupby(["task", "share"], sort=False).mean(), most


def table_of_errors():
    means, most = compared(REPORTED)
    titles = ["Best affordable member", "Threshold rule", "Cascade from labels", "With confidence"]
    header("Task", "Budget", *titles, "Budget spent")
    for (name, share), mean in means.iterrows():
        errors = (f"{mean[key]:.2%}" for key in ("member", "rule", "labels", "error"))
        row(name, f"{share:.0%}", *errors, f"{mean['spent']:.0%}")
    print(f"\nOver the threshold rule: {gmean(means['error'] / means['rule']):.3f}")
    print(f"From labels, over the best member: {gmean(means['labels'] / means['member']):.3f}")
    print(f"From labels, at worst: {(means['labels'] - means['member']).max():+.2%}")
    print(
        f"The most spent: {means[['spent', 'labels_spent']].max(axis=None):.1%} in a mean, ", end=""
    )
    print(f"{most:.1%} in one split")


def guarantee(n_splits=200, limit=0.02):
    """Draw rows with replacement, so that the whole file gives the exact share that differs."""
    header("Task", "Guarantee broken", "Answers that differ", "Cost over the imitated member's")
    for name in TASKS:
        labels, confidence, y, costs = task(name)
        best = int((labels == y[:, None]).mean(axis=0).argmax())
        differ, spent = np.empty((2, n_splits))
        for seed in range(n_splits):
            rows = np.random.default_rng(seed).integers(len(y), size=3000)
            options = {"imitate": best, "max_disagreement": limit, "costs": costs}
            chosen = ensel.select(labels[rows], confidence=confidence[rows], **options)
            differ[seed] = np.mean(chosen.predict(labels, confidence=confidence) != labels[:, best])
            spent[seed] = (chosen.asked(labels, confidence=confidence) @ costs).mean() / costs[best]
        row(name, f"{np.mean(differ > limit):.1%}", f"{differ.mean():.2%}", f"{spent.mean():.2f}")


def checks():
    """Files on which nothing was tuned. They have no prices, so each member costs 1."""
    header("", "Best member", "Fixed ensemble", "Its members", "Cascade", "Members asked")
    for name in ("imagenet", "mmlu_pro", "gsm8k_answers"):
        frame = pd.read_csv(FOLDER / f"{name}.csv.gz").rename(columns={"answer": "y"})
        options = {"open_answers": name == "gsm8k_answers"}
        if options["open_answers"]:  # Some columns were read as numbers, and some as text.
            frame = frame.apply(lambda column: column.astype("string").str.removesuffix(".0"))
            frame = frame.fillna("").astype(object)
        records = []
        for seed in range(5):
            X, X_test, y, y_test = train_test_split(
                frame.drop(columns="y"), frame["y"], test_size=0.5, random_state=seed
            )
            best = X.eq(y, axis=0).mean().idxmax()
            records.append([np.mean(X_test[best] != y_test)])
            for cascade in (False, True):
                chosen = ensel.select(X, y, cascade=cascade, **options)
                asked = chosen.asked(X_test).sum(axis=1).mean()
                records[-1] += [np.mean(chosen.predict(X_test) != y_test), asked]
        means = np.mean(records, axis=0)
        row(name, *map(format, means, [".2%", ".2%", ".1f", ".2%", ".1f"]))


def main():
    if not (FOLDER / "frugalml_costs.csv").exists():
        print(f"Skipped, since {FOLDER} lacks the predictions.")
        return
    warnings.filterwarnings("ignore", "members abstain")
    table_of_errors()
    guarantee()
    checks()
