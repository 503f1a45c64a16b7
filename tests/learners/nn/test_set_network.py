import pickle

import numpy as np
import pytest
from element_lists import make_list_frame
from scipy.special import expit

from seplimit.data.sample import Sample
from seplimit.learners.base import TrainingSet
from seplimit.learners.element_inputs import SetStructure
from seplimit.learners.nn.set_network import build_set_network
from seplimit.learners.nn.training import train_networks
from seplimit.stats.paired_estimate import compute_pointwise_information


def draw_hits(lengths, seed):
    """Return hits whose time grows with x in signal, the labels, and the exact logits."""
    rng = np.random.default_rng(seed)
    events = np.repeat(np.arange(len(lengths)), lengths)
    y = rng.random(len(lengths)) < 0.5
    x, t = rng.normal(size=(2, len(events)))
    t += y[events] * x / 2
    logits = np.bincount(events, t * x / 2 - x * x / 8, len(lengths))
    return Sample.from_arrays(make_list_frame(lengths, hit_x=x, hit_t=t), y), logits


@pytest.fixture(scope="module")
def predict_logits():
    sample, _ = draw_hits(np.random.default_rng(0).integers(0, 17, 8000), 1)
    structure = SetStructure.find(sample)

    def build_features(events):
        return structure.build_features(events.x, events.lists, events.x[:, :0])

    training = TrainingSet.from_arrays(sample.x, sample.y, None, None, 0)
    training = training.replace_features(build_features(sample))
    [network] = train_networks(build_set_network(structure, training, np.random.default_rng(0)))
    network = pickle.loads(pickle.dumps(network))
    return lambda events: network.predict_logits(build_features(events))


def test_information_is_near_the_exact_value(predict_logits):
    sample, exact_logits = draw_hits(np.random.default_rng(2).integers(0, 17, 4000), 3)
    exact = compute_pointwise_information(exact_logits, sample.y).mean()
    learned = compute_pointwise_information(predict_logits(sample), sample.y).mean()
    assert exact > 0.2
    assert learned == pytest.approx(exact, abs=0.03)


def test_empty_lists_are_undecided(predict_logits):
    sample, _ = draw_hits(np.arange(60) % 3, 4)
    np.testing.assert_allclose(expit(predict_logits(sample)[::3]), 0.5, atol=0.1)


def test_longer_lists_do_not_affect_the_rest_of_their_batch(predict_logits):
    lengths = np.append(np.arange(40) % 17, np.full(20, 300))
    sample, _ = draw_hits(lengths, 5)
    logits = predict_logits(sample)
    assert np.isfinite(logits).all()
    np.testing.assert_allclose(
        logits[:40], predict_logits(sample.select_rows(np.arange(40))), atol=1e-4
    )
