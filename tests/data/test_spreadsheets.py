"""Tables that a spreadsheet can open safely."""

import pandas as pd

from ensel.data.spreadsheets import restore, to_csv


def test_text_stays_text_in_spreadsheets():
    frame = pd.DataFrame({"=a": ["=1+1", "@x(1)", "-1", "+", "-a", "'=1", "'-a"]})
    cells = to_csv(frame).split()
    assert cells == ["'=a", "'=1+1", "'@x(1)", "-1", "+", "-a", "''=1", "''-a"]
    assert restore(pd.DataFrame({cells[0]: cells[1:]})).equals(frame)
