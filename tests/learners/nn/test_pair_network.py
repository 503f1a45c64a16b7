"""The symmetries of the pair network, and its use of charges."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from seplimit.data.sample import Sample
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn.pair_network import build_pair_network
from seplimit.learners.nn.training import train_networks
from seplimit.learners.particle_inputs import ParticleStructure
from seplimit.stats.paired_estimate import compute_pointwise_information


def draw_leptons(event_count, rng):
    """Return synthetic leptons, and logits that peak in the mass of any opposite-charge pair."""
    shape = 4, event_count
    pt = 20 + rng.exponential(35, shape)
    eta = rng.normal(size=shape)
    phi = rng.uniform(-np.pi, np.pi, shape)
    charge = rng.choice([-1.0, 1.0], shape)
    i, j = np.triu_indices(4, 1)
    mass = np.sqrt(2 * pt[i] * pt[j] * (np.cosh(eta[i] - eta[j]) - np.cos(phi[i] - phi[j])))
    peaks = np.exp(-(((mass - 91) / 12) ** 2) / 2) * (charge[i] != charge[j])
    fields = {"pt": pt, "eta": eta, "phi": phi, "charge": charge}
    columns = {f"lep{n}_{name}": values[n] for n in range(4) for name, values in fields.items()}
    return pd.DataFrame(columns), 5 * peaks.max(axis=0) - 2.3


@pytest.fixture(scope="module")
def predict_logits():
    rng = np.random.default_rng(0)
    x, logits = draw_leptons(10_000, rng)
    y = rng.random(len(x)) < expit(logits)
    structure = ParticleStructure.find(Sample.from_arrays(x, y))

    def build_features(frame):
        return structure.build_features(frame.to_numpy(), (), np.empty((len(frame), 0), "f"))

    training = TrainingSet.from_arrays(build_features(x), y, None, None, 0)
    [network] = train_networks(build_pair_network(structure, training, rng))
    return lambda frame: network.predict_logits(build_features(frame))


def test_network_finds_opposite_charge_peak(predict_logits):
    rng = np.random.default_rng(1)
    x, logits = draw_leptons(10_000, rng)
    y = rng.random(len(x)) < expit(logits)
    information = compute_pointwise_information(predict_logits(x), y).mean()
    assert information > 0.9 * compute_pointwise_information(logits, y).mean()


def test_prediction_is_invariant_under_rotation_and_reflection(predict_logits):
    x, _ = draw_leptons(500, np.random.default_rng(2))
    transformed = x.copy()
    transformed[x.filter(like="eta").columns] *= -1
    transformed[x.filter(like="phi").columns] = 1.3 - x.filter(like="phi")
    np.testing.assert_allclose(predict_logits(transformed), predict_logits(x), atol=0.05)
