"""The features of a sample, prepared once for all base learners, without labels or weights."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.learners.particle_inputs import ParticleStructure
from seplimit.learners.structure import Structure
from seplimit.preprocessing.merging import compute_event_fractions
from seplimit.preprocessing.quantile_transform import QuantileTransform, compute_mid_ranks


class FeatureSet(NamedTuple):
    """The input of a base learner.

    Attributes
    ----------
    columns
        Indices of the columns whose normal scores it gets.
    structure_type
        The structure in these columns that it gets too, if any.
    """

    columns: tuple[int, ...]
    structure_type: type[Structure] | None = None


class FeatureTransform(NamedTuple):
    """Computes a `FeatureSet` for new events.

    Attributes
    ----------
    transforms, structure
        The transform of each plain column, and the structure if there is one.
    """

    transforms: dict[int, QuantileTransform]
    structure: Structure | None

    def __call__(self, x: Floats, lists: Sequence[ListCollection]) -> Any:
        """Transform encoded events."""
        blocks = [transform(x[:, column]) for column, transform in self.transforms.items()]
        return _combine_features(self.structure, x, lists, blocks)


class PreparedFeatures:
    """The quantile transforms and the particles of a sample.

    Parameters
    ----------
    sample
        The encoded events, with their groups.
    is_distinct : array of shape (rows,)
        The mask from `merge_duplicates`.

    Attributes
    ----------
    particles : list of Particle
        The four-vectors that were detected.
    usable_columns : list of int
        The columns that are neither constant nor duplicates.
    duplicate_columns : dict of int to int
        For each column that is a monotonic function of an earlier one, that earlier column.
    notes : list of str
        Sentences that name the columns that were dropped.
    """

    def __init__(self, sample: Sample, is_distinct: Bools) -> None:
        x, names = sample.x, sample.names
        self._sample = sample
        self._distinct_sample = sample if is_distinct.all() else sample.select_rows(is_distinct)
        self._event_fractions = compute_event_fractions(is_distinct, sample.groups)
        self._transforms: dict[int, QuantileTransform] = {}
        self._levels: dict[int, Ints] = {}
        four_vectors = ParticleStructure.find(self._distinct_sample)
        self._structures: dict[type[Structure], Structure | None] = {
            ParticleStructure: four_vectors
        }
        self.particles = four_vectors.particles if four_vectors else []
        self.duplicate_columns: dict[int, int] = {}
        # A particle's coordinate is never dropped, since its values matter, not just its ranks.
        coordinates = four_vectors.columns if four_vectors else set()
        columns_by_digest: dict[bytes, int] = {}
        for column in range(x.shape[1]):
            transform, levels = QuantileTransform.fit(x[:, column], self._event_fractions)
            if levels.min() == levels.max():
                continue
            orderings = (levels - levels.min(), levels.max() - levels)
            digest = min(hashlib.sha1(ordering.tobytes()).digest() for ordering in orderings)
            original = columns_by_digest.setdefault(digest, column)
            if original != column and column not in coordinates:
                self.duplicate_columns[column] = original
            else:
                self._transforms[column], self._levels[column] = transform, levels
        self.usable_columns = list(self._transforms)
        self._unused_columns = {*range(x.shape[1])} - {*self.usable_columns}
        hidden = coordinates | sample.summary_columns
        constants = sorted(self._unused_columns - {*self.duplicate_columns} - hidden)
        duplicates = {k: v for k, v in self.duplicate_columns.items() if k not in hidden}
        self.notes = _describe_dropped_columns(names, constants, duplicates)

    def resolve_columns(self, columns: Iterable[int]) -> tuple[int, ...]:
        """Drop constant columns, and replace duplicate columns by their originals.

        Parameters
        ----------
        columns
            Any column indices.

        Returns
        -------
        tuple of int
            The sorted usable columns that hold the same information.
        """
        originals = {self.duplicate_columns.get(column, column) for column in columns}
        return tuple(sorted(originals - self._unused_columns))

    def get_structure(self, feature_set: FeatureSet) -> Structure | None:
        """Find a structure, and restrict it to some columns.

        Constant columns are always available, such as the φ that an event was rotated to. A
        duplicate column is available where its original is.

        Parameters
        ----------
        feature_set
            Usable columns, and the type of structure.

        Returns
        -------
        Structure or None
            None if these columns hold no such structure.
        """
        columns, structure_type = feature_set
        if structure_type is None:
            return None
        if structure_type not in self._structures:
            self._structures[structure_type] = structure_type.find(self._distinct_sample)
        structure = self._structures[structure_type]
        duplicates = self.duplicate_columns
        unavailable = {column for column in duplicates if duplicates[column] not in columns}
        structure = structure and structure.restrict(
            {*columns} | self._unused_columns - unavailable
        )
        return structure if structure and not structure.columns.isdisjoint(columns) else None

    def compute_ranks(self, column: int) -> Floats:
        """Compute the mid-ranks of a column.

        Parameters
        ----------
        column
            Index of a usable column.

        Returns
        -------
        array of shape (rows,)
            Ranks between 0 and 1, in single precision.
        """
        levels = self._levels[column]
        counts = np.bincount(levels, self._event_fractions)
        return compute_mid_ranks(counts).astype(np.float32)[levels]

    def count_levels(self, columns: Sequence[int]) -> list[int]:
        """Count the distinct values of the inputs that some columns expand to.

        Parameters
        ----------
        columns
            Indices of usable columns.

        Returns
        -------
        list of int
            An upper bound for each normal score and each point-mass indicator.
        """
        shapes = (self._transforms[column].table.shape for column in columns)
        return [count for rows, width in shapes for count in (rows, *[2] * (width - 1))]

    def make_transform(self, feature_set: FeatureSet) -> FeatureTransform:
        """Build the transform that new events need.

        Parameters
        ----------
        feature_set
            The features to compute.

        Returns
        -------
        FeatureTransform
            Maps encoded events to the columns of `build_matrix`.
        """
        structure, columns = self._split_features(feature_set)
        return FeatureTransform({column: self._transforms[column] for column in columns}, structure)

    def build_matrix(self, feature_set: FeatureSet, fit_mask: Bools | None = None) -> Floats:
        """Compute features for the rows of the sample.

        Parameters
        ----------
        feature_set
            The features to compute.
        fit_mask : array of shape (rows,), optional
            Refit the normal scores to these rows. Fewer ranks locate an edge less precisely,
            which a learning curve must include.

        Returns
        -------
        array of shape (rows, features)
            The transformed columns, or the features that the structure builds with them.
        """
        structure, columns = self._split_features(feature_set)
        blocks = []
        for column in columns:
            transform, levels = self._transforms[column], self._levels[column]
            blocks.append(transform.refit_table(levels, self._event_fractions, fit_mask)[levels])
        return _combine_features(structure, self._sample.x, self._sample.lists, blocks)

    def _split_features(self, feature_set: FeatureSet) -> tuple[Structure | None, list[int]]:
        structure = self.get_structure(feature_set)
        replaced = structure.replaced_columns if structure else set()
        return structure, [column for column in feature_set.columns if column not in replaced]


def _combine_features(
    structure: Structure | None, x: Floats, lists: Sequence[ListCollection], blocks: list[Floats]
) -> Any:
    plain = np.hstack([np.empty((len(x), 0), np.float32), *blocks])
    return structure.build_features(x, lists, plain) if structure else plain


def _describe_dropped_columns(
    names: Sequence[Hashable], constant_columns: list[int], duplicate_columns: dict[int, int]
) -> list[str]:
    constants = ", ".join(repr(names[column]) for column in constant_columns)
    duplicates = ", ".join(
        f"{names[column]!r} (of {names[original]!r})"
        for column, original in duplicate_columns.items()
    )
    reasons = {"constant": constants, "a monotonic function of another column": duplicates}
    return [f"Left out as {reason}: {labels}." for reason, labels in reasons.items() if labels]
