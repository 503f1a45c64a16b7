"""A sample with its features, folds and weights, shared by all fits on it."""

from functools import cached_property

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.sample import Sample
from seplimit.data.weights import balance_weights, compute_effective_size
from seplimit.errors import check_seed
from seplimit.estimators.ensemble.features import PreparedFeatures
from seplimit.estimators.ensemble.screening import Dependence, find_dependences
from seplimit.kinematics.calibration import describe_calibrations
from seplimit.kinematics.particles import Particle
from seplimit.preprocessing.merging import merge_duplicates
from seplimit.preprocessing.spectator_weights import reweight_background
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.utils.parallel import limit_native_threads

LARGE_SAMPLE_SIZE = 20_000  # above this effective size there are four folds, not five


class PreparedSample:
    """A sample that is ready for cross-fitting on any subset of its columns.

    Models are fitted on the distinct rows with their merged weights, and evaluated on all rows.

    Parameters
    ----------
    sample
        The result of `Sample.group_duplicates`.
    seed
        Seed of the folds and of the base learners.

    Attributes
    ----------
    source, source_rows
        The given sample, and the rows of it that `sample` has.
    sample
        `source`, with the background reweighted to the signal's spectrum if it has spectators.
    weights : array of shape (rows,)
        Signed weights that sum to 1/2 in each class.
    is_distinct, merged_weights : arrays of shape (rows,)
        As returned by `merge_duplicates`.
    distinct_count, effective_size
        The number of distinct rows, and of equivalent independent, unweighted events.
    features : PreparedFeatures
        The transformed columns and the particles.
    splitter, folds, fold_indices
        The splitter, the range of folds, and the fold of each row.
    has_useful_particles : bool
        Set by model selection, once the learners on four-vectors have gained significantly.
    """

    def __init__(self, sample: Sample, seed: int) -> None:
        check_seed(seed)
        self.source = sample
        self.source_rows: Ints | slice = slice(None)
        if sample.spectators:
            sample, self.source_rows = reweight_background(sample, seed)
        self.sample = sample
        self.seed = seed
        self.weights = sample.balanced_weights
        self.is_distinct, self.merged_weights = merge_duplicates(
            sample.x, sample.y, self.weights, sample.groups
        )
        self.distinct_count = np.count_nonzero(self.is_distinct)
        self.effective_size = compute_effective_size(self.weights, sample.groups)
        with limit_native_threads():
            features = PreparedFeatures(sample, self.is_distinct)
        self.features = features
        self.splitter = sample.make_splitter(np.random.default_rng(seed))
        self.folds = range(4 if self.effective_size > LARGE_SAMPLE_SIZE else 5)
        self.fold_indices = self.splitter.assign_folds(len(self.folds))
        self.has_useful_particles = False

    @property
    def objects(self) -> list[str]:
        """The names of the particles that were found by name, or that proved useful."""
        return [particle.name for particle in self._get_reported_particles()]

    @property
    def notes(self) -> list[str]:
        """A sentence for each change made to the input."""
        calibrations = describe_calibrations(self._get_reported_particles(), self.sample.names)
        return [*self.sample.notes, *self.features.notes, *calibrations]

    def _get_reported_particles(self) -> list[Particle]:
        particles = self.features.particles
        return [p for p in particles if self.has_useful_particles or p.is_named]

    @cached_property
    def dependences(self) -> list[Dependence]:
        """The sets of columns on which the class depends, the strongest first."""
        rows = np.flatnonzero(self.is_distinct)
        columns = self.features.usable_columns
        ranks = {column: self.features.compute_ranks(column)[rows] for column in columns}
        arguments = self.sample.y[rows], self.merged_weights[rows], self.splitter.select_rows(rows)
        with limit_native_threads():
            return find_dependences(ranks, *arguments, np.random.default_rng(self.seed))

    def subsample_distinct(self, rows: Ints, max_row_count: int) -> Ints:
        """Subsample the distinct rows among `rows`, keeping groups whole.

        Parameters
        ----------
        rows
            Row indices.
        max_row_count
            The largest number of rows to keep.

        Returns
        -------
        array of int
            Indices into `rows`.
        """
        indices = np.flatnonzero(self.is_distinct[rows])
        return indices[self.splitter.select_rows(rows[indices]).subsample_indices(max_row_count)]

    def balance_weights(self, rows: Ints, *, merged: bool = False) -> Floats:
        """Balance the classes within a subset of the rows.

        If negative weights nearly cancel a class of the subset, its expected total is used.

        Parameters
        ----------
        rows
            Row indices.
        merged
            Whether these are distinct rows that carry the weights of their duplicates.

        Returns
        -------
        array of the shape of `rows`
            The signed weights.
        """
        y = self.sample.y[rows]
        weights = (self.merged_weights if merged else self.weights)[rows]
        expected_total = len(rows) / (self.distinct_count if merged else len(self.weights)) / 2
        is_stable = min(weights[y].sum(), weights[~y].sum()) > expected_total / 2
        return balance_weights(y, weights) if is_stable else weights / (2 * expected_total)

    def get_targets(self, rows: Ints, *, merged: bool = False) -> tuple[Bools, Floats, Ints | None]:
        """Return what a loss on some rows needs.

        Parameters
        ----------
        rows, merged
            As for `balance_weights`.

        Returns
        -------
        y, weights, groups : arrays of the shape of `rows`
            Signal mask, balanced weights, and group numbers if the sample has any.
        """
        groups = None if self.sample.groups is None else self.sample.groups[rows]
        return self.sample.y[rows], self.balance_weights(rows, merged=merged), groups

    def make_estimate(self, values: Floats, rows: Ints) -> PerEventEstimate:
        """Average per-row values with balanced weights.

        Parameters
        ----------
        values
            One value for each of `rows`.
        rows
            Row indices.

        Returns
        -------
        PerEventEstimate
            The mean, with an error in which each group counts once.
        """
        return PerEventEstimate(values, *self.get_targets(rows))
