"""The events of each generator have the JSD that it reports."""

import numpy as np
import pytest
from helpers import assert_within_error

from seplimit import jsd_after
from seplimit.synthetic import GENERATORS


def compute_surrogate_logits(generator, x):
    indices = [generator.columns.index(name) for name in generator.network_inputs]
    return generator.network.predict_logits(x[:, indices])


@pytest.mark.parametrize(
    ("name", "variables", "compute_score"),
    [
        ("gaussian_ladder", ["x1_0.04", "x1_1.00"], lambda _, x: 0.04 * x[:, 0] + x[:, 120]),
        ("gaussian_shifts", ["x1", "exp(x2+x3)"], lambda _, x: x[:, 0] + np.log(x[:, 6])),
        ("gaussian_widths", None, lambda _, x: (x**2).sum(axis=1)),
        ("hzz", None, lambda generator, x: generator.compute_discriminant(x)),
        ("hzz", ["m_Z2"], lambda _, x: x[:, 1]),
        ("higgs_stand_in", None, compute_surrogate_logits),
        ("susy_stand_in", None, compute_surrogate_logits),
    ],
)
def test_optimal_score_reaches_exact_jsd(name, variables, compute_score):
    generator = GENERATORS[name]()
    x, y = generator.draw_events(100_000, np.random.default_rng(1))
    expected = generator.compute_exact_jsd(variables or generator.columns)
    assert_within_error(jsd_after(compute_score(generator, x), y), expected)


@pytest.mark.parametrize("name", ["higgs_stand_in", "susy_stand_in"])
def test_stored_surrogate_jsd_equals_integral(name):
    generator = GENERATORS[name]()
    expected = pytest.approx(generator.integrate_jsd(), abs=1e-6)
    assert generator.compute_exact_jsd(generator.columns) == expected


def test_surrogate_jsd_is_unknown_without_network_inputs():
    assert GENERATORS["susy_stand_in"]().compute_exact_jsd(["MT2"]) is None
