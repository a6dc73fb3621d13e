"""The report's tables."""

import pandas as pd

import ensel
from ensel.report.blocks import ReportTable
from ensel.report.page import render
from tests.test_stored import RELEASES


def test_a_report_is_drawn_from_a_results_folder_alone():
    files = render(ensel.load_results(RELEASES[-1] / "results"))
    assert "Predicted dog" in files["report.html"]
    assert {"tables/recommended.tex", "figures/margins.pdf"} <= files.keys()


def test_latex_is_escaped():
    (text,) = (
        ReportTable("t", "a\nb", pd.DataFrame({"a_b": [r"[x] 5% & $#{}~^\<"]})).files().values()
    )
    assert text.splitlines()[4:7] == [
        r"a\_b \\",
        r"\midrule",
        r"{[}x{]} 5\% \& \$\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}\textless{} \\",
    ]
