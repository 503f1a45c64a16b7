"""Delimited text in the dialects that users have, read through `read_events`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st

from seplimit import InputError, read_events
from seplimit.data.encoding import convert_to_floats
from seplimit.io.formats import csv
from seplimit.io.sampling import sample_rows

X, Y = make_shifted_gaussians(300, [1, 2])
X = X.round(5)
TABLE = X.assign(label=Y.astype(int))
CSV_TEXT = TABLE.to_csv(index=False)
HEADER, BODY = CSV_TEXT.split("\n", 1)


def format_with_labels(signal, background):
    return X.assign(label=np.where(Y, signal, background)).to_csv(index=False)


def assert_events_match(events):
    np.testing.assert_array_equal(events.x, X)
    np.testing.assert_array_equal(events.y, Y)


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="events.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


VARIANTS = {
    "tabs": CSV_TEXT.replace(",", "\t"),
    "semicolons": CSV_TEXT.replace(",", ";"),
    "spaces": CSV_TEXT.replace(",", " "),
    "spaces after commas": CSV_TEXT.replace(",", ", "),
    "decimal comma": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal comma": TABLE.to_csv(index=False, decimal=","),
    "byte-order mark and CRLF": "\ufeff" + CSV_TEXT.replace("\n", "\r\n"),
    "empty rows": "\n" + CSV_TEXT.replace("\n", "\n\n,,\n", 3) + ",,\n\n",
    "title": "Run 7, all events\n\n" + CSV_TEXT,
    "padded title": "Run 7,,\n" + CSV_TEXT,
    "commented header": "# " + CSV_TEXT,
    "upper-case header": HEADER.upper() + "\n" + BODY,
    "last separator": CSV_TEXT.replace("\n", ",\n"),
    "CR": CSV_TEXT.replace("\n", "\r"),
    "padded columns": TABLE.to_string(index=False, float_format=str) + "\n",
    "padded around commas": CSV_TEXT.replace(",", "  ,  "),
    "spaces and decimal comma": TABLE.to_csv(index=False, sep=" ", decimal=","),
    "NumPy's header": "# synthetic\n# " + CSV_TEXT.replace(",", " "),
    "title of as many fields": "Run 7, all events, 2024\n" + CSV_TEXT,
    "title of numbers": "2024\n" + CSV_TEXT,
    "last separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "pandas' index": TABLE.to_csv(),
    "numbered columns": "0,1,label\n" + BODY,
    "everything quoted": TABLE.to_csv(index=False, quoting=1),
    "±1": format_with_labels("+1", "-1"),
    "true and false": format_with_labels("TRUE", "false"),
    "s and b": format_with_labels("s", "B"),
    "words in mixed case": format_with_labels("Signal", "background").replace(
        "Signal", "SIGNAL", 5
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_dialect_variants_read_identically(write_file, variant):
    assert_events_match(read_events(write_file(VARIANTS[variant]), label="label"))


def test_headerless_columns_are_numbered(write_file):
    events = read_events(write_file(BODY), label=2)
    assert_events_match(events)
    assert list(events.x) == ["0", "1"]


def test_column_order_may_differ_between_files(write_file):
    parts = X[Y][:50], X[Y][50:][["x2", "x1"]], X[~Y]
    files = [write_file(part.to_csv(index=False), f"{i}.csv") for i, part in enumerate(parts)]
    events = read_events(signal=files[:2], background=files[2])
    np.testing.assert_array_equal(events.x, pd.concat([X[Y], X[~Y]]))
    np.testing.assert_array_equal(events.y, np.sort(Y)[::-1])


@pytest.mark.parametrize("variant", ["tabs", "padded columns", "decimal comma", "empty rows", "CR"])
def test_block_size_does_not_affect_result(write_file, monkeypatch, variant):
    monkeypatch.setattr(csv, "BLOCK_BYTES", 500)
    assert_events_match(read_events(write_file(VARIANTS[variant]), label="label"))
    with pytest.raises(
        InputError, match=f"line {len(VARIANTS[variant].splitlines()) + 1} of .* has 1 fields"
    ):
        read_events(write_file(VARIANTS[variant] + "end"), label="label")


def test_integer_column_is_promoted_to_float(write_file):
    events = read_events(write_file("x,y\n" + "0,1\n2,0\n" * 150 + "−2.5,1\n NA ,0\n"), label="y")
    np.testing.assert_array_equal(events.x["x"], [0, 2] * 150 + [-2.5, np.nan])


def test_missing_events_are_kept_and_empty_rows_skipped(write_file):
    incomplete = X.assign(x1=X["x1"].where(Y))
    background = write_file(X.to_csv(index=False) + ",\n" * 30, "b.csv")
    for frame in (incomplete, incomplete[["x1"]], incomplete.assign(x2=incomplete["x1"])):
        signal = write_file(frame.to_csv(index=False))
        events = read_events(signal=signal, background=background, variables="x1")
        np.testing.assert_array_equal(events.x["x1"], [*incomplete["x1"], *X["x1"]])


def test_categories_differing_in_case_are_noted(write_file):
    file = write_file(TABLE.assign(channel=["ee", "EE", "mumu"] * 100).to_csv(index=False))
    assert "'ee' and 'EE'" in read_events(file, label="label").notes[0]


@pytest.mark.parametrize(
    ("cut", "is_selected"),
    [
        ("x1 > 0 && abs(X2) < 1", (X["x1"] > 0) & (X["x2"].abs() < 1)),
        ("!(x1 > 0) || `x2` >= 1e0", (X["x1"] <= 0) | (X["x2"] >= 1)),
        ("0 < x1 < 1 and label", X["x1"].between(0, 1) & Y),
    ],
)
def test_cut_selects_events(write_file, cut, is_selected):
    events = read_events(write_file(CSV_TEXT), label="label", variables=["x1"], cut=cut)
    np.testing.assert_array_equal(events.x["x1"], X["x1"][is_selected])
    assert events.notes == [f"The cut kept {is_selected.sum()} of 300 events."]


@given(st.integers(1, 400), st.integers(1, 300), st.integers(0, 99))
def test_sample_is_independent_of_batch_size(events, size, seed):
    whole = pa.table({"row": range(300)})
    batches = (whole.slice(start, size) for start in range(0, 300, size))
    rows = pa.concat_tables(sample_rows(batches, events, seed))
    assert rows == pa.concat_tables(sample_rows([whole], events, seed))
    assert len(set(rows["row"].to_pylist())) == min(events, 300)


def test_sample_covers_whole_file(write_file):
    file = write_file(TABLE.sort_values("label").to_csv(index=False))
    assert 30 < read_events(file, label="label", events=100).y.sum() < 70


def test_text_in_numeric_column_is_rejected():
    assert len({*convert_to_floats(pd.Series(["ee", "mumu", "emu", "ee "]))}) == 3
    for stray in ("oops", "1,5", "1.5-"):
        with pytest.raises(InputError, match=f"event 3 has '{stray}'"):
            convert_to_floats(pd.Series(["1", "2.5", stray]))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "has no events"),
        (HEADER + "\n", {}, "has no events"),
        (CSV_TEXT + "1,2\n", {}, "line 302 of .* has 2 fields, not 3"),
        (HEADER + "\n1,2\n" + BODY, {}, "line 2 of .* has 2 fields, not 3"),
        ("x1,label\n" + BODY, {}, "line 1 of .* has 2 fields, but the rows have 3"),
        (HEADER + "\nGeV,,\n" + BODY, {}, "line 2 of .* units"),
        (HEADER + "\nmetres,seconds,class\n" + BODY, {}, "title, and line 2 as the header"),
        (CSV_TEXT + CSV_TEXT, {}, "line 302 of .* repeats the header"),
        (HEADER + "\n1,2,0\n" + CSV_TEXT, {}, "line 3 of .* repeats the header"),
        ("a, a,label\n" + BODY, {}, "two columns named 'a'"),
        ("x,label\n" + "1.5,0\n(1.5),1\n" * 20, {}, r"line 3 of .*'\(1.5\)'"),
        ("x,label\n" + "2.5-,0\n1.5-,1\n" * 20, {}, "event 1 has '2.5-' in column 'x'"),
        (b"\x01\x00\x02\n" * 9, {}, "is not text"),
        (CSV_TEXT + "oops,2,1\n", {}, "'oops' in the numeric column 'x1'"),
        (CSV_TEXT + "1,2,\n", {}, "event 301 has no label"),
        (CSV_TEXT.encode() + b"\x81", {}, "not text in UTF-8, UTF-16 or Windows-1252"),
        ((CSV_TEXT + "1,2\n").encode("utf-16"), {}, "line 302 of .* has 2 fields"),
        ("x\tlabel\n" + "1,234\t0\n5,678\t1\n" * 20, {}, "decimals or thousands"),
        (CSV_TEXT, {"variables": ["x11"]}, "did you mean 'x1'"),
        (CSV_TEXT, {"cut": "x1 > 99"}, "no event passes"),
        (CSV_TEXT, {"cut": "x1 = 2"}, "=="),
        (CSV_TEXT, {"cut": "x1 + 2"}, "not true or false"),
    ],
    ids=range(22),
)
def test_malformed_input_is_rejected(write_file, content, options, message):
    with pytest.raises(InputError, match=message):
        read_events(write_file(content), label="label", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_excel_encodings_are_read(write_file, monkeypatch, encoding):
    monkeypatch.setattr("seplimit.io.formats.csv.BLOCK_BYTES", 25)
    text = "\ufeff" * encoding.endswith("-be") + "z (µm);±§°;y\r\n" + "1,5;é;0\r\n2,5;€;1\r\n" * 9
    events = read_events(write_file(text.encode(encoding)), label="y")
    assert events.x.to_dict("list") == {"z (µm)": [1.5, 2.5] * 9, "±§°": ["é", "€"] * 9}


def test_whitespace_around_text_is_removed(write_file):
    events = read_events(write_file("channel,y\n" + "ee,1\n ee ,0\nmumu,0\n" * 9), label="y")
    assert set(events.x["channel"]) == {"ee", "mumu"}
