"""Assembling the report."""

import warnings
from typing import Any

import jinja2
import matplotlib
import pandas as pd
import yaml

from ensel.report import (
    answer,
    behaviour,
    comparison,
    complexity,
    correlation,
    paper,
    selection,
    why,
)
from ensel.report.blocks import STYLE, Section, Table, number, percent
from ensel.results import Results
from ensel.studies.running import KEYS

_MOST_ROWS = 30


def render(results: Results) -> dict[str, str | bytes]:
    """The page, with each table as LaTeX and each figure as PDF, by file name."""
    found, sections = answer.answers(results), []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser uses its own fonts.
        if found:
            metric = results.metrics[0]
            opening: list[Any] = [
                answer.summary(found, results.metrics),
                answer.verdicts(found, metric),
            ]
            opening += [block for one in answer.cards(found) for block in behaviour.blocks(one)]
            sections += [
                Section("Which ensemble to use", blocks=[*opening, answer.members(found, metric)]),
                selection.section(results),
                paper.section(results),
                comparison.section(results),
                why.section(found),
            ]
        for name, study in [("correlation", correlation), ("complexity", complexity)]:
            if name in results.run["tables"]:
                sections.append(study.section(results))
    if names := results.config.get("studies"):
        sections.append(Section("Studies", blocks=[_study(results, name) for name in names]))
    sections.append(Section("Data", blocks=[_data(results)]))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ensel.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "score": answer.score_text}
    page = environment.get_template("page.html.j2").render(
        run=results.run,
        metric=results.metrics[0],
        cards=answer.cards(found),
        sections=sections,
        config=yaml.safe_dump(results.config, sort_keys=False, allow_unicode=True),
    )
    files = {n: c for s in sections for block in s.blocks for n, c in block.files().items()}
    return files | {"report.html": page}


def _study(results: Results, name: str) -> Table:
    table = getattr(results, name)
    cells = table.head(_MOST_ROWS).map(lambda v: number(v, 4) if isinstance(v, float) else str(v))
    shown = f"The first {_MOST_ROWS} rows" if len(table) > _MOST_ROWS else "The rows"
    return Table(f"study.{name}", f"{shown} of {name}.csv.", cells, labels=len(KEYS))


def _data(results: Results) -> Table:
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
    return Table("data", caption, pd.DataFrame(rows), labels=2)
