"""Labelled events, validated once at the API boundary. Code behind it trusts a `Sample`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seplimit._typing import Floats
from seplimit.data.conversion import TableLike, convert_to_column, convert_to_frame
from seplimit.data.encoding import Encoding
from seplimit.data.event_arrays import ColumnRole, EventArrays
from seplimit.data.group_inference import infer_groups
from seplimit.data.groups import describe_inferred_groups, encode_groups
from seplimit.data.labels import compute_selection_mask, compute_signal_mask
from seplimit.data.precision import describe_rounding, round_values
from seplimit.data.precision_detection import find_element_precisions, find_precisions
from seplimit.data.spectators import SpectatorLike, attach_spectators
from seplimit.data.validation import MAX_VARIABLE_COUNT, MIN_CLASS_SIZE, check_classes, check_size
from seplimit.data.weights import parse_weights
from seplimit.errors import InputError


@dataclass(frozen=True)
class Sample(EventArrays):
    """Validated events of two classes, with the attributes of `EventArrays`."""

    @classmethod
    def from_arrays(
        cls,
        x: TableLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        signal_label: object = None,
        background_label: object = None,
        *,
        spectator: SpectatorLike = None,
        allow_any_labels: bool = True,
        min_class_size: int = MIN_CLASS_SIZE,
    ) -> Self:
        """Validate and encode a user's events.

        Parameters
        ----------
        x, y, weights, groups, signal_label, background_label, spectator
            As for :func:`seplimit.jsd_before`.
        allow_any_labels
            Whether two unrecognized labels are accepted without `signal_label`.
        min_class_size
            The minimum number of events in each class.

        Returns
        -------
        Sample
            The events, with both classes at the same precision.

        Raises
        ------
        InputError
            If an argument is invalid, or a class is too small.
        """
        frame = convert_to_frame(x)
        if 0 in frame.shape:
            raise InputError("`x` has {:,} events and {:,} variables".format(*frame.shape))
        check_size(*frame.shape)
        index = x.index if isinstance(x, pd.Series | pd.DataFrame) else None
        frame, spectators = attach_spectators(frame, spectator, index)
        encoding, values, lists = Encoding.fit(frame)
        if values.shape[1] > MAX_VARIABLE_COUNT:
            raise InputError(
                f"the lists expand `x` to {values.shape[1]:,} columns, more than the maximum of "
                f"{MAX_VARIABLE_COUNT:,}; a list gives a column for each element if it has a "
                "fixed length, and else its summaries. Select fewer lists"
            )
        labels = convert_to_column(y, "labels", len(frame), index)
        is_signal = compute_signal_mask(labels, signal_label, allow_any_labels=allow_any_labels)
        if weights is not None:
            weights = parse_weights(convert_to_column(weights, "weights", len(frame), index))
        if groups is not None:
            groups = encode_groups(convert_to_column(groups, "groups", len(frame), index))
        sample = cls(
            values, is_signal, weights, encoding, groups, lists=lists, spectators=spectators
        )
        if background_label is not None:
            is_selected = compute_selection_mask(labels, signal_label, background_label)
            sample = sample.select_rows(is_selected)
        check_classes(sample.y, sample.weights, min_class_size=min_class_size)
        return sample.match_precision()

    def add_columns(self, role: ColumnRole, columns: Mapping[str, Floats]) -> Self:
        """Attach columns that follow the rows, but are not inputs of learners.

        Parameters
        ----------
        role
            Any role but `ColumnRole.VARIABLE`. Earlier columns of this role are replaced.
        columns
            By name, one value for each row of the input table.

        Returns
        -------
        Sample
            A sample with the columns, in which both classes have the same precision.
        """
        values = np.column_stack([*columns.values()])
        values = values if self.input_indices is None else values[self.input_indices]
        encoding = Encoding(tuple(columns), {})
        matched = replace(self, x=values, encoding=encoding, lists=()).match_precision()
        columns_by_role = {**self.columns_by_role, role: matched.get_columns(ColumnRole.VARIABLE)}
        return replace(self, notes=matched.notes, columns_by_role=columns_by_role)

    def drop_zero_weights(self) -> Self:
        """Remove the events of weight zero.

        Returns
        -------
        Sample
            The other events.
        """
        if self.weights is None or self.weights.all():
            return self
        return self.select_rows(self.weights != 0)

    def match_precision(self) -> Self:
        """Round each variable whose classes were stored at different precisions to the coarser.

        Returns
        -------
        Sample
            The rounded events. Their `encoding` rounds new events in the same way.
        """
        # A sum is exact in float32 more often if its list is short, so summaries are not inspected.
        precisions = find_precisions(self.x, self.y, self.summary_columns)
        by_name = {self.names[column]: grids for column, grids in precisions.items()}
        by_name |= find_element_precisions(self.lists, self.y)
        if not by_name:
            return self
        x = self.x.astype(float)
        for column, grids in precisions.items():
            x[:, column] = round_values(x[:, column], grids)
        lists = tuple(collection.round_fields(by_name) for collection in self.lists)
        for column, values in chain(*(collection.compute_summaries() for collection in lists)):
            x[:, column] = values
        encoding = replace(self.encoding, precisions={**self.encoding.precisions, **by_name})
        notes = (*self.notes, *describe_rounding(by_name))
        return replace(self, x=x, encoding=encoding, notes=notes, lists=lists)

    def group_duplicates(self, *, strict: bool = True) -> Self:
        """Drop the events of weight zero, and group duplicates and near-duplicates.

        Parameters
        ----------
        strict
            As for `infer_groups`.

        Returns
        -------
        Sample
            The events, with the given and the inferred groups merged.
        """
        sample = self.drop_zero_weights()
        groups = infer_groups(sample.x, sample.y, sample.groups, sample.lists, strict=strict)
        notes = (*sample.notes, *describe_inferred_groups(sample.groups, groups))
        return replace(sample, groups=groups, notes=notes)
