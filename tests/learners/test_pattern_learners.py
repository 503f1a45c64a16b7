"""The learners for grids, projections and oscillations, against exact likelihood ratios."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, logsumexp

from seplimit.data.sample import Sample
from seplimit.learners.base import TrainingSet
from seplimit.learners.grid_inputs import GridStructure
from seplimit.learners.nn.convolution import build_convolutional_network
from seplimit.learners.nn.training import train_networks
from seplimit.learners.oscillation import OscillationStructure, build_oscillation_network
from seplimit.learners.oscillation_search import Monomial, find_oscillations
from seplimit.learners.projection import ProjectionStructure, build_projection_network
from seplimit.learners.projection_search import find_directions

EXTREME_VALUES = [np.nan, np.inf, -np.inf, 1e300, -999, 0]


def draw_labels(logits, rng):
    return rng.random(len(logits)) < expit(logits)


def make_training_set(x, y, groups=None):
    return TrainingSet.from_arrays(x.astype(np.float32), y, None, groups, 0)


def build_features(structure, x):
    return structure.build_features(x, (), np.empty((len(x), 0), np.float32))


def build_jobs(structure_type, build, x, y):
    structure = structure_type.find(Sample.from_arrays(x, y))
    training = make_training_set(build_features(structure, np.asarray(x)), y)
    return structure, build(structure, training, np.random.default_rng(0))


def measure_shortfall(structure_type, build, x, y, exact_logits):
    """Train on two thirds, and return the bits by which the exact ratio is better on the rest."""
    split = 2 * len(y) // 3
    structure, jobs = build_jobs(structure_type, build, x[:split], y[:split])
    structure, (network,) = pickle.loads(pickle.dumps((structure, train_networks(jobs))))
    extreme_events = np.resize(EXTREME_VALUES, (7, x.shape[1]))
    assert np.isfinite(network.predict_logits(build_features(structure, extreme_events))).all()
    test = make_training_set(build_features(structure, x[split:]), y[split:])
    exact = test.compute_information(exact_logits[split:])
    assert exact > 0.15
    return exact - test.compute_information(network.predict_logits(test.x))


def test_convolution_measures_the_width_of_a_pulse_at_any_time():
    rng = np.random.default_rng(0)
    offsets = np.arange(24) - np.arange(4, 20)[:, None]
    templates = np.array([6 / width * np.exp(-((offsets / width) ** 2)) for width in (1.3, 2.4)])
    y = rng.random(9000) < 0.5
    x = rng.normal(size=(len(y), 24)) + templates[y.astype(int), rng.integers(16, size=len(y))]
    background, signal = (logsumexp(x @ t.T - (t**2).sum(axis=1) / 2, axis=1) for t in templates)
    arguments = GridStructure, build_convolutional_network, 100 - x, y, signal - background
    assert measure_shortfall(*arguments) < 0.04


def make_image_structure(x):
    names = [f"cell_{row}_{column}" for row, column in np.ndindex(9, 9)]
    return GridStructure.find(Sample.from_arrays(pd.DataFrame(x, columns=names), x[:, 0] > 0))


def test_image_summaries_depend_on_distance_but_not_on_position_or_direction():
    structure = make_image_structure(np.random.default_rng(0).normal(size=(300, 81)))
    images = np.full((3, 9, 9), structure.scalings[0].center)
    images[0, 3, [3, 5]] = images[1, [3, 5], 5] = images[2, 4, [3, 6]] = 9
    correlators = build_features(structure, images.reshape(3, -1))[:, 81 : 81 + 16]
    np.testing.assert_allclose(correlators[0], correlators[1], atol=0.01)
    assert np.abs(correlators[0] - correlators[2]).max() > 0.05


def test_restricted_grid_ignores_the_other_cells_and_sentinels():
    x = np.random.default_rng(0).normal(size=(300, 81))
    x[::7, 50] = -999
    structure = make_image_structure(x)
    restricted = structure.restrict({*range(40, 81)})
    masked = np.where((np.arange(81) < 40) | (x == -999), np.nan, x)
    np.testing.assert_array_equal(build_features(restricted, x), build_features(structure, masked))
    assert restricted.columns == {*range(40, 81)}
    assert structure.restrict({1, 2, 3}) is None


def test_projection_network_learns_a_product_of_combinations_of_skewed_variables():
    rng = np.random.default_rng(0)
    sources = rng.exponential(size=(12_000, 24)) - 1
    first, second = (sources @ np.linalg.qr(rng.normal(size=(24, 2)))[0]).T
    x = sources @ (np.eye(24) + rng.normal(0, 0.1, (24, 24))) * rng.lognormal(0, 3, 24) + 7
    logits = 3 * np.tanh(2 * first) * np.tanh(2 * second)
    y = draw_labels(logits, rng)
    assert measure_shortfall(ProjectionStructure, build_projection_network, x, y, logits) < 0.03


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_directions_of_a_product_are_found(count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 14))
    expected = np.linalg.qr(rng.normal(size=(14, count)))[0]
    y = draw_labels(6 * (x @ expected).prod(axis=1), rng)
    directions = find_directions(make_training_set(x, y), rng)
    assert np.linalg.svdvals(directions @ expected)[count - 1] > 0.9


def test_few_columns_get_no_projection():
    x = np.random.default_rng(0).normal(size=(2000, 20))
    assert ProjectionStructure.find(Sample.from_arrays(x[:, :6], x[:, 0] > 0)) is None
    assert ProjectionStructure.find(Sample.from_arrays(x, x[:, 0] > 0)).restrict({0, 1}) is None


def test_oscillation_network_learns_tagged_mixing_in_a_proper_time():
    rng = np.random.default_rng(0)
    time = rng.exponential(1.5, 9000)
    momentum = rng.gamma(4, 25, len(time))
    mass = rng.uniform(4, 6, len(time))
    flavor = rng.choice([-531, 531], len(time))
    x = np.column_stack([time * momentum / mass, momentum, mass, flavor])
    logits = logit(0.5 + 0.48 * np.sign(flavor) * np.exp(-time / 10) * np.cos(17.8 * time))
    y = draw_labels(logits, rng)
    assert measure_shortfall(OscillationStructure, build_oscillation_network, x, y, logits) < 0.015


def test_two_frequencies_of_a_ratio_are_measured():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 0.5, (8000, 2))
    ratio = x[:, 0] / x[:, 1]
    y = draw_labels(2 * np.cos(90 * ratio) + np.sin(25 * ratio), rng)
    monomials = [Monomial((0,)), Monomial((0, 1)), Monomial((0,), (1,)), Monomial((1,), (0,))]
    oscillations = find_oscillations(make_training_set(x, y), monomials, [Monomial(())])
    assert {oscillation.monomial for oscillation in oscillations} == {Monomial((0,), (1,))}
    frequencies = [oscillation.frequency / oscillation.spread for oscillation in oscillations]
    assert frequencies[:2] == pytest.approx([90, 25], abs=0.2)


def test_edges_and_peaks_are_no_oscillation():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(8000, 4))
    y = draw_labels(4 * (x[:, 0] > x[:, 1]) + 5 * (np.abs(x[:, 2] - 1) < 0.05) - 2, rng)
    assert build_jobs(OscillationStructure, build_oscillation_network, x, y)[1] == []


def test_repeated_rows_of_a_group_are_no_oscillation():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 20)
    x = rng.normal(size=(300, 1))[groups] + rng.normal(0, 1e-4, (len(groups), 1))
    training = make_training_set(x, groups % 2 == 0, groups)
    assert find_oscillations(training, [Monomial((0,))], [Monomial(())]) == []


@pytest.mark.parametrize("kind", ["heavy tails", "discrete", "extreme"])
@pytest.mark.parametrize(
    ("structure_type", "build"),
    [
        (OscillationStructure, build_oscillation_network),
        (ProjectionStructure, build_projection_network),
    ],
)
def test_random_labels_give_no_network(structure_type, build, kind):
    rng = np.random.default_rng(0)
    x = rng.standard_cauchy((1500, 12))
    if kind == "discrete":
        x = rng.integers(0, 4, x.shape).astype(float)
    elif kind == "extreme":
        x = np.where(rng.random(x.shape) < 0.3, rng.choice(EXTREME_VALUES, x.shape), x)
    assert build_jobs(structure_type, build, x, rng.random(len(x)) < 0.3)[1] == []
