"""The report's tables."""

import pandas as pd

from ensel.report.blocks import ReportTable


def test_latex_is_escaped():
    (text,) = (
        ReportTable("t", "a\nb", pd.DataFrame({"a_b": [r"[x] 5% & $#{}~^\<"]})).files().values()
    )
    assert text.splitlines()[4:7] == [
        r"a\_b \\",
        r"\midrule",
        r"{[}x{]} 5\% \& \$\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}\textless{} \\",
    ]
