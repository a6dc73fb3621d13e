"""A value is read alike whatever its row, its neighbours and its file's format."""

import bz2
import datetime as dt
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensel.data.tables.datasets import read_dataset
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import read_columns

pytestmark = pytest.mark.usefixtures("folder")
DAY = (dt.date(2024, 1, 15) - dt.date(1970, 1, 1)).days


def read(text, name="t.csv", **options):
    Path(name).write_text(text)
    return read_dataset(name, "y", **options)


def column(cells, **options):
    rows = "".join(f'"{cell}",{"ab"[k % 2]}\n' for k, cell in enumerate(cells))
    return read(f"x,y\n{rows}", **options).features["x"].tolist()


@pytest.mark.parametrize("step", [1, -1])
def test_thousands_that_begin_late_in_a_column(step):
    amounts = list(range(100, 1600, 5))[::step]
    rows = "".join(f"{n:,};0,5;{'ab'[n % 2]}\n".replace(",", ".", n >= 1000) for n in amounts)
    assert read(f"x;share;y\n{rows}").features["x"].tolist() == amounts


def test_dropped_and_text_columns_do_not_settle_the_decimal_mark():
    text = 'x,tags,note,y\n1.250,"1,2","1,2",a\n2.500,"3,4",none given,b\n'
    assert read(text, drop=["tags"]).features["x"].tolist() == [1.25, 2.5]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_stored_number_is_never_parsed(name):
    frame = pd.DataFrame({"x": [1.234, 2.345], "typed": ["1,5", "2,5"], "y": ["a", "b"]})
    if name.endswith("xlsx"):
        frame.assign(mixed=[1.234, "1,5"]).to_excel(name, index=False)
        assert read_dataset(name, "y").features["mixed"].tolist() == [1.234, 1.5]
    else:
        frame.to_parquet(name)
    for decimal in (None, ","):
        features = read_dataset(name, "y", decimal=decimal).features
        assert features[["x", "typed"]].to_numpy().tolist() == [[1.234, 1.5], [2.345, 2.5]]


def test_classes_with_grouped_thousands_stay_as_typed():
    labels = read('x,y\n1,500\n2,"1,000"\n3,"2,000"\n').labels
    assert labels.tolist() == ["500", "1,000", "2,000"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2024-01-15", "2024-01-16 12:00:00", "NA"], [DAY, DAY + 1.5, np.nan]),
        (["2024-01-15T02:00:00+02:00", "2024-01-15T06:00:00Z"], [DAY, DAY + 0.25]),
        (["15/01/2024", "1/2/2024"], [DAY, DAY + 17]),
        (["1/15/24", "1/2/24 6:00 PM"], [DAY, DAY - 12.25]),
        (["01.02.2024", "02.02.2024"], [DAY + 17, DAY + 18]),
        (["15 Jan 2024", "January 16, 2024", "17-Jan-24"], [DAY, DAY + 1, DAY + 2]),
        (["2024/1/15", "2024/01/16"], [DAY, DAY + 1]),
        (["13:45", "1:45:00 PM", "12:00 am"], [13.75, 13.75, 0]),
        (["72.5 kg", "80kg", "", "61"], [72.5, 80, np.nan, 61]),
        (["1,5 m²", "12 m²"], [1.5, 12]),
        (["-$1,200.50", "$3", "4"], [-1200.5, 3, 4]),
        (["12.5%", "0.5"], [0.125, 0.5]),
    ],
)
def test_dates_times_and_amounts_are_numbers(cells, values):
    np.testing.assert_array_equal(column(cells), values)


@pytest.mark.parametrize(
    "cells", [["1st", "2nd"], ["A1", "A2"], ["1.2.3", "1.10.2"], ["May", "June"], ["1-5", "6-9"]]
)
def test_what_only_resembles_them_stays_text(cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "01/03/2024"], "row 2.* Set `day_first`"),
        ([f"2024-02-{day}" for day in range(10, 31)], "row 22.*'2024-02-30'.* is not a date"),
        ([f"{n} {'lb' if n % 2 else 'kg'}" for n in range(60)], "another unit"),
        (["$5", "€5"], "another unit"),
        ([*range(900, 920), "1.5k"], "row 22.* is not a number without a unit"),
        (["5", "#DIV/0!"], "row 3.* a spreadsheet's error"),
    ],
)
def test_what_stays_open_is_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        column(cells)


def test_the_order_of_day_and_month_is_stated_or_shown_by_another_column():
    assert column(["01/02/2024", "01/01/2024"], day_first=False) == [DAY - 13, DAY - 14]
    features = read("x,end,y\n01/02/2024,15/02/2024,a\n01/01/2024,02/02/2024,b\n").features
    assert features["x"].tolist() == [DAY + 17, DAY - 14]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    del book["Sheet"]
    return book


@pytest.mark.parametrize(("cell", "message"), [("=1+1", "no stored value"), ("#REF!", "#REF!")])
def test_a_workbooks_faulty_cell_is_named_if_its_column_is_used(cell, message):
    workbook([["x", "z", "y"], [1, 1, "a"], [cell, 2, "b"]]).save("t.xlsx")
    with pytest.raises(ValueError, match=f"row 3, column 'x'.*{message}"):
        read_dataset("t.xlsx", "y")
    assert len(read_dataset("t.xlsx", "y", drop=["x"]).labels) == 2


def test_a_hidden_sheet_is_passed_over():
    book = workbook([["x", "y"], [0, "old"], [0, "older"]], [["x", "y"], [1, "a"], [2, "b"]])
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    book.save("t.xlsx")
    assert read_dataset("t.xlsx", "y").labels.tolist() == ["a", "b"]


@pytest.mark.parametrize("ends", [('"so', '"he'), ('"so', 'six foot 2"')])
def test_stray_quotes_lose_no_row(ends):
    rows = [[str(k), "word", "ab"[k % 2]] for k in range(400)]
    rows[100][1], rows[250][1] = ends
    lines = [["x", "note", "y"], *rows]
    assert len(read("\n".join(map("\t".join, lines)), "t.tsv").labels) == 400
    with pytest.raises(ValueError, match="row 102 opens a quote that takes in the next 150"):
        read("\n".join(map(",".join, lines)))


ARFF = "@relation t\n@attribute x {kind}\n@attribute y {{a,b}}\n@data\n{rows}\n"
MANY = "{" + ", ".join(f"value{k}" for k in range(32)) + "} % a comment"


@pytest.mark.parametrize(
    ("kind", "rows", "values"),
    [
        ("integer", "0.7,a\n2,b", [0.7, 2]),
        ("date", "2024-01-15T00:00:00,a\n2024-01-15T12:00:00,b", [DAY, DAY + 0.5]),
        ('date "dd/MM/yyyy HH:mm"', '"01/02/2024 00:00",a\n?,b', [DAY + 17, np.nan]),
        ("\tnumeric\t% size", "1\ta % first\n2,\tb", [1, 2]),
        (MANY, "value3,a\nvalue31,b", ["value3", "value31"]),
        ("{1,2}", "1,a\n2,b", ["1", "2"]),
        ("string", "'it\\'s 5%',a\n\"p, q\",b", ["it's 5%", "p, q"]),
        ("real", "{0 1.5}\n{1 b}", [1.5, 0]),
    ],
)
def test_arff_as_weka_reads_it(kind, rows, values):
    data = read(ARFF.format(kind=kind, rows=rows), "t.arff")
    np.testing.assert_array_equal(data.features["x"], values)
    assert data.labels.tolist() == ["a", "b"]


def test_arff_weights_and_faults_are_named():
    weighted = read(ARFF.format(kind="real", rows="1,a,{5}\n2,b"), "t.arff")
    assert weighted.sample_weight.tolist() == [5, 1]
    with pytest.raises(ValueError, match="the weight of row 6"):
        read(ARFF.format(kind="real", rows="1,a,{5}\n2,b,{-1}"), "t.arff")
    for rows, message in [("1,a\n2,c", "row 6, column 'y'"), ("1,a\n2", "row 6 has 1 values")]:
        with pytest.raises(ValueError, match=message):
            read(ARFF.format(kind="real", rows=rows), "t.arff")


def test_packed_files_and_parquet_lists():
    frame, text = pd.DataFrame({"x": [1.5, 2], "y": ["a", "b"]}), b"x,y\n1.5,a\n2,b\n"
    frame.to_parquet("t.parquet.gzip", compression="gzip")
    Path("t.csv.bz2").write_bytes(bz2.compress(text))
    Path("t.csv.xz").write_bytes(lzma.compress(text))
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("inner.csv", text)
    for path in list(Path().iterdir()):
        assert read_dataset(str(path), "y").features["x"].tolist() == [1.5, 2]
    frame.assign(tags=[[1], [2, 3]]).to_parquet("lists.parquet")
    with pytest.raises(ValueError, match="column 'tags' holds lists"):
        read_dataset("lists.parquet", "y")
    assert list(read_dataset("lists.parquet", "y", drop=["tags"]).features) == ["x"]
    with pytest.raises(ValueError, match="has no column 'size', only 'x', 'y'"):
        read_dataset("t.zip", "y", drop=["size"])


ROWS = st.lists(
    st.tuples(
        st.integers(-(10**7), 10**7),
        st.integers(0, 2 * 10**6),
        st.dates(dt.date(1950, 1, 1), dt.date(2100, 1, 1)),
        st.sampled_from(["red", "NA", "é ü", "a;b", "x,y"]),
    ),
    min_size=1,
    max_size=150,
)


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


@settings(max_examples=60)
@given(
    ROWS,
    st.sampled_from(["csv", "european.csv", "us.tsv", "xlsx", "parquet", "csv.gz"]),
    st.randoms(use_true_random=False),
)
def test_order_and_format_never_change_a_value(tmp_path_factory, rows, form, random):
    rows = [(1, 7, dt.date(2024, 1, 15), "red"), *rows]  # This one settles each convention.
    random.shuffle(rows)
    truth = pd.DataFrame(rows, columns=["amount", "count", "day", "word"])
    truth = truth.assign(amount=truth["amount"] / 4, y=[f"c{k % 2}" for k in range(len(rows))])
    frame, path = truth[random.sample(list(truth), 5)], tmp_path_factory.mktemp("t") / f"t.{form}"
    if form == "european.csv":
        written = {"amount": frame["amount"].map(lambda amount: f"{european(amount)} €")}
        written |= {"count": frame["count"].map(european)}
        written |= {"day": frame["day"].map("{:%d.%m.%Y}".format)}
        frame.assign(**written).to_csv(path, sep=";", index=False)
    elif form == "us.tsv":
        written = {"count": frame["count"].map("{:,}".format)}
        written |= {"day": frame["day"].map("{0.month}/{0.day}/{0.year}".format)}
        frame.assign(**written).to_csv(path, sep="\t", index=False)
    else:
        write = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(form, frame.to_csv)
        write(path, index=False)
    data = read_dataset(str(path), "y")
    days = [(day - dt.date(1970, 1, 1)).days for day in truth["day"]]
    assert data.features.assign(y=data.labels).to_dict("list") == truth.assign(day=days).to_dict(
        "list"
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["59:30", "1:02:00", "30:00"], [59.5 / 60, 62 / 60, 0.5]),
        (["1 year", "2 years", "30 years"], [1, 2, 30]),
        (["02Jan1970", "1970-Feb-01", "03/1970", "1970/04"], [1, 31, 59, 90]),
    ],
)
def test_further_spellings(tmp_path, cells, expected):
    pd.DataFrame({"x": cells, "y": 0}).to_csv(tmp_path / "t.csv", index=False)
    values = read_columns(read_table(tmp_path / "t.csv"), ["x"], {})[0]["x"]
    assert values.tolist() == pytest.approx(expected)


def test_arff_dates_with_mixed_offsets():
    rows = "2024-01-15T01:00:00+0100,a\n2024-01-14T19:00:00-0500,b"
    data = read(ARFF.format(kind="date \"yyyy-MM-dd'T'HH:mm:ssZ\"", rows=rows), "t.arff")
    assert data.features["x"].tolist() == [DAY, DAY]


def test_merged_cells_hold_their_value_in_every_row():
    book = openpyxl.Workbook()
    for row in [
        ["Sales"],
        ["shop", "x", "y"],
        ["north", 1, "a"],
        [None, 2, "b"],
        ["south", 3, "a"],
    ]:
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A3:A4")
    book.save("t.xlsx")
    assert read_dataset("t.xlsx", "y").features["shop"].tolist() == ["north", "north", "south"]


@pytest.mark.parametrize("name", ["t.parquet", "export"])
def test_a_parquet_folder_is_one_table(name):
    frame = pd.DataFrame({"x": [1.5, 2, 3], "y": ["a", "b", "a"], "year": [2023, 2024, 2024]})
    frame.to_parquet(name, partition_cols="year")
    Path(name, "_SUCCESS").touch()
    features = read_dataset(name, "y").features
    assert features.to_dict("list") == {"x": [1.5, 2, 3], "year": [2023, 2024, 2024]}
