"""Search for oscillations of the class in products and ratios of columns, by periodograms.

Powers are in units of their mean without an oscillation, so each is then exponentially distributed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.fft import rfft

from seplimit._typing import Floats
from seplimit.learners.base import TrainingSet
from seplimit.utils.batching import split_into_batches

MAX_SCREENING_ROW_COUNT = 6_000  # shows a coherent oscillation of 0.005 bit
MAX_SEARCH_ROW_COUNT = 60_000
SHORTLIST_SIZE = 6  # monomials that are searched again with more rows
MAX_OSCILLATION_COUNT = 3
BIN_COUNT = 2048  # a power of two; values beyond the bins wrap around
BINS_PER_SPREAD = 256  # the spread is the interquartile range
FREQUENCY_INDICES = np.arange(6, 768)  # from 0.75 to 96 periods per spread
# An edge or a narrow peak also has power at high frequencies, but more at lower ones. A multiple of
# the mean power in a lower band is subtracted, which also makes false alarms about exp(-5) rare.
LOWER_BAND = FREQUENCY_INDICES // 2, 3 * FREQUENCY_INDICES // 4
LOWER_BAND_FACTOR = 5
QUANTILE_ROW_COUNT = 256
MIN_DISTINCT_COUNT = 16  # among those rows; discrete values alias a trend to high frequencies
ZOOM_OFFSETS = np.linspace(-1, 1, 17)
MAX_ABS_OFFSET = 10_000  # in spreads; single precision holds no phase beyond it


class Monomial(NamedTuple):
    """A product of columns, divided by another.

    Attributes
    ----------
    numerator, denominator
        The columns of each product, which is 1 without any.
    """

    numerator: tuple[int, ...]
    denominator: tuple[int, ...] = ()

    def evaluate(self, columns: Floats) -> Floats:
        """Compute the monomial.

        Parameters
        ----------
        columns : array of shape (columns, events)
            The raw values.

        Returns
        -------
        array of shape (events,)
            Its values, which may be NaN or infinite.
        """
        values = np.ones(columns.shape[1], np.float32, like=columns)
        with np.errstate(all="ignore"):
            for column in self.numerator:
                values *= columns[column]
            for column in self.denominator:
                values /= columns[column]
        return values


class Oscillation(NamedTuple):
    """A periodic dependence of the class on a monomial.

    Attributes
    ----------
    monomial, center, spread
        The variable of the phase, with its median and interquartile range.
    frequency
        In radians per spread.
    tag
        The factor that sets the sign of the amplitude.
    """

    monomial: Monomial
    center: float
    spread: float
    frequency: float
    tag: Monomial

    def compute_features(self, columns: Floats) -> Floats:
        """Compute the inputs from which a network learns the amplitude and the phase.

        Parameters
        ----------
        columns : array of shape (columns, events)
            The raw values.

        Returns
        -------
        array of shape (3, events)
            The tagged cosine and sine, and the compressed monomial.
        """
        offsets = _standardize(self.monomial.evaluate(columns), self.center, self.spread)
        phases = np.float32(self.frequency) * offsets
        amplitudes = 2 * self.tag.evaluate(columns) * (np.abs(offsets) < MAX_ABS_OFFSET)
        compressed = np.arcsinh(np.clip(offsets, -20, 20))
        return np.stack([amplitudes * np.cos(phases), amplitudes * np.sin(phases), compressed])


def find_oscillations(
    training: TrainingSet, monomials: Sequence[Monomial], tags: Sequence[Monomial]
) -> list[Oscillation]:
    """Find the oscillations that are significant after accounting for the search.

    Parameters
    ----------
    training
        The events, with raw values.
    monomials
        The candidates for the variable of the phase.
    tags
        The candidates for the sign of the amplitude, with values from -1 to 1.

    Returns
    -------
    list of Oscillation
        The strongest first. Each is found in the residuals of those before it.
    """
    threshold = np.log(len(monomials) * len(tags) * len(FREQUENCY_INDICES))
    screening = training.subsample(MAX_SCREENING_ROW_COUNT)
    powers, candidates = _scan(screening, screening.y - 0.5, monomials, tags)
    shortlist = [candidates[index].monomial for index in np.argsort(-powers)[:SHORTLIST_SIZE]]
    training = training.subsample(MAX_SEARCH_ROW_COUNT)
    residuals = training.y - 0.5
    oscillations: list[Oscillation] = []
    while shortlist and len(oscillations) < MAX_OSCILLATION_COUNT:
        powers, candidates = _scan(training, residuals, shortlist, tags)
        if powers.max(initial=0) < threshold:
            break
        columns = training.x.T
        oscillation = _refine(candidates[powers.argmax()], columns, training.weights * residuals)
        oscillations.append(oscillation)
        # The amplitude may vary with the monomial, which must not count as a second frequency.
        cosine, sine, compressed = oscillation.compute_features(columns)
        basis = np.array([wave * compressed**k for wave in (cosine, sine) for k in range(3)])
        weighted = basis * training.weights
        residuals = residuals - np.linalg.lstsq(weighted @ basis.T, weighted @ residuals)[0] @ basis
    return oscillations


def _standardize(values: Floats, center: float, spread: float) -> Floats:
    """Return the offsets in spreads. NaN becomes the lower bound."""
    with np.errstate(over="ignore"):
        return np.fmin(np.fmax((values - center) / spread, -MAX_ABS_OFFSET), MAX_ABS_OFFSET)


def _scan(
    training: TrainingSet,
    residuals: Floats,
    monomials: Sequence[Monomial],
    tags: Sequence[Monomial],
) -> tuple[Floats, list[Oscillation]]:
    """Return the highest excess power of each continuous monomial, and its oscillation."""
    columns = np.ascontiguousarray(training.x.T)
    terms = np.array([training.weights * residuals * tag.evaluate(columns) for tag in tags])
    for row in terms:  # the rows of a group may share their phase
        row /= np.linalg.norm(np.bincount(training.splitter.groups, np.abs(row))) or 1
    excesses, candidates = [], []
    for batch in split_into_batches(np.arange(len(monomials)), 64):
        histograms, scalings = [], []
        for monomial in (monomials[index] for index in batch):
            values = monomial.evaluate(columns)
            subset = values[:: len(values) // QUANTILE_ROW_COUNT + 1]
            levels = np.unique(subset[np.abs(subset) < 1e37])  # a point mass counts once
            if len(levels) < MIN_DISTINCT_COUNT:
                continue
            low, center, high = (float(levels[len(levels) * k // 4]) for k in (1, 2, 3))
            with np.errstate(all="ignore"):  # undefined values land in one arbitrary bin
                bins = np.floor((values - center) * (BINS_PER_SPREAD / (high - low))).astype(
                    np.int32
                )
            bins = (bins & (BIN_COUNT - 1)).astype(np.intp)
            histograms.append([np.bincount(bins, row, BIN_COUNT) for row in terms])
            scalings.append((monomial, center, high - low))
        spectra = rfft(np.array(histograms, np.float32).reshape(-1, len(tags), BIN_COUNT))
        powers = np.abs(spectra[..., : FREQUENCY_INDICES[-1] + 1]) ** 2
        sums = powers.cumsum(axis=-1, dtype=float)
        start, stop = LOWER_BAND
        lower_powers = (sums.take(stop, -1) - sums.take(start, -1)) / (stop - start)
        batch_excesses = powers[..., FREQUENCY_INDICES[0] :] - LOWER_BAND_FACTOR * lower_powers
        for scaling, excess in zip(scalings, batch_excesses, strict=True):
            tag_index, index = divmod(int(excess.argmax()), len(FREQUENCY_INDICES))
            frequency = 2 * np.pi * FREQUENCY_INDICES[index] * BINS_PER_SPREAD / BIN_COUNT
            candidates.append(Oscillation(*scaling, frequency, tags[tag_index]))
            excesses.append(excess[tag_index, index])
    return np.array(excesses), candidates


def _refine(oscillation: Oscillation, columns: Floats, terms: Floats) -> Oscillation:
    """Maximize the unbinned power on two successively finer grids of frequencies."""
    monomial, center, spread, frequency, tag = oscillation
    offsets = _standardize(monomial.evaluate(columns), center, spread)
    terms = (terms * tag.evaluate(columns) * (np.abs(offsets) < MAX_ABS_OFFSET)).astype(np.float32)
    step = 2 * np.pi * BINS_PER_SPREAD / BIN_COUNT
    for _ in range(2):
        frequencies = frequency + step * ZOOM_OFFSETS
        phases = np.outer(frequencies.astype(np.float32), offsets)
        frequency = frequencies[np.hypot(np.cos(phases) @ terms, np.sin(phases) @ terms).argmax()]
        step *= ZOOM_OFFSETS[1] - ZOOM_OFFSETS[0]
    return oscillation._replace(frequency=float(frequency))
