"""Tables of any shape fit an upright page, and lose no cell on the way."""

import re
import shutil
import string

import pandas as pd
import pytest

from ensel.report.blocks import ReportTable
from tests.helpers.runs import overfull_boxes

SENTENCE = "The selection does not clearly beat the plain vote of all, by 95% of the rows. "


def latex(cells, **options):
    (text,) = ReportTable("t", "A caption.", pd.DataFrame(cells), **options).files().values()
    return text


def scores(rows, columns):
    """Each cell tells its row and column."""
    cells = {
        f"swap/method_{column}": [f"0.{row:03} ± 0.{column:03} (+)" for row in range(rows)]
        for column in range(columns)
    }
    return {"Data": [f"data{row}" for row in range(rows)]} | cells


def tabulars(text):
    """The lines of each, as lists of cells."""
    return [
        [line.split(" & ") for line in re.findall(r"^(.*) \\\\$", part, re.M)]
        for part in text.split(r"\begin{tabular}")[1:]
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("points", [10, 12])
def test_wide_and_long_tables_fit_the_page(tmp_path, points):
    everywhere = {(row, column) for row in range(10) for column in range(41)}
    glyphs = [char * 150 for char in string.printable.strip() + "±éÆ"]
    tables = [
        latex(scores(130, 12)),
        latex(scores(10, 40), bold=everywhere),
        latex(scores(10, 40), bold=everywhere, columns_are="Method"),
        latex(scores(0, 40)),
        latex({"Data": "a", "Verdict": [SENTENCE * 2] * 60}, labels=2),
        latex({name * 90: ["W" * 200] * 3 for name in "ABCDEF"}, labels=4),
        latex({SENTENCE * 90: [SENTENCE * 90], "Score": [SENTENCE * 90]}),
        *(latex({"Glyph": [text]}, bold=bold) for text in glyphs for bold in ([], [(0, 0)])),
    ]
    assert overfull_boxes(tables, tmp_path, points) == []


def test_each_cell_of_a_cut_table_stands_once_by_its_row_and_column():
    found = []
    for heading, *rows in tabulars(latex(scores(130, 12))):
        for name, *cells in rows:
            for method, cell in zip(heading[1:], cells, strict=True):
                row, column = map(int, re.findall(r"0\.(\d+)", cell))
                assert (name, method) == (f"data{row}", rf"swap/method\_{column}")
                found.append((row, column))
    assert sorted(found) == [(row, column) for row in range(130) for column in range(12)]


def test_only_a_table_that_is_too_wide_is_turned():
    options = {"bold": {(1, 1)}, "columns_are": "Method"}
    ((heading, first, *_),) = tabulars(latex(scores(2, 30), **options))
    assert heading == ["Method", "data0", "data1"]
    assert ["textbf" in cell for cell in first] == [False, False, True]
    ((heading, *_),) = tabulars(latex(scores(1, 2), **options))
    assert heading[0] == "Data"


def test_wrapped_text_keeps_its_words():
    ((_, *lines),) = tabulars(latex({"Verdict": [SENTENCE * 3]}))
    assert len(lines) > 1
    assert " ".join(line for (line,) in lines) == (SENTENCE * 3).strip().replace("%", r"\%")
