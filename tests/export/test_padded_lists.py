"""The dense forms of the operations on lists."""

import numpy as np
from onnx_graphs import compile_model, pad_collection, trace_function

from seplimit.data.lists import ListCollection
from seplimit.export.padded_lists import PaddedList
from seplimit.learners.element_geometry import Geometry
from seplimit.learners.element_observables import sort_elements


def make_collection(values, lengths):
    columns = ((0, 1, 2, 3, 4), (0, 8, 7, 6, 5))
    return ListCollection(("a", "b"), columns, np.append(0, np.cumsum(lengths)), values.astype("f"))


def run_on_lists(function, collection):
    def trace(values, lengths):
        return function(PaddedList.from_lengths(values, lengths, collection))

    arrays = pad_collection(collection)
    return compile_model(trace_function(trace, *arrays, dynamic_axes=[2, 1]))(*arrays)


def test_summaries_skip_nan_and_are_zero_without_values():
    rng = np.random.default_rng(0)
    lengths = np.arange(200) % 4
    values = rng.choice([np.nan, np.nan, np.inf, -np.inf, -999, 0, 2.5], (lengths.sum(), 2))
    collection = make_collection(values, lengths)
    expected = dict(collection.compute_summaries())

    def summarize(padded):
        columns, summaries = padded.compute_summaries()
        return summaries[:, np.argsort(columns)]

    np.testing.assert_allclose(
        run_on_lists(summarize, collection).T, [expected[i] for i in range(9)]
    )


def test_tied_weights_are_ordered_as_in_training():
    rng = np.random.default_rng(1)
    lengths = np.arange(100)
    values = np.column_stack([rng.integers(1, 4, lengths.sum()), rng.normal(size=lengths.sum())])
    collection, geometry = make_collection(values, lengths), Geometry({"pt": 0})
    order = sort_elements(collection, geometry.compute_coordinates(collection.values)[0])
    padded = run_on_lists(lambda padded: padded.sort_elements(geometry)[0], collection)
    is_occupied = np.arange(padded.shape[1]) < lengths[:, None]
    np.testing.assert_array_equal(padded[is_occupied], collection.values[order])
