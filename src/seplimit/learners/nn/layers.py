"""Building blocks of the networks. Events or elements are on the leading axes.

A forward pass takes its functions from its input's `__array_namespace__`, not from `jax.numpy`, so
that `export` can trace the same code to ONNX.
"""

from typing import Any

import numpy as np

from seplimit._typing import Floats

type Parameters = dict[str, Floats]
type Array = Any  # of NumPy or JAX, or a tensor that `export` traces

INPUT_BIAS_SCALE = 0.5  # of a first layer, so that its units saturate at different inputs
WIDTH_GROWTH_FACTOR = 2**0.5  # for each step of capacity


def round_up_size(size: int) -> int:
    """Round an array size up to 8, 16, 24, 32, 48, 64, 96, ..., so that few shapes are compiled.

    Parameters
    ----------
    size
        The required size.

    Returns
    -------
    int
        The padded size.
    """
    step = max(8, 2 ** ((int(size) - 1).bit_length() - 2))
    return int(max(1, -(-size // step)) * step)


def pad_columns(x: Floats) -> Floats:
    """Append zeros to the last axis, up to `round_up_size`.

    Parameters
    ----------
    x : array of shape (..., columns)
        The inputs of a network.

    Returns
    -------
    array
        The padded inputs, in single precision.
    """
    padded = np.zeros((*x.shape[:-1], round_up_size(x.shape[-1])), np.float32, like=x)
    padded[..., : x.shape[-1]] = x
    return padded


def scale_width(base_width: int, capacity: int) -> int:
    """Scale a layer's width by a capacity.

    Parameters
    ----------
    base_width
        The width at capacity 0.
    capacity
        The number of growth steps, which may be negative.

    Returns
    -------
    int
        A multiple of 8, which suits vector instructions.
    """
    return 8 * max(2, round(base_width * WIDTH_GROWTH_FACTOR**capacity / 8))


def initialize_dense(
    input_count: int, output_count: int, rng: np.random.Generator, *, is_input: bool = False
) -> Floats:
    """Draw the initial weights of a dense layer.

    Parameters
    ----------
    input_count, output_count
        The layer's size.
    rng
        The source of the weights.
    is_input
        Whether the layer takes the output of `pad_columns`. It then has random biases.

    Returns
    -------
    array of shape (inputs + 1, output_count)
        The weights, with the biases in the last row.
    """
    row_count = round_up_size(input_count) if is_input else input_count
    weights = np.zeros((row_count + 1, output_count), np.float32)
    weights[:input_count] = rng.normal(0, max(1, input_count) ** -0.5, (input_count, output_count))
    weights[-1] = rng.normal(0, INPUT_BIAS_SCALE * is_input, output_count)
    return weights


def initialize_output(input_count: int) -> Floats:
    """Create an output layer that predicts a logit of zero.

    Parameters
    ----------
    input_count
        The width of the last hidden layer.

    Returns
    -------
    array of shape (input_count + 1,)
        The weights and the bias. Having one axis, they are trained by Adam and not by Muon.
    """
    return np.zeros(input_count + 1, np.float32)


def apply_dense(weights: Array, x: Array) -> Array:
    """Apply a dense or an output layer, without an activation.

    Parameters
    ----------
    weights
        The weights, with the biases last.
    x : array of shape (..., inputs)
        The inputs.

    Returns
    -------
    array
        The pre-activations.
    """
    return x @ weights[:-1] + weights[-1]


def apply_swish(z: Array) -> Array:
    """Apply a smooth rectifier, which learns products and squares well.

    Parameters
    ----------
    z
        The pre-activations.

    Returns
    -------
    array
        2 z sigmoid(2 z).
    """
    return (1 + z.__array_namespace__().tanh(z)) * z


def apply_sine(z: Array) -> Array:
    """Apply a periodic polynomial within 0.011 of the sine, which XLA vectorizes.

    Parameters
    ----------
    z
        Angles in radians.

    Returns
    -------
    array
        Their approximate sines.
    """
    turns = z / (2 * np.pi)
    t = turns - z.__array_namespace__().round(turns)
    square = t * t
    return t * (6.187 + square * (53.152 * square - 38.036))
