"""Search for mass peaks: windows whose signal fraction differs from that of their sidebands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import get_args

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.kinematics.array_math import TINY
from seplimit.kinematics.catalog import list_groups
from seplimit.kinematics.mass_hypotheses import find_mass_hypotheses
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import (
    GroupObservable,
    Peak,
    TagRelation,
    evaluate_tag_relation,
)
from seplimit.kinematics.particles import TAG_ROLES

GROUP_SIZES = (2, 3, 4)
BIN_COUNT = 3072
MAX_RANGE_VALUES = 10_000
RANGE_LEVELS = (0.001, 0.999)  # the quantiles of log(mass) that the bins span
RANGE_MARGIN = 0.05  # on each side
LOG_MASS_SPANS = (0.01, 6.0)  # the limits of that span; at the upper one, a bin is 0.2% wide
HALF_WIDTHS = np.unique(np.geomspace(1, 400, 15).round().astype(int))  # of a window, in bins
SIDEBAND_EXTENT = 3  # in half-widths from the center
HALF_WIDTH_IN_SIGMAS = 1.3  # of the most significant window around a Gaussian peak
PEAK_MIN_Z_SCORE = 4.8  # each mass has a few thousand windows, and a false peak costs little
MAX_RESIDUAL_VARIANCE = 0.25
MIN_WINDOW_EVENTS = 8  # in a window, and in its sidebands
CENTERING_STEPS = (0.5, 0.25, 0.12, 0.06)  # in peak widths
CENTERING_BINS_PER_WIDTH = 8
TAG_RELATIONS: tuple[TagRelation, ...] = get_args(TagRelation.__value__)
MIN_TAG_GAIN = 1.1  # in explained variance
UNIT_SPREAD_TOLERANCE = 0.05
MAX_ETA_FIT_PARTICLES = 6
ETA_SCALES = (0.6, 0.8, 1.0, 1.25, 1.55, 1.9, 2.4)  # standard deviations that η may have had
ETA_SCALE_STEPS = (1.08, 1.03, 1.012)
MIN_ETA_FIT_GAIN = 2.0  # in the z-score
MAX_PEAKS = 2  # for each group size and hypothesis: in single groups, and in the pooled groups


def find_peaks(momenta: Momenta, residuals: Floats, weights: Floats, groups: Ints) -> list[Peak]:
    """Find peaks in each group's mass, and in the pooled masses of all groups of one size.

    Parameters
    ----------
    momenta
        The particles' momenta, as arrays.
    residuals : array of shape (events,)
        Each label (1 for signal) minus the probability predicted so far.
    weights : array of shape (events,)
        Non-negative event weights.
    groups : array of shape (events,)
        Equal for dependent rows, such as near-duplicates.

    Returns
    -------
    list of Peak
        By group size, with the stored masses and then under any mass hypothesis that does better.
        The pooled peaks come first.
    """
    terms = _compute_terms(residuals, weights, groups)
    particle_count = len(momenta.particles)
    families = [
        [GroupObservable("mass", members) for members in list_groups(size, particle_count)]
        for size in GROUP_SIZES
        if size <= particle_count
    ]
    families += find_mass_hypotheses(momenta, residuals, weights)
    peaks = []
    for masses in families:
        family_peaks = list(_search_family(masses, momenta, residuals, terms))
        # Without the pairs that have other tags, a peak is located more accurately.
        restricted = [peak.masses for peak in family_peaks if peak.masses[0].tag_relations]
        if restricted and len(restricted[0]) > 1:
            family_peaks += _search_family(restricted[0], momenta, residuals, terms)
        peaks += family_peaks
    return peaks


def fit_eta_scale(momenta: Momenta, residuals: Floats, weights: Floats, groups: Ints) -> float:
    """Find the factor on standardized η columns that makes a peak in a pair's mass sharpest.

    Parameters
    ----------
    momenta, residuals, weights, groups
        As for `find_peaks`.

    Returns
    -------
    float
        1 if η has a known unit, or if no factor is clearly better.
    """
    visible = [i for i, particle in enumerate(momenta.particles) if not particle.is_transverse]
    etas = [eta[np.isfinite(eta)] for eta in momenta.eta[visible]]
    is_standardized = all(len(eta) and abs(eta.std() - 1) < UNIT_SPREAD_TOLERANCE for eta in etas)
    if len(visible) < 2 or not is_standardized or not momenta.particles[visible[0]].is_rescaled:
        return 1.0
    terms = _compute_terms(residuals, weights, groups)
    a, b = np.transpose(list(combinations(visible[:MAX_ETA_FIT_PARTICLES], 2)))
    pt_products, delta_eta = momenta.pt[a] * momenta.pt[b], momenta.eta[a] - momenta.eta[b]
    cosines = np.cos(momenta.phi[a] - momenta.phi[b])

    @cache
    def compute_z_score(scale: float) -> float:
        log_masses = np.log(pt_products * (np.cosh(scale * delta_eta) - cosines) + TINY) / 2
        sums = _fill_histograms(log_masses, terms)[0]
        return float(_scan_windows(np.hstack([sums, sums.sum(axis=1, keepdims=True)]))[0].max())

    scale = max(ETA_SCALES, key=compute_z_score)
    for step in ETA_SCALE_STEPS:
        scale = max((scale / step, scale, scale * step), key=compute_z_score)
    return scale if compute_z_score(scale) > compute_z_score(1.0) + MIN_ETA_FIT_GAIN else 1.0


def _compute_terms(residuals: Floats, weights: Floats, groups: Ints) -> tuple[Floats, ...]:
    """Return each event's weighted residual, its weight, and the variance of the former."""
    # Dependent rows of one class fall into one window and fluctuate together.
    clusters = 2 * groups + (residuals > 0)
    squared_weights = weights * np.bincount(clusters, weights)[clusters]
    return weights * residuals, weights, squared_weights * np.average(residuals**2, weights=weights)


def _search_family(
    masses: Sequence[GroupObservable],
    momenta: Momenta,
    residuals: Floats,
    terms: tuple[Floats, ...],
) -> Iterator[Peak]:
    """Yield the peaks of the pooled masses, then of single ones."""
    log_masses = np.array([np.log(mass.evaluate(momenta) + TINY) for mass in masses], np.float32)
    sums, min_log_mass, bin_width = _fill_histograms(log_masses, terms)
    invisible = {i for i, particle in enumerate(momenta.particles) if particle.is_transverse}
    visible = [i for i, mass in enumerate(masses) if invisible.isdisjoint(mass.members)]
    searches = [(sums, [[index] for index in range(len(masses))])]
    if len(visible) > 1:
        searches.insert(0, (sums[:, visible].sum(axis=1, keepdims=True), [visible]))
    for row_sums, indices_by_row in searches:
        for row, peak_bin, half_width in _select_windows(row_sums):
            indices = indices_by_row[row]
            center = min_log_mass + (peak_bin + 0.5) * bin_width
            width = half_width * bin_width / HALF_WIDTH_IN_SIGMAS
            peak = Peak(tuple(masses[index] for index in indices), center, width)
            offsets = (log_masses[indices] - center) / width
            yield from _refine_peak(peak, offsets, momenta, residuals, terms[1])


def _fill_histograms(log_masses: Floats, terms: tuple[Floats, ...]) -> tuple[Floats, float, float]:
    """Return the sums, of shape (terms, masses, bins), and the bins' lower edge and width."""
    values = log_masses.ravel()[:: log_masses.size // MAX_RANGE_VALUES + 1]
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, RANGE_LEVELS) if len(values) else (0, 0)
    span = float(np.clip(high - low, *LOG_MASS_SPANS))
    min_log_mass = float(high) - (1 + RANGE_MARGIN) * span
    bin_width = (1 + 2 * RANGE_MARGIN) * span / BIN_COUNT
    sums = []
    for row in log_masses:
        positions = (row - min_log_mass) / bin_width + 1
        bins = np.fmin(np.fmax(positions, 0), BIN_COUNT + 1).astype(np.intp)  # NaN underflows
        sums.append([np.bincount(bins, term, BIN_COUNT + 2)[1:-1] for term in terms])
    return np.stack(sums, axis=1), min_log_mass, bin_width


def _select_windows(sums: Floats) -> Iterator[tuple[int, int, float]]:
    """Yield the row, central bin and half-width of the best windows that do not overlap."""
    z_scores, half_widths = _scan_windows(sums)
    for _ in range(MAX_PEAKS):
        row, peak_bin = divmod(int(z_scores.argmax()), BIN_COUNT)
        if z_scores[row, peak_bin] <= PEAK_MIN_Z_SCORE:
            return
        half_width = float(half_widths[row, peak_bin]) + 0.5
        yield row, peak_bin, half_width
        distances = np.abs(np.arange(BIN_COUNT) - peak_bin)
        z_scores[row, distances < SIDEBAND_EXTENT * half_widths[row] + half_width] = 0


def _scan_windows(sums: Floats) -> tuple[Floats, Floats]:
    """Return the z-score and half-width of the best window around each bin of each mass."""
    tiny = np.finfo(float).tiny
    margin = SIDEBAND_EXTENT * (HALF_WIDTHS[-1] + 1)
    cumulative_sums = np.pad(sums, ((0, 0), (0, 0), (margin + 1, margin))).cumsum(axis=2)
    event_weight = sums[2].sum() / max(sums[1].sum(), tiny) / MAX_RESIDUAL_VARIANCE

    def sum_windows(half_width: int, stride: int) -> Floats:
        upper = cumulative_sums[..., margin + 1 + half_width :][..., :BIN_COUNT:stride]
        return upper - cumulative_sums[..., margin - half_width :][..., :BIN_COUNT:stride]

    best_z_scores, best_half_widths = np.zeros((2, *sums.shape[1:]))
    for half_width in HALF_WIDTHS:
        stride = max(1, half_width // 4)  # wide windows need no fine steps
        window = sum_windows(half_width, stride)
        sidebands = sum_windows(SIDEBAND_EXTENT * half_width + 1, stride) - window
        residual, weight, variance = np.stack([window, sidebands], axis=1)
        is_populated = (weight > MIN_WINDOW_EVENTS * event_weight).all(axis=0)
        # A window that happens to lack the few heavy events would underestimate its variance.
        variance = np.maximum(variance, MAX_RESIDUAL_VARIANCE * event_weight * weight)
        weight = np.where(is_populated, weight, np.inf)
        contrast = np.abs(np.subtract(*(residual / weight)))
        z_scores = contrast / np.sqrt((variance / weight**2).sum(axis=0) + tiny)
        best_half_widths[:, ::stride][z_scores > best_z_scores[:, ::stride]] = half_width
        best_z_scores[:, ::stride] = np.maximum(best_z_scores[:, ::stride], z_scores)
    return best_z_scores, best_half_widths


def _refine_peak(
    peak: Peak, offsets: Floats, momenta: Momenta, residuals: Floats, weights: Floats
) -> Iterator[Peak]:
    """Yield the centered peak, then its restriction to pairs with certain tags, if better."""
    gradients = weights * residuals

    def compute_explained_variance(shift: float, is_used: Bools | bool = True) -> float:
        distances = np.abs(offsets - np.float32(shift))
        nearest = np.fmin.reduce(distances, axis=0, initial=SIDEBAND_EXTENT, where=is_used)
        bins = (nearest * CENTERING_BINS_PER_WIDTH).astype(np.intp)
        gradient_sums, weight_sums = np.bincount(bins, gradients), np.bincount(bins, weights)
        is_populated = weight_sums > 0
        return float(np.sum(gradient_sums[is_populated] ** 2 / weight_sums[is_populated]))

    shift = 0.0
    for step in CENTERING_STEPS if len(offsets) > 1 else ():  # the nearest mass depends on it
        shift = max((shift - step, shift, shift + step), key=compute_explained_variance)
    peak = replace(peak, center=peak.center + shift * peak.width)
    yield peak

    members = np.array([mass.members for mass in peak.masses])
    is_used = np.ones(offsets.shape, bool)
    relations: list[TagRelation] = ["any"] * len(TAG_ROLES)
    for index, role in enumerate(TAG_ROLES):
        is_tagged = np.array([role in particle.calibrations for particle in momenta.particles])
        if members.shape[1] != 2 or peak.masses[0].tag_relations or not is_tagged[members].all():
            continue
        first, second = momenta.tags[index][members.T]
        masks = {r: is_used & evaluate_tag_relation(r, first, second) for r in TAG_RELATIONS}
        variances = {r: compute_explained_variance(shift, mask) for r, mask in masks.items()}
        variances["any"] *= MIN_TAG_GAIN
        relations[index] = max(variances, key=variances.__getitem__)
        is_used = masks[relations[index]]
    if {*relations} != {"any"}:
        masses = (replace(mass, tag_relations=tuple(relations)) for mass in peak.masses)
        yield replace(peak, masses=tuple(masses))
