"""Progress bars, shown only on a terminal and only after a delay of one second."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def make_progress_bar(description: str, total: int | None = None, **options: Any) -> Any:
    """Create a progress bar that is erased when it closes.

    Parameters
    ----------
    description
        The text in front of the bar.
    total
        The expected number of steps, if known.
    **options
        Passed to `tqdm`.

    Returns
    -------
    tqdm
        The progress bar.
    """
    return tqdm(desc=description, total=total, leave=False, delay=1, disable=None, **options)


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Show a progress bar while `items` is iterated.

    Parameters
    ----------
    items
        The iterable to wrap.
    description, total
        As for `make_progress_bar`.

    Returns
    -------
    iterable
        The same items.
    """
    return make_progress_bar(description, total, iterable=items)
