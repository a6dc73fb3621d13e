"""Assemble the report from its sections."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import jinja2
import matplotlib
import pandas as pd
import yaml

from ensel.report import answer, comparison, complexity, correlation, paper, selection, summary, why
from ensel.report.blocks import Answer, ReportSection, ReportTable, number, percent
from ensel.report.drawing import STYLE
from ensel.results import Results
from ensel.studies.comparison import BASELINES
from ensel.studies.running import KEYS

_MOST_ROWS = 30


def render(results: Results) -> dict[str, str | bytes]:
    """Return the page, each table as LaTeX and each figure as PDF, by file name."""
    answers = answer.answers_of(results)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser uses its own fonts.
        sections = list(_sections(results, answers))
    files: dict[str, str | bytes] = {}
    for section in sections:
        for block in section.blocks:
            files |= block.files()
    return files | {"report.html": _page(results, sections, answer.cards(answers))}


def _sections(results: Results, answers: list[Answer]) -> Iterator[ReportSection]:
    """Yield the sections for which the run has results, in the page's order."""
    if answers:
        is_one_table = len(answers) == 1 and "leaderboard" in answers[0].ensemble
        if is_one_table:
            yield summary.section(results, answers[0])
        yield answer.section(answers, results.metrics)
        # One selection beside the two baselines leaves nothing more to compare.
        methods = results.selection[~results.selection["search"].isin(BASELINES)]
        for module in (selection, paper, comparison):
            yield replace(module.section(results), on_page=not is_one_table or len(methods) > 1)
        if not is_one_table or _has_a_reason(answers[0]):
            yield why.section(answers)
    if "correlation" in results.run["tables"]:
        yield correlation.section(results)
    if "complexity" in results.run["tables"]:
        yield complexity.section(results)
    if names := results.config.get("studies"):
        yield ReportSection("Studies", blocks=[_study(results, name) for name in names])
    yield ReportSection("Data", blocks=[_data(results)])


def _has_a_reason(answer: Answer) -> bool:
    """Tell whether there is an ensemble that works, so that one may ask why."""
    return answer.ensemble["size"] > 1 and answer.ensemble["constant"]["verdict"] == "better"


def _page(results: Results, sections: list[ReportSection], cards: list[Answer]) -> str:
    """Fill in the HTML template."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ensel.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "score": answer.score_text}
    return environment.get_template("page.html.j2").render(
        run=results.run,
        metric=results.metrics[0],
        cards=cards,
        sections=[section for section in sections if section.on_page],
        section_of_cards=answer.TITLE,
        config=yaml.safe_dump(results.config, sort_keys=False, allow_unicode=True),
    )


def _study(results: Results, name: str) -> ReportTable:
    """Tabulate the first rows of a registered study's results."""
    table = getattr(results, name)
    cells = table.head(_MOST_ROWS).map(_cell_text)
    shown = f"The first {_MOST_ROWS} rows" if len(table) > _MOST_ROWS else "The rows"
    return ReportTable(f"study.{name}", f"{shown} of {name}.csv.", cells, labels=len(KEYS))


def _cell_text(value: object) -> str:
    return number(value, 4) if isinstance(value, float) else str(value)


def _data(results: Results) -> ReportTable:
    """Tabulate each data set's source and the size of its splits."""
    rows = [
        {"Data set": name, "Source": info.get("credit", ""), "Classes": len(info["classes"])}
        | {"Columns": info.get("columns", "n/a")}
        | {split.capitalize(): count for split, count in info["rows"].items()}
        | {"Test rows also in training": info.get("test_rows_in_training", "n/a")}
        | {"Copies kept together": info.get("repeated_rows", "n/a")}
        for name, info in results.run["datasets"].items()
    ]
    caption = (
        "Rows in each split of the first repeat. A test row whose features also occur in training "
        "can make test results look better than they will be on new rows."
    )
    return ReportTable("data", caption, pd.DataFrame(rows), labels=2)
