"""Map class labels to signal and background, or to several classes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Ints
from seplimit.data.encoding import MISSING_TOKENS
from seplimit.errors import InputError, UnknownNameError, format_name_list

SIGNAL_LABELS = ("1", "s", "sig", "signal")
BACKGROUND_LABELS = ("0", "-1", "b", "bkg", "background")
MAX_CLASS_COUNT = 20  # which have 190 pairs


def compute_signal_mask(
    labels: pd.Series, signal_label: object = None, *, allow_any_labels: bool = False
) -> Bools:
    """Determine which events are signal.

    Parameters
    ----------
    labels
        Each event's label. Case, surrounding spaces and number formats are ignored.
    signal_label
        The label of signal, which is then compared with all others.
    allow_any_labels
        Whether two unrecognized labels are accepted without `signal_label`. The greater is signal.

    Returns
    -------
    ndarray
        True for signal.

    Raises
    ------
    InputError
        If a label is missing, or the signal label is absent or ambiguous.
    """
    if labels.dtype == bool and signal_label is None:
        return labels.to_numpy()
    codes, _, normalized = _factorize_labels(labels)
    distinct = sorted(set(normalized.tolist()))
    listing = format_name_list([*map(repr, distinct)])
    if signal_label is not None:
        if normalize_label(signal_label) not in distinct:
            raise InputError(f"no event has the signal label {signal_label!r}; found {listing}")
        return (normalized == normalize_label(signal_label))[codes]
    if len(distinct) > 2:
        raise InputError(
            f"the labels take {len(distinct):,} values ({listing}), not two; "
            "name the signal label with `signal_label` to compare it with all others"
        )
    classes = {label in SIGNAL_LABELS for label in distinct}
    if set(distinct) <= {*SIGNAL_LABELS, *BACKGROUND_LABELS} and len(classes) == len(distinct):
        return np.isin(normalized, SIGNAL_LABELS)[codes]
    if allow_any_labels or len(distinct) == 1:
        return (normalized == max(distinct, key=_make_sort_key))[codes]
    raise InputError(
        f"cannot tell which of the labels {listing} is signal; name it with `signal_label`"
    )


def compute_selection_mask(labels: pd.Series, signal_label: object, background_label: Any) -> Bools:
    """Determine which events are signal or one of the requested backgrounds.

    Parameters
    ----------
    labels
        Each event's label.
    signal_label
        The label of signal.
    background_label
        One or more labels of background. None selects all events.

    Returns
    -------
    ndarray
        True for the selected events.

    Raises
    ------
    UnknownNameError
        If no event has a background label.
    InputError
        If `signal_label` is None or among the background labels.
    """
    if background_label is None:
        return np.ones(len(labels), bool)
    if signal_label is None:
        raise InputError("`background_label` requires `signal_label`; name the signal label too")
    is_list = isinstance(background_label, Iterable) and not isinstance(background_label, str)
    background_labels = list(background_label) if is_list else [background_label]
    distinct = sorted(map(normalize_label, labels.dropna().unique()))
    for label in background_labels:
        if normalize_label(label) not in distinct:
            raise UnknownNameError("background label", label, distinct)
        if normalize_label(label) == normalize_label(signal_label):
            raise InputError(f"the label {label!r} cannot be both signal and background")
    return compute_signal_mask(labels, signal_label) | match_labels(labels, background_labels)


def match_labels(labels: pd.Series, requested_labels: Iterable[object]) -> Bools:
    """Determine which events have one of the requested labels, in any spelling.

    Parameters
    ----------
    labels
        Each event's label.
    requested_labels
        The labels to match, which need not occur.

    Returns
    -------
    ndarray
        True for the matching events.
    """
    codes, values = pd.factorize(labels)
    requested = set(map(normalize_label, requested_labels))
    return np.array([normalize_label(value) in requested for value in values] + [False])[codes]


def encode_classes(labels: pd.Series) -> pd.Categorical:
    """Determine the class of each event.

    Parameters
    ----------
    labels
        Each event's label. Case, surrounding spaces and number formats are ignored.

    Returns
    -------
    Categorical
        The classes that occur, each in its first spelling. They are sorted, unless `labels` is
        categorical and so has an order already.

    Raises
    ------
    InputError
        If a label is missing.
    """
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    codes, values, normalized = _factorize_labels(labels, sort=is_categorical)
    keys = normalized.tolist()
    distinct = list(dict.fromkeys(keys)) if is_categorical else sorted({*keys}, key=_make_sort_key)
    spellings = dict(zip(keys[::-1], map(_decode_label, values.tolist()[::-1]), strict=True))
    class_indices = pd.Index(distinct).get_indexer(keys)
    return pd.Categorical.from_codes(class_indices[codes], [spellings[key] for key in distinct])


def _factorize_labels(labels: pd.Series, *, sort: bool = False) -> tuple[Ints, Any, Any]:
    """Return each event's code, and the value and the normalized text of each code."""
    codes, values = pd.factorize(labels, sort=sort)
    normalized = np.array([*map(normalize_label, values), ""])  # code -1 is a missing label
    is_missing = np.isin(normalized, MISSING_TOKENS)[codes]
    if is_missing.any():
        raise InputError(
            f"event {is_missing.argmax() + 1} has no label ({is_missing.sum():,} in all)"
        )
    return codes, values, normalized[:-1]


def _decode_label(label: object) -> object:
    """Convert bytes, which is how HDF5 and NumPy store text."""
    return label.decode(errors="replace") if isinstance(label, bytes) else label


def _make_sort_key(label: str) -> tuple[float, str]:
    """Order numbers by value, and text alphabetically."""
    return float(np.nan_to_num(pd.to_numeric(label, errors="coerce"))), label


def normalize_label(label: object) -> str:
    """Reduce the spellings of a label to one.

    Parameters
    ----------
    label
        Text, a number or a Boolean.

    Returns
    -------
    str
        Lower-case text, in which equal numbers have one format.
    """
    text = str(_decode_label(label)).strip().lower().replace("−", "-")
    try:
        return f"{float(text.replace(',', '.')):.15g}"
    except ValueError:
        return {"true": "1", "false": "0"}.get(text, text)
