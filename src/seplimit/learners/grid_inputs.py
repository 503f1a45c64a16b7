"""The inputs of the convolutional network: the cells of a grid, on one scale for each channel."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, singledispatch
from typing import NamedTuple, Self, override

import numpy as np
from scipy.fft import next_fast_len, rfft2
from scipy.ndimage import gaussian_filter

from seplimit._typing import Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.learners.grid_detection import MIN_CELL_COUNT, MISSING_CELL, find_grid
from seplimit.learners.nn.layers import Array
from seplimit.learners.structure import Structure
from seplimit.preprocessing.robust_scaling import RobustScaler
from seplimit.utils.arrays import look_up
from seplimit.utils.batching import split_into_batches

MIN_ROW_COUNT = 100
MAX_INSPECTED_VALUE_COUNT = 100_000
BATCH_VALUE_COUNT = 250_000
MIN_SENTINEL_GAP = 20  # in robust standard deviations, below all other values
MAX_ABS_VALUE = 1e6  # in the same unit
LINEAR_RANGE = 30  # in the same unit; beyond it, the input is logarithmic
SMOOTHING_WIDTH = 0.8  # in cells
MIN_NORM = 1e-3  # of a correlator, for an empty grid
WAVEFORM_CROP_SHAPE = (1, 27)
MAX_UNCROPPED_CELL_COUNT = 200  # the filters resolve a smaller image well enough
IMAGE_CROP_SHAPE = (7, 7)
SEED_CROP_SHAPE = (5, 5)
DISTANCE_BIN_COUNT = 16
MIN_BIN_WIDTH = 0.6  # in cells


class _ChannelScaling(NamedTuple):
    center: float
    scale: float
    sentinel: float = np.nan
    gain: float = 1.0

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Fit to the values of all cells together."""
        values = values[np.isfinite(values)]
        scaler = RobustScaler.fit(values[:, None])
        scaling = cls(float(scaler.center[0]), float(scaler.scale[0]))
        lowest = np.unique(values)[:2].tolist()
        if len(lowest) == 2 and lowest[0] < min(0, lowest[1] - MIN_SENTINEL_GAP * scaling.scale):
            scaling = scaling._replace(sentinel=lowest[0])
        # Cells that are mostly empty get large inputs where they are not.
        scaled = scaling(values if len(values) else np.zeros(1))
        polarity = -1 if (scaled**3).mean() < 0 else 1  # makes pulses positive
        return scaling._replace(gain=polarity / max(float(scaled.std()), 0.1))

    def __call__(self, values: Floats) -> Floats:
        """Scale values. A missing one becomes the center."""
        with np.errstate(over="ignore"):
            scaled = np.clip((values - self.center) / self.scale, -MAX_ABS_VALUE, MAX_ABS_VALUE)
            is_missing = np.isnan(values)
            if not np.isnan(self.sentinel):  # an exported model gets single precision
                is_missing |= values.astype(np.float32) == np.float32(self.sentinel)
        scaled = np.where(is_missing, 0, scaled.astype(np.float32))
        return np.arcsinh(scaled / LINEAR_RANGE) * (LINEAR_RANGE * self.gain)


@dataclass(frozen=True, eq=False)
class GridStructure(Structure):
    """Waveforms or images.

    Its learner gets the scaled cells, their summaries, and the plain features. The summaries do not
    depend on a pattern's position: an image's correlators, which measure widths and separations in
    any direction, and the cells around the highest peak, whose details a stride would blur.

    Attributes
    ----------
    cells : array of shape (channels, height, width)
        The column of each cell, or `MISSING_CELL`. A waveform has a height of 1.
    scalings
        The scaling of each channel.
    """

    cells: Ints
    scalings: Sequence[_ChannelScaling]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        if len(sample.x) < MIN_ROW_COUNT or (cells := find_grid(sample.x, sample.names)) is None:
            return None
        x = sample.x[:: len(sample.x) * cells.size // MAX_INSPECTED_VALUE_COUNT + 1]
        scalings = [
            _ChannelScaling.fit(x[:, channel[channel != MISSING_CELL]]) for channel in cells
        ]
        return cls(cells, scalings)

    @property
    @override
    def columns(self) -> set[int]:
        return {*self.cells.ravel().tolist()} - {MISSING_CELL}

    @property
    @override
    def replaced_columns(self) -> set[int]:
        return self.columns

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        # The shape stays, so that all subsets share a compiled program.
        is_kept = np.isin(self.cells, [*columns])
        cells = np.where(is_kept, self.cells, MISSING_CELL)
        return replace(self, cells=cells) if is_kept.sum() >= MIN_CELL_COUNT else None

    @override
    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Floats:
        batches = split_into_batches(x, BATCH_VALUE_COUNT // self.cells.size)
        return np.hstack([np.vstack([*map(self.encode_cells, batches)]), plain], dtype=np.float32)

    def encode_cells(self, x: Floats) -> Floats:
        """Compute the features of one batch, apart from the plain ones.

        Parameters
        ----------
        x : array of shape (events, columns)
            Encoded events.

        Returns
        -------
        array of shape (events, features)
            The scaled cells and their summaries.
        """
        values = np.where(self.cells == MISSING_CELL, np.nan, x.take(self.cells, axis=1))
        grid = np.stack([scale(values[:, i]) for i, scale in enumerate(self.scalings)], axis=1)
        return np.hstack([grid.reshape(-1, self.cells.size), _summarize(grid)])


@singledispatch
def smooth_grid(grid: Array) -> Floats:
    """Apply a Gaussian filter, with zeros beyond the edges.

    Parameters
    ----------
    grid : array of shape (events, channels, height, width)
        Images, or waveforms of height 1.

    Returns
    -------
    array of the shape of `grid`
        The smoothed cells.
    """
    axes = (2, 3) if grid.shape[2] > 1 else (3,)
    return gaussian_filter(grid, SMOOTHING_WIDTH, mode="constant", axes=axes)


@singledispatch
def compute_power_spectra(images: Array, shape: tuple[int, int]) -> Floats:
    """Compute the squared magnitude of `rfft2`.

    Parameters
    ----------
    images : array of shape (events, height, width)
        The images.
    shape
        The size to which they are padded with zeros.

    Returns
    -------
    array of shape (events, frequencies)
        The flattened spectra.
    """
    spectra = rfft2(images, shape).reshape(len(images), -1)
    return spectra.real**2 + spectra.imag**2


def _summarize(grid: Floats) -> Floats:
    """Return an image's correlators, and the cells around the highest peak."""
    height, width = grid.shape[2:]
    is_image = height > 1
    smoothed = smooth_grid(grid)
    rectified = np.maximum(smoothed, 0)
    squared = rectified * rectified
    features = []
    if is_image:  # in a waveform, the filters measure distances better
        shape = next_fast_len(2 * height - 1, real=True), next_fast_len(2 * width - 1, real=True)
        for values in (smoothed, squared, squared * rectified):
            spectra = compute_power_spectra(values.mean(axis=1), shape)
            correlators = spectra @ _build_distance_kernels(shape)
            norms = correlators[:, :1] + MIN_NORM
            features += [np.log(norms), correlators[:, 1:] / norms]
        # Shower shapes are energy fractions around the seed, which is the highest cell.
        seed_cells = _crop_at_maximum(grid, grid, SEED_CROP_SHAPE)
        features.append(seed_cells / (np.abs(seed_cells).sum(axis=1, keepdims=True) + MIN_NORM))
        if height * width <= MAX_UNCROPPED_CELL_COUNT:
            return np.hstack(features)
    window = IMAGE_CROP_SHAPE if is_image else WAVEFORM_CROP_SHAPE
    return np.hstack([*features, _crop_at_maximum(grid, squared, window)])


def _crop_at_maximum(grid: Floats, heights: Floats, window: tuple[int, int]) -> Floats:
    """Return the channels' mean in a window around the maximum of `heights`, flattened."""
    event_count, _, height, width = grid.shape
    maxima = heights.sum(axis=1).reshape(event_count, -1).argmax(axis=1)
    padded = np.pad(grid.mean(axis=1), [(0, 0), *((size // 2, size // 2) for size in window)])
    indices = np.arange(padded.shape[1] * padded.shape[2]).reshape(padded.shape[1:])
    corners = look_up(maxima[:, None], indices[:height, :width].ravel())
    cells = corners + indices[: window[0], : window[1]].ravel()
    return np.take_along_axis(padded.reshape(event_count, -1), cells, axis=1)


@cache
def _build_distance_kernels(shape: tuple[int, int]) -> Floats:
    """Return the matrix from a power spectrum to the mean autocorrelation in bins of distance."""
    distances = np.hypot(*np.ix_(*(np.fft.fftfreq(length, 1 / length) for length in shape)))
    # The bins are fine at short distances, and widen to span three quarters of the grid.
    levels = np.arange(DISTANCE_BIN_COUNT)
    remainder = max(0, 0.375 * max(shape) - MIN_BIN_WIDTH * DISTANCE_BIN_COUNT)
    knots = MIN_BIN_WIDTH * levels + remainder * (levels / DISTANCE_BIN_COUNT) ** 3
    bins = np.array(
        [np.interp(distances, knots, row, right=0) for row in np.eye(DISTANCE_BIN_COUNT)]
    )
    kernels = rfft2(bins / np.maximum(bins.sum(axis=(1, 2), keepdims=True), 1e-9)).real
    kernels[..., 1 : (shape[1] + 1) // 2] *= 2  # for the frequencies that a real transform omits
    return (kernels.reshape(DISTANCE_BIN_COUNT, -1).T / distances.size).astype(np.float32)
