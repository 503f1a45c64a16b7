"""Decorrelate a score from the spectators, by its quantile among the background at their values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtr

from seplimit._typing import Bools, Floats
from seplimit.data.sample import Sample
from seplimit.data.splitting import draw_fixed_subsample
from seplimit.data.weights import compute_effective_size
from seplimit.preprocessing.spectator_spline import (
    SpectatorSpline,
    build_design_matrix,
    list_knot_layouts,
)
from seplimit.utils.batching import split_into_batches

LEVELS = ndtr(np.linspace(-3.5, 3.5, 29))  # of the tabulated quantiles
GRID_LEVELS = ndtr(np.linspace(-4.5, 4.5, 181))  # at which distribution functions are evaluated
MAX_ROW_COUNT = 100_000  # of each class
MIN_ROW_COUNT = 10
FOLD_COUNT = 10  # the more, the less the maps of held-out events differ from each other
# A knot's quantile is the mean of its own and the pooled one if this many events lie beyond it.
PRIOR_TAIL_EVENT_COUNT = 1
MIN_RELATIVE_SCALE = 0.05
MIN_QUANTILE_STEP = 1e-5  # keeps the table strictly increasing in single precision
TAIL_LENGTH = 40.0  # beyond the outermost quantiles, the map is a shift


@dataclass(frozen=True, repr=False)
class DecorrelationMap:
    """A map of logits that is increasing at fixed spectators, and flattens the background's passes.

    Attributes
    ----------
    columns
        The indices of the spectators among the encoded columns.
    knots
        For each spectator, at least two ascending values between which `quantiles` is interpolated.
    quantiles : array of shape (knots + 1, levels) or (knots + 1, knots + 1, levels)
        The background's quantiles of the logit. A spectator's last index is for NaN.
    outputs : array of shape (levels,)
        The logit to which each level is mapped.
    """

    columns: tuple[int, ...]
    knots: tuple[Floats, ...]
    quantiles: Floats
    outputs: Floats

    @classmethod
    def fit(cls, logits: Floats, sample: Sample, mask: Bools | None = None) -> Self:
        """Fit the logit's location and scale as splines, and then the residuals' quantiles.

        Parameters
        ----------
        logits : array of shape (events,)
            The values to decorrelate. NaN is ignored.
        sample
            The events with their spectators, before any reweighting.
        mask : array of shape (events,), optional
            The events to fit; all by default.

        Returns
        -------
        DecorrelationMap
            The fitted map. With fewer than `MIN_ROW_COUNT` background events it is the identity.
        """
        is_used = ~np.isnan(logits) & (True if mask is None else mask)
        background, signal = (
            draw_fixed_subsample(is_used & is_class, MAX_ROW_COUNT)
            for is_class in (~sample.y, sample.y)
        )
        columns = sample.spectator_columns
        if len(background) < MIN_ROW_COUNT:
            outputs = np.array([-TAIL_LENGTH, TAIL_LENGTH])
            knots = (np.arange(2.0),) * len(columns)
            return cls(columns, knots, np.tile(outputs, (*[3] * len(columns), 1)), outputs)
        spectators = sample.spectator_values
        weights = sample.balanced_weights
        values = logits[background].astype(float)
        splines = (
            SpectatorSpline(knots, spectators[background], weights[background])
            for knots in list_knot_layouts(sample, background, signal)
        )
        fits = ((spline, *_fit_location_and_scale(spline, values)) for spline in splines)
        spline, locations, scales, _ = min(fits, key=lambda fit: fit[-1])
        residuals = (values - spline.design @ locations) / (spline.design @ scales)
        shapes = _fit_quantiles(spline, residuals, weights[background])
        table = locations[:, None] + scales[:, None] * shapes
        table += MIN_QUANTILE_STEP * np.arange(len(LEVELS))
        table = np.column_stack([table[:, 0] - TAIL_LENGTH, table, table[:, -1] + TAIL_LENGTH])
        # The likelihood ratio at a level is its mean over the signal's spectrum.
        rows = signal if len(signal) else background
        shares = np.abs(weights[rows]) @ build_design_matrix(spline.knots, spectators[rows])
        outputs = logsumexp(table, axis=0, b=shares[:, None] / shares.sum())
        shape = [len(knots) + 1 for knots in spline.knots]
        return cls(columns, spline.knots, table.reshape(*shape, -1), outputs)

    def __call__(self, logits: Floats, x: Floats) -> Floats:
        """Map the logits of the encoded events `x`. NaN stays NaN."""
        table = self.quantiles.reshape(-1, len(self.outputs))
        results = np.empty(len(logits))
        for rows in split_into_batches(np.arange(len(logits))):
            quantiles = build_design_matrix(self.knots, x[np.ix_(rows, self.columns)]) @ table
            values = np.clip(logits[rows], quantiles[:, 0], quantiles[:, -1])
            levels = np.count_nonzero(quantiles[:, 1:-1] <= values[:, None], axis=1)
            low, high = (quantiles[np.arange(len(rows)), levels + step] for step in (0, 1))
            steps = np.diff(self.outputs)[levels]
            results[rows] = self.outputs[levels] + steps * (values - low) / (high - low)
        return results


def decorrelate_out_of_fold(logits: Floats, sample: Sample, seed: int) -> Floats:
    """Decorrelate each fold with a map that was fitted on the other folds.

    Parameters
    ----------
    logits, sample
        As for `DecorrelationMap.fit`.
    seed
        Seed of the folds, which keep groups whole.

    Returns
    -------
    array of shape (events,)
        The mapped logits.
    """
    fold_indices = sample.make_splitter(np.random.default_rng(seed)).assign_folds(FOLD_COUNT)
    results = np.empty(len(logits))
    for mask in (fold_indices == fold for fold in np.unique(fold_indices)):
        results[mask] = DecorrelationMap.fit(logits, sample, ~mask)(logits[mask], sample.x[mask])
    return results


def _fit_location_and_scale(
    spline: SpectatorSpline, values: Floats
) -> tuple[Floats, Floats, float]:
    """Return both at the knots, and Akaike's criterion for a Laplace distribution."""
    locations = spline.fit_knots(values)
    deviations = np.abs(values - spline.design @ locations) + MIN_QUANTILE_STEP
    min_scale = MIN_RELATIVE_SCALE * np.average(deviations, weights=spline.weights)
    scales = np.maximum(spline.fit_knots(deviations), min_scale)
    event_scales = spline.design @ scales
    loss = np.average(np.log(event_scales) + deviations / event_scales, weights=spline.weights)
    parameter_count = 2 * np.count_nonzero(spline.event_counts)
    return locations, scales, loss * compute_effective_size(spline.weights) + parameter_count


def _fit_quantiles(spline: SpectatorSpline, residuals: Floats, weights: Floats) -> Floats:
    """Return the residuals' quantiles around each knot, shrunk toward the pooled ones."""
    grid = np.quantile(residuals, GRID_LEVELS)
    bins = np.searchsorted(grid, residuals).clip(max=len(grid) - 1)
    pooled_histogram, histograms = spline.fit_histograms(bins, weights, len(grid))

    def compute_quantiles(histogram: Floats) -> Floats:
        cumulative = np.sort(histogram.cumsum())  # the fit and negative weights can lower it
        return np.interp(LEVELS * histogram.sum(), cumulative, grid)

    pooled = compute_quantiles(pooled_histogram)
    local = np.array([*map(compute_quantiles, histograms)])
    event_counts = spline.event_counts * histograms.sum(axis=1).clip(0, 1) ** 2
    tail_counts = np.outer(event_counts, np.minimum(LEVELS, 1 - LEVELS))
    return np.sort(pooled + (local - pooled) * tail_counts / (tail_counts + PRIOR_TAIL_EVENT_COUNT))
