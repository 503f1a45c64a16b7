"""The accuracy of the discriminants on synthetic events with a known D(x)."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_shifted_gaussians
from scipy import stats
from scipy.special import expit, logit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from seplimit import jsd_after
from seplimit.discriminants import METHODS, BayesianNetwork, Fisher, RandomGridSearch, RuleFit
from seplimit.synthetic.hzz import FourLeptons

pytestmark = pytest.mark.xdist_group("tensorflow")


def draw_box_events(event_count, rng):
    x = rng.uniform(-1, 1, (event_count, 3))
    posteriors = np.where((x[:, 0] > -0.5) & (x[:, 1] < 1 / 3), 0.9, 0.1)  # half of the volume
    return x, rng.random(event_count) < posteriors, logit(posteriors)


def make_gaussian_problem(signal_mean, signal_covariance, background_covariance):
    """Return a function that draws x, y and the exact logits."""
    signal = stats.multivariate_normal(signal_mean, signal_covariance)
    background = stats.multivariate_normal([0, 0], background_covariance)

    def draw_events(event_count, rng):
        y = rng.random(event_count) < 0.5
        x = np.where(y[:, None], signal.rvs(event_count, rng), background.rvs(event_count, rng))
        return x, y, signal.logpdf(x) - background.logpdf(x)

    return draw_events


SHIFT = make_gaussian_problem([1, 0], [[1, 0.6], [0.6, 1]], [[1, 0.6], [0.6, 1]])
WIDTHS = make_gaussian_problem([0, 0], 6.0, 1.0)
CORRELATION = make_gaussian_problem([0, 0], [[1, 0.8], [0.8, 1]], [[1, -0.8], [-0.8, 1]])
MATCHING_PROBLEMS = {
    "fisher": SHIFT,
    "naive_bayes": WIDTHS,
    **dict.fromkeys(("rgs", "bdt", "rulefit", "forest"), draw_box_events),
    **dict.fromkeys(("quadratic", "kde", "svm", "nn", "bnn"), CORRELATION),
}


def measure_errors(method, draw_events):
    """Return the JSD deficit of a method, and its mean absolute error on D(x)."""
    rng = np.random.default_rng(0)
    model = METHODS[method]().fit(*draw_events(6000, rng)[:2])
    x, y, logits = draw_events(10_000, rng)
    d = model.predict_proba(x)[:, 1]
    jsd_deficit = jsd_after(logits, y).value - jsd_after(d, y).value
    return jsd_deficit, np.abs(d - expit(logits)).mean()


@pytest.mark.parametrize("method", METHODS)
def test_method_is_optimal_on_matching_problem(method):
    jsd_deficit, mean_error = measure_errors(method, MATCHING_PROBLEMS[method])
    assert jsd_deficit < 0.03
    assert mean_error < 0.06


@pytest.mark.parametrize(
    ("method", "draw_events"),
    [
        ("fisher", WIDTHS),
        ("naive_bayes", CORRELATION),
        ("rgs", CORRELATION),
        ("quadratic", draw_box_events),
    ],
)
def test_method_is_suboptimal_when_assumption_fails(method, draw_events):
    assert measure_errors(method, draw_events)[0] > 0.08


@pytest.mark.parametrize("method", METHODS)
def test_prediction_follows_weights_and_ignores_prior(method):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1.6, (6000, 1))
    y = rng.random(6000) < 0.3
    weights = stats.norm.pdf(x[:, 0], y - 0.5) / stats.norm.pdf(x[:, 0], 0, 1.6)
    model = METHODS[method]().fit(x, y, weights * np.where(y, 0.01, 1))
    grid = np.linspace(-1.5, 1.5, 100)
    assert np.abs(model.predict_proba(grid[:, None])[:, 1] - expit(grid)).mean() < 0.06


def test_fisher_matches_scikit_learn():
    x, y = make_shifted_gaussians(1000, [1, 0.5])
    expected = LinearDiscriminantAnalysis().fit(x, y).decision_function(x)
    np.testing.assert_allclose(Fisher().fit(x, y).decision_function(x), expected, atol=0.02)
    assert cross_val_score(Fisher(), x, y, scoring="roc_auc").mean() > 0.75


def test_cut_and_rule_expressions_match_their_statistics():
    x, y, _ = draw_box_events(4000, np.random.default_rng(0))
    x = pd.DataFrame(x, columns=["a", "b", "c"])
    for cut in RandomGridSearch().fit(x, y).cuts_.itertuples():
        assert x.eval(cut.cut)[y].mean() == pytest.approx(cut.signal_efficiency, abs=0.005)
    for rule in RuleFit().fit(x, y).rules_.head(3).itertuples():
        assert x.eval(rule.rule).mean() == pytest.approx(rule.support, abs=0.02)
        assert np.corrcoef(x.eval(rule.rule), y)[0, 1] * np.sign(rule.coefficient) > 0.3


def test_posterior_spread_decreases_with_event_count():
    grid = pd.DataFrame({"x1": np.linspace(-1, 2, 20)})
    small_sample_spread, large_sample_spread = (
        BayesianNetwork().fit(*make_shifted_gaussians(event_count, [1])).spread(grid).mean()
        for event_count in (400, 6000)
    )
    assert 0 < 2 * large_sample_spread < small_sample_spread


def test_five_methods_reach_exact_jsd_of_four_leptons():
    generator = FourLeptons()
    rng = np.random.default_rng(0)
    training = generator.draw_events(100_000, rng)
    x, y = generator.draw_events(30_000, rng)
    expected = jsd_after(generator.compute_discriminant(x), y).value
    models = (method().fit(*training) for method in METHODS.values())
    jsds = sorted(jsd_after(model.decision_function(x), y).value for model in models)
    assert jsds[-5] > expected - 0.02
    assert jsds[-1] < expected + 0.01
