"""How often the verdict claims a gain on pure noise, how often it finds one, and coverage."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.made_up_tables import KINDS, amounts, one_model, table
from benchmarks.timing import header, row
from ensel.core.jackknife import score_interval
from ensel.core.metrics import METRICS
from ensel.selection.method import Method
from ensel.studies.cross_validation import cross_validate

TABLES = 1000
FIRST_SEED = 10_000  # The constants were set on lower ones.
SIGNAL = 0.8


def verdicts(kind, metric, signal, seed):
    """Whether the selection is said to beat the plain mean, and the best member."""
    rng = np.random.default_rng(seed)
    n_rows = (300, 600, 1000)[seed % 3] + 300 * (kind == "rare classes")
    outputs, method = table(kind, n_rows, signal, rng), Method(metric=metric).resolved()
    folds = outputs.samples.kfold(5, rng)
    scores = cross_validate(
        lambda rows: method.choose(rows, rng), outputs, METRICS[metric], folds, rng
    )
    return [scores[key]["verdict"] == "better" for key in ("all", "single_best")]


def claimed(kind, metric, signal, n_tables):
    seeds = range(FIRST_SEED, FIRST_SEED + n_tables)
    return np.array([verdicts(kind, metric, signal, seed) for seed in seeds])


def coverage(kind, metric, n_tables):
    """The share of test sets of 100 to 600 rows whose interval holds the model's true score."""
    metric = METRICS[metric]

    def draw(n_rows, seed):
        rng = np.random.default_rng(seed)
        truth, proba = (amounts if metric.is_regression else one_model)(kind, n_rows, rng)
        return truth, proba, proba[:, 0] if metric.is_regression else proba.argmax(axis=1)

    true_score = metric.score(*draw(400_000, 0))
    sizes = (200, 400, 800) if kind == "rare classes" else (100, 200, 600)
    seeds = range(FIRST_SEED, FIRST_SEED + n_tables)
    intervals = [score_interval(metric, *draw(sizes[seed % 3], seed)) for seed in seeds]
    return np.mean([low <= true_score <= high for low, high in filter(None, intervals)])


def main():
    in_parallel = Parallel(n_jobs=-1, return_as="generator")
    cases = [(kind, metric) for kind in KINDS for metric in ("roc_auc", "accuracy")]
    cases.remove(("rare classes", "accuracy"))  # There, a constant beats members that guess.
    noise = ("Noise: beats the mean", "the best member", "either")
    header("Rows", "Metric", *noise, "Signal: beats the mean", "the best member")
    found = in_parallel(
        delayed(claimed)(*case, signal, count)
        for case in cases
        for signal, count in [(0, TABLES), (SIGNAL, TABLES // 4)]
    )
    for kind, metric in cases:
        on_noise, on_signal = next(found), next(found)
        rates = [*on_noise.mean(axis=0), on_noise.any(axis=1).mean(), *on_signal.mean(axis=0)]
        row(kind, f"`{metric}`", *(f"{rate:.1%}" for rate in rates))

    metrics = ("accuracy", "roc_auc", "log_loss", "f1", "average_precision", "rmse", "mae")
    header("Test rows", *(f"`{metric}`" for metric in metrics))
    for kind in (kind for kind in KINDS if kind != "out-of-fold members"):
        shares = Parallel(n_jobs=-1)(delayed(coverage)(kind, name, TABLES) for name in metrics)
        row(kind, *(f"{share:.1%}" for share in shares))
