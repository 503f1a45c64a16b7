"""Convert between the discriminant D(x) and the posterior p(s|x), and find the Bayes cut."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from seplimit._typing import Floats
from seplimit.data.sample import Sample
from seplimit.errors import InputError


class LeastLossCut(NamedTuple):
    """The cut on D(x) that minimizes the expected loss.

    Attributes
    ----------
    threshold
        Events with a higher D(x) are accepted.
    signal_efficiency, background_efficiency
        The accepted fraction of each class.
    loss
        The expected loss per event.
    """

    threshold: float
    signal_efficiency: float
    background_efficiency: float
    loss: float


def posterior(d: ArrayLike, prior: float) -> Floats:
    """Compute p(s|x) from D(x) by Bayes' theorem.

    Parameters
    ----------
    d
        The values of D(x).
    prior
        p(s), the fraction of signal among all events.

    Returns
    -------
    array
        The values of p(s|x).

    Raises
    ------
    InputError
        If `prior` is outside (0, 1), or a value is outside [0, 1].

    Examples
    --------
    >>> posterior([0.5, 0.9], prior=0.1).round(2).tolist()
    [0.1, 0.5]
    """
    if not 0 < prior < 1:
        raise InputError(f"`prior` must lie strictly between 0 and 1, got {prior}")
    d = np.asarray(d, float)
    if (invalid_values := d[~((d >= 0) & (d <= 1))]).size:
        raise InputError(f"D(x) and p(s|x) must lie in [0, 1], got {invalid_values[0]}")
    return d * prior / (d * prior + (1 - d) * (1 - prior))


def discriminant(p: ArrayLike, prior: float) -> Floats:
    """Compute D(x) from p(s|x), as the inverse of `posterior`.

    Parameters
    ----------
    p
        The values of p(s|x).
    prior
        p(s), the fraction of signal among all events.

    Returns
    -------
    array
        The values of D(x).
    """
    return posterior(p, 1 - prior)


def least_loss_cut(
    d: ArrayLike,
    y: ArrayLike,
    *,
    prior: float = 0.5,
    signal_cost: float = 1.0,
    background_cost: float = 1.0,
    weights: ArrayLike | None = None,
) -> LeastLossCut:
    """Find the cut on D(x) with the least expected loss, after Neyman and Pearson.

    Parameters
    ----------
    d, y : arrays of shape (events,)
        D(x) and the labels of the events on which to measure the efficiencies.
    prior
        p(s) where the cut will be applied. The fraction of signal in `y` has no effect.
    signal_cost, background_cost
        The cost of rejecting a signal event, and of accepting a background event.
    weights : array of shape (events,), optional
        Event weights.

    Returns
    -------
    LeastLossCut
        The threshold, its efficiencies and its loss.

    Raises
    ------
    InputError
        If a cost is not positive, or the events are invalid.
    """
    if not (signal_cost > 0 and background_cost > 0):
        raise InputError(f"`{signal_cost=}` and `{background_cost=}` must both be positive")
    sample = Sample.from_arrays(d, y, weights, allow_any_labels=False)
    min_posterior = background_cost / (background_cost + signal_cost)
    is_accepted = posterior(sample.x[:, 0], prior) > min_posterior
    accepted_weights = 2 * sample.balanced_weights * is_accepted
    signal, background = (float(accepted_weights[mask].sum()) for mask in (sample.y, ~sample.y))
    loss = signal_cost * prior * (1 - signal) + background_cost * (1 - prior) * background
    return LeastLossCut(float(discriminant(min_posterior, prior)), signal, background, loss)
