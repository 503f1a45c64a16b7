"""The tensor forms of the two SciPy functions that the features of a grid use."""

import numpy as np

from seplimit.export.graph import Traced, apply_operator
from seplimit.export.tensor import Tensor
from seplimit.learners.grid_inputs import (
    SMOOTHING_WIDTH,
    GridStructure,
    compute_power_spectra,
    smooth_grid,
)

SMOOTHING_RADIUS = round(4 * SMOOTHING_WIDTH)  # SciPy truncates a Gaussian there


def build_grid_features(structure: GridStructure, x: Traced, plain: Traced) -> Traced:
    """Build the graph of `GridStructure.build_features`.

    Parameters
    ----------
    structure
        The grid.
    x, plain
        The encoded events, and the plain features.

    Returns
    -------
    float32 tensor of shape (events, features)
        The features.
    """
    return np.hstack([structure.encode_cells(x), plain], dtype=np.float32)


@smooth_grid.register
def _smooth_grid(grid: Tensor) -> Traced:
    _, channel_count, height, _ = grid.shape
    radii = SMOOTHING_RADIUS * (height > 1), SMOOTHING_RADIUS
    impulses = np.pad(
        np.ones((channel_count, 1, 1, 1), grid.dtype), [(0, 0), (0, 0), *np.c_[radii, radii]]
    )
    inputs = [grid, smooth_grid(impulses)]
    return apply_operator(
        "Conv", inputs, grid.shape, grid.dtype, group=channel_count, pads=2 * radii
    )


@compute_power_spectra.register
def _compute_power_spectra(images: Tensor, shape: tuple[int, int]) -> Traced:
    """Transform by matrix products, which are faster than the operator DFT at these sizes."""
    _, height, width = images.shape
    rows = np.fft.fft(np.eye(height), shape[0], axis=0).astype(np.complex64)
    columns = np.fft.rfft(np.eye(width), shape[1]).astype(np.complex64)
    parts = np.concatenate([images @ columns.real, images @ columns.imag], axis=1)
    real = np.hstack([rows.real, -rows.imag]) @ parts
    imaginary = np.hstack([rows.imag, rows.real]) @ parts
    return (real * real + imaginary * imaginary).reshape(None, -1)
