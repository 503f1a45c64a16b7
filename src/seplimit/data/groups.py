"""Groups of dependent rows: a user's groups, duplicates and near-duplicates.

A classifier that was trained on one row of a group recognizes the others. A group therefore stays
on one side of every split, and counts as one event in every standard error.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from seplimit._typing import Ints
from seplimit.errors import InputError


def encode_groups(column: pd.Series) -> Ints:
    """Encode group keys as integers from 0, in order of first appearance.

    Parameters
    ----------
    column
        Each row's group key.

    Returns
    -------
    ndarray
        Each row's group.

    Raises
    ------
    InputError
        If a key is missing.
    """
    groups, _ = pd.factorize(column)
    if groups.min() < 0:
        raise InputError(f"`groups`: event {groups.argmin() + 1} has no group")
    return groups


def merge_groups(first: Ints | None, second: Ints | None) -> Ints | None:
    """Find the smallest groups that keep the groups of two partitions whole.

    Parameters
    ----------
    first, second
        Each row's group, or None if all rows are independent.

    Returns
    -------
    ndarray or None
        Each row's merged group, or None if both arguments are.
    """
    if first is None or second is None:
        return second if first is None else first
    return find_connected_components(len(first), map(_link_to_first_rows, (first, second)))


def find_connected_components(row_count: int, edges: Iterable[Ints]) -> Ints:
    """Group the rows that are connected by edges.

    Parameters
    ----------
    row_count
        The number of rows.
    edges : iterable of ndarray of shape (2, edges)
        Pairs of row indices.

    Returns
    -------
    ndarray
        Each row's group.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.hstack([*edges])
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(row_count, row_count))
    return connected_components(graph, directed=False)[1]


def find_first_indices(groups: Ints) -> Ints:
    """Find the first row of each group.

    Parameters
    ----------
    groups
        Each row's group.

    Returns
    -------
    ndarray
        The row indices, in ascending order.
    """
    return np.sort(np.unique(groups, return_index=True)[1])


def describe_inferred_groups(given_groups: Ints | None, groups: Ints | None) -> tuple[str, ...]:
    """Describe the groups that were inferred.

    Parameters
    ----------
    given_groups, groups
        Each row's group before and after the inference.

    Returns
    -------
    tuple of str
        One note if rows were merged, and otherwise none.
    """
    if groups is None:
        return ()
    group_count = len(pd.unique(groups))
    if group_count == len(groups if given_groups is None else pd.unique(given_groups)):
        return ()
    return (
        f"Duplicate or near-duplicate rows were grouped, so {len(groups):,} rows count as "
        f"{group_count:,} independent events.",
    )


def _link_to_first_rows(groups: Ints) -> Ints:
    _, first_indices, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return np.array([np.arange(len(groups)), first_indices[inverse]])
