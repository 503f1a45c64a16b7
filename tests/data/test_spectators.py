"""The forms of the parameter `spectator`."""

import numpy as np
import pandas as pd
import pytest

from seplimit import InputError
from seplimit.data.sample import Sample

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 3)), columns=["a", "mass", "pt"])
Y = np.arange(40) % 2
OTHER = RNG.normal(size=(40, 2))


@pytest.mark.parametrize(
    ("spectator", "expected_names", "expected_values"),
    [
        ("mass", ("mass",), X[["mass"]]),
        (["pt", "mass"], ("pt", "mass"), X[["pt", "mass"]]),
        (X["mass"].to_numpy(), ("mass",), X[["mass"]]),
        (X["mass"] * 2, ("mass (spectator)",), X[["mass"]] * 2),
        (list(OTHER[:, 0]), ("spectator",), OTHER[:, :1]),
        (OTHER, ("spectator 1", "spectator 2"), OTHER),
        (["mass", OTHER[:, 0]], ("mass", "spectator 2"), np.c_[X["mass"], OTHER[:, 0]]),
        ({"eta": OTHER[:, 1]}, ("eta",), OTHER[:, 1:]),
        ([], (), OTHER[:, :0]),
    ],
)
def test_spectators_are_columns_but_not_variables(spectator, expected_names, expected_values):
    sample = Sample.from_arrays(X, Y, spectator=spectator)
    assert sample.spectators == expected_names
    np.testing.assert_array_equal(sample.spectator_values, expected_values)
    assert sample.variables == tuple(name for name in X if name not in expected_names)
    assert [sample.names[column] for (column,) in sample.variable_columns] == [*sample.variables]


@pytest.mark.parametrize(
    ("x", "spectator", "message"),
    [
        (X, "mas", "unknown spectator column 'mas'"),
        (X, ["a", "mass", "pt"], "3 entries; expected at most 2"),
        (X, OTHER[:10, 0], r"`spectator` have shape \(10,\)"),
        (X[["mass"]], "mass", "no variable besides the `spectator` 'mass'"),
        (X.assign(jets=[[1.0], [2.0, 3.0]] * 20), "jets", "'jets' holds lists"),
        (X, X["mass"][::-1], "another index"),
    ],
)
def test_invalid_spectator_is_rejected(x, spectator, message):
    with pytest.raises(InputError, match=message):
        Sample.from_arrays(x, Y, spectator=spectator)
