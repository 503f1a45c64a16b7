"""Each network of the registry predicts the same in ONNX Runtime as in JAX."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from element_lists import draw_constituents, make_list_frame, make_padded_frame
from onnx_graphs import compile_model, pad_collection, trace_function

from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.registry import BASE_LEARNERS
from seplimit.export.networks import trace_network
from seplimit.export.padded_lists import PaddedList
from seplimit.export.transforms import trace_quantile_transforms
from seplimit.learners import element_encoding
from seplimit.learners.base import TrainingSet

EVENT_COUNT = 1200
BAD_VALUES = [np.nan, np.inf, -np.inf, -999, 0, 1e30]
NETWORKS = {learner.name: learner for learner in BASE_LEARNERS if learner.is_network}


def draw_particles(rng, shape):
    return {
        "pt": 20 + rng.exponential(35, shape),
        "eta": rng.normal(size=shape),
        "phi": rng.uniform(-np.pi, np.pi, shape),
        "charge": rng.choice([-1.0, 1.0], shape),
    }


def draw_met(rng):
    return pd.DataFrame(draw_particles(rng, EVENT_COUNT))[["pt", "phi"]].add_prefix("met_")


def make_columns(rng):
    x = rng.normal(size=(EVENT_COUNT, 12))
    return pd.DataFrame(x), x.sum(axis=1) > 0


def make_oscillation(rng):
    length, energy = rng.uniform(1, 3, (2, EVENT_COUNT))
    tag = rng.choice([-0.1, 0.1, 0.3], EVENT_COUNT)
    y = np.sin(40 * length / energy) * (tag - 0.1) + rng.normal(0, 0.05, EVENT_COUNT) > 0
    return pd.DataFrame({"L": length, "E": energy, "tag": tag}), y


def make_leptons(rng):
    leptons = [
        pd.DataFrame(draw_particles(rng, EVENT_COUNT)).add_prefix(f"lep{i}_") for i in range(4)
    ]
    leptons[3][::5] = -999
    frame = pd.concat([*leptons, draw_met(rng)], axis=1)
    return frame, np.cos(frame.lep0_phi - frame.lep1_phi) > 0


def make_vertices(rng):
    names = [f"{prefix}{axis}" for prefix in ("pv_", "sv_", "b_p") for axis in "xyz"]
    return pd.DataFrame(rng.normal(size=(EVENT_COUNT, 9)), columns=names), None


def make_collections(rng):
    frames = [draw_met(rng)]
    for name, mean in (("Jet", 4), ("Muon", 1)):
        lengths = rng.poisson(mean, EVENT_COUNT)
        lengths[0] = 20
        frames.append(make_list_frame(lengths, **draw_particles(rng, lengths.sum())))
        frames[-1] = frames[-1].add_prefix(f"{name}_")
    return pd.concat(frames, axis=1), None


def make_cartesian_lists(rng):
    lengths = rng.integers(0, 7, EVENT_COUNT)
    px, py, pz = rng.normal(0, 30, (3, lengths.sum()))
    return make_list_frame(lengths, part_px=px, part_py=py, part_pz=pz), None


def make_jets(rng):
    lengths = rng.integers(0, 80, EVENT_COUNT // 4)
    fields = draw_constituents(lengths)
    fields |= {"pid": rng.choice([11, 22, 211], lengths.sum())}
    fields |= {"d0": rng.normal(size=lengths.sum()), "d0Err": rng.random(lengths.sum())}
    return make_list_frame(lengths, **fields), None


def make_hits(rng):
    """Points in space of equal weight, with a time offset in each event."""
    lengths = rng.integers(0, 12, EVENT_COUNT)
    x, y, z, t = rng.normal(size=(4, lengths.sum()))
    t += np.repeat(rng.normal(0, 50, EVENT_COUNT), lengths)
    return make_list_frame(lengths, hit_x=x, hit_y=y, hit_z=z, hit_t=t), None


def make_padded_values(rng):
    lengths = rng.integers(0, 9, EVENT_COUNT)
    return make_padded_frame(lengths, 8, energy=rng.exponential(1, lengths.sum())), None


def make_grid(rng, shape):
    cells = np.indices(shape).reshape(len(shape), -1).T
    centers = rng.uniform(0, shape, (EVENT_COUNT, 1, len(shape)))
    x = 5 * np.exp(-np.square(cells - centers).sum(axis=2) / 8)
    names = ["cell" + "".join(f"[{index}]" for index in cell) for cell in cells]
    return pd.DataFrame(x + rng.normal(0, 0.3, x.shape), columns=names), None


def make_waveforms(rng):
    return make_grid(rng, (40,))


def make_images(rng):
    return make_grid(rng, (15, 14))


CASES = [
    ("swish network", make_columns),
    ("tanh network", make_columns),
    ("sine network", make_columns),
    ("projection network", make_columns),
    ("oscillation network", make_oscillation),
    ("pair network", make_leptons),
    ("kinematic networks", make_leptons),
    ("vector networks", make_vertices),
    ("pair network on lists", make_collections),
    ("kinematic networks on lists", make_collections),
    ("set network", make_collections),
    ("set network", make_jets),
    ("set network", make_cartesian_lists),
    ("set network", make_hits),
    ("set network", make_padded_values),
    ("convolutional network", make_waveforms),
    ("convolutional network", make_images),
]
# The time for one event is about proportional to the number of nodes.
MAX_NODE_COUNTS = {("pair network", make_leptons): 230, ("set network", make_jets): 350}


@cache
def make_sample(make_frame):
    frame, y = make_frame(np.random.default_rng(0))
    return Sample.from_arrays(frame, np.arange(len(frame)) % 2 if y is None else y)


def corrupt_values(values, rng):
    """Return single-precision values, about one in five rows of which has a bad one."""
    values = values.astype(np.float32)
    is_bad = rng.random(values.shape) < 0.2 / values.shape[1]
    values[is_bad] = rng.choice(BAD_VALUES, is_bad.sum())
    return values


def build_networks(name, sample, rng):
    """Return a structure, plain features, and networks with random weights."""
    learner = NETWORKS[name]
    structure = learner.structure_type and learner.structure_type.find(sample)
    assert structure or not learner.structure_type
    plain = rng.normal(size=(len(sample.x), 3)).astype(np.float32)
    features = structure.build_features(sample.x, sample.lists, plain) if structure else plain
    training = TrainingSet.from_arrays(plain, sample.y, None, None, 0).replace_features(features)
    networks = [job.network for job in learner.fit(*[structure] * bool(structure), training, rng)]
    for network in networks:
        network.parameters["output"][:] = rng.normal(0, 0.3, len(network.parameters["output"]))
    return structure, plain, networks


def export_network(network, structure, collections, arrays):
    def trace(x, plain, *padded):
        lists = map(PaddedList.from_lengths, padded[::2], padded[1::2], collections, strict=True)
        return trace_network(network, structure, x, [*lists], plain)

    return trace_function(trace, *arrays, dynamic_axes=[1, 1, *[2, 1] * len(collections)])


def list_inputs(x, plain, lists):
    return [x, plain, *(array for collection in lists for array in pad_collection(collection))]


def apply_exported_transforms(transforms, values):
    """Interpolate like the graph, so that the rest of the set network must agree closely."""
    values = values[:, [*transforms]].astype(np.float32)
    trace = partial(trace_quantile_transforms, [*transforms.values()])
    return compile_model(trace_function(trace, values))(values)


@pytest.mark.parametrize(("name", "make_frame"), CASES)
def test_exported_network_matches_jax(name, make_frame, monkeypatch):
    rng = np.random.default_rng(1)
    sample = make_sample(make_frame)
    structure, plain, networks = build_networks(name, sample, rng)
    assert networks
    monkeypatch.setattr(element_encoding, "_transform_columns", apply_exported_transforms)
    x, plain = corrupt_values(sample.x[:300], rng), plain[:300]
    x[1] = np.nan
    lists = [collection[:300] for collection in sample.lists]
    lists = [replace(c, values=corrupt_values(c.values, rng)) for c in lists]
    features = structure.build_features(x.astype(float), lists, plain) if structure else plain
    for network in networks:
        expected = network.predict_logits(features)
        arrays = list_inputs(x, plain, lists)
        model = export_network(network, structure, lists, arrays)
        assert len(model.graph.node) <= MAX_NODE_COUNTS.get((name, make_frame), 1000)
        predict = compile_model(model)
        logits = predict(*arrays)
        # A value at the edge of a table's cell may round to its neighbor.
        errors = np.abs(logits - expected) / expected.std()
        assert np.median(errors) < 1e-4
        assert np.quantile(errors, 0.99) < 0.01
        assert errors.max() < 0.1

        # One event has no padding, and an empty list has no slot.
        for row in {0, *(int(collection.lengths.argmin()) for collection in lists)}:
            rows = slice(row, row + 1)
            single = predict(*list_inputs(x[rows], plain[rows], [c[rows] for c in lists]))
            np.testing.assert_allclose(single, logits[rows], atol=0.01 * expected.std())


def test_every_structure_of_the_registry_is_tested():
    tested = {NETWORKS[name].structure_type for name, _ in CASES}
    assert tested == {learner.structure_type for learner in BASE_LEARNERS}
