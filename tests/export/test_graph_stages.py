"""Each stage of the saved graph in ONNX Runtime, against the code that it reproduces."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.stacking import StackingModel
from seplimit.export import classic
from seplimit.export.classic import trace_classic_model
from seplimit.export.final_stage import trace_decorrelation, trace_stacking
from seplimit.export.graph import build_model
from seplimit.export.tensor import Tensor
from seplimit.export.transforms import trace_quantile_transforms
from seplimit.learners.base import TrainingSet
from seplimit.learners.contingency_table import fit_contingency_table
from seplimit.learners.cosine_series import fit_cosine_series
from seplimit.learners.gaussian import fit_gaussians
from seplimit.learners.gaussian_mixture import MixtureModel, fit_gaussian_mixtures
from seplimit.learners.gradient_boosting import bin_normal_scores, fit_binned_trees
from seplimit.learners.nearest_neighbors import fit_nearest_neighbors
from seplimit.preprocessing.decorrelation import DecorrelationMap
from seplimit.preprocessing.quantile_transform import QuantileTransform


def build_graph(function, x):
    tensor = Tensor.create_input("x", ["events", *x.shape[1:]], np.float32)
    return build_model([tensor], {"output": function(tensor)}).SerializeToString()


def run_graph(function, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(build_graph(function, x), options)
    return session.run(None, {"x": x.astype(np.float32)})[0]


def transform_columns(x, new_x):
    """Return the outputs of the graph and of the transforms that were fitted to `x`."""
    transforms = [QuantileTransform.fit(column)[0] for column in x.T]
    expected = np.hstack([t(column) for t, column in zip(transforms, new_x.T, strict=True)])
    return run_graph(lambda values: trace_quantile_transforms(transforms, values), new_x), expected


def draw_training_set(event_count, feature_count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(event_count, feature_count)).astype(np.float32)
    y = rng.random(event_count) < expit(3 * np.sin(2 * x[:, 0]) + x[:, 0] * x[:, -1])
    return TrainingSet.from_arrays(x, y, None, None, seed)


def run_model(model, x):
    return run_graph(lambda scores: np.hstack(trace_classic_model(model, scores)), x)


def test_normal_scores_match_for_any_scale_and_shape():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=20_000)
    clusters = rng.choice([1, 1000], 20_000) * (1 + 0.01 * normal)
    x = np.column_stack(
        [normal, 1e-20 * normal, np.exp(8 * normal), clusters, np.round(99 * normal)]
    )
    actual, expected = transform_columns(x, x)
    assert np.abs(ndtr(actual) - ndtr(expected)).max() < 0.005
    assert np.sqrt(np.mean((actual - expected) ** 2)) < 0.005


@pytest.mark.parametrize("sentinel", [-999.1, 0.1, 0.0, np.inf, -np.inf, np.nan])
def test_point_masses_fitted_in_double_precision_match_exactly(sentinel):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2))
    x[:900, 1] = sentinel
    actual, expected = transform_columns(x, np.vstack([x, [[np.nan, 0.100001]]]))
    assert actual.shape[1] == 3
    np.testing.assert_array_equal(actual[:, 2], expected[:, 2])
    np.testing.assert_array_equal(actual[:900, 1], expected[:900, 1])
    assert actual[-1, 0] == expected[-1, 0] == 0


@given(st.lists(st.floats(width=32), min_size=1, max_size=60))
def test_few_distinct_values_match_exactly(values):
    x = np.array([*values, 1.0])[:, None]
    np.testing.assert_array_equal(*transform_columns(x, x))


def test_tables_of_many_columns_are_bounded():
    transforms = [QuantileTransform.fit(np.arange(1000.0))[0]] * 2000
    content = build_graph(lambda x: trace_quantile_transforms(transforms, x), np.ones((1, 2000)))
    assert len(content) < 2e6


@pytest.mark.parametrize(
    ("fit", "event_count", "feature_count"),
    [
        (fit_gaussians, 500, 1),
        (fit_gaussians, 500, 4),
        (fit_gaussian_mixtures, 2000, 2),
        (fit_cosine_series, 2000, 1),
        (fit_cosine_series, 2000, 3),
        (fit_binned_trees, 1000, 3),  # oblivious trees
        (fit_binned_trees, 2600, 3),
    ],
)
def test_classic_learner_matches(fit, event_count, feature_count):
    model = fit(draw_training_set(event_count, feature_count), np.random.default_rng(0))
    x = draw_training_set(500, feature_count, seed=1).x
    x[:3] = np.array([0, -1e-9, 1e-9])[:, None]  # a point mass lies on the edge of two bins
    expected = np.atleast_2d(model.predict_logits(x)).T
    assert expected.std(axis=0).max() > 0.1
    np.testing.assert_allclose(run_model(model, x), expected, atol=2e-4)


def test_contingency_table_matches():
    training = draw_training_set(2000, 3)
    levels = training.x.round() * [1, 1, 0]  # a rare value may be absent from the training events
    model = fit_contingency_table(training.replace_features(levels.astype(np.float32)), None)
    x = draw_training_set(500, 3, seed=1).x
    assert model.predict_logits(x).std() > 0.1
    np.testing.assert_allclose(run_model(model, x)[:, 0], model.predict_logits(x))


def test_mixture_that_separates_nothing_gives_zeros():
    np.testing.assert_array_equal(run_model(MixtureModel(None), np.ones((3, 1))), np.zeros((3, 2)))


def test_long_sequence_of_trees_is_truncated(monkeypatch):
    training = draw_training_set(2600, 3)
    model = fit_binned_trees(training, np.random.default_rng(0))
    ensemble = model.trees.ensemble
    node_count = sum(len(predictor.nodes) for [predictor] in ensemble._predictors[:5])
    monkeypatch.setattr(classic, "MAX_TREE_NODE_COUNT", node_count + 1)
    stages = [*ensemble.staged_decision_function(bin_normal_scores(training.x, model.bin_count))]
    np.testing.assert_allclose(run_model(model, training.x)[:, 0], stages[4], atol=1e-5)


@pytest.mark.parametrize("feature_count", [1, 2, 3])
def test_distilled_neighbors_keep_their_information(feature_count):
    model = fit_nearest_neighbors(draw_training_set(3000, feature_count), np.random.default_rng(0))
    new_events = draw_training_set(3000, feature_count, seed=1)
    expected = new_events.compute_information(model.predict_logits(new_events.x)[1])
    assert expected > 0.2
    assert new_events.compute_information(run_model(model, new_events.x)[:, 1]) > 0.95 * expected


def test_stacking_matches():
    rng = np.random.default_rng(0)
    model = StackingModel(rng.random(8) / 3, rng.random(6), np.float64(9))
    base_logits = rng.normal(0, 8, (500, 3))
    actual = run_graph(lambda logits: trace_stacking(model, logits), base_logits)
    np.testing.assert_allclose(actual, model.predict_logits(base_logits), atol=1e-4)


@pytest.mark.parametrize("spectators", [[1], [1, 2]])
def test_decorrelation_matches(spectators):
    x = np.random.default_rng(0).normal(size=(3000, 4)).astype(np.float32).astype(float)
    x[:, 0] += x[:, 1] + x[:, 2] ** 2
    x[:200, 1] = np.nan
    sample = Sample.from_arrays(x, np.arange(3000) % 2, spectator=spectators)
    decorrelation = DecorrelationMap.fit(x[:, 0], sample)
    x[-2:, 1] = -np.inf, 1e30
    actual = run_graph(lambda values: trace_decorrelation(decorrelation, values[:, 0], values), x)
    np.testing.assert_allclose(actual, decorrelation(x[:, 0], x), atol=1e-4)
