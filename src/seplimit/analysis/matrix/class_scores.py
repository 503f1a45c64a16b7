"""The scores of a multi-class classifier, from which each pair's ratio follows."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seplimit._typing import Floats
from seplimit.data.conversion import convert_to_column, convert_to_frame
from seplimit.data.encoding import convert_to_floats
from seplimit.data.labels import normalize_label
from seplimit.errors import InputError, UnknownNameError, format_name_list

MAX_SENTINEL_COUNT = 2  # scores with more distinct negative values are no probabilities
# An expression has = only in a comparison, so the last other one ends the class, as in "m=500=p".
CLASS_SCORE_PATTERN = re.compile(r"(.+)(?<![=!<>])=(?!=)(.+)", re.DOTALL)


def parse_class_scores(entries: Iterable[str]) -> dict[str, str]:
    """Parse the scores of the command or the config.

    Parameters
    ----------
    entries
        Each as CLASS=COLUMN.

    Returns
    -------
    dict
        The column or expression by class.

    Raises
    ------
    InputError
        If an entry has another form, or repeats a class.
    """
    scores: dict[str, str] = {}
    for entry in entries:
        if not (match := CLASS_SCORE_PATTERN.fullmatch(entry)):
            raise InputError(f"`score` takes CLASS=COLUMN, as top=score_top, not {entry!r}")
        if match[1] in scores:
            raise InputError(f"`score` has two columns for the class {match[1]!r}; give one")
        scores[match[1]] = match[2]
    return scores


def extract_log_scores(
    frame: pd.DataFrame, scores: Any, classes: Sequence[Hashable], index: pd.Index | None
) -> tuple[pd.DataFrame, Floats, list[str]]:
    """Convert the scores so that the difference of two is the logarithm of their ratio.

    Parameters
    ----------
    frame
        The user's table.
    scores
        As for :func:`seplimit.compute_jsd_matrix`.
    classes
        The labels, in the order of an array's columns.
    index
        The index of the user's table, if it had one.

    Returns
    -------
    variables : DataFrame
        The columns that are no scores.
    log_scores : array of shape (events, classes)
        In the order of `classes`, the logits, or the logarithms of probabilities.
    notes : list of str
        Sentences on scores that are not probabilities.

    Raises
    ------
    InputError
        If a class has no score, or no variable remains.
    UnknownNameError
        If a class or a column is unknown.
    """
    columns = []
    score_names = []
    for values in _order_by_class(scores, classes):
        if not np.ndim(values):
            if values not in frame:
                raise UnknownNameError("score column", values, frame.columns)
            values = frame[values]
        column = convert_to_column(values, "scores", len(frame), index)
        columns.append(convert_to_floats(column))
        name = getattr(values, "name", None)  # pandas keeps a name through arithmetic
        if name in frame and frame[name].equals(column):
            score_names.append(name)
    variables = frame.drop(columns=score_names)
    if variables.columns.empty:
        raise InputError("there is no variable besides the scores")

    matrix = np.column_stack(columns).astype(float)
    negative_values = np.unique(matrix[matrix < 0])
    if len(negative_values) > MAX_SENTINEL_COUNT:
        note = "The scores take negative values, so they count as logits: a ratio is a difference."
        return variables, matrix, [note]
    notes = [f"A score of {value:g} counts as a failure." for value in negative_values]
    with np.errstate(divide="ignore", invalid="ignore"):
        return variables, np.log(matrix), notes


def _order_by_class(scores: Any, classes: Sequence[Hashable]) -> list[Any]:
    """Return the column name or the values of each class's score."""
    if hasattr(scores, "columns"):
        scores = dict(convert_to_frame(scores).items())
    if not isinstance(scores, Mapping):
        if np.ndim(scores) != 2 or np.shape(scores)[1] != len(classes):
            raise InputError(
                "`scores` must map each class to a column, or have the shape "
                f"(events, {len(classes)}); got the shape {np.shape(scores)}"
            )
        return list(np.asarray(scores).T)
    keys = [*map(normalize_label, classes)]
    by_key = {}
    for label, values in scores.items():
        if (key := normalize_label(label)) not in keys:
            raise UnknownNameError("class", label, classes, "the scores")
        if key in by_key:
            raise InputError(f"the class {label!r} has two scores")
        by_key[key] = values
    if missing := [repr(label) for label in classes if normalize_label(label) not in by_key]:
        raise InputError(
            f"every class needs a score; there is none for {format_name_list(missing)}"
        )
    return [by_key[key] for key in keys]
