"""Columns of lists in a sample."""

import tracemalloc

import awkward as ak
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seplimit import InputError
from seplimit.data.conversion import convert_to_frame
from seplimit.data.event_arrays import ColumnRole
from seplimit.data.sample import Sample
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.table_source import TableSource

Y = np.arange(200) % 2
SUMMARY_NAMES = ("Length$(v)", "Sum$(v)", "Min$(v)", "Max$(v)", "Sum$(sq(v))")


def make_lists(lengths, seed=0, dtype=np.float32):
    values = np.random.default_rng(seed).normal(size=np.sum(lengths)).astype(dtype)
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths)), values)


def make_table():
    jet_counts, muon_counts = np.random.default_rng(0).poisson(3, (2, len(Y)))
    return pa.table(
        {
            "pt": make_lists(jet_counts, 1),
            "met": np.linspace(0, 1, len(Y)),
            "muon": make_lists(muon_counts, 2),
            "eta": make_lists(jet_counts, 3),
            "pulse": make_lists(np.full(len(Y), 3), 4),
        }
    )


def get_elements(collection, field):
    return [
        part.tolist() for part in np.split(collection.values[:, field], collection.offsets[1:-1])
    ]


def assert_same_events(x, lists, expected):
    np.testing.assert_array_equal(x, expected.x)
    for actual, collection in zip(lists, expected.lists, strict=True):
        assert actual.names == collection.names
        assert actual.summary_columns == collection.summary_columns
        np.testing.assert_array_equal(actual.offsets, collection.offsets)
        np.testing.assert_array_equal(actual.values, collection.values)


def assert_names_are_expressions(table, sample):
    types = dict(zip(table.column_names, table.schema.types, strict=True))
    source = TableSource("events", table.column_names, column_types=types)
    for name, column in zip(sample.names, sample.x.T, strict=True):
        expected = ColumnExpression(name, source, "variable").evaluate_numbers(table)
        np.testing.assert_allclose(column, expected, atol=1e-9, rtol=1e-12, err_msg=name)


def test_fields_of_equal_length_form_a_collection():
    table = make_table()
    sample = Sample.from_arrays(table, Y)
    jets, muons = sample.lists
    assert (jets.names, muons.names) == (("pt", "eta"), ("muon",))
    assert jets.values.dtype == np.float32
    assert get_elements(jets, 1) == table["eta"].to_pylist()
    assert sample.variables == ("pt", "met", "muon", "eta", "pulse")
    assert sample.variable_columns[3] == jets.summary_columns[1]
    assert sample.names[-3:] == ("pulse[0]", "pulse[1]", "pulse[2]")
    assert len(sample.summary_columns) == 14
    assert sample.notes == ()
    assert_names_are_expressions(table, sample)


@pytest.mark.parametrize(
    "convert",
    [
        ak.from_arrow,
        polars.from_arrow,
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(Y),
        lambda table: pa.concat_tables([table[:70], table[70:]]),
        lambda table: table.to_pydict(),
        lambda table: {name: table[name] for name in table.column_names},
        lambda table: {name: ak.from_arrow(table[name]) for name in table.column_names},
        lambda table: polars.from_arrow(table).to_dict(),
        lambda table: table.to_pydict() | {"pulse": np.array(table["pulse"].to_pylist())},
    ],
)
def test_list_types_match_arrow(convert):
    table = make_table()
    expected = Sample.from_arrays(table, Y)
    actual = Sample.from_arrays(convert(table), Y)
    assert actual.names == expected.names
    assert_same_events(actual.x, actual.lists, expected)
    assert_same_events(*expected.encoding.transform_with_lists(convert(table)), expected)


@pytest.mark.parametrize("convert", [dict, ak.Array, pa.table, polars.DataFrame, pd.DataFrame])
def test_members_of_records_are_fields(convert):
    jets = [
        [{"pt": 2.5, "is_b": True}, {"pt": 4.0, "is_b": None}],
        [],
        None,
        [{"pt": 1.0, "is_b": False}],
    ]
    [collection] = Sample.from_arrays(convert({"jets": jets * 50}), Y).lists
    assert collection.names == ("jets.pt", "jets.is_b")
    np.testing.assert_array_equal(collection[:4].values, [[2.5, 1], [4, np.nan], [1, 0]])
    assert collection[:4].lengths.tolist() == [2, 0, 0, 1]


def test_bare_awkward_lists_are_variables():
    values = ak.from_arrow(make_table()["pt"])
    assert Sample.from_arrays(values, Y).lists[0].names == ("0",)
    assert Sample.from_arrays(ak.zip({"a": values, "b": -values}), Y).lists[0].names == ("a", "b")


def test_arrays_may_differ_in_type():
    arrays = [np.array([]), np.array([1, 2], ">i4"), np.array([0.5], np.float32), np.nan] * 50
    sample = Sample.from_arrays(pd.DataFrame({"v": arrays}), Y)
    assert sample.x[:4, 1].tolist() == [0, 3, 0.5, 0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.none() | st.lists(st.none() | st.floats(-1e3, 1e3) | st.just(np.nan)), min_size=2)
)
def test_summaries_equal_their_expressions(lists):
    table = pa.table({"v": pa.array([[1.0], [2.0, 3.0], *lists], pa.list_(pa.float64()))})
    sample = Sample.from_arrays(table, np.arange(len(table)) % 2, min_class_size=1)
    assert sample.names == SUMMARY_NAMES
    assert_names_are_expressions(table, sample)


def test_regular_nesting_is_flattened():
    rng = np.random.default_rng(0)
    images = rng.normal(size=(len(Y), 2, 3))
    hits = [rng.normal(size=(count, 2)) for count in rng.poisson(2, len(Y))]
    sample = Sample.from_arrays({"image": images, "hit (cm)": hits}, Y)
    assert sample.names[4] == "image[1][1]"
    assert sample.lists[0].names == ("`hit (cm)`[][0]", "`hit (cm)`[][1]")
    np.testing.assert_array_equal(sample.lists[0].values, np.concatenate(hits))
    table = pa.table({"image": images.tolist(), "hit (cm)": [part.tolist() for part in hits]})
    assert_names_are_expressions(table, sample)


def test_absent_list_of_fixed_length_is_missing():
    sample = Sample.from_arrays({"v": [[1, 2], None, [3, 4], [5, 6]] * 50}, Y)
    np.testing.assert_array_equal(sample.x[:3], [[1, 2], [np.nan, np.nan], [3, 4]])


def test_few_equal_lengths_join_only_related_names():
    lengths = np.arange(len(Y)) < 3
    names = ["Muon_pt", "Tau_pt", "log(Muon_iso)"]
    sample = Sample.from_arrays({name: make_lists(lengths) for name in names}, Y)
    assert [collection.names for collection in sample.lists] == [(names[0], names[2]), (names[1],)]


def test_lengths_are_compared_in_every_event():
    lengths = np.arange(len(Y)) % 5
    x = {"jet_a": make_lists(lengths), "jet_b": make_lists([*lengths[:-1], 0])}
    assert len(Sample.from_arrays(x, Y).lists) == 2


def test_given_summary_is_not_repeated():
    table = make_table().select(["pt"])
    table = table.append_column("Sum$(pt)", [Sample.from_arrays(table, Y).x[:, 1]])
    sample = Sample.from_arrays(table, Y)
    assert sample.variable_columns == [(0, 1, 2, 3, 4), (1,)]


def test_lists_follow_rows_and_columns():
    table = make_table()
    sample = Sample.from_arrays(table, Y).add_columns(ColumnRole.SCORE, {"score": 1.0 * Y})
    rows = np.array([7, 3, 3, 150])
    subset = sample.select_rows(rows).select_named_columns(["pulse", "eta"])
    [collection] = subset.lists
    assert subset.variables == ("pulse", "eta")
    assert get_elements(collection, 0) == table["eta"].take(rows).to_pylist()
    assert subset.names[collection.summary_columns[0][1]] == "Sum$(eta)"
    new_events = table.select(["eta", "pulse"]).take(rows)
    assert_same_events(*subset.encoding.transform_with_lists(new_events), subset)
    one_summary = sample.select_named_columns(["Max$(muon)"])
    assert one_summary.lists == ()
    assert_same_events(*one_summary.encoding.transform_with_lists(table), one_summary)


@pytest.mark.parametrize("lists", [[[]], [None], [[2.0]], [[1.0, 2.0], [3.0, 4.0]]])
def test_few_new_events_stay_lists(lists):
    encoding = Sample.from_arrays({"v": make_table()["pt"]}, Y).encoding
    x, [collection] = encoding.transform_with_lists({"v": lists})
    assert get_elements(collection, 0) == [elements or [] for elements in lists]
    assert x[:, 1].tolist() == [sum(elements or []) for elements in lists]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"eta": [[1.0]]}, "'pt' and 'eta' had equal lengths.*event 1"),
        ({"pulse": [[1.0]]}, "'pulse' had 3 elements.*has 1 in event 1"),
        ({"pulse": [1.0]}, "'pulse' held lists"),
        ({"met": [[1.0]]}, "'met' holds lists"),
        ({"muon": [[[1.0, 2.0]]]}, "'muon' must have the shape"),
    ],
)
def test_new_events_of_another_shape_are_rejected(change, message):
    encoding = Sample.from_arrays(make_table(), Y).encoding
    event = {"pt": [[]], "met": [0.0], "muon": [[]], "eta": [[]], "pulse": [[1.0, 2.0, 3.0]]}
    with pytest.raises(InputError, match=message):
        encoding.transform(event | change)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([[[1.0], [2.0, 3.0]], []], r"'v' holds lists of lists of varying length.*v\[\]\[0\]"),
        ([["e"], []], "'v' holds lists of text"),
        ([[b"e"], []], "'v' holds list.*not numbers"),
        ([[1.0], 2.0], "'v' must hold the same kind of list"),
        ([np.zeros(2001)] * 2, "2,001 columns.*fixed length"),
    ],
)
def test_unsupported_lists_are_rejected(lists, message):
    with pytest.raises(InputError, match=message):
        Sample.from_arrays({"v": lists * 100}, Y)


@pytest.mark.parametrize("store", [lambda values: values.round(2), np.float32])
def test_elements_are_rounded_to_the_coarser_class(store):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=count) for count in rng.poisson(8, len(Y))]
    x = {"v": [store(values) if label else values for values, label in zip(arrays, Y, strict=True)]}
    sample = Sample.from_arrays(x, Y)
    np.testing.assert_array_equal(sample.lists[0].values[:, 0], store(np.concatenate(arrays)))
    assert [note[:11] for note in sample.notes] == ["Rounded 'v'"]
    assert_same_events(*sample.encoding.transform_with_lists({"v": arrays}), sample)


def test_lengths_that_differ_by_class_cause_no_rounding():
    y = np.arange(2000) % 2
    assert Sample.from_arrays({"v": make_lists(1 + 20 * y)}, y).notes == ()


def test_class_without_elements_is_accepted():
    sample = Sample.from_arrays({"v": make_lists(3 * Y), "empty": make_lists(0 * Y)}, Y)
    assert [len(collection.values) for collection in sample.lists] == [300, 0]


def test_matrix_of_text_is_rejected():
    with pytest.raises(InputError, match=r"'v' have shape \(200, 2\)"):
        Sample.from_arrays({"v": np.full((len(Y), 2), "e")}, Y)


def test_memory_is_independent_of_the_longest_list():
    lengths = np.append(np.ones(1999, int), 100_000)
    frame = convert_to_frame({"v": make_lists(lengths)})
    tracemalloc.start()
    Sample.from_arrays(frame, np.arange(2000) % 2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 100 * lengths.sum()


@pytest.mark.parametrize("has_scalar", [False, True])
def test_empty_events_are_not_duplicates(has_scalar):
    lengths = np.where(np.arange(len(Y)) < 12, 0, 2 + np.arange(len(Y)) % 5)
    x = {"v": make_lists(lengths)} | ({"met": np.sqrt(np.arange(len(Y)))} if has_scalar else {})
    assert Sample.from_arrays(x, Y).group_duplicates().groups is None


def test_oversampled_events_are_grouped():
    rows = np.arange(2 * len(Y)) % len(Y)
    sample = Sample.from_arrays(make_table().select(["pt", "met"]).take(rows), Y[rows])
    assert (sample.lists[0].lengths == 0).any()
    np.testing.assert_array_equal(sample.group_duplicates().groups, rows)
