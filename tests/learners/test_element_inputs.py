import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
from element_lists import (
    draw_constituents,
    make_list_frame,
    make_padded_frame,
    make_unlabeled_sample,
)
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st

from seplimit.learners import element_encoding
from seplimit.learners.element_encoding import CHUNK_SIZE
from seplimit.learners.element_inputs import SetStructure

LENGTHS = np.random.default_rng(0).integers(0, 5, 300) * 6
FIELDS = draw_constituents(LENGTHS)
EVENTS = np.repeat(np.arange(len(LENGTHS)), LENGTHS)


def build_features(frame):
    sample = make_unlabeled_sample(frame)
    structure = pickle.loads(pickle.dumps(SetStructure.find(sample)))
    return structure.build_features(sample.x, sample.lists, sample.x[:, :0])


def assert_equal_features(first, second):
    np.testing.assert_array_equal(first.plain, second.plain)
    for first_array, second_array in zip(first.sets[0], second.sets[0], strict=True):
        np.testing.assert_array_equal(first_array, second_array)


def test_plain_sample_has_no_sets():
    x, _ = make_shifted_gaussians(100, [0] * 30)
    assert SetStructure.find(make_unlabeled_sample(x)) is None


def test_order_of_elements_has_no_effect_even_with_tied_weights():
    lengths = LENGTHS * 4  # longer than the number of partners
    fields = draw_constituents(lengths)
    fields["pt"] = np.ceil(fields["pt"])
    events = np.repeat(np.arange(len(lengths)), lengths)
    order = np.lexsort((np.random.default_rng(1).random(len(events)), events))
    shuffled = {name: values[order] for name, values in fields.items()}
    assert_equal_features(
        build_features(make_list_frame(lengths, **fields)),
        build_features(make_list_frame(lengths, **shuffled)),
    )


def test_padded_columns_equal_lists():
    assert_equal_features(
        build_features(make_list_frame(LENGTHS, **FIELDS)),
        build_features(make_padded_frame(LENGTHS, 30, padding=-999.0, **FIELDS)),
    )


def test_batches_have_no_effect(monkeypatch):
    expected = build_features(make_list_frame(LENGTHS, **FIELDS))
    monkeypatch.setattr(element_encoding, "BATCH_ELEMENT_COUNT", 500)
    assert_equal_features(build_features(make_list_frame(LENGTHS, **FIELDS)), expected)


def test_absolute_coordinates_equal_relative_ones():
    axis_eta, axis_phi = np.random.default_rng(1).uniform(-np.pi, np.pi, (2, len(LENGTHS)))
    phi = (FIELDS["dphi"] + axis_phi[EVENTS] + np.pi) % (2 * np.pi) - np.pi
    eta = FIELDS["deta"] + axis_eta[EVENTS]
    [absolute] = build_features(make_list_frame(LENGTHS, pt=FIELDS["pt"], eta=eta, phi=phi)).sets
    [relative] = build_features(make_list_frame(LENGTHS, **FIELDS)).sets
    np.testing.assert_allclose(absolute.inputs, relative.inputs, atol=1)


def test_one_long_list_pads_no_other():
    lengths = np.append(np.arange(99) % 2 + 1, 100 * CHUNK_SIZE)
    [packed] = build_features(make_list_frame(lengths, **draw_constituents(lengths))).sets
    assert len(packed.inputs) == 99 + 100


def test_restriction_ignores_the_other_fields():
    sample = make_unlabeled_sample(make_list_frame(LENGTHS, **FIELDS))
    structure = SetStructure.find(sample)
    _, deta_columns, dphi_columns = sample.lists[0].summary_columns
    restricted = structure.restrict({*deta_columns, *dphi_columns})
    assert_equal_features(
        restricted.build_features(sample.x, sample.lists, sample.x[:, :0]),
        build_features(make_list_frame(LENGTHS, deta=FIELDS["deta"], dphi=FIELDS["dphi"])),
    )
    assert structure.restrict({*deta_columns[1:]}) is None


def test_elements_get_their_distance_to_other_objects():
    rng = np.random.default_rng(0)
    jet_eta, jet_phi = rng.uniform(-np.pi, np.pi, (2, 100, 3))
    muon_eta, muon_phi, met_phi = rng.uniform(-np.pi, np.pi, (3, 100, 1))
    lengths = np.arange(100) % 4
    is_jet = np.arange(3) < lengths[:, None]
    has_muon = np.arange(100) > 0
    frames = [
        make_list_frame(has_muon, Muon_eta=muon_eta[1:, 0], Muon_phi=muon_phi[1:, 0]),
        make_list_frame(lengths, Jet_eta=jet_eta[is_jet], Jet_phi=jet_phi[is_jet]),
        pd.DataFrame({"MET_pt": rng.exponential(size=100), "MET_phi": met_phi[:, 0]}),
    ]
    sample = make_unlabeled_sample(pd.concat(frames, axis=1))
    structure = SetStructure.find(sample)
    muons = structure.sources[0].location.read_elements(sample.x, sample.lists)
    delta_r = np.hypot(jet_eta - muon_eta, np.arccos(np.cos(jet_phi - muon_phi)))
    nearest = np.fmin.reduce(np.where(is_jet, delta_r, np.nan), axis=1)
    expected = np.column_stack([nearest, np.arccos(np.cos(met_phi - muon_phi))])
    np.testing.assert_allclose(muons.values[:, 2:], expected[1:], atol=1e-5)
    assert sample.names.index("MET_pt") in structure.columns - structure.replaced_columns
    without_met_phi = structure.restrict(structure.columns - {sample.names.index("MET_phi")})
    assert len(without_met_phi.sources[0].reference.names) == 3


@given(
    st.sampled_from(["pt eta phi", "px py pz", "x y energy", "log_pt theta phi", "d0 d0Err t"]),
    st.lists(st.sampled_from([np.nan, np.inf, -np.inf, -999, 0, 1e30, 1e-30]), max_size=3),
    st.sampled_from([0.1, 0.9, 1.0]),
    st.integers(1, 12),
)
def test_invalid_values_give_finite_features(names, invalid_values, fraction, max_length):
    rng = np.random.default_rng(max_length)
    lengths = np.append(rng.integers(0, max_length + 1, 19), 11)
    names = [f"part_{name}" for name in names.split()]
    fields = dict(zip(names, draw_constituents(lengths).values(), strict=True))
    clean = make_unlabeled_sample(make_list_frame(lengths, **fields))
    values = clean.lists[0].values.copy()
    for column, value in zip(values.T, invalid_values, strict=False):
        column[rng.random(len(column)) < fraction] = value
    invalid = replace(clean, lists=(replace(clean.lists[0], values=values),))
    for fitted, new in ((clean, invalid), (invalid, clean)):
        features = SetStructure.find(fitted).build_features(new.x, new.lists, new.x[:, :0])
        assert np.isfinite(features.plain).all()
        assert np.count_nonzero(features.sets[0].fractions > 0) == lengths.sum()
