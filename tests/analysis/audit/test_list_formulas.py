"""Suggestions and regions that are sums over a list."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import seplimit
from seplimit.analysis.audit.feature_candidates import CandidateInputs, build_candidates
from seplimit.analysis.audit.feature_search import suggest_features
from seplimit.analysis.audit.holdout import SearchValidationSplit
from seplimit.analysis.audit.list_formulas import generate_list_formulas
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.prepared_sample import PreparedSample


def make_jets(event_count, coordinates):
    """Return synthetic jets in which only the constituents' spread depends on the class."""
    rng = np.random.default_rng(0)
    y = np.arange(event_count) % 2
    lengths = rng.poisson(12, event_count) * (np.arange(event_count) > 3)
    pt = rng.exponential(10, lengths.sum())
    deta, dphi = rng.normal(0, np.repeat(np.where(y, 0.1, 0.15), lengths), (2, len(pt)))
    eta = deta + np.repeat(rng.normal(size=event_count), lengths)
    phi = (dphi + np.repeat(rng.uniform(0, 2 * np.pi, event_count), lengths)) % (2 * np.pi) - np.pi
    charge = rng.choice([-1, 0, 1, np.nan], len(pt))
    fields = {
        "relative": {"part_pt": pt, "part_deta": deta, "part_dphi": dphi},
        "absolute": {"trk.pt": pt, "trk.eta": eta, "trk.phi": phi, "trk.charge (e)": charge},
        "degrees": {
            "log_e": np.log(pt),
            "theta": np.degrees(2 * np.arctan(np.exp(-eta))),
            "phi": np.degrees(phi),
        },
        "cartesian": {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)},
        "hits": {"hit_x": eta, "hit_y": dphi},
    }[coordinates]
    offsets = np.append(0, np.cumsum(lengths))
    lists = {
        name: pa.LargeListArray.from_arrays(offsets, v.astype("f4")) for name, v in fields.items()
    }
    return pa.table(lists), y


def split_events(x, y):
    prepared = PreparedSample(Sample.from_arrays(x, y).group_duplicates(), 0)
    return SearchValidationSplit(prepared, np.zeros(len(y)))


@pytest.mark.parametrize("coordinates", ["relative", "absolute", "degrees", "cartesian", "hits"])
def test_reader_reproduces_every_candidate(coordinates, tmp_path):
    x, y = make_jets(200, coordinates)
    split = split_events(x, y)
    sample = split.prepared.sample
    inputs, search_inputs = (
        CandidateInputs.from_array(events.x, split.prepared.features.particles, events.lists)
        for events in (sample, sample.select_rows(split.indices[split.search]))
    )
    candidates = build_candidates(
        split.prepared, search_inputs, split.training, split.training.y - 0.5, split.columns
    )
    expected = {candidate.expression: candidate.compute_values(inputs) for candidate in candidates}
    pq.write_table(x.append_column("y", [y]), path := tmp_path / "jets.parquet")
    actual = seplimit.read_events(path, label="y", variables=[*expected]).x
    assert len(expected) > 100
    for expression, values in expected.items():
        np.testing.assert_allclose(actual[expression], values, rtol=1e-9, err_msg=expression)


@pytest.mark.parametrize("coordinates", ["absolute", "cartesian"])
def test_spread_about_the_centroid_is_suggested(coordinates):
    first, *_ = suggest_features(split_events(*make_jets(4000, coordinates)))
    assert "the axis" in first.record["description"]
    assert first.record["gain"] > 0.3


def test_audit_of_lists_gives_valid_regions(tmp_path):
    x, y = make_jets(1200, "relative")
    labels = np.where(np.arange(len(y)) < 50, 2, y)  # a third class, which gets held-out scores too
    scores = np.random.default_rng(0).normal(0.3 * y)
    audit = seplimit.audit(x, labels, scores, signal_label=1, background_label=0, effort="low")
    assert audit.verdict == "room_left"
    assert np.isfinite(audit.held_out).all()
    assert "Sum$(" in audit.suggestions[0]["expression"]
    pq.write_table(x.append_column("y", [y]), path := tmp_path / "jets.parquet")
    region = audit.regions[0]
    events = seplimit.read_events(path, label="y", variables="part_*", cut=region["cut"])
    assert len(events.y) / len(y) == pytest.approx(region["share_of_events"], abs=0.05)


def test_relative_coordinates_get_short_expression():
    x, y = make_jets(200, "relative")
    [collection] = Sample.from_arrays(x, y).lists
    expected = "Sum$(part_pt*(part_deta**2+part_dphi**2))/Sum$(part_pt)"
    assert expected in dict(generate_list_formulas(collection))
