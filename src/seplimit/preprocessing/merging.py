"""Merge duplicate rows into weighted rows, so that a model fits each event once."""

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats, Ints


def merge_duplicates(
    x: Floats, y: Bools, weights: Floats, groups: Ints | None
) -> tuple[Bools, Floats]:
    """Merge the rows that have the same group, class and values.

    This leaves a weighted loss unchanged, but row counts, bin edges and nearest neighbors become
    those of the sample without duplicates.

    Parameters
    ----------
    x : array of shape (rows, features)
        Feature values.
    y, weights, groups : arrays of shape (rows,)
        Signal mask, weights and group numbers. Without groups, nothing is merged.

    Returns
    -------
    is_distinct : array of shape (rows,)
        True for the first row of each set of duplicates.
    merged_weights : array of shape (rows,)
        The total weight of the set on that row, and 0 on the other rows.
    """
    if groups is None:
        return np.ones(len(y), bool), weights
    keys = pd.DataFrame(x, copy=False).assign(group=groups, label=y)
    hashes = pd.util.hash_pandas_object(keys, index=False)
    is_distinct = ~hashes.duplicated().to_numpy()
    merged_weights = np.zeros(len(y))
    merged_weights[is_distinct] = np.bincount(pd.factorize(hashes)[0], weights)
    return is_distinct, merged_weights


def compute_event_fractions(is_distinct: Bools, groups: Ints | None) -> Floats | None:
    """Compute the row weights with which each group counts as one event.

    Parameters
    ----------
    is_distinct, groups : arrays of shape (rows,)
        The mask from `merge_duplicates`, and the group numbers.

    Returns
    -------
    array of shape (rows,) or None
        Equal fractions on the distinct rows of a group, which sum to 1. None without groups.
    """
    return None if groups is None else is_distinct / np.bincount(groups, is_distinct)[groups]
