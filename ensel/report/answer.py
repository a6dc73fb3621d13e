"""The report's opening: which ensemble to use, and why it works."""

from typing import Any

import numpy as np
import pandas as pd

from ensel.report.blocks import BLUE, GREY, Figure, Section, Table, canvas, number, percent, short
from ensel.results import Results
from ensel.studies.comparison import label
from ensel.studies.cross_validation import in_words

_MOST_CARDS = 3
_MOST_OPEN_MEMBERS = 12


def wilson(accuracy: float, rows: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    pull = 1.959964**2 / rows
    half = np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4)
    return (accuracy + pull / 2 - half) / (1 + pull), (accuracy + pull / 2 + half) / (1 + pull)


def answers(results: Results) -> list[dict[str, Any]]:
    """Each data set's recommended row, with the baselines of the same pool and rows."""
    found = []
    for dataset, row in results.recommended.items():
        table = results.selection
        same = table[
            (table["dataset"] == dataset) & (table["pool"] == row["pool"]) & (table["repeat"] == 0)
        ]
        rows = results.run["datasets"][dataset]["rows"]["test"]
        whole = same[(same["search"] == "all") & (same["fusion"] == row["fusion"])].iloc[0]
        found.append(
            row
            | {"dataset": dataset, "method": label((row["search"], row["objective_used"]))}
            | {"interval": wilson(row["test_accuracy"], rows), "test_rows": rows, "whole": whole}
            | {"single": same[same["search"] == "single_best"].iloc[0], "verdicts": _sentences(row)}
        )
    return found


def cards(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return found if len(found) <= _MOST_CARDS else []


def summary(found: list[dict[str, Any]], metrics: list[str]) -> Table:
    rows, (metric, *others) = [], metrics
    for one in found:
        row = {"Data set": one["dataset"], "Pool": one["pool"], "Method": one["method"]}
        row |= {"Fusion": one["fusion_used"], "Members": f"{one['size']} of {one['whole']['size']}"}
        row["Test accuracy"] = percent(one["test_accuracy"], 1)
        row["95% interval"] = " to ".join(percent(end, 1) for end in one["interval"])
        baselines = {"Whole pool": one["whole"], "Best member": one["single"]}
        row |= {name: percent(other["test_accuracy"], 1) for name, other in baselines.items()}
        if metric != "accuracy":
            row[f"Test {metric}"] = number(one["test_score"])
            row |= {f"{name} {metric}": number(b["test_score"]) for name, b in baselines.items()}
        row |= {
            f"Test {other}": number(one[f"test_{other}"]) for other in others if other != "accuracy"
        }
        rows.append(row)
    caption = (
        "The smallest selected ensemble that is about as good as the best on the first repeat's "
        "validation rows. Test rows had no part in the choice. The interval is Wilson's, and takes "
        "test rows as independent; a difference well inside it may be chance."
    )
    folded = "As a table" if cards(found) else ""
    return Table("recommended", caption, pd.DataFrame(rows), labels=4, folded=folded)


def _sentences(row: dict[str, Any]) -> list[str]:
    """Whether the method beats each baseline."""
    if "cross_validated" not in row:
        return [f"The method could not be cross-validated: {row['not_cross_validated']}."]
    scores = row["cross_validated"]
    plain = f"the plain {'mean' if scores['all']['fusion'] == 'mean' else 'vote'} of all"
    return [in_words(scores["single_best"], "the best member"), in_words(scores["all"], plain)]


def verdicts(found: list[dict[str, Any]], metric: str) -> list[Table]:
    """Each method against its baselines, and each member's worth."""
    said = [
        {"Data set": one["dataset"], "Verdict": text} for one in found for text in one["verdicts"]
    ]
    caption = (
        f"Gains in {metric}, from cross-validating the whole method on the optimization and "
        "validation rows. The interval is paired, from a jackknife that keeps groups together."
    )
    folded = "The verdicts as a table" if cards(found) else ""
    members = [
        {"Data set": one["dataset"], "Member": name, "Weight": percent(worth["weight"], 1)}
        | {f"{metric} lost without it": number(worth["lost_without"], 4)}
        for one in found
        for name, worth in zip(one["names"], one["contributions"], strict=True)
    ]
    note = (
        "Each member's share of the weight, and what is lost when the fusion is fitted without it, "
        "on the rows that selection saw. Members that are alike stand in for each other."
    )
    is_long = len(members) > _MOST_OPEN_MEMBERS
    return [
        Table("verdicts", caption, pd.DataFrame(said), labels=2, folded=folded),
        Table(
            "members",
            note,
            pd.DataFrame(members),
            labels=2,
            folded="The members" if is_long else "",
        ),
    ]


def why(found: list[dict[str, Any]]) -> Section:
    shown = found[:4]
    note = f" The first {len(shown)} data sets are shown." if len(found) > len(shown) else ""
    pairs, pair_axes = canvas(len(shown), 3, columns=2)
    margins, margin_axes = canvas(len(shown), 2.4, columns=2)
    for one, scatter, curve in zip(shown, pair_axes, margin_axes, strict=True):
        points = pd.DataFrame(one["pairs"])
        for name, chosen, colour in [("pool", 0, GREY), ("chosen", 1, BLUE)]:
            own = points[points["chosen"] == chosen]
            own = own.sample(min(len(own), 1500), random_state=0)
            scatter.plot(own["kappa"], own["error"], ".", ms=3 + chosen, mew=0, color=colour)
            curve.plot(one["margins"][name], np.linspace(0, 1, 101), color=colour)
        title = short(one["dataset"])
        scatter.set(title=title, xlabel="kappa (agreement)", ylabel="mean error of the pair")
        curve.axvline(0, color=GREY, lw=0.5)
        curve.set(title=title, xlabel="margin", ylabel="share of test rows", xlim=(-1.02, 1.02))
    return Section(
        "Why it works",
        blocks=[
            Figure(
                "kappa-error",
                "Each dot is a pair of members on the test rows, blue if both were chosen. Toward "
                f"the lower left, pairs are both accurate and different.{note}",
                pairs,
            ),
            Figure(
                "margins",
                "The share of test rows with at most a given vote margin, for the chosen members "
                "(blue) and the whole pool (grey). Left of zero the vote is lost, so lower is "
                f"better.{note}",
                margins,
            ),
        ],
    )
