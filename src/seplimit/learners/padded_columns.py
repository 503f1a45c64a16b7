"""Recognize numbered columns, such as part_pt[0] to part_pt[63], as a padded list."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.learners.element_geometry import find_named_roles, split_words

MIN_SLOT_COUNT = 8
MIN_PADDING_FRACTION = 0.01  # of the last slot's values, for a value to count as padding
PADDING_VALUES = np.array([0, -1, -9, -10, -99, -100, -999, -1000, -9999, -99999, 99, 999, 9999])
MIN_AGREEMENT = 0.99  # the fraction of the events in which a pattern of padding must hold

type _Fields = dict[str, list[int]]  # the column of each slot, by field name


@dataclass(frozen=True)
class PaddedColumns:
    """Columns that hold one collection of elements in a fixed number of slots.

    Attributes
    ----------
    names
        The name of each field.
    columns : array of shape (slots, fields)
        The column indices.
    padding : array of shape (fields,)
        The value of each field in an empty slot. Non-finite values are padding too.
    """

    names: tuple[str, ...]
    columns: Ints
    padding: Floats

    def select_fields(self, fields: Sequence[int]) -> Self:
        """Select fields.

        Parameters
        ----------
        fields
            Their indices.

        Returns
        -------
        PaddedColumns
            The columns of these fields, which alone decide whether a slot is empty.
        """
        names = tuple(self.names[field] for field in fields)
        return replace(
            self, names=names, columns=self.columns[:, fields], padding=self.padding[[*fields]]
        )

    def read_elements(self, x: Floats, lists: Sequence[ListCollection]) -> ListCollection:
        """Convert the columns to lists.

        Parameters
        ----------
        x, lists
            Encoded events. Only `x` is read.

        Returns
        -------
        ListCollection
            The elements of the occupied slots.
        """
        is_occupied = self.find_occupied_slots(x)
        offsets = np.append(0, np.cumsum(is_occupied.sum(axis=1)))
        field_columns = tuple(map(tuple, self.columns.T.tolist()))
        return ListCollection(self.names, field_columns, offsets, x[:, self.columns][is_occupied])

    def find_occupied_slots(self, x: Floats) -> Bools:
        """Find the slots that hold an element.

        Parameters
        ----------
        x : array of shape (events, columns)
            Encoded events.

        Returns
        -------
        array of shape (events, slots)
            Whether any field is not padding.
        """
        values = x[:, self.columns.T]
        return (np.isfinite(values) & (values != self.padding[:, None])).any(axis=1)


def find_padded_columns(x: Floats, names: Sequence[Hashable]) -> list[PaddedColumns]:
    """Find the collections among numbered columns.

    Parameters
    ----------
    x : array of shape (events, columns)
        A subsample of the encoded events.
    names
        The column names.

    Returns
    -------
    list of PaddedColumns
        Those with several fields, or with a varying number of empty slots at the end.
    """
    candidates = (
        _build_collection(fields, x)
        for family in _group_numbered_columns(names)
        for fields in _split_by_prefix(family, x)
    )
    return [candidate for candidate in candidates if _is_list(candidate, x)]


def _group_numbered_columns(names: Sequence[Hashable]) -> list[_Fields]:
    """Group the fields that have the same slot numbers. A name such as d0_3 has two readings."""
    templates: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for column, name in enumerate(map(str, names)):
        for match in re.finditer(r"\d+", name):
            templates[name[: match.start()], name[match.end() :]][int(match[0])] = column
    families: dict[tuple[int, ...], _Fields] = defaultdict(dict)
    assigned_columns: set[int] = set()
    for template, columns in sorted(templates.items(), key=lambda item: -len(item[1])):
        if len(columns) >= MIN_SLOT_COUNT and assigned_columns.isdisjoint(columns.values()):
            assigned_columns.update(columns.values())
            slots = tuple(sorted(columns))
            families[slots]["_".join(template)] = [columns[slot] for slot in slots]
    return list(families.values())


def _split_by_prefix(family: _Fields, x: Floats) -> list[_Fields]:
    """Separate collections that have equally many slots, such as jet_pt_0 and track_pt_0."""
    groups: dict[tuple[str, ...], _Fields] = defaultdict(dict)
    for name, columns in family.items():
        groups[*split_words(name)[:-1][:1]][name] = columns
    first, *others = sorted(groups.values(), key=len, reverse=True)
    first_occupancy = _build_collection(first, x).find_occupied_slots(x)
    collections = [first]
    for fields in others:
        is_equal = _build_collection(fields, x).find_occupied_slots(x) == first_occupancy
        has_geometry = len(find_named_roles([*fields])) > 1
        if has_geometry and is_equal.all(axis=1).mean() < MIN_AGREEMENT:
            collections.append(fields)
        else:
            first |= fields
    return collections


def _build_collection(fields: _Fields, x: Floats) -> PaddedColumns:
    columns = np.array([*fields.values()]).T
    last_slot = x[:, columns[-1]]
    fractions = np.array([np.mean(last_slot == value, axis=0) for value in PADDING_VALUES])
    is_padded = fractions.max(axis=0) >= MIN_PADDING_FRACTION
    padding = np.where(is_padded, PADDING_VALUES[fractions.argmax(axis=0)], np.nan)
    return PaddedColumns(tuple(fields), columns, padding)


def _is_list(candidate: PaddedColumns, x: Floats) -> bool:
    """Reject a waveform, an image, and plain variables that are only numbered."""
    has_named_fields = len({re.sub(r"\d", "", name) for name in candidate.names}) > 1
    if has_named_fields or 1 < len(candidate.names) < MIN_SLOT_COUNT:  # such as point[19][2]
        return True
    is_occupied = candidate.find_occupied_slots(x)
    has_gap = (is_occupied[:, 1:] > is_occupied[:, :-1]).any(axis=1)
    is_shorter = is_occupied.sum(axis=1) < is_occupied.sum(axis=1).max()
    return bool(has_gap.mean() < (1 - MIN_AGREEMENT) * is_shorter.mean())
