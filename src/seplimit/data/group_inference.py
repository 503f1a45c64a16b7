"""Find the rows that are not independent of each other."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.duplicates import find_duplicates_with_lists
from seplimit.data.groups import merge_groups
from seplimit.data.lists import ListCollection
from seplimit.data.near_duplicates import find_near_duplicates
from seplimit.data.validation import MIN_CLASS_SIZE, check_class_sizes

logger = logging.getLogger(__name__)


def infer_groups(
    x: Floats,
    y: Bools,
    given_groups: Ints | None,
    lists: Sequence[ListCollection] = (),
    *,
    strict: bool = True,
) -> Ints | None:
    """Merge the given groups wherever rows are duplicates or near-duplicates.

    Parameters
    ----------
    x, y
        The encoded variables and the signal mask.
    given_groups
        The user's groups, if any.
    lists
        The collections that `x` summarizes.
    strict
        Whether to raise `InputError` for near-duplicates that cannot be grouped, and for a class
        with too few groups.

    Returns
    -------
    ndarray or None
        Each row's group, or None if all rows are independent.
    """
    groups = None if given_groups is None else pd.factorize(given_groups)[0]
    groups = merge_groups(groups, find_duplicates_with_lists(x, y, lists))
    # Passing `groups` is the remedy that the near-duplicate error recommends.
    near_duplicates = find_near_duplicates(x, y, groups, strict=strict and given_groups is None)
    groups = merge_groups(groups, near_duplicates)
    if strict and groups is not None:
        counts = [int(np.count_nonzero(np.bincount(groups[mask]))) for mask in (y, ~y)]
        logger.info("The signal has %d groups of rows, and the background %d.", *counts)
        description = "independent events (a group, or duplicates, count once)"
        check_class_sizes(counts, description, MIN_CLASS_SIZE)
    return groups
