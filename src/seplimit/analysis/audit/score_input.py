"""Separate a user's scores from the variables."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seplimit._typing import Floats
from seplimit.analysis.audit.records import STACK_NAME
from seplimit.data.conversion import convert_to_column, convert_to_frame
from seplimit.data.encoding import convert_to_floats
from seplimit.errors import InputError, UnknownNameError

type ScoresLike = Hashable | ArrayLike | Sequence[Hashable] | Mapping[Any, ArrayLike]

MAX_SCORE_COUNT = 20
PREDICTION_NAME = f"{STACK_NAME} model"  # of the column that `predict` writes, in a result


def extract_scores(
    frame: pd.DataFrame,
    score: ScoresLike,
    index: pd.Index | None,
    spectators: Sequence[Hashable] = (),
) -> tuple[pd.DataFrame, dict[str, Floats], list[str]]:
    """Convert the scores to arrays, and drop the columns that are scores.

    Parameters
    ----------
    frame
        The user's table.
    score
        As for :func:`seplimit.audit`.
    index
        The index of the user's table, if it had one.
    spectators
        The columns that are no variables, and that stay even if they are scores.

    Returns
    -------
    variables : DataFrame
        The remaining columns.
    scores : dict
        The values of each score by name.
    notes : list of str
        A sentence on each column that was dropped although `score` gave values, not its name.

    Raises
    ------
    InputError
        If a score has the wrong shape or a reserved name, or if no variable remains.
    """
    named_scores = _name_scores(frame, score)
    if not 0 < len(named_scores) <= MAX_SCORE_COUNT:
        raise InputError(f"`score` has {len(named_scores)} scores; expected 1 to {MAX_SCORE_COUNT}")
    if STACK_NAME in named_scores and (
        isinstance(score, Mapping) or PREDICTION_NAME in named_scores
    ):
        raise InputError(
            f"`score` has the name {STACK_NAME!r}, which is reserved for the limit's classifier; "
            "give the score another name"
        )
    scores = {}
    score_columns = []
    for name, values in named_scores.items():
        if np.ndim(values) == 2 and (column_count := np.shape(values)[1]) != 1:
            raise InputError(f"`score` has {column_count} columns; pass one, or a dict of several")
        column = convert_to_column(values, "scores", len(frame), index)
        array = convert_to_floats(column.rename(name))
        # pandas keeps a column's name through arithmetic, so the name alone proves nothing.
        if name in frame and np.array_equal(array, convert_to_floats(frame[name]), equal_nan=True):
            score_columns += [name] * (name not in spectators)
        elif name is None or (name in frame and isinstance(score, pd.Series)):
            name = "score"
        scores[PREDICTION_NAME if name == STACK_NAME else str(name)] = array
    if score_columns and len(score_columns) == len(frame.columns) - len(spectators):
        raise InputError(f"there is no variable besides the score {score_columns[0]!r}")
    has_values = isinstance(score, pd.Series | Mapping) or hasattr(score, "columns")
    notes = [f"Column {name!r} is a score, so it is not a variable." for name in score_columns]
    return frame.drop(columns=score_columns), scores, notes if has_values else []


def _name_scores(frame: pd.DataFrame, score: Any) -> dict[Hashable, Any]:
    """Return the values of each score by name, with None as the name of a plain array."""
    if isinstance(score, Mapping):
        return dict(score)
    if hasattr(score, "columns"):
        return dict(convert_to_frame(score).items())
    if isinstance(score, pd.Series):
        return {score.name: score}
    is_score_list = isinstance(score, list | tuple | pd.Index) and len(score) != len(frame)
    items = list(score) if is_score_list else [score]
    if len(items) > MAX_SCORE_COUNT and not isinstance(items[0], str):
        return {None: score}  # one score's values, of the wrong length
    if any(map(np.ndim, items)):
        if is_score_list:
            return {f"score {number}": values for number, values in enumerate(items, 1)}
        return {None: score}
    for name in items:
        if name not in frame:
            raise UnknownNameError("score column", name, frame.columns)
    return {name: frame[name] for name in items}
