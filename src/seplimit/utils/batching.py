"""Split arrays into batches of rows."""

from seplimit._typing import Floats


def split_into_batches(x: Floats, batch_size: int = 2048) -> list[Floats]:
    """Split an array into views of consecutive rows.

    Parameters
    ----------
    x
        The array to split along its first axis.
    batch_size
        Rows per batch. The default keeps intermediate results in the CPU cache.

    Returns
    -------
    list of ndarray
        The batches, of which the last may be shorter.
    """
    return [x[start : start + batch_size] for start in range(0, len(x), batch_size)]
