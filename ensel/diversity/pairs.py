"""Build pair tables, and a pairwise measure's two objectives: its mean and its compound."""

from collections.abc import Callable

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.outputs import Outputs
from ensel.diversity.bits import common_errors
from ensel.diversity.scorers import Scorer, TableScorer
from ensel.parts import registry
from ensel.parts.registry import Part

_BLOCK = 2**13  # Pairs handled together, so that their shares stay in the processor's cache.


def pair_table(outputs: Outputs, name: str) -> np.ndarray:
    """Return the pairwise measure ``name`` of every pair, as a (members, members) table."""
    if name not in outputs.pair_tables:
        part = registry.get("pairwise measure", name)
        common = common_errors(outputs)
        n = outputs.n_samples
        wrong = np.diagonal(common)
        table = np.empty(common.shape)
        step = max(1, _BLOCK // len(common))
        for start in range(0, len(common), step):
            # Both members are wrong on d samples, only the column's on b and only the row's on c.
            d = common[start : start + step]
            b, c = wrong - d, wrong[start : start + step, None] - d
            shares = [(n - b - c - d) / n, b / n, c / n, d / n]
            table[start : start + step] = _apply(part, shares, start)
        outputs.pair_tables[name] = table
    return outputs.pair_tables[name]


def _apply(part: Part, shares: list[np.ndarray], first_row: int) -> np.ndarray:
    """Apply a pairwise measure to some rows of the table, and refuse values out of its range."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.asarray(part(*shares), dtype=float)
    if values.shape != shares[0].shape:
        raise ValueError(f"{part} must return the shape of its arguments, not {values.shape}")
    if part.traits["undefined"] is not None:
        values = np.where(np.isnan(values), part.traits["undefined"], values)
    low, high = part.traits["range"] or (-np.inf, np.inf)
    bad = ~(np.isfinite(values) & (values >= low - 1e-6) & (values <= high + 1e-6))
    np.fill_diagonal(bad[:, first_row:], False)  # A member with itself is not a pair.
    if bad.any():
        value, *at = (float(array[bad][0]) for array in (values, *shares))
        where = f"at a, b, c, d = {np.round(at, 4).tolist()}"
        if np.isnan(value):
            raise ValueError(f"{part} gave NaN {where}: declare its value at 0/0 with undefined=")
        raise ValueError(f"{part} gave {value} {where}: it is out of range")
    return values


def add_objectives(measure: Part) -> None:
    """Register the mean over pairs and, if the measure has a range, its compound function."""

    def add(name: str, function: Callable[..., Scorer], better: str, summary: str) -> None:
        traits = {
            "better": better,
            "probabilities": False,
            "prepared": True,
            "min_size": 2,
            "sample_weight": False,
            "summary": summary,
            "measure": measure.name,
        }
        registry.add(Part("objective", name, function, measure.module, traits))

    def plain(outputs: Outputs) -> Scorer:
        table = pair_table(outputs, measure.name)
        symmetric = np.nan_to_num((table + table.T) / 2, posinf=0, neginf=0)
        return TableScorer(symmetric, mean_over_pairs)

    def compound(outputs: Outputs) -> Scorer:
        # Rescale the measure to run from 0, the most diverse, to 1, the most alike.
        low, high = measure.traits["range"]
        similarity = pair_table(outputs, measure.name) - low  # In place from here: it may be large.
        similarity /= high - low
        if measure.traits["better"] == "higher":
            np.subtract(1, similarity, out=similarity)
        # Half a sample's share stands in for 0, whose logarithm would decide everything.
        floor = 1 / (2 * outputs.n_samples)
        logs = np.log(np.maximum(similarity, floor, out=similarity), out=similarity)
        return _Compound(logs, np.log(np.maximum(outputs.errors, floor)))

    if not (measure.built_in and measure.name in WHOLE_ENSEMBLE):
        add(measure.name, plain, measure.traits["better"], f"Mean over pairs. {measure.summary}")
    if measure.traits["range"]:
        summary = f"Members' errors times their pairwise similarity by {measure.name}."
        add(f"compound_{measure.name}", compound, "lower", summary)


WHOLE_ENSEMBLE = ("kw", "int", "en", "diff", "gd", "cfd")
"""Measures that are taken on a pair for their compound form, but otherwise on the ensemble."""


def mean_over_pairs(size: np.ndarray, diagonal: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Finish a ``TableScorer`` with the mean over pairs of two different members."""
    return (block - diagonal) / (size * (size - 1))


class _Compound(TableScorer):
    """Score by Ko et al.'s equations 29 and 30, in logarithms."""

    repeats = False

    def __init__(self, log_similarity: np.ndarray, log_errors: np.ndarray) -> None:
        table = log_similarity + log_similarity.T
        table /= 2
        np.fill_diagonal(table, 0)
        super().__init__(table, _compound_values, log_errors)


@kernel
def _compound_values(size: np.ndarray, errors: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Return the compound function from the sums of log errors and of log similarities.

    It is size / (size - 1), times the geometric mean of the members' errors, times that of their
    pairs' similarities.
    """
    values = np.empty(len(size))
    for row in range(len(size)):
        others = size[row] - 1
        values[row] = size[row] / others * np.exp((errors[row] + block[row] / others) / size[row])
    return values
