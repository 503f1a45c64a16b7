"""Multilayer perceptrons, for smooth boundaries of any shape and direction.

The activation is a constant of the network and not part of its code, so the three kinds share
one compiled program.
"""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from seplimit._typing import Floats
from seplimit.learners.base import TrainingSet, Transform
from seplimit.learners.nn.layers import (
    Array,
    Parameters,
    apply_dense,
    apply_sine,
    initialize_dense,
    initialize_output,
    pad_columns,
    scale_width,
)
from seplimit.learners.nn.network import Network
from seplimit.learners.nn.schedule import TrainingSchedule, get_size_class, scale_schedule
from seplimit.learners.nn.training import TrainingJob

type Activation = Literal["swish", "tanh", "sine"]

HIDDEN_WIDTHS = (48, 32, 32)
SCHEDULE = TrainingSchedule(step_count=875, batch_size=512, learning_rate=0.05, weight_decay=0.18)
TANH_WEIGHT_DECAY = 0.11
TANH_FULL_DECAY_INPUT_COUNT = 10
SINE_WEIGHT_DECAY = 0.06
SINE_FREQUENCY_RANGE = (1.0, 6.0)  # of the first layer's units, initially


class _ActivationFlags(NamedTuple):
    is_swish: bool
    is_sine: bool


def build_mlp(
    training: TrainingSet,
    rng: np.random.Generator,
    capacity: int = 0,
    activation: Activation = "swish",
    transform: Transform = np.atleast_2d,
) -> list[TrainingJob]:
    """Build a multilayer perceptron.

    Parameters
    ----------
    training
        The training events, with roughly standardized features.
    rng
        The source of the initial weights and of the batches.
    capacity
        Each step doubles the parameters and the training.
    activation : {"swish", "tanh", "sine"}
        Swish suits products, widths and shells, and tanh suits steps and plateaus. "sine" makes
        the first layer periodic, for fine rotated patterns, and uses tanh after it.
    transform
        Computes the network's inputs from the features, if they are not its inputs already.

    Returns
    -------
    list of TrainingJob
        One job.
    """
    x = transform(training.x)
    input_count = x.shape[1]
    size = get_size_class(training.effective_size) + capacity
    first, second, third = (scale_width(width, size) for width in HIDDEN_WIDTHS)
    parameters = {
        "first": initialize_dense(input_count, first, rng, is_input=True),
        "second": initialize_dense(first, second, rng),
        "third": initialize_dense(second, third, rng),
        "output": initialize_output(third),
    }
    schedule = SCHEDULE
    if activation == "tanh":
        # Few variables leave little to overfit, and sharp edges need large weights.
        factor = min(1, max(0.25, input_count / TANH_FULL_DECAY_INPUT_COUNT))
        schedule = SCHEDULE._replace(weight_decay=TANH_WEIGHT_DECAY * factor)
    elif activation == "sine":
        parameters["first"][:-1] *= np.geomspace(*SINE_FREQUENCY_RANGE, first)
        parameters["first"][-1] = rng.uniform(-np.pi, np.pi, first)
        schedule = SCHEDULE._replace(weight_decay=SINE_WEIGHT_DECAY)
    flags = _ActivationFlags(activation == "swish", activation == "sine")
    network = Network(_forward, parameters, flags, partial(_transform_and_pad, transform))
    schedule = scale_schedule(schedule, training.effective_size, capacity)
    return [TrainingJob(network, pad_columns(x), training.y, training.weights, schedule, rng)]


def _transform_and_pad(transform: Transform, x: Floats) -> Floats:
    return pad_columns(transform(x))


def _forward(parameters: Parameters, flags: _ActivationFlags, x: Array) -> Array:
    xp = x.__array_namespace__()

    def activate(z: Array) -> Array:
        gate = xp.tanh(z)
        return xp.where(flags.is_swish, (1 + gate) * z, gate)

    z = apply_dense(parameters["first"], x)
    hidden = xp.where(flags.is_sine, apply_sine(z), activate(z))
    hidden = activate(apply_dense(parameters["second"], hidden))
    hidden = activate(apply_dense(parameters["third"], hidden))
    return apply_dense(parameters["output"], hidden)
