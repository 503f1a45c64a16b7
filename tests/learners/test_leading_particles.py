import numpy as np
import pandas as pd
from element_lists import draw_constituents, make_list_frame, make_unlabeled_sample

from seplimit.kinematics.particles import COORDINATES
from seplimit.learners.leading_particles import LeadingParticleStructure


def make_jets_and_met():
    rng = np.random.default_rng(0)
    lengths = rng.integers(0, 4, 400)
    pt = 20 + rng.exponential(30, lengths.sum())
    eta, phi = rng.uniform(-np.pi, np.pi, (2, lengths.sum()))
    met = pd.DataFrame(
        {"MET_pt": rng.exponential(30, 400), "MET_phi": rng.uniform(-3.14, 3.14, 400)}
    )
    return make_list_frame(lengths, Jet_pt=pt, Jet_eta=eta, Jet_phi=phi).join(met)


def test_elements_are_sorted_into_particles():
    frame = make_jets_and_met()
    sample = make_unlabeled_sample(frame)
    structure = LeadingParticleStructure.find(sample)
    assert [particle.name for particle in structure.particles] == [
        "MET", "Jet[0]", "Jet[1]", "Jet[2]",
    ]  # fmt: skip
    features = structure.build_features(sample.x, sample.lists, sample.x[:, :0])
    expected = [[*sorted(pt, reverse=True), *[np.nan] * 3][:3] for pt in frame.Jet_pt]
    np.testing.assert_allclose(features[:, :: len(COORDINATES)][:, 1:], expected, rtol=1e-6)


def test_order_needs_the_field_that_sorts():
    sample = make_unlabeled_sample(make_jets_and_met())
    structure = LeadingParticleStructure.find(sample)
    pt_columns, eta_columns, _ = sample.lists[0].summary_columns
    assert structure.restrict(structure.columns - {pt_columns[-1]}) is None
    without_eta = structure.restrict(structure.columns - {eta_columns[-1]})
    assert all(particle.is_transverse for particle in without_eta.particles)


def test_constituents_of_jets_are_no_particles():
    lengths = np.arange(20, 60)
    sample = make_unlabeled_sample(make_list_frame(lengths, **draw_constituents(lengths)))
    assert LeadingParticleStructure.find(sample) is None
