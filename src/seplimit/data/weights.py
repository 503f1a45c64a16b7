"""Event weights and effective sample sizes."""

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats, Ints
from seplimit.errors import InputError


def parse_weights(column: pd.Series) -> Floats:
    """Convert a column to event weights.

    Parameters
    ----------
    column
        One weight for each event.

    Returns
    -------
    ndarray
        The weights.

    Raises
    ------
    InputError
        If a weight is not a finite number.
    """
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    is_invalid = ~np.isfinite(weights)
    if is_invalid.any():
        index = int(is_invalid.argmax())
        raise InputError(f"the weight of event {index + 1} is '{column.iloc[index]}', not a number")
    return weights


def balance_weights(y: Bools, weights: Floats | None = None) -> Floats:
    """Rescale weights so that each class sums to one half.

    Parameters
    ----------
    y
        True for signal.
    weights
        Event weights; equal by default.

    Returns
    -------
    ndarray
        The balanced weights.
    """
    weights = np.ones(len(y)) if weights is None else weights
    return weights / (2 * np.where(y, weights[y].sum(), weights[~y].sum()))


def compute_effective_size(weights: Floats, groups: Ints | None = None) -> float:
    """Compute Kish's effective sample size.

    Parameters
    ----------
    weights
        Event weights.
    groups
        Each row's group. A group counts as one event with the summed weight.

    Returns
    -------
    float
        The number of independent, unweighted events that give the same precision.
    """
    weights = weights if groups is None else np.bincount(groups, weights)
    return compute_effective_size_from_sums(weights.sum(), (weights**2).sum())


def compute_effective_size_from_sums(weight_sum: float, squared_weight_sum: float) -> float:
    """Compute Kish's effective sample size from sums, which can be accumulated over batches.

    Parameters
    ----------
    weight_sum, squared_weight_sum
        The sums Σw and Σw².

    Returns
    -------
    float
        (Σw)² / Σw², or 0 without events.
    """
    return float(weight_sum**2 / squared_weight_sum) if squared_weight_sum else 0.0
