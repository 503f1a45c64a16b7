"""The input matrix of the kinematic learners, and the scaling of computed observables."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np
from scipy.special import ndtri

from seplimit._typing import Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.particles import (
    COORDINATES,
    Particle,
    restrict_particles,
    stack_coordinates,
)
from seplimit.learners.padded_columns import find_padded_columns
from seplimit.learners.structure import Structure
from seplimit.utils.arrays import look_up
from seplimit.utils.batching import split_into_batches

MAX_SLOT_COUNT = 24  # of a padded list whose elements are all particles
LEADING_SLOT_COUNT = 8  # the particles of a longer list, whose other elements suit the set network
PREDICTION_BATCH_SIZE = 16_384
QUANTILE_LEVELS = np.linspace(0.002, 0.998, 65)
NORMAL_SCORES = ndtri(QUANTILE_LEVELS)
MAX_FITTED_VALUES = 8000
TABLE_SIZE = 2048
KNEE_INDEX = 2  # among the quantiles' magnitudes, so that the smallest 3% are still resolved
MIN_MAGNITUDE = 1e-30  # a smaller value counts as zero
MIN_TABLE_SPAN = 1e-3  # keeps a cell wider than the rounding of single precision
ABSENT_SCORE = -3.5  # below every normal score
MAX_PEAK_OFFSET = 10  # in widths; all peak features vanish here


@dataclass(frozen=True)
class ParticleStructure(Structure):
    """Four-vectors. Their learners get each particle's coordinates, then the plain features.

    Attributes
    ----------
    particles
        At least one particle.
    """

    particles: Sequence[Particle]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        excluded_columns = sample.summary_columns
        for padded in find_padded_columns(sample.x[:MAX_FITTED_VALUES], sample.names):
            if len(padded.columns) > MAX_SLOT_COUNT:
                excluded_columns |= {*padded.columns[LEADING_SLOT_COUNT:].flat}
        particles = find_particles(sample.x, sample.names, excluded_columns)
        return cls(particles) if particles else None

    @property
    @override
    def columns(self) -> set[int]:
        return {column for particle in self.particles for column in particle.columns}

    @property
    @override
    def replaced_columns(self) -> set[int]:
        """Beside the angles between particles, an absolute φ is mostly noise."""
        return {
            calibration.column
            for particle in self.particles
            for role, calibration in particle.calibrations.items()
            if role in ("phi", "px", "py")
        }

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        particles = restrict_particles(self.particles, columns)
        return type(self)(particles) if particles else None

    @override
    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Floats:
        return np.hstack([stack_coordinates(self.particles, x), plain])


def generate_batches(x: Floats, particles: Sequence[Particle]) -> Iterator[tuple[Momenta, Floats]]:
    """Separate the two parts of a `ParticleStructure`'s features, in batches that bound memory.

    Parameters
    ----------
    x : array of shape (events, features)
        The transformed events.
    particles
        The structure's particles.

    Yields
    ------
    tuple
        The momenta and the plain features of one batch.
    """
    for batch in split_into_batches(x, PREDICTION_BATCH_SIZE):
        coordinates, plain_features = np.hsplit(batch, [len(particles) * len(COORDINATES)])
        yield Momenta.from_coordinates(coordinates, particles), plain_features


def encode_peak_offsets(offsets: Floats) -> list[Floats]:
    """Encode the offsets from a peak as network inputs.

    Parameters
    ----------
    offsets
        In widths; NaN where the particles are absent.

    Returns
    -------
    list of array
        A narrow Gaussian, a wide Gaussian, and an odd function that indicates the side.
    """
    offsets = np.fmax(np.fmin(offsets, MAX_PEAK_OFFSET), -MAX_PEAK_OFFSET)
    envelope = np.exp(-offsets * offsets / 8)
    return [3 * envelope**4, 2 * envelope, offsets * envelope]


@dataclass(frozen=True)
class NormalScoreTable:
    """A lookup table that makes values about Gaussian, far faster than exact ranks.

    Attributes
    ----------
    knee
        The cells are linear below about this magnitude, and logarithmic above it.
    cells_per_unit, cell_offset
        The affine map from ±log(1 + |value| / knee) to the index of a cell.
    scores : array of shape (1 + TABLE_SIZE,)
        `ABSENT_SCORE`, then each cell's normal score.
    """

    knee: float
    cells_per_unit: float
    cell_offset: float
    scores: Floats

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Tabulate the quantiles of an observable, apart from its zeros.

        Parameters
        ----------
        values : array of shape (..., events)
            Its values on the training events.

        Returns
        -------
        NormalScoreTable
            The fitted table.
        """
        values = values[..., :: values.size // MAX_FITTED_VALUES + 1]
        values = np.sort(values[np.isfinite(values) & (np.abs(values) > MIN_MAGNITUDE)])
        indices = (QUANTILE_LEVELS * len(values)).astype(int)
        quantiles = values[indices].astype(float) if len(values) else QUANTILE_LEVELS
        knee = float(np.sort(np.abs(quantiles))[KNEE_INDEX])
        positions = _compress(quantiles, knee)
        low = float(positions[0])
        span = max(float(positions[-1]) - low, MIN_TABLE_SPAN)
        cell_positions = low + np.arange(TABLE_SIZE) * (span / TABLE_SIZE)
        scores = np.append(ABSENT_SCORE, np.interp(cell_positions, positions, NORMAL_SCORES))
        return cls(
            knee, TABLE_SIZE / span, 1.5 - low * TABLE_SIZE / span, scores.astype(np.float32)
        )

    def __call__(self, values: Floats) -> Floats:
        """Look up the normal scores of `values`. NaN gets `ABSENT_SCORE`."""
        cells = _find_cells(values, self.knee, self.cells_per_unit, self.cell_offset)
        return look_up(cells, self.scores)


def look_up_scores(tables: Sequence[NormalScoreTable], values: Floats) -> Floats:
    """Apply several tables at once.

    Parameters
    ----------
    tables
        One for each observable.
    values : float32 array of shape (observables, ...)
        Their values.

    Returns
    -------
    array of the shape of `values`
        The normal scores.
    """
    shape = -1, *[1] * (values.ndim - 1)
    maps = np.array(
        [(table.knee, table.cells_per_unit, table.cell_offset) for table in tables], "f"
    )
    cells = _find_cells(values, *maps.T.reshape(3, *shape))
    starts = (1 + TABLE_SIZE) * np.arange(len(tables)).reshape(shape)
    return look_up(cells + starts, np.concatenate([table.scores for table in tables]))


def _find_cells(values: Floats, knee: Any, cells_per_unit: Any, cell_offset: Any) -> Ints:
    cells = _compress(values, knee) * cells_per_unit + cell_offset
    return np.fmax(cells.clip(1, TABLE_SIZE), 0).astype(np.intp)


def _compress(values: Floats, knee: Any) -> Floats:
    return np.sign(values) * (np.log(np.abs(values) + knee) - np.log(knee).astype(values.dtype))
