"""Input validation for the scikit-learn estimators, with the errors that scikit-learn expects."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from seplimit.data.conversion import TableLike, convert_to_frame
from seplimit.data.sample import Sample
from seplimit.errors import InputError


def validate_features(X: TableLike, *, ensure_2d: bool = False) -> pd.DataFrame:
    """Apply scikit-learn's checks to an array, and convert any table to a frame.

    Parameters
    ----------
    X : table of shape (events, variables)
        The features.
    ensure_2d
        Whether a one-dimensional array is an error.

    Returns
    -------
    DataFrame
        The features, with their column names, text and categories.

    Raises
    ------
    TypeError
        If `X` is sparse, or is an object array with a value that is not a scalar.
    """
    if issparse(X) or (isinstance(X, np.ndarray) and not X.dtype.names):
        array = check_array(X, dtype=None, ensure_all_finite=False, ensure_2d=ensure_2d)
        if array.dtype == object and not all(map(pd.api.types.is_scalar, array.flat)):
            raise TypeError("each value of the `X` argument must be a string or a number")
    return convert_to_frame(X)


def check_binary_labels(y: ArrayLike | None) -> None:
    """Check that a target has two classes.

    Parameters
    ----------
    y : array of shape (events,)
        The labels.

    Raises
    ------
    InputError
        If `y` is None, or does not have exactly two distinct values.
    """
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    labels = column_or_1d(y, warn=True)
    class_count = pd.Series(labels).nunique()
    if class_count < 2:
        raise InputError(f"`y` has {class_count} class; expected 2")
    if class_count > 2:
        raise InputError(
            f"Only binary classification is supported. `y` is {type_of_target(labels)}, with "
            f"{class_count:,} distinct values; pass `y == signal_label`"
        )


def get_class_labels(sample: Sample, y: ArrayLike) -> tuple[Any, Any]:
    """Look up the user's label of each class.

    Parameters
    ----------
    sample
        The validated events.
    y
        The labels from which `sample` was made.

    Returns
    -------
    tuple
        The labels of background and signal, or `(False, True)` if a class has several.
    """
    labels = np.asarray(y).ravel()[
        slice(None) if sample.input_indices is None else sample.input_indices
    ]
    background, signal = pd.unique(labels[~sample.y]), pd.unique(labels[sample.y])
    return (background[0], signal[0]) if len(background) == len(signal) == 1 else (False, True)
