"""The discriminants as scikit-learn classifiers."""

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from seplimit import InputError
from seplimit.discriminants import METHODS, Fisher, SupportVectors
from seplimit.method_names import METHOD_NAMES

pytestmark = pytest.mark.xdist_group("tensorflow")

EXPECTED_FAILED_CHECKS = {
    "check_fit1d": "A one-dimensional X is one variable, as in the rest of seplimit.",
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are event weights: an event of weight 2 has the precision of one event, not two."
    ),
}


@pytest.mark.parametrize("method", ["fisher", "naive_bayes"])
def test_check_estimator(method):
    """The checks exercise the base class, so the slower methods add little."""
    check_estimator(METHODS[method](), expected_failed_checks=EXPECTED_FAILED_CHECKS, on_skip=None)


def test_check_estimator_with_kernels():
    reason = "Kernels are summed in single precision, and the check allows only 1e-7."
    expected_failures = EXPECTED_FAILED_CHECKS | {"check_methods_subset_invariance": reason}
    check_estimator(SupportVectors(), expected_failed_checks=expected_failures, on_skip=None)


def test_refit_on_array_clears_feature_names():
    x, y = make_shifted_gaussians(100, [1, 0])
    model = Fisher().fit(x, y)
    assert model.feature_names_in_.tolist() == ["x1", "x2"]
    assert not hasattr(model.fit(x.to_numpy(), y), "feature_names_in_")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"seed": -1}, "seed"), ({"seed": 0.5}, "seed"), ({"max_events": -5}, "max_events")],
)
def test_invalid_parameter_raises(parameters, message):
    with pytest.raises(InputError, match=message):
        Fisher(**parameters).fit(*make_shifted_gaussians(100, [1]))


@pytest.mark.parametrize("method", METHODS)
def test_duplicates_do_not_change_predictions(method):
    x, y = make_shifted_gaussians(360, [1, 0], signal_fraction=1 / 6)
    repeated_rows = np.repeat(np.arange(360), np.where(y, 16, 1))
    expected = METHODS[method]().fit(x, y)
    model = METHODS[method]().fit(x.iloc[repeated_rows], y[repeated_rows])
    assert model.events_ == 360
    np.testing.assert_allclose(model.predict_proba(x), expected.predict_proba(x), atol=1e-6)


def test_method_keys_match_classes():
    names = {key: name.title().replace(" ", "").lower() for key, name in METHOD_NAMES.items()}
    assert {key: method.__name__.lower() for key, method in METHODS.items()} == names


def test_negative_weights_warn():
    x, y = make_shifted_gaussians(1000, [2])
    with pytest.warns(UserWarning, match="cannot take negative weights"):
        METHODS["bdt"]().fit(x, y, np.where(np.arange(1000) % 10, 1, -1))


@pytest.mark.parametrize("method", METHODS)
def test_missing_values_constant_column_text_labels_and_max_events(method):
    x, y = make_shifted_gaussians(600, [0, 0])
    x = x.assign(x1=x["x1"].mask(y), x2=1.0)
    labels = np.where(y, "s", "b")
    model = clone(METHODS[method](max_events=400)).fit(x, labels)
    assert model.events_ == 400
    assert model.score(x, labels) > 0.95
