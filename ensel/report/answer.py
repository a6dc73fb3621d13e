"""Write the report's first section, which says which ensemble to use."""

from typing import Any

import numpy as np
import pandas as pd

from ensel.core.metrics import METRICS, Metric
from ensel.report import behaviour
from ensel.report.blocks import Answer, Figure, ReportSection, ReportTable, number, percent
from ensel.results import Results
from ensel.studies.comparison import method_label
from ensel.studies.cross_validation import in_words, member_title, plain_title

TITLE = "Which ensemble to use"
_MOST_CARDS = 3
_MOST_OPEN_MEMBERS = 12
_WIDE_INTERVAL = 0.05  # A share of the loss. An interval wider than this hides a real difference.
_FEW_ROWS = 300


def answers_of(results: Results) -> list[Answer]:
    """Return an ``Answer`` for each data set."""
    metric = METRICS.get(results.metrics[0])
    answers = []
    for dataset, row in results.recommended.items():
        info = results.run["datasets"][dataset]
        classes, n_test = info["classes"], info["rows"]["test"]
        method = method_label((row["search"], row["objective_used"]))
        verdicts = _verdict_sentences(row, metric)
        answers.append(Answer(dataset, classes, n_test, method, verdicts, row))
    return answers


def section(answers: list[Answer], metrics: list[str]) -> ReportSection:
    """Return the section with the recommendations, their test results and their members."""
    blocks: list[ReportTable | Figure] = [
        _summary(answers, metrics),
        _verdicts(answers, metrics[0]),
    ]
    blocks += [block for answer in cards(answers) for block in behaviour.blocks(answer)]
    return ReportSection(TITLE, blocks=[*blocks, _members(answers, metrics[0])])


def score_text(value: float | None, metric: str) -> str:
    """Format an accuracy as a percentage, and any other score as a number."""
    return percent(value, 1) if metric == "accuracy" else number(value)


def cards(answers: list[Answer]) -> list[Answer]:
    """Return the answers that get a card on the page: all of them, or none if there are many."""
    return answers if len(answers) <= _MOST_CARDS else []


def _summary(answers: list[Answer], metrics: list[str]) -> ReportTable:
    """Tabulate each recommended ensemble's test scores beside those of its baselines."""
    metric, *others = metrics
    rows = []
    for answer in answers:
        ensemble = answer.ensemble
        row = {"Data set": answer.dataset, "Pool": ensemble["pool"], "Method": answer.method}
        row["Fusion"] = ensemble["fusion_used"]
        row["Members"] = f"{ensemble['size']} of {ensemble['whole']['size']}"
        row[f"Test {metric}"] = score_text(ensemble["test_score"], metric)
        ends = [score_text(end, metric) for end in ensemble["interval"] or ()]
        row["95% interval"] = " to ".join(ends) or "n/a"
        row["Whole pool"] = score_text(ensemble["whole"]["test_score"], metric)
        row["Best member"] = score_text(ensemble["single"]["test_score"], metric)
        for other in others:
            row.setdefault(f"Test {other}", score_text(ensemble[f"test_{other}"], other))
        if answer.classes:
            row.setdefault("Test accuracy", percent(ensemble["test_accuracy"], 1))
        if ensemble.get("refit"):
            row["Exported"] = "refitted on all rows"
        rows.append(row)
    caption = (
        "The smallest selected ensemble that is about as good as the best in the first repeat, or "
        "a baseline that is clearly better. Test rows had no part in the choice. A difference well "
        "inside the interval may be chance."
    )
    folded = "As a table" if cards(answers) else ""
    return ReportTable(
        "recommended", caption, pd.DataFrame(rows).fillna(""), labels=4, folded=folded
    )


def _verdict_sentences(row: dict[str, Any], metric: Metric | None) -> list[str]:
    """Say whether the method beats each baseline, and whether there were enough rows to tell."""
    if "cross_validated" not in row:
        return [f"The method could not be cross-validated: {row['not_cross_validated']}."]
    scores = row["cross_validated"]
    sentences = [
        in_words(scores["single_best"], member_title(scores, "the best member")),
        in_words(scores["all"], plain_title(scores)),
    ]
    # Two unclear verdicts may be true ties, or too little data. It is the data if the rows are few,
    # or if half an interval is wide beside the loss. A missing interval counts as infinite.
    unclear = [score["interval"] for score in scores.values() if score.get("verdict") == "unclear"]
    widest = max((np.ptp(interval or [0, np.inf]) / 2 for interval in unclear), default=0)
    loss = scores["selected"]["score"]
    if metric is not None:
        loss = metric.loss(loss)
    is_coarse = widest > _WIDE_INTERVAL * abs(loss) or row["cross_validated_rows"] < _FEW_ROWS
    if len(unclear) == 2 and is_coarse:
        sentences.append(
            f"{row['cross_validated_rows']} rows are too few to tell these methods apart. Any of "
            "them may be the best, so prefer the cheapest, or add data."
        )
    return sentences


def _verdicts(answers: list[Answer], metric: str) -> ReportTable:
    """Tabulate the sentences that compare each method with its baselines."""
    rows = [(answer.dataset, text) for answer in answers for text in answer.verdicts]
    cells = pd.DataFrame(rows, columns=["Data set", "Verdict"])
    caption = (
        f"Gains in {metric}, from cross-validating the whole method on the optimization and "
        "validation rows. The interval is paired, from a jackknife that keeps groups together."
    )
    folded = "The verdicts as a table" if cards(answers) else ""
    return ReportTable("verdicts", caption, cells, labels=2, folded=folded)


def _members(answers: list[Answer], metric: str) -> ReportTable:
    """Tabulate each member's weight, the score lost without it, and its cost."""
    rows = []
    for answer in answers:
        names, contributions = answer.ensemble["names"], answer.ensemble["contributions"]
        for name, contribution in zip(names, contributions, strict=True):
            row = {"Data set": answer.dataset, "Member": name}
            row["Weight"] = percent(contribution["weight"], 1)
            row[f"{metric} lost without it"] = number(contribution["lost_without"], 4)
            if "latency" in contribution:
                row["ms for 1,000 rows"] = number(contribution["latency"], 2)
                row["Size (kB)"] = f"{contribution['bytes'] / 1000:,.1f}"
            rows.append(row)
    caption = (
        "Each member's share of the weight, and what is lost when the fusion is fitted without it, "
        "on the rows used for selection. Members that are alike stand in for each other. Any "
        "times are for one core, and sizes are before compression."
    )
    folded = "The members" if len(rows) > _MOST_OPEN_MEMBERS else ""
    return ReportTable(
        "members", caption, pd.DataFrame(rows).fillna("n/a"), labels=2, folded=folded
    )
