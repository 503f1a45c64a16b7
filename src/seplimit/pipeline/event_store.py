"""A converted dataset, and its seeded split into disjoint subsets of training and test events."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.group_inference import infer_groups
from seplimit.data.groups import describe_inferred_groups, encode_groups
from seplimit.data.labels import compute_signal_mask
from seplimit.data.sample import Sample
from seplimit.data.splitting import TEST_FRACTION, Splitter
from seplimit.data.validation import check_classes
from seplimit.data.weights import compute_effective_size, parse_weights
from seplimit.errors import InputError
from seplimit.io.reserved_columns import GROUP_COLUMN, LABEL_COLUMN, RESERVED_COLUMNS, WEIGHT_COLUMN
from seplimit.io.sampling import scale_weights, sum_by_class
from seplimit.pipeline.stored_columns import StoredColumns
from seplimit.utils.serialization import read_arrays

DEFAULT_SUBSET_COUNT = 10
MIN_SUBSET_CLASS_SIZE = 100  # the default number of subsets is reduced to keep this
WEIGHT_SUMS_KEY = b"label_weight_sums"  # in the Parquet metadata: the sums before sampling


def split_dataset(
    path: str, signal_label: Any, subset_count: int | None, seed: int, ignored: Sequence[str] = ()
) -> dict[str, Any]:
    """Assign each event to a subset, and to its training or test part.

    A group, and the duplicates of an event, stay together.

    Parameters
    ----------
    path
        The converted dataset.
    signal_label
        The label of signal, or None for the usual pairs.
    subset_count
        None chooses it by the size of the smaller class.
    seed
        For the assignment.
    ignored
        Stored columns, such as identifiers, in which duplicates may differ.

    Returns
    -------
    dict
        The arrays that `EventStore` reads.

    Raises
    ------
    InputError
        If a part of a subset has too few events of a class.
    """
    columns = StoredColumns(path)
    y = compute_signal_mask(columns.read_column(LABEL_COLUMN), signal_label)
    weights = given_groups = None
    if WEIGHT_COLUMN in columns.names:
        weights = parse_weights(columns.read_column(WEIGHT_COLUMN))
    if GROUP_COLUMN in columns.names:
        given_groups = encode_groups(columns.read_column(GROUP_COLUMN))
    check_classes(y, weights)

    names = [name for name in columns.names if name not in (*RESERVED_COLUMNS, *ignored)]
    names = [name for name in names if "string" not in str(columns.table.get_type(name))]
    encoding, [(x, lists)] = columns.read_variables(names, [np.arange(len(y))])
    x = Sample(x, y, None, encoding, lists=lists).match_precision().x
    groups = infer_groups(x, y, given_groups, lists) if names else given_groups
    del x, lists

    splitter = Splitter.from_labels(y, groups, np.random.default_rng([seed, len(y)]))
    class_size = round(min(compute_effective_size(mask.astype(float), groups) for mask in (y, ~y)))
    default_count = int(np.clip(class_size // MIN_SUBSET_CLASS_SIZE, 1, DEFAULT_SUBSET_COUNT))
    subset_count = subset_count or default_count
    subset = splitter.assign_folds(subset_count)
    is_test = np.empty(len(y), bool)
    for in_subset in (subset == index for index in range(subset_count)):
        is_test[in_subset] = splitter.select_rows(in_subset).select_fraction(TEST_FRACTION)
        for mask in (in_subset & is_test, in_subset & ~is_test):
            try:
                check_classes(y[mask], None if weights is None else weights[mask])
            except InputError as error:
                raise InputError(
                    f"in the training or test part of one of {subset_count} subsets, {error}; "
                    "use more events or fewer `subsets`"
                ) from None

    label_sums = json.loads(columns.file.metadata.metadata.get(WEIGHT_SUMS_KEY, "[]"))
    sums = sum_by_class(label_sums, signal_label) if label_sums else np.bincount(y, weights)
    arrays: dict[str, Any] = {"y": y, "subset": subset.astype(np.int8), "test": is_test}
    arrays |= {"weights": weights, "groups": groups, "class_weight_sums": sums}
    arrays["notes"] = np.array(describe_inferred_groups(given_groups, groups), str)
    return {name: values for name, values in arrays.items() if values is not None}


class EventStore:
    """The stored events of a dataset, which a job loads in part.

    Parameters
    ----------
    events, split
        The outputs of the rules `convert` and `split`.

    Attributes
    ----------
    columns : StoredColumns
        The reader of the events.
    y, is_test : ndarray of shape (events,)
        Whether each event is signal, and whether it is in the test part of its subset.
    notes : list of str
        Sentences on the groups that were inferred.
    """

    def __init__(self, events: str, split: str) -> None:
        self.columns = StoredColumns(events)
        self._arrays = read_arrays(split)
        self.y: Bools = self._arrays["y"]
        self.is_test: Bools = self._arrays["test"]
        self.notes: list[str] = self._arrays["notes"].tolist()

    def load_samples(self, variables: Sequence[str], index_sets: Sequence[Ints]) -> list[Sample]:
        """Load several samples in one pass over the columns.

        Parameters
        ----------
        variables
            Stored columns, which may be lists, or expressions of them.
        index_sets
            The rows of each sample.

        Returns
        -------
        list of Sample
            With the same columns, and with both classes at the coarser of their precisions.
        """
        encoding, inputs = self.columns.read_variables(variables, index_sets)
        samples = []
        for (x, lists), rows in zip(inputs, index_sets, strict=True):
            weights = self._arrays["weights"][rows] if "weights" in self._arrays else None
            groups = self._get_groups(rows)
            sample = Sample(x, self.y[rows], weights, encoding, groups, rows, lists=lists)
            samples.append(sample.match_precision())
        return samples

    def scale_to_yields(self, sample: Sample) -> Floats:
        """Scale a sample's weights so that each class has its sum in the whole source.

        Parameters
        ----------
        sample
            A sample from this store.

        Returns
        -------
        ndarray of shape (events,)
            The scaled weights.
        """
        return scale_weights(sample.weights, sample.y, self._arrays["class_weight_sums"])

    def get_subset_indices(self, *, is_test: bool) -> list[Ints]:
        """Return the rows of each subset.

        Parameters
        ----------
        is_test
            Whether to return the test part instead of the training part.

        Returns
        -------
        list of ndarray
            The row indices by subset.
        """
        rows = np.flatnonzero(self.is_test == is_test)
        subset = self._arrays["subset"][rows]
        return [rows[subset == index] for index in range(subset.max() + 1)]

    def subsample_indices(self, max_rows: int, seed: int, mask: Bools | None = None) -> Ints:
        """Draw a subsample that keeps groups whole, and reduces the majority class first.

        Parameters
        ----------
        max_rows, seed
            The size of the subsample, and its seed.
        mask : ndarray of shape (events,), optional
            The events to draw from; all by default.

        Returns
        -------
        ndarray
            The row indices.
        """
        rows = np.arange(len(self.y)) if mask is None else np.flatnonzero(mask)
        rng = np.random.default_rng(seed)
        splitter = Splitter.from_labels(self.y[rows], self._get_groups(rows), rng)
        return rows[splitter.subsample_indices(max_rows)]

    def _get_groups(self, rows: Ints) -> Ints | None:
        """Renumber the groups, since a sum over them takes time in proportion to the largest."""
        return pd.factorize(self._arrays["groups"][rows])[0] if "groups" in self._arrays else None
