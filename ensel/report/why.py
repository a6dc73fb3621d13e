"""Show why the recommended ensemble works, by how its members differ."""

import numpy as np
import pandas as pd

from ensel.report.blocks import Answer, Figure, ReportSection, ReportTable, number
from ensel.report.drawing import BLUE, GREY, canvas, short

_MOST_SHOWN = 4
_MOST_DOTS = 1500  # Of each colour. Every dot adds to the page's size.


def section(answers: list[Answer]) -> ReportSection:
    shown = answers[:_MOST_SHOWN]
    note = f" The first {len(shown)} data sets are shown." if len(answers) > len(shown) else ""
    second = _margins(shown, note) if answers[0].classes else _ambiguity(answers)
    return ReportSection("Why it works", blocks=[_pairs(shown, note), second])


def _pairs(shown: list[Answer], note: str) -> Figure:
    """Draw a kappa-error diagram for each data set, with a dot for each pair of members."""
    figure, axes = canvas(len(shown), 3, columns=2)
    labels = {"xlabel": "kappa (agreement)", "ylabel": "mean error of the pair"}
    if not shown[0].classes:
        labels = {"xlabel": "correlation of errors", "ylabel": "mean squared error of the pair"}
    for answer, panel in zip(shown, axes, strict=True):
        points = pd.DataFrame(answer.ensemble["pairs"])
        dot = 3 if len(points) > 200 else 8
        for is_chosen, colour, size in [(False, GREY, dot), (True, BLUE, dot + 1)]:
            pairs = points[points["chosen"] == is_chosen]
            pairs = pairs.sample(min(len(pairs), _MOST_DOTS), random_state=0)
            panel.plot(pairs["kappa"], pairs["error"], ".", ms=size, mew=0, color=colour)
        panel.set(title=short(answer.dataset), **labels)
    caption = (
        "Each dot is a pair of members on the test rows, blue if both were chosen. Toward the "
        f"lower left, pairs are both accurate and different.{note}"
    )
    return Figure("kappa-error", caption, figure)


def _margins(shown: list[Answer], note: str) -> Figure:
    """Plot the cumulative distribution of the vote's margin for each data set."""
    figure, axes = canvas(len(shown), 2.4, columns=2)
    for answer, panel in zip(shown, axes, strict=True):
        for name, colour in [("pool", GREY), ("chosen", BLUE)]:
            # The margins are stored as their 101 percentiles.
            panel.plot(answer.ensemble["margins"][name], np.linspace(0, 1, 101), color=colour)
        panel.axvline(0, color=GREY, lw=0.5)
        panel.set(title=short(answer.dataset), xlim=(-1.02, 1.02))
        panel.set(xlabel="margin", ylabel="share of test rows")
    caption = (
        "The share of test rows with at most a given vote margin, for the chosen members (blue) "
        f"and the whole pool (grey). Left of zero the vote is lost, so lower is better.{note}"
    )
    return Figure("margins", caption, figure)


def _ambiguity(answers: list[Answer]) -> ReportTable:
    """Tabulate a regression's ambiguity decomposition, for the pool and the chosen members."""
    rows = [
        [answer.dataset, name, *map(number, terms.values())]
        for answer in answers
        for name, terms in answer.ensemble["ambiguity"].items()
    ]
    columns = ["Data set", "Members", "Their error", "Ambiguity", "Their mean's error"]
    caption = (
        "Squared errors on the test rows. The weighted mean's error is the members' minus their "
        "ambiguity, which is their spread around it."
    )
    return ReportTable("ambiguity", caption, pd.DataFrame(rows, columns=columns), labels=2)
