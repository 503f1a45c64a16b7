"""Find the columns that leak the label."""

from collections.abc import Hashable
from itertools import compress

import numpy as np
import pandas as pd

from seplimit.data.sample import Sample
from seplimit.stats.roc import compute_dense_ranks

MAX_CLASS_SIZE = 2000
MAX_ALTERNATION_FRACTION = 0.02  # of the neighbors along a column, those that differ in class


def find_leaking_columns(sample: Sample) -> tuple[Hashable, ...]:
    """Find the columns along which the two classes hardly ever alternate.

    Parameters
    ----------
    sample
        The events, of which a balanced subsample is tested.

    Returns
    -------
    tuple
        The names of the columns.
    """
    indices = np.random.default_rng(0).permutation(len(sample.y))
    if sample.groups is not None:  # duplicates would form runs of one class along any column
        keys = 2 * sample.groups.astype(np.int64) + sample.y
        indices = indices[~pd.Series(keys[indices]).duplicated().to_numpy()]
    y = sample.y[indices]
    index_in_class = np.where(y, np.cumsum(y), np.cumsum(~y))
    is_selected = index_in_class <= min(MAX_CLASS_SIZE, *np.bincount(y))
    x = sample.x[indices[is_selected]]
    y = y[is_selected]
    max_count = max(1, MAX_ALTERNATION_FRACTION * len(y))
    orders = (compute_dense_ranks(column).argsort(stable=True) for column in x.T)
    return tuple(compress(sample.names, (np.diff(y[order]).sum() <= max_count for order in orders)))
