"""Array operations that NumPy's protocols cannot hand to a traced array."""

from functools import singledispatch
from typing import Any

from seplimit._typing import Floats


@singledispatch
def look_up(indices: Any, table: Floats) -> Any:
    """Take rows of a constant table. NumPy would dispatch on the table, not on the indices.

    Parameters
    ----------
    indices
        An array of integers, which may be traced.
    table
        A NumPy array.

    Returns
    -------
    array of shape (*indices.shape, *table.shape[1:])
        ``table[indices]``.
    """
    return table.take(indices, axis=0)
