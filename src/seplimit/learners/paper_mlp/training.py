"""Train many small networks together, with one XLA call per epoch.

Events are columns, so that the long axis of every matrix product is the batch.
"""

import os
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from seplimit._typing import Floats
from seplimit.data.sample import Sample
from seplimit.errors import InputError
from seplimit.learners.paper_mlp.batching import make_batches
from seplimit.learners.paper_mlp.model import PaperMLP
from seplimit.learners.paper_mlp.settings import Loss, TrainingSettings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # unused by XLA, and prints a notice

import tensorflow as tf

WEIGHT_DECAY_EVENTS = 200  # the weight decay times the effective sample size
TANH_SATURATION = 4.97  # where the approximant of tanh reaches 1
# These train about 15% faster. They apply to the whole process, so only workflow jobs set them.
XLA_FLAGS = "--xla_cpu_prefer_vector_width=512 --xla_cpu_enable_fast_math=true"

tf.get_logger().setLevel("ERROR")


class _AdamState(NamedTuple):
    """Tensors with one row of flattened parameters per network, so that an update is few ops."""

    parameters: Any
    first_moment: Any
    second_moment: Any
    moving_average: Any  # of the parameters


def configure_device(device: str) -> None:
    """Select the device of this process, and limit TensorFlow to one thread.

    Parameters
    ----------
    device : {"cpu", "gpu"}
        The device to train on.

    Raises
    ------
    InputError
        If `device` is "gpu" and TensorFlow finds none.
    """
    os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
    if device == "cpu":
        tf.config.set_visible_devices([], "GPU")
    elif gpus := tf.config.list_physical_devices("GPU"):
        for gpu in gpus:  # otherwise the first job would allocate all of its memory
            tf.config.experimental.set_memory_growth(gpu, True)
    else:
        raise InputError(
            "the config says `device: gpu`, but TensorFlow finds no GPU here; "
            "install tensorflow[and-cuda], or set `device: cpu`"
        )
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def train_networks(
    samples: Iterable[Sample], settings: TrainingSettings, seed: Any
) -> list[PaperMLP]:
    """Train one network per sample by Adam, with a cosine schedule and parameter averaging.

    Parameters
    ----------
    samples
        The training events of each network. A part is held out for early stopping.
    settings
        The architecture and the optimizer settings.
    seed
        Any argument of `numpy.random.default_rng`.

    Returns
    -------
    list of PaperMLP
        The networks, each at its epoch of lowest validation loss if `settings.patience` is set.
    """
    rng = np.random.default_rng(seed)
    training, validation, scalers, effective_size = make_batches(samples, settings, rng)
    weight_sums = [split[:, :, -1].sum((0, 2), float) for split in (training, validation)]
    training, validation = tf.constant(training), tf.constant(validation)
    step_count, network_count, row_count, _ = training.shape
    input_counts = [len(scaler.center) + len(scaler.flagged_columns) for scaler in scalers]
    layer_sizes = (row_count - 2, *settings.hidden, 1)
    best = _initialize_parameters(input_counts, layer_sizes, rng)
    state = _AdamState(*map(tf.constant, (best, 0 * best, 0 * best, best)))
    weight_decay = np.float32(min(WEIGHT_DECAY_EVENTS / effective_size, 0.1))

    losses = []
    best_losses = np.full(network_count, np.inf)
    best_epochs, epoch_counts = np.zeros((2, network_count), int)
    is_running = np.ones(network_count, bool)
    for epoch in range(settings.epochs):
        steps = epoch * step_count + np.arange(1, step_count + 1)
        phases = np.pi / 2 * steps / (settings.epochs * step_count)
        rates = settings.learning_rate * np.cos(phases) ** 2
        schedule = np.column_stack([rates, np.maximum(0.01, 1 / steps), np.minimum(1, 8 / steps)])
        order = rng.permutation(step_count).astype(np.int32)
        state, loss_sums = _run_epoch(
            state, training, validation, order, schedule.astype(np.float32), weight_decay,
            layer_sizes, settings.loss,
        )  # fmt: skip
        losses.append(loss_sums.numpy() / np.transpose(weight_sums))
        epoch_counts += is_running
        is_best = is_running & ((losses[-1][:, 1] < best_losses) | (settings.patience is None))
        best_losses[is_best], best_epochs[is_best] = losses[-1][is_best, 1], epoch
        best[is_best] = state.moving_average.numpy()[is_best]
        is_running &= epoch - best_epochs < (settings.patience or 1)
        if not is_running.any():
            break

    networks = []
    all_layers = [(matrix.numpy(), bias.numpy()) for matrix, bias in _unflatten(best, layer_sizes)]
    for i, scaler in enumerate(scalers):
        (first_matrix, first_bias), *layers = ((matrix[i], bias[i]) for matrix, bias in all_layers)
        layers.insert(0, (first_matrix[:, : input_counts[i]], first_bias))  # drops the padding
        networks.append(PaperMLP(scaler, layers, np.array(losses)[: epoch_counts[i], i]))
    return networks


def _initialize_parameters(
    input_counts: list[int], layer_sizes: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Draw one row of flattened parameters per network."""
    blocks = []
    for depth, (input_size, output_size) in enumerate(pairwise(layer_sizes)):
        fan_in = np.reshape(input_size if depth else input_counts, (-1, 1))
        matrices = rng.normal(size=(len(input_counts), output_size * input_size)) / np.sqrt(fan_in)
        biases = rng.normal(size=(len(input_counts), output_size)) * (0 if depth else 0.5)
        blocks += [matrices, biases]
    return np.hstack(blocks).astype(np.float32)


def _unflatten(parameters: Any, layer_sizes: tuple[int, ...]) -> list[tuple[Any, Any]]:
    """Return each layer's matrices and biases, with the networks along the first axis."""
    shapes = [(rows, columns) for size, rows in pairwise(layer_sizes) for columns in (size, 1)]
    blocks = tf.split(parameters, [rows * columns for rows, columns in shapes], axis=1)
    tensors = [tf.reshape(block, (-1, *shape)) for block, shape in zip(blocks, shapes, strict=True)]
    return list(zip(tensors[::2], tensors[1::2], strict=True))


@tf.custom_gradient
def _apply_tanh(z: Any) -> Any:
    """Apply a Padé approximant within 0.0001 of tanh, which trains an eighth faster than XLA's."""
    z = tf.clip_by_value(z, -TANH_SATURATION, TANH_SATURATION)
    square = z * z
    numerator = z * (135135 + square * (17325 + square * (378 + square)))
    tanh = numerator / (135135 + square * (62370 + square * (3150 + square * 28)))
    return tanh, lambda gradients: gradients * (1 - tanh * tanh)


def _compute_losses(parameters: Any, batch: Any, layer_sizes: tuple[int, ...], loss: Loss) -> Any:
    """Return the weighted loss of each network and event."""
    activations, y, weights = batch[:, :-2], batch[:, -2:-1], batch[:, -1:]
    *hidden_layers, (output_matrix, output_bias) = _unflatten(parameters, layer_sizes)
    for matrix, bias in hidden_layers:
        # The gradient of a broadcast bias is a reduction, which XLA runs slower than a product.
        activations = _apply_tanh(matrix @ activations + bias @ tf.ones_like(y))
    logits = output_matrix @ activations + output_bias
    if loss == "squared":
        return weights * tf.square(tf.sigmoid(logits) - y)
    # XLA vectorizes this form of softplus, unlike TensorFlow's.
    softplus = (logits + tf.abs(logits)) / 2 - tf.math.log(tf.sigmoid(tf.abs(logits)))
    return weights * (softplus - y * logits)


@tf.function(jit_compile=True, autograph=False)
def _run_epoch(
    state: _AdamState, training: Any, validation: Any, order: Any, schedule: Any, weight_decay: Any,
    layer_sizes: tuple[int, ...], loss: Loss,
) -> tuple[_AdamState, Any]:  # fmt: skip
    """Return the state after one epoch, and each network's training and validation loss sums."""
    # Each iteration loads the batch of the next. Otherwise XLA would fuse the lookup into the loops
    # over the batch, and vectorize none of them.
    step_count, validation_count = training.shape[0], validation.shape[0]

    def load_batch(step: Any) -> Any:
        # Indexing instead of tf.gather would recompile for each order.
        return tf.gather(training, tf.gather(order, step % step_count))

    def train_step(step: Any, batch: Any, loss_sums: Any, state: _AdamState) -> Any:
        parameters, first_moment, second_moment, moving_average = state
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            losses = _compute_losses(parameters, batch, layer_sizes, loss)
        gradients = tape.gradient(losses, parameters)
        learning_rate, second_moment_rate, averaging_rate = tf.unstack(schedule[step])
        first_moment += 0.1 * (gradients - first_moment)
        second_moment += second_moment_rate * (gradients**2 - second_moment)
        direction = first_moment * tf.math.rsqrt(second_moment + 1e-10)
        parameters -= learning_rate * (direction + weight_decay * parameters)
        moving_average += averaging_rate * (parameters - moving_average)
        state = _AdamState(parameters, first_moment, second_moment, moving_average)
        return step + 1, load_batch(step + 1), loss_sums + losses, state

    def validate_step(step: Any, batch: Any, loss_sums: Any) -> Any:
        losses = _compute_losses(state.moving_average, batch, layer_sizes, loss)
        return step + 1, validation[(step + 1) % validation_count], loss_sums + losses

    zeros = tf.zeros_like(training[0, :, -1:])
    *_, training_losses, state = tf.while_loop(
        lambda step, *_: step < step_count, train_step, (0, load_batch(0), zeros, state)
    )
    *_, validation_losses = tf.while_loop(
        lambda step, *_: step < validation_count, validate_step, (0, validation[0], zeros)
    )
    return state, tf.reduce_sum(tf.concat([training_losses, validation_losses], axis=1), axis=2)
