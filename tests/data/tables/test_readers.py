import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensel.data.tables.datasets import read_dataset

CLEAN = "size,count,kind,label\n1.5,1200,a b,None\n-0.25,3,NA,yes\n,17,,None\n12.75,4,é,yes\n"
FRAME = pd.DataFrame(
    {
        "size": [1.5, -0.25, np.nan, 12.75],
        "count": [1200.0, 3, 17, 4],
        "kind": pd.Series(["a b", "NA", None, "é"], dtype=object),
        "label": ["None", "yes", "None", "yes"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": EUROPEAN,
    "grouped thousands": EUROPEAN.replace("1200", "1.200"),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Survey, 2020\n\n" + CLEAN,
    "padded title": "Survey;;;\n;;;\n" + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",a b", ', "a b"'),
    "letter case": CLEAN.replace("label", "LABEL "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other marks for missing": CLEAN.replace(",17,", "N/A,17,?"),
    "currency": CLEAN.replace("1200", '"$1,200"'),
    "row index": FRAME.to_csv(),
}


def check(path):
    data = read_dataset(str(path), "label")
    pd.testing.assert_frame_equal(data.features, FRAME.drop(columns="label"))
    assert data.labels.tolist() == FRAME["label"].tolist()


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it(form, tmp_path):
    (path := tmp_path / "mes données.csv").write_bytes(FORMS[form].encode())
    check(path)


def test_other_formats(tmp_path):
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress(FORMS["tabs"].encode()))
    FRAME.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
        pd.DataFrame({"Read me": ["Notes"]}).to_excel(writer, sheet_name="Notes", index=False)
        FRAME.to_excel(writer, sheet_name="Data", startrow=2, startcol=1, index=False)
        writer.sheets["Data"]["A1"] = "A title"
    (tmp_path / "t.arff").write_text(
        "% A comment\n@relation t\n@attribute size real\n@attribute count numeric\n"
        "@attribute kind {'a b',NA,é}\n@attribute label {None,yes}\n@data\n"
        "1.5,1200,'a b',None\n-0.25,3,NA,yes\n?,17,?,None\n12.75,4,é,yes\n"
    )
    for path in tmp_path.iterdir():
        check(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("label", "lable"), "has no target 'label'; did you mean 'lable'"),
        (CLEAN.replace("NA,yes", "NA,"), "row 3, column 'label' has no class"),
        (CLEAN.replace("NA,yes", "NA"), "row 3 has 3 cells, but the header has 4"),
        (CLEAN.replace("NA,yes", "NA,yes,1"), "row 3 has 5 cells"),
        ("T\n\n" + CLEAN.replace("-0.25", "-inf"), "row 5, column 'size' .* is infinite"),
        (CLEAN.replace("NA,yes", 'NA,"yes'), "row 3 opens a quote"),
        (CLEAN + CLEAN, "row 6 repeats the header"),
        (CLEAN.replace("count", "size"), "two columns are named 'size'"),
        (CLEAN.encode("latin-1"), "row 5 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("x;label\n1.200;a\n3;b\n", "row 2, column 'x' .* Set `decimal`"),
        ("x,label\n" + "1,a\n2,b\n" * 9 + "2o,b\n", "row 20, column 'x' .* not a number"),
        ("x,label\n" + "".join(f"1,{k / 7}\n" for k in range(50)), "'label' is continuous"),
        ("x,label\n1,0\n2,NA\n3,1\n", "row 3, column 'label' .* has no class"),
        ("x,label\n1,Yes\n2,yes\n3,no\n", "row 2, column 'label' .* another letter case"),
        ("x,label\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_bad_files_name_the_place_and_the_cause(content, message, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        read_dataset(str(path), "label")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.arff"])
def test_a_file_that_is_not_what_its_name_says(name, tmp_path):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match=name):
        read_dataset(str(tmp_path / name), "label")


def test_a_test_file_follows_the_training_file(tmp_path):
    (tmp_path / "a.csv").write_text("zip,n,home,y\n01,1,p,0\nx,2,q,1\n")
    (tmp_path / "b.csv").write_text("Y;N;home;zip\n2;3,5;r;01\n1;4;s;02\n")
    paths = [str(tmp_path / "a.csv"), "y", str(tmp_path / "b.csv")]
    data = read_dataset(*paths, group="home")
    assert data.features.to_dict("list") == {"zip": ["1", "x", "1", "2"], "n": [1, 2, 3.5, 4]}
    assert data.samples().target.classes.tolist() == [0, 1]
    assert data.samples().y.tolist() == [0, 1, 2, 1]
    with pytest.raises(ValueError, match="must not straddle"):
        read_dataset(*paths, group="zip")


def test_a_test_file_of_another_dialect_is_not_guessed_at(tmp_path):
    (tmp_path / "a.tsv").write_text("n\ty\n1,5\ta\n5.123\tb\n")
    (tmp_path / "b.tsv").write_text("n\ty\n5.123\tb\n")
    (tmp_path / "b.csv").write_text("n,y\n5.123,b\n")
    data = read_dataset(str(tmp_path / "a.tsv"), "y", str(tmp_path / "b.tsv"))
    assert data.features["n"].tolist() == [1.5, 5123, 5123]
    with pytest.raises(ValueError, match=r"b\.csv.*Set `decimal`"):
        read_dataset(str(tmp_path / "a.tsv"), "y", str(tmp_path / "b.csv"))


WORDS = st.text("abé ,;\"'\n|=", min_size=1, max_size=6).map(lambda text: f"w{text}w")
ROWS = st.lists(st.tuples(st.integers(-(10**6), 10**6), WORDS, WORDS), min_size=1, max_size=8)


@given(
    ROWS, st.sampled_from(["\t.", ",.", ";,", ";.", ",,", "|."]), st.sampled_from(["", "Title\n\n"])
)
def test_any_table_survives_any_dialect(tmp_path_factory, rows, dialect, title):
    frame = pd.DataFrame(rows, columns=["n", "word", "label"]).assign(n=lambda f: f["n"] / 4)
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text(title + frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1]))
    data = read_dataset(str(path), "label")
    assert data.features.assign(label=data.labels).to_dict("list") == frame.to_dict("list")


@given(st.text('ab1.,;"\n -', max_size=30))
def test_any_text_is_read_or_refused_with_the_file_named(tmp_path_factory, body):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text("x,label\n" + body)
    try:
        data = read_dataset(str(path), "label")
    except ValueError as error:
        assert "t.csv" in str(error)
    else:
        assert 0 < len(data.labels) <= len(body.splitlines())
