"""A convolutional network for waveforms and images, in which a pattern can be anywhere.

Each level multiplies windows by a matrix, which is faster than XLA's convolution on a CPU, and
has a coarser resolution than the one before. The head gets a soft maximum and the mean of every
filter. States have the shape (filters, height, width, events), so windows are contiguous slices.
"""

from functools import partial
from math import prod
from typing import NamedTuple

import jax
import numpy as np

from seplimit._typing import Floats
from seplimit.learners.base import TrainingSet
from seplimit.learners.grid_inputs import GridStructure
from seplimit.learners.nn.layers import (
    Array,
    Parameters,
    apply_dense,
    apply_swish,
    initialize_dense,
    initialize_output,
    scale_width,
)
from seplimit.learners.nn.network import Network
from seplimit.learners.nn.schedule import TrainingSchedule, get_size_class, scale_schedule
from seplimit.learners.nn.training import TrainingJob
from seplimit.learners.projection_search import Whitening

MAX_POSITION_COUNT = 100  # of the first level; a larger grid gets a stride
MIN_WINDOW_LENGTH = 16
MAX_POOLED_LENGTH = 24
FILTER_COUNT = 16
MAX_WHITENING_ROW_COUNT = 20_000
HEAD_WIDTHS = (48, 32)
INITIAL_GATE = 0.1
WHITENING_RIDGE = 0.02  # neighboring correlators are nearly equal, and their differences matter
SCHEDULE = TrainingSchedule(step_count=800, batch_size=256, learning_rate=0.02, weight_decay=0.25)


class _Level(NamedTuple):
    kernel: tuple[int, int]
    stride: int
    pooling: int  # along the last axis


def build_convolutional_network(
    structure: GridStructure, training: TrainingSet, rng: np.random.Generator, capacity: int = 0
) -> list[TrainingJob]:
    """Build a convolutional network.

    Parameters
    ----------
    structure
        The grid.
    training
        The training events, with the features of `structure`.
    rng
        The source of the initial weights and of the batches.
    capacity
        Each step doubles the parameters and the training.

    Returns
    -------
    list of TrainingJob
        One job.
    """
    subset = training.subsample(MAX_WHITENING_ROW_COUNT)
    whitening = Whitening.fit(subset.x[:, structure.cells.size :], WHITENING_RIDGE)
    transform = partial(_split_features, structure.cells.shape, whitening)
    inputs = transform(training.x)
    size = get_size_class(training.effective_size) + capacity
    filter_count = scale_width(FILTER_COUNT, size)
    first_width, second_width = (scale_width(width, size) for width in HEAD_WIDTHS)
    channel_count, height, width = structure.cells.shape
    parameters = {}
    levels = _plan_levels(height, width)
    for index, level in enumerate(levels):
        input_count = prod(level.kernel) * (filter_count if index else channel_count)
        parameters[f"level_{index}"] = initialize_dense(input_count, filter_count, rng)
    parameters["level_0"][-1] = rng.normal(0, 0.5, filter_count)
    pooled_count = 2 * len(levels) * filter_count
    parameters |= {
        # Weight decay closes the gates of useless inputs, which would be memorized otherwise.
        "gates": np.full(inputs[1].shape[1], INITIAL_GATE, np.float32),
        "head_input": initialize_dense(pooled_count + inputs[1].shape[1], first_width, rng),
        "head_hidden": initialize_dense(first_width, second_width, rng),
        "output": initialize_output(second_width),
    }
    schedule = scale_schedule(SCHEDULE, training.effective_size, capacity)
    network = Network(_forward, parameters, (), transform)
    return [TrainingJob(network, inputs, training.y, training.weights, schedule, rng)]


def _split_features(shape: tuple[int, ...], whitening: Whitening, x: Floats) -> list[Floats]:
    cells, summaries = np.hsplit(x, [prod(shape)])
    return [np.ascontiguousarray(cells, like=x).reshape(-1, *shape), whitening(summaries)]


def _plan_levels(height: int, width: int) -> list[_Level]:
    if height == 1:
        stride = -(-width // MAX_POSITION_COUNT)
        pooling = max(3, -(-width // (stride * MAX_POOLED_LENGTH)))
        first = _Level((1, max(MIN_WINDOW_LENGTH, 4 * stride)), stride, pooling)
        return [first, _Level((1, 5), 1, 3), _Level((1, 5), 1, 1)]
    stride = int(np.ceil(np.sqrt(height * width / MAX_POSITION_COUNT)))
    length = min(2 * stride + 2, stride + 4)
    return [_Level((length, length), stride, 1), _Level((3, 3), 2, 1), _Level((3, 3), 2, 1)]


def _convolve(weights: Array, states: Array, level: _Level) -> Array:
    """Apply the filters, and take the maximum over blocks of consecutive positions."""
    xp = states.__array_namespace__()
    kernel, stride, pooling = level
    _, height, width, event_count = states.shape
    margin = -width % (stride * pooling)  # completes the last block
    width += margin
    top, left = ((length - 1) // 2 for length in kernel)
    padded = xp.pad(states, [(0, 0), (top, top + 1), (left, left + 1 + margin), (0, 0)])
    windows = xp.concatenate(
        [padded[:, i : i + height : stride, j : j + width : stride] for i, j in np.ndindex(kernel)]
    )
    z = weights[:-1].T @ windows.reshape(len(windows), -1)
    z = z.reshape(len(z), windows.shape[1], windows.shape[2] // pooling, pooling, event_count)
    return (z.max(axis=3) if pooling > 1 else z[:, :, :, 0]) + weights[-1][:, None, None, None]


def _forward(parameters: Parameters, constants: tuple[()], inputs: list[Array]) -> Array:
    grid, summaries = inputs
    xp = grid.__array_namespace__()
    states = xp.moveaxis(grid, 0, -1)
    pooled = []
    for index, level in enumerate(_plan_levels(*grid.shape[2:])):
        z = _convolve(parameters[f"level_{index}"], states, level)
        states = apply_swish(z) / 2
        # The likelihood of a pattern at an unknown position is a mean of exponentials.
        maximum = z.max(axis=(1, 2))
        maximum = jax.lax.stop_gradient(maximum) if xp is not np else maximum
        soft_maximum = maximum + xp.log(xp.exp(z - maximum[:, None, None]).mean(axis=(1, 2)))
        pooled += [soft_maximum.T / 2, states.mean(axis=(1, 2)).T]
    hidden = xp.concatenate([*pooled, summaries * parameters["gates"]], axis=-1)
    for name in ("head_input", "head_hidden"):
        hidden = apply_swish(apply_dense(parameters[name], hidden))
    return apply_dense(parameters["output"], hidden)
