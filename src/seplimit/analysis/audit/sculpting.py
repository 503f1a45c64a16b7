"""Measure how a cut on a classifier shapes the background's spectrum in the spectators."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.analysis.audit.records import SculptingRow, Spectrum
from seplimit.data.sample import Sample
from seplimit.data.weights import balance_weights, compute_effective_size
from seplimit.stats.jsd import estimate_score_jsd
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.stats.working_points import ScoreRanking, WorkingPoint

MIN_EVENT_COUNT = 2.5  # effective background events that pass, and that fail
MIN_BIN_COUNT = 6
MAX_BIN_COUNT = 30
MAX_LEVEL_COUNT = 12  # a spectator with no more values has a bin for each
TAIL_FRACTION = 0.005  # at each end; these events are counted in the outermost bins
CODE_GAP_FACTOR = 3  # a value this many central ranges away from the others is a code, as is -999


def measure_sculpting(
    scores: Mapping[str, Floats], sample: Sample, points: Sequence[WorkingPoint]
) -> tuple[list[SculptingRow], list[Spectrum]]:
    """Compare the spectra of the passing and the failing background at each working point.

    Parameters
    ----------
    scores
        By classifier, the values that a user would cut on, which are high for signal.
    sample
        The events, before any reweighting.
    points
        The working points, whose efficiencies refer to `sample`.

    Returns
    -------
    rows : list of SculptingRow
        One for each point, spectator and classifier, unless too few events pass or fail.
    spectra : list of Spectrum
        One for each point and spectator that has rows.
    """
    if not sample.spectators:
        return [], []
    events = sample.y, sample.balanced_weights, sample.groups
    rankings = {name: ScoreRanking(values, *events) for name, values in scores.items()}
    is_background = ~sample.y
    weights = 2 * sample.balanced_weights[is_background]
    groups = np.arange(len(weights)) if sample.groups is None else sample.groups[is_background]
    rows = []
    spectra = []
    columns = zip(sample.spectators, sample.spectator_values[is_background].T, strict=True)
    for point, (spectator, values) in product(points, columns):
        passing_weights = {}
        for name, ranking in rankings.items():
            passing = weights * ranking.compute_pass_fractions(point)[is_background]
            if jsd := _estimate_sculpting(values, passing, weights - passing, groups):
                passing_weights[name] = passing
                is_fixed = point.fixed == "background"
                row = SculptingRow(
                    classifier=name,
                    spectator=str(spectator),
                    fixed=point.fixed,
                    at=point.efficiency,
                    background_efficiency=point.efficiency if is_fixed else float(passing.sum()),
                    jsd=jsd.value,
                    error=jsd.error,
                )
                rows.append(row)
        if passing_weights:
            size = min(map(compute_effective_size, passing_weights.values()))
            categories = sample.encoding.categories.get(spectator)
            bins, edges, labels = _assign_bins(values, size, categories)
            spectrum = Spectrum(
                spectator=str(spectator),
                point=point,
                edges=edges,
                labels=labels,
                before=_fill_histogram(bins, weights, groups),
                after={
                    name: _fill_histogram(bins, passing, groups)
                    for name, passing in passing_weights.items()
                },
            )
            spectra.append(spectrum)
    return rows, spectra


def _estimate_sculpting(
    values: Floats, passing: Floats, failing: Floats, groups: Ints
) -> PerEventEstimate | None:
    """Return the JSD between both spectra. An event at the threshold is partly in each."""
    for weights in (passing, failing):
        if weights.sum() <= 0 or compute_effective_size(weights, groups) < MIN_EVENT_COUNT:
            return None
    sides, rows = np.argwhere([failing, passing]).T
    passes = sides == 1
    weights = balance_weights(passes, np.where(passes, passing[rows], failing[rows]))
    return estimate_score_jsd(values[rows], passes, weights, groups[rows])


def _assign_bins(
    values: Floats, event_count: float, categories: Sequence[object] | None
) -> tuple[Ints, Floats, tuple[str, ...]]:
    """Return each event's bin, the edges of the first bins, and the labels of the others."""
    levels = np.unique(values[np.isfinite(values)])
    edges = np.empty(0)
    bins = np.zeros(len(values), int)
    is_labelled = np.ones(len(values), bool)
    if categories is None and len(levels) > MAX_LEVEL_COUNT:
        low, high = np.quantile(levels, [0.05, 0.95])
        is_labelled = ~(np.abs(values - (low + high) / 2) < CODE_GAP_FACTOR * (high - low))
        if len(np.unique(values[is_labelled])) > 3:  # a long tail, not codes
            is_labelled = ~np.isfinite(values)
        low, high = np.quantile(values[~is_labelled], [TAIL_FRACTION, 1 - TAIL_FRACTION])
        bin_count = int(np.clip(np.sqrt(event_count), MIN_BIN_COUNT, MAX_BIN_COUNT))
        edges = np.histogram_bin_edges([low, high], bin_count)
        if np.array_equal(levels, levels.round()):  # equally many integers in each bin
            width = np.ceil((high - low + 1) / bin_count)
            edges = np.arange(np.floor(low) - 0.5, high + width, width)
        bins = np.searchsorted(edges[1:-1], values)
    levels, level_bins = np.unique(values[is_labelled], return_inverse=True)
    bins[is_labelled] = len(edges[1:]) + level_bins

    def format_level(level: float) -> str:
        if np.isnan(level):
            return "undefined"
        return f"{level:g}" if categories is None else str(categories[int(level)])

    return bins, edges, tuple(map(format_level, levels))


def _fill_histogram(bins: Ints, weights: Floats, groups: Ints) -> Floats:
    """Return each bin's fraction and its error, as an array of shape (2, bins)."""
    bin_count = bins.max() + 1
    keys, units = np.unique(groups.astype(np.int64) * bin_count + bins, return_inverse=True)
    variances = np.bincount(keys % bin_count, np.bincount(units, weights) ** 2)
    return np.array([np.bincount(bins, weights), np.sqrt(variances)]) / weights.sum()
