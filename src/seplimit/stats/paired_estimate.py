"""Estimates that keep one term per event, so that their differences have paired errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seplimit._typing import Bools, Floats, Ints


@dataclass(frozen=True)
class PerEventEstimate:
    """A weighted mean over events. Subtracting two of the same events gives a paired estimate.

    Attributes
    ----------
    terms
        Each event's contribution.
    y
        True for signal.
    weights
        Balanced weights, which sum to one half in each class.
    groups
        Each row's group, which counts as one event in the error.
    fit_error
        The standard error due to fitted parameters, which the terms do not show.
    """

    terms: Floats
    y: Bools
    weights: Floats
    groups: Ints | None = None
    fit_error: float = 0.0

    @property
    def value(self) -> float:
        """The weighted mean of the terms."""
        return float(self.weights @ self.terms)

    @property
    def error(self) -> float:
        """The standard error, for fixed class sizes."""
        weighted = self.weights * self.terms
        class_means = 2 * np.where(self.y, weighted[self.y].sum(), weighted[~self.y].sum())
        deviations = weighted - self.weights * class_means
        if self.groups is not None:
            deviations = np.bincount(self.groups, deviations)
        return float(np.sqrt(np.sum(deviations**2) + self.fit_error**2))

    def __sub__(self, other: Self) -> Self:
        fit_error = float(np.hypot(self.fit_error, other.fit_error))
        return replace(self, terms=self.terms - other.terms, fit_error=fit_error)


def compute_pointwise_information(logits: Floats, y: Bools) -> Floats:
    """Compute the information that a prediction gives about each event's class.

    Parameters
    ----------
    logits
        The predicted log-odds of signal, for equal class priors.
    y
        True for signal.

    Returns
    -------
    ndarray
        One minus the log loss, in bits.
    """
    wrong_logits = np.where(y, -logits, logits).astype(float)
    return 1 - (np.maximum(wrong_logits, 0) + np.log1p(np.exp(-np.abs(wrong_logits)))) / np.log(2)
