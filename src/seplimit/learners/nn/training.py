"""Train networks on the cross-entropy, with Optax.

Matrices take Muon's orthogonalized steps (Jordan et al., 2024), which need about half of Adam's
epochs here. Batches are gathered on the host and passed in chunks, so a compiled program depends
neither on the number of events nor on the number of steps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from seplimit._typing import Bools, Floats, Ints
from seplimit.learners.base import Device
from seplimit.learners.nn.backend import compile_function, use_device
from seplimit.learners.nn.layers import Parameters
from seplimit.learners.nn.network import Forward, Inputs, Network, take_batches
from seplimit.learners.nn.schedule import TrainingSchedule

STEPS_PER_CHUNK = 32
WARMUP_STEP_COUNT = 10
DECAY_FRACTION = 2 / 3  # of the steps, over which the learning rate falls linearly to zero
AVERAGING_FRACTION = 1 / 8  # of the steps so far, over which the final weights are averaged
BETA_1 = 0.9
BETA_2 = 0.99
UPDATE_RMS = 0.2  # typical of Adam, so that one learning rate serves both optimizers
# Odd quintics, each minimax-optimal after those before it. In sequence they map every singular
# value from 0.004 to 1 into the range from 0.4 to 1.6.
NEWTON_SCHULZ_COEFFICIENTS = (
    (8.1807, -23.1911, 16.5147),
    (3.9467, -2.8848, 0.5379),
    (3.3225, -2.4454, 0.4897),
)


class TrainingJob(NamedTuple):
    """An untrained network and its training data.

    Attributes
    ----------
    network
        The network with its initial parameters.
    inputs
        The output of its transform for the training events.
    y, weights : arrays of shape (events,)
        Their labels, and balanced non-negative weights.
    schedule
        The optimizer's settings.
    rng
        The source of the batches.
    """

    network: Network
    inputs: Inputs
    y: Bools
    weights: Floats
    schedule: TrainingSchedule
    rng: np.random.Generator


class _State(NamedTuple):
    step: jax.Array
    parameters: Parameters
    averaged_parameters: Parameters
    optimizer_state: Any


def train_networks(jobs: Sequence[TrainingJob], device: Device = "cpu") -> list[Network]:
    """Train networks. On a GPU, those of equal shapes are trained together.

    Parameters
    ----------
    jobs
        The networks to train, typically those of one learner on several folds.
    device : {"cpu", "gpu"}
        Where to compute.

    Returns
    -------
    list of Network
        The trained networks, in the order of `jobs`.
    """
    with use_device(device):
        states = {
            index: compile_function(_initialize_state)(job.network.parameters)
            for index, job in enumerate(jobs)
        }
        chunk_iterators = list(map(_iterate_chunks, jobs))
        for _ in range(
            0, max((job.schedule.step_count for job in jobs), default=0), STEPS_PER_CHUNK
        ):
            calls: dict[Any, dict[int, Any]] = {}
            for index, job in enumerate(jobs):
                if (chunk := next(chunk_iterators[index], None)) is not None:
                    arguments = states[index], job.network.constants, job.schedule, chunk
                    shapes = str(jax.tree.map(np.shape, arguments)) if device == "gpu" else index
                    calls.setdefault((job.network.forward, shapes), {})[index] = arguments
            for (forward, _), group in calls.items():
                new_states = _compile_chunk_trainer(forward)([*group.values()])
                states |= zip(group, new_states, strict=True)
        return [
            replace(job.network, parameters=jax.device_get(states[index].averaged_parameters))
            for index, job in enumerate(jobs)
        ]


@cache
def _compile_chunk_trainer(forward: Forward) -> Any:
    def train_chunks(calls: list[Any]) -> list[_State]:
        if len(calls) == 1:  # vmap would slow the CPU down
            return [_train_chunk(forward, *calls[0])]
        stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *calls)
        states = jax.vmap(partial(_train_chunk, forward))(*stacked)
        return [jax.tree.map(lambda leaf, i=i: leaf[i], states) for i in range(len(calls))]

    return compile_function(train_chunks)


def _make_optimizer(learning_rate: Any, weight_decay: Any) -> optax.GradientTransformation:
    return optax.contrib.muon(
        learning_rate,
        ns_coeffs=NEWTON_SCHULZ_COEFFICIENTS,
        ns_steps=len(NEWTON_SCHULZ_COEFFICIENTS),
        beta=BETA_1,
        weight_decay=weight_decay,
        adam_b2=BETA_2,
        adam_weight_decay=weight_decay,
        consistent_rms=UPDATE_RMS,
    )


def _initialize_state(parameters: Parameters) -> _State:
    return _State(jnp.int32(0), parameters, parameters, _make_optimizer(0.0, 0.0).init(parameters))


def _train_chunk(
    forward: Forward, state: _State, constants: Any, schedule: TrainingSchedule, chunk: Any
) -> _State:
    def compute_loss(parameters: Parameters, inputs: Any, y: jax.Array) -> jax.Array:
        return optax.sigmoid_binary_cross_entropy(forward(parameters, constants, inputs), y).mean()

    def take_step(index: jax.Array, state: _State) -> _State:
        step = state.step + 1
        progress = step.astype(np.float32)
        remaining = (1 - progress / schedule.step_count) / DECAY_FRACTION
        factor = jnp.minimum(jnp.minimum(progress / WARMUP_STEP_COUNT, remaining), 1)
        optimizer = _make_optimizer(schedule.learning_rate * factor, schedule.weight_decay)
        batch = jax.tree.map(lambda leaf: leaf[index], chunk)
        gradients = jax.grad(compute_loss)(state.parameters, *batch)
        updates, new_state = optimizer.update(gradients, state.optimizer_state, state.parameters)
        parameters = optax.apply_updates(state.parameters, updates)
        newest_weight = jnp.minimum(1 / (AVERAGING_FRACTION * progress), 1)
        average = optax.incremental_update(parameters, state.averaged_parameters, newest_weight)
        return _State(step, parameters, average, new_state)

    step_count = jnp.minimum(schedule.step_count - state.step, STEPS_PER_CHUNK)
    return jax.lax.fori_loop(0, step_count, take_step, state)


def _iterate_chunks(job: TrainingJob) -> Iterator[Any]:
    """Yield the inputs and labels of STEPS_PER_CHUNK batches at a time."""
    shape = -(-job.schedule.step_count // STEPS_PER_CHUNK), STEPS_PER_CHUNK, job.schedule.batch_size
    for rows in _draw_rows(job.weights, int(np.prod(shape)), job.rng).reshape(shape):
        yield take_batches(job.inputs, rows), job.y[rows].astype(np.float32)


def _draw_rows(weights: Floats, draw_count: int, rng: np.random.Generator) -> Ints:
    """Draw rows in proportion to their weights, by systematic sampling within each epoch."""
    row_count = len(weights)
    expected_draws = np.cumsum(weights) * row_count
    epochs = []
    for _ in range(-(-draw_count // row_count)):
        draws = np.minimum((expected_draws + rng.random()).astype(np.int32), row_count)
        draws[-1] = row_count  # regardless of rounding
        rows = np.repeat(np.arange(row_count, dtype=np.int32), np.diff(draws, prepend=0))
        epochs.append(rng.permutation(rows))
    return np.concatenate(epochs)[:draw_count]
