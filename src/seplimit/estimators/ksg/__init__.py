"""The Kraskov-Stögbauer-Grassberger (KSG) estimator, which counts nearest neighbors."""

from seplimit.errors import InputError

MAX_K = 32  # far above any practical value; the run time grows with k


def validate_k(k: int) -> int:
    """Check the neighbor rank of the KSG estimator.

    Parameters
    ----------
    k
        The rank of the neighbor that sets each event's radius.

    Returns
    -------
    int
        `k` as an integer.

    Raises
    ------
    InputError
        If `k` is not an integer from 1 to `MAX_K`.
    """
    if k not in range(1, MAX_K + 1):
        raise InputError(f"`k` must be an integer from 1 to {MAX_K}, got {k!r}")
    return int(k)
