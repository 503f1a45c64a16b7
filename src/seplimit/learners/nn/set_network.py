"""A network over unordered sets of elements, in the manner of Deep Sets.

Shared layers encode each element, and the head gets their sums over each set. A batch holds the
chunks of its events one after another, so its cost follows the elements, not the longest list.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.data.lists import concatenate_ranges
from seplimit.learners.base import TrainingSet
from seplimit.learners.element_encoding import CHUNK_SIZE, INPUT_RESOLUTION, PackedElements
from seplimit.learners.element_inputs import SetStructure
from seplimit.learners.nn.layers import (
    Array,
    Parameters,
    apply_dense,
    apply_swish,
    initialize_dense,
    initialize_output,
    pad_columns,
    round_up_size,
    scale_width,
)
from seplimit.learners.nn.network import Network
from seplimit.learners.nn.schedule import TrainingSchedule, get_size_class, scale_schedule
from seplimit.learners.nn.training import TrainingJob

ELEMENT_WIDTH = 24
HEAD_WIDTHS = (48, 32)
POOL_COUNT = 3  # a sum, a weighted mean and a norm
NORM_SOFTENING = 0.001  # keeps the gradient finite for an empty set
SCHEDULE = TrainingSchedule(step_count=1000, batch_size=256, learning_rate=0.03, weight_decay=0.25)
REFERENCE_EVENT_COUNT = 16  # they join each batch, to standardize the pools
MIN_POOL_VARIANCE = 0.01
POOL_SCALE = 0.5  # the standard deviation of the standardized pools
RESERVED_STANDARD_DEVIATIONS = 4  # of a batch's chunk count; exceeding it costs a compilation


class _ChunkStatistics(NamedTuple):
    """The chunks of one event. They are equal in all folds, which thus share compiled programs."""

    mean: float
    deviation: float


class _Chunks(NamedTuple):
    inputs: Array
    fractions: Array
    events: Array  # each chunk's index in the batch, which is out of range for padding


@dataclass(frozen=True)
class _ChunkBatcher:
    """A leaf of the network's inputs."""

    packed: PackedElements
    statistics: _ChunkStatistics

    def __getitem__(self, rows: Ints) -> _Chunks:
        batch_count, batch_size = rows.shape
        starts, counts = self.packed.ranges[rows.ravel()].T
        totals = counts.reshape(rows.shape).sum(axis=1)
        margin = RESERVED_STANDARD_DEVIATIONS * self.statistics.deviation * batch_size**0.5
        size = round_up_size(max(totals.max(), self.statistics.mean * batch_size + margin))
        is_used = np.arange(size) < totals[:, None]
        chunks = np.zeros(is_used.shape, np.intp)
        chunks[is_used] = concatenate_ranges(starts, counts)
        events = np.full(is_used.shape, batch_size, np.int32)
        events[is_used] = np.repeat(np.tile(np.arange(batch_size), batch_count), counts)
        inputs, fractions = (array.take(chunks, axis=0) for array in self.packed[:2])
        return _Chunks(inputs, fractions, events)


def build_set_network(
    structure: SetStructure, training: TrainingSet, rng: np.random.Generator, capacity: int = 0
) -> list[TrainingJob]:
    """Build a network over all the collections of a sample.

    Parameters
    ----------
    structure
        The collections.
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
    chunk_counts = [-(-source.reference.lengths // CHUNK_SIZE) for source in structure.sources]
    statistics = [_ChunkStatistics(counts.mean(), counts.std()) for counts in chunk_counts]
    transform = partial(_arrange_inputs, statistics)
    plain, batchers = inputs = transform(training.x)

    size = get_size_class(training.effective_size) + capacity
    width = scale_width(ELEMENT_WIDTH, size)
    first_width, second_width = (scale_width(base_width, size) for base_width in HEAD_WIDTHS)
    head_input_count = POOL_COUNT * width * len(batchers) + plain.shape[1]
    parameters = {
        "head_input": initialize_dense(head_input_count, first_width, rng),
        "head_hidden": initialize_dense(first_width, second_width, rng),
        "output": initialize_output(second_width),
    }
    for index, batcher in enumerate(batchers):
        input_count = batcher.packed.inputs.shape[2]
        parameters[f"input_{index}"] = initialize_dense(input_count, width, rng, is_input=True)
        parameters[f"hidden_{index}"] = initialize_dense(width, width, rng)
    schedule = scale_schedule(SCHEDULE, training.effective_size, capacity)
    rows = rng.choice(len(plain), (1, REFERENCE_EVENT_COUNT), p=training.weights)
    references = [_Chunks(*(array[0] for array in batcher[rows])) for batcher in batchers]
    network = Network(_forward, parameters, references, transform)
    return [TrainingJob(network, inputs, training.y, training.weights, schedule, rng)]


def _arrange_inputs(
    statistics: Sequence[_ChunkStatistics], x: Any
) -> tuple[Floats, list[_ChunkBatcher]]:
    return pad_columns(x.plain), [*map(_ChunkBatcher, x.sets, statistics, strict=True)]


def forward_padded_lists(
    network: Network, plain: Array, sets: Sequence[tuple[Array, Array]]
) -> Array:
    """Run the forward pass on padded lists, in place of chunks, as an exported model does.

    Parameters
    ----------
    network
        A set network. Of its reference events, the result depends only on pooled statistics.
    plain : array of shape (events, features)
        As in `SetFeatures`.
    sets
        For each collection, the encoded inputs of shape (events, length, inputs) without padding
        columns, and the fractions of shape (events, length), which are zero for padding.

    Returns
    -------
    array of shape (events,)
        The logits.
    """
    features = [np.pad(plain, [(0, 0), (0, round_up_size(plain.shape[1]) - plain.shape[1])])]
    add_elements = partial(np.sum, axis=1)
    for index, (inputs, fractions) in enumerate(sets):
        first, second = _get_layers(network.parameters, index)
        reference = network.constants[index]
        terms = _sum_terms((first, second), reference.inputs, reference.fractions, add_elements)
        membership = reference.events == np.arange(REFERENCE_EVENT_COUNT)[:, None]
        layers = first[[*range(inputs.shape[2]), -1]], second
        pools = _normalize_pools(_sum_terms(layers, inputs, fractions, add_elements))
        features.append(_standardize_pools(pools, _normalize_pools(membership @ terms)))
    return _apply_head(network.parameters, np.concatenate(features, axis=-1))


def _forward(
    parameters: Parameters, references: list[_Chunks], inputs: tuple[Array, list[_Chunks]]
) -> Array:
    plain, sets = inputs
    features = [plain]
    for index, (reference, chunks) in enumerate(zip(references, sets, strict=True)):
        is_used = reference.events < REFERENCE_EVENT_COUNT
        reference = reference._replace(events=jnp.where(is_used, reference.events, -1))
        chunks = chunks._replace(events=chunks.events + REFERENCE_EVENT_COUNT)
        chunks = jax.tree.map(lambda *arrays: jnp.concatenate(arrays), reference, chunks)
        # XLA adds the slices of a chunk in one pass, so that only chunks are scattered.
        slices = jnp.swapaxes(chunks.inputs, 0, 1), chunks.fractions.T
        terms = _sum_terms(_get_layers(parameters, index), *slices, sum)
        sums = jax.ops.segment_sum(terms, chunks.events, REFERENCE_EVENT_COUNT + len(plain))
        reference_pools, pools = jnp.split(_normalize_pools(sums), [REFERENCE_EVENT_COUNT])
        features.append(_standardize_pools(pools, reference_pools))
    return _apply_head(parameters, jnp.concatenate(features, axis=-1))


def _get_layers(parameters: Parameters, index: int) -> tuple[Array, Array]:
    return parameters[f"input_{index}"], parameters[f"hidden_{index}"]


def _sum_terms(
    layers: Sequence[Array], inputs: Array, fractions: Array, add_elements: Callable[[Array], Array]
) -> Array:
    """Encode the elements, and add the terms of each pool: (..., POOL_COUNT * width)."""
    xp = inputs.__array_namespace__()
    states = inputs * INPUT_RESOLUTION
    for weights in layers:
        states = apply_swish(apply_dense(weights, states))
    fractions = fractions[..., None]
    states = xp.where(fractions > 0, states, 0)
    return xp.concatenate([*map(add_elements, (states, states * fractions, states**8))], -1)


def _normalize_pools(totals: Array) -> Array:
    xp = totals.__array_namespace__()
    width = totals.shape[1] // POOL_COUNT
    sums, means, powers = xp.split(totals, [width, 2 * width], axis=-1)
    # The 8-norm is a smooth maximum, which finds one unusual element among many.
    norms = xp.sqrt(xp.sqrt(xp.sqrt(powers + NORM_SOFTENING)))
    return xp.concatenate([sums / CHUNK_SIZE, means, norms], axis=-1)


def _standardize_pools(pools: Array, reference_pools: Array) -> Array:
    # Sums over many elements vary little about a large mean, which makes the head's units
    # saturate. Virtual batch normalization standardizes them by fixed reference events, so that no
    # prediction depends on the other events of its batch.
    variances = reference_pools.var(axis=0) + MIN_POOL_VARIANCE
    scale = POOL_SCALE / variances.__array_namespace__().sqrt(variances)
    return (pools - reference_pools.mean(axis=0)) * scale


def _apply_head(parameters: Parameters, features: Array) -> Array:
    hidden = apply_swish(apply_dense(parameters["head_input"], features))
    hidden = apply_swish(apply_dense(parameters["head_hidden"], hidden))
    return apply_dense(parameters["output"], hidden)
