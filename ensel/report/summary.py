"""Open the report on a single table in its user's words, for a reader who does not know ensel."""

from typing import Any

import pandas as pd

from ensel.core.messages import listing
from ensel.report.answer import score_text
from ensel.report.blocks import Answer, Figure, ReportSection, ReportTable, number, percent
from ensel.results import Results

_MOST_ROWS = 15


def section(results: Results, answer: Answer) -> ReportSection:
    """Return the section on what is predicted and how well, the members and the columns."""
    row, metric = answer.ensemble, results.metrics[0]
    keys = results.config["datasets"][answer.dataset]
    beats_constant = row["constant"]["verdict"] == "better"
    sentences = [_task(answer, keys), _test_rows(answer, keys, results), _score(row, metric)]
    blocks: list[ReportTable | Figure] = [_leaderboard(row, metric)]
    if beats_constant:  # Otherwise the importances are noise.
        blocks.append(_importances(row, metric))
    if "thresholds" in row and beats_constant:
        blocks.append(_thresholds(row))
    warning = "" if beats_constant else _warning(row)
    return ReportSection("Summary", " ".join(sentences), blocks, warning)


def _warning(row: dict[str, Any]) -> str:
    claim = "is worse than" if row["constant"]["verdict"] == "worse" else "does not clearly beat"
    return (
        f"This model {claim} a constant answer. Its columns may say little about the target, or "
        "the test rows may be too few to show it. Do not rely on it yet."
    )


def _task(answer: Answer, keys: dict[str, Any]) -> str:
    target = keys.get("target") or "the target"
    kind = f"one of {listing(answer.classes)}" if answer.classes else "a number"
    count = len(answer.ensemble["importances"])
    columns = "1 column" if count == 1 else f"{count} columns"
    return f"The model predicts {target}, which is {kind}, from {columns} of {answer.dataset}."


def _test_rows(answer: Answer, keys: dict[str, Any], results: Results) -> str:
    how = "drawn at random"
    if keys.get("test_path"):
        how = "given as a test set"
    elif not (keys.get("path") or keys.get("openml")):
        how = "held out, as the data's own test set if it has one"
    elif keys.get("fold"):
        how = f"of the first fold in {keys['fold']}"
    elif keys.get("time"):
        how = f"that come last by {keys['time']}"
        how = how if results.config["design"] == "holdout" else f"of one period of {keys['time']}"
    if keys.get("group"):
        how += f", with all rows of one {keys['group']} kept together"
    return f"It was tested on {answer.n_test:,} rows {how}. They had no part in making it."


def _score(row: dict[str, Any], metric: str) -> str:
    constant = row["constant"]
    ends = [score_text(end, metric) for end in row["interval"] or ()]
    interval = f" (95% interval {' to '.join(ends)})" if ends else ""
    answer = constant["answer"]
    if answer is None:
        always = "Always giving the classes' shares"
    else:
        always = f"Always answering {number(answer) if isinstance(answer, float) else repr(answer)}"
    return (
        f"Its {metric} there is {score_text(row['test_score'], metric)}{interval}. "
        f"{always} would score {score_text(constant['score'], metric)}."
    )


def _leaderboard(row: dict[str, Any], metric: str) -> ReportTable:
    cells = pd.DataFrame(
        {
            "Member": member["member"],
            f"Out-of-fold {metric}": score_text(member["out_of_fold_score"], metric),
            f"Test {metric}": score_text(member["test_score"], metric),
            "Weight in the model": percent(member["weight"], 0) if member["weight"] else "",
        }
        for member in row["leaderboard"][:_MOST_ROWS]
    )
    caption = "Each member alone, best first. The model blends those that have a weight."
    return ReportTable("leaderboard", caption + _rest(row["leaderboard"], "members"), cells)


def _importances(row: dict[str, Any], metric: str) -> ReportTable:
    cells = pd.DataFrame(
        {
            "Column": column["column"],
            f"{metric} lost if it is shuffled": score_text(column["importance"], metric),
        }
        for column in row["importances"][:_MOST_ROWS]
    )
    caption = (
        "The columns that matter most to the model on the test rows. Columns that say the same "
        "hide each other, and none need be a cause."
    )
    return ReportTable("importances", caption + _rest(row["importances"], "importances"), cells)


def _thresholds(row: dict[str, Any]) -> ReportTable:
    own = 0.5 if row["threshold"] is None else row["threshold"]
    cells = pd.DataFrame(
        {"Threshold": f"{one['threshold']:.3g}" + " (the model's)" * (one["threshold"] == own)}
        | {"Rows flagged": percent(one["flagged"], 1)}
        | {key.capitalize(): percent(one[key], 1) for key in ("precision", "recall")}
        for one in row["thresholds"]
    )
    caption = (
        f"A test row is flagged if the probability of {row['positive']!r} reaches the threshold. "
        "Precision is the share of flagged rows that are right, and recall the share of such rows "
        "that are flagged. To use another, give ensel predict --threshold."
    )
    return ReportTable("thresholds", caption, cells)


def _rest(rows: list[Any], table: str) -> str:
    return f" {table}.csv has all {len(rows)}." if len(rows) > _MOST_ROWS else ""
