"""The inputs of models on lists."""

import numpy as np
import onnxruntime
import pytest

from seplimit import InputError
from seplimit.data.conversion import convert_to_frame
from seplimit.data.sample import Sample
from seplimit.export import signature as signature_module
from seplimit.export.graph import build_model
from seplimit.export.inputs import TracedEvents
from seplimit.export.signature import Signature


@pytest.fixture(scope="module")
def table():
    """Return two collections, vectors, lists of fixed length, and inputs that lists give too."""
    rng = np.random.default_rng(0)
    jet_counts, hit_counts = rng.poisson(2, (2, 100))
    return {
        "Jet_pt": [rng.exponential(50, count) for count in jet_counts],
        "met": rng.exponential(30, 100),
        "hits": [rng.normal(size=(count, 3)) for count in hit_counts],
        "Jet_eta": [rng.normal(size=count) for count in jet_counts],
        "image": rng.normal(size=(100, 2, 3)),
        "vertex": [rng.normal(size=3 if row % 10 else 0) for row in range(100)],
        "Sum$(Jet_pt)": rng.normal(size=100),
    }


@pytest.fixture(scope="module")
def sample(table):
    return Sample.from_arrays(table, np.arange(100) % 2)


@pytest.mark.parametrize("source", ["frame", "sample"])
def test_graph_reproduces_the_encoded_columns(table, sample, source, monkeypatch):
    monkeypatch.setattr(signature_module, "MAX_BATCH_VALUE_COUNT", 1000)
    signature = Signature.from_metadata(Signature.from_encoding(sample.encoding).to_metadata())
    traced = TracedEvents(sample, signature, {})
    model = build_model(traced.inputs, {"columns": traced.x})
    session = onnxruntime.InferenceSession(model.SerializeToString())
    assert {entry.name: entry.shape[1:] for entry in session.get_inputs()} == {
        "x": [2], "list_0": ["max_length_0"], "list_1": ["max_length_1", 3],
        "list_2": ["max_length_0"], "list_3": [2, 3], "list_4": [3], "length_0": [], "length_1": [],
    }  # fmt: skip
    frame = convert_to_frame(table)
    events = signature.read_frame(frame) if source == "frame" else signature.read_sample(sample)
    batches = [*signature.iterate_feeds(events)]
    assert len(batches) > 5
    actual = np.full(sample.x.shape, np.inf)
    for rows, feed in batches:
        [actual[rows]] = session.run(None, feed)
    np.testing.assert_allclose(actual, sample.x, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("Jet_eta", [np.ones(20)] * 100, "'Jet_pt' and 'Jet_eta' had equal lengths in the fit"),
        ("vertex", np.ones((100, 4)), "'vertex' had 3 elements"),
        ("hits", np.ones(100), "'hits' held lists in the fit"),
        ("met", np.ones((100, 2)), "'met' holds lists"),
    ],
)
def test_lists_of_another_shape_are_rejected(table, sample, name, values, message):
    with pytest.raises(InputError, match=message):
        Signature.from_encoding(sample.encoding).read_frame(
            convert_to_frame(table | {name: values})
        )
