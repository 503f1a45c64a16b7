"""Spectators: columns such as a mass, which are held fixed while the classes are compared."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seplimit.data.conversion import convert_to_column, convert_to_frame
from seplimit.data.list_expansion import is_list_dtype
from seplimit.errors import InputError, UnknownNameError

type SpectatorLike = Hashable | ArrayLike | Sequence[Hashable] | Mapping[Any, ArrayLike] | None

MAX_SPECTATOR_COUNT = 2
DEFAULT_NAME = "spectator"


def attach_spectators(
    frame: pd.DataFrame, spectator: SpectatorLike, index: pd.Index | None
) -> tuple[pd.DataFrame, tuple[Hashable, ...]]:
    """Append the spectators that are not yet columns of a table.

    Parameters
    ----------
    frame
        The user's table.
    spectator
        As for :func:`seplimit.jsd_before`.
    index
        The index of the user's table, if it had one.

    Returns
    -------
    frame : DataFrame
        The table with a column for each spectator.
    names : tuple
        The names of those columns.

    Raises
    ------
    InputError
        If there are too many spectators, or one is a list or has the wrong length, or if no
        variable remains.
    UnknownNameError
        If a named column is absent. This is an `InputError`.
    """
    entries = _list_entries(spectator)
    if len(entries) > MAX_SPECTATOR_COUNT:
        raise InputError(
            f"`spectator` has {len(entries)} entries; expected at most {MAX_SPECTATOR_COUNT}"
        )
    names = []
    has_spare_columns = frame.shape[1] > len(entries)
    for number, (name, values) in enumerate(entries, 1):
        if values is None:
            if name not in frame:
                raise UnknownNameError("spectator column", name, frame.columns)
        else:
            column = convert_to_column(values, "values of `spectator`", len(frame), index)
            if has_spare_columns and (matches := _find_equal_columns(frame, column)):
                name = matches[0]
            else:
                if name is None:
                    name = DEFAULT_NAME if len(entries) == 1 else f"{DEFAULT_NAME} {number}"
                while name in frame:  # pandas keeps a column's name through arithmetic
                    name = f"{name} ({DEFAULT_NAME})"
                frame = pd.concat([frame, column.set_axis(frame.index).rename(name)], axis=1)
        if is_list_dtype(convert_to_frame(frame[name]).dtypes.iloc[0]):
            raise InputError(f"`spectator` {name!r} holds lists; expected one value for each event")
        names.append(name)
    if names and {*frame.columns} <= {*names}:
        raise InputError(f"there is no variable besides the `spectator` {names[0]!r}")
    return frame, tuple(dict.fromkeys(names))


def _list_entries(spectator: Any) -> list[tuple[Hashable, Any]]:
    """Return each spectator's name and values, either of which may be None."""
    if spectator is None:
        return []
    if isinstance(spectator, Mapping):
        return list(spectator.items())
    if hasattr(spectator, "columns"):
        return list(convert_to_frame(spectator).items())
    if isinstance(spectator, list | tuple | pd.Index) and (
        len(spectator) <= MAX_SPECTATOR_COUNT + 1
        or isinstance(spectator[0], np.ndarray | pd.Series)
    ):
        return [entry for item in spectator for entry in _list_entries(item)]
    if isinstance(spectator, str) or not hasattr(spectator, "__len__"):
        return [(spectator, None)]
    if isinstance(spectator, np.ndarray) and spectator.ndim == 2:
        return [(None, column) for column in spectator.T]
    return [(spectator.name if isinstance(spectator, pd.Series) else None, spectator)]


def _find_equal_columns(frame: pd.DataFrame, column: pd.Series) -> list[Hashable]:
    values = column.set_axis(frame.index)
    return [name for name, other in frame.items() if other.equals(values)]
