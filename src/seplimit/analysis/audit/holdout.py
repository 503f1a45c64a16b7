"""Split the events into one half to search for advice, and one to validate it."""

from fractions import Fraction

import numpy as np
from scipy.optimize import isotonic_regression

from seplimit._typing import Floats, Ints
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.learners.additive import backfit_logits, calibrate_score_ranks
from seplimit.learners.base import TrainingSet
from seplimit.preprocessing.merging import compute_event_fractions
from seplimit.preprocessing.negative_weights import compute_positive_weights
from seplimit.preprocessing.quantile_transform import compute_mid_ranks
from seplimit.preprocessing.spectator_spline import (
    SpectatorSpline,
    build_design_matrix,
    list_knot_layouts,
)
from seplimit.stats.binning import assign_bins, compute_bin_edges
from seplimit.stats.conditional_jsd import assign_spectator_cells
from seplimit.stats.roc import compute_dense_ranks

# More rows would only cost time.
MAX_SEARCH_ROWS = 100_000
MAX_VALIDATION_ROWS = 300_000
# For calibrations at fixed spectators.
CELL_COUNTS = {0: (), 1: (9,), 2: (3, 3)}  # by the number of spectators
COARSE_SCORE_BIN_COUNT = 4
# The fraction of a feature's variance that the spectators explain, above which it is a proxy.
MAX_VARIABLE_EXPLAINED_FRACTION = 0.95
MAX_FORMULA_EXPLAINED_FRACTION = 0.8  # a correlation of 0.9
MIN_DETRENDED_FRACTION = 0.1  # below it, detrending would only blur the feature's bins


class SearchValidationSplit:
    """The two halves of the events, and a score calibrated on the first.

    Parameters
    ----------
    prepared
        The events.
    scores : array of shape (events,)
        The score to improve.

    Attributes
    ----------
    indices : array of shape (rows,)
        The sample's rows in the search half, with duplicates merged, and then in the other half.
    search, validation
        The slices of `indices` that hold the two halves.
    training
        The search half. Its `x` holds positions in `indices`.
    ranks, logits : array of shape (rows,)
        The score's mid-ranks, and its calibrated logits.
    columns
        The usable columns that advice may name, which are not spectators or copies of one.
    spectator_bins : list of arrays of shape (rows,)
        Binned columns that an additive model needs, so that it gains nothing from a proxy.
    """

    def __init__(self, prepared: PreparedSample, scores: Floats) -> None:
        self.prepared = prepared
        sample = prepared.sample
        is_search = prepared.splitter.select_fraction(Fraction(1, 2))
        search_indices = np.flatnonzero(is_search)
        positions = prepared.subsample_distinct(search_indices, MAX_SEARCH_ROWS)
        search_indices = search_indices[positions]
        positions = prepared.splitter.select_rows(~is_search).subsample_indices(MAX_VALIDATION_ROWS)
        self.indices = np.concatenate([search_indices, np.flatnonzero(~is_search)[positions]])
        self.search = slice(len(search_indices))
        self.validation = slice(len(search_indices), None)

        x = np.column_stack([sample.x[search_indices], scores[search_indices]])
        x = x.clip(-1e30, 1e30)  # the trees that model negative weights reject infinity
        y = sample.y[search_indices]
        splitter = prepared.splitter.select_rows(search_indices)
        weights = compute_positive_weights(x, y, prepared.merged_weights[search_indices], splitter)
        self.training = TrainingSet(np.arange(len(y)), y, weights, splitter)

        levels = compute_dense_ranks(scores[self.indices])
        fractions = compute_event_fractions(prepared.is_distinct, sample.groups)
        counts = np.bincount(levels, None if fractions is None else fractions[self.indices])
        self.ranks = compute_mid_ranks(counts)[levels]
        self.logits = calibrate_score_ranks(self.ranks, self.training)

        spectator_columns = prepared.features.resolve_columns(sample.spectator_columns)
        self.columns = [i for i in prepared.features.usable_columns if i not in spectator_columns]
        self.spectator_bins: list[Ints] = []
        self._spline = None
        if sample.spectators:
            spectators = sample.spectator_values[self.indices]
            cells = assign_spectator_cells(sample, CELL_COUNTS[len(sample.spectators)])
            score_bins = (self.ranks * COARSE_SCORE_BIN_COUNT).astype(int)
            self.spectator_bins = [
                cells[self.indices] * COARSE_SCORE_BIN_COUNT + score_bins,
                *(assign_bins(values, compute_bin_edges(values)) for values in spectators.T),
            ]
            self.logits = backfit_logits(self.logits, self.spectator_bins, self.training)
            background = search_indices[~y]
            knots = next(list_knot_layouts(sample, background, search_indices[y]))
            self._design = build_design_matrix(knots, spectators)
            self._spline = SpectatorSpline(
                knots, sample.spectator_values[background], np.ones(len(background))
            )

    def is_proxy(self, bins: Ints, *, is_variable: bool) -> bool:
        """Test whether a feature is hardly more than a function of the spectators.

        Parameters
        ----------
        bins : array of shape (search rows,)
            The feature's quantile bins on the search half.
        is_variable
            Whether it is a plain column, which must be closer to the spectators than a formula.

        Returns
        -------
        bool
            False without spectators.
        """
        limit = MAX_VARIABLE_EXPLAINED_FRACTION if is_variable else MAX_FORMULA_EXPLAINED_FRACTION
        spline = self._spline
        return bool(spline and spline.compute_explained_fraction(bins[~self.training.y]) > limit)

    def detrend_bins(self, bins: Ints) -> Ints:
        """Bin a feature relative to its mean at the same spectators, where it depends on them.

        Parameters
        ----------
        bins : array of shape (rows,) or (search rows,)
            The feature's quantile bins.

        Returns
        -------
        array of the shape of `bins`
            The bins of the residuals, or `bins` itself.
        """
        background_bins = bins[self.search][~self.training.y]
        spline = self._spline
        if (
            not spline
            or spline.compute_explained_fraction(background_bins) < MIN_DETRENDED_FRACTION
        ):
            return bins
        residuals = bins - (self._design @ spline.fit_knots(background_bins))[: len(bins)]
        return assign_bins(residuals, compute_bin_edges(residuals[self.search]))


def calibrate_isotonically(scores: Floats, prepared: PreparedSample) -> Floats:
    """Fit the probability of signal as a non-decreasing function of a score.

    Parameters
    ----------
    scores : array of shape (events,)
        The score.
    prepared
        The events. Each cell of their spectators is fitted separately.

    Returns
    -------
    array of shape (events,)
        The fitted probabilities.
    """
    sample = prepared.sample
    y = sample.y
    weights = compute_positive_weights(scores[:, None], y, prepared.weights, prepared.splitter)
    cells = assign_spectator_cells(sample, CELL_COUNTS[len(sample.spectators)])
    probabilities = np.empty(len(y))
    for mask in (cells == cell for cell in range(cells.max() + 1)):
        ranks = compute_dense_ranks(scores[mask])
        totals = np.bincount(ranks, weights[mask])
        fractions = np.bincount(ranks, (weights * y)[mask]) / totals
        probabilities[mask] = isotonic_regression(fractions, weights=totals).x[ranks]
    return probabilities
