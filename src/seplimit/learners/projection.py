"""A network with a linear bottleneck, for a class that depends on a few linear combinations."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Self, override

import numpy as np

from seplimit._typing import Floats
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.learners.base import TrainingSet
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
from seplimit.learners.projection_search import (
    MIN_EVENTS_PER_SPARE_WEIGHT,
    Whitening,
    find_directions,
)
from seplimit.learners.structure import Structure
from seplimit.preprocessing.robust_scaling import RobustScaler

MIN_COLUMN_COUNT = 12  # a plain network finds directions among fewer
MAX_COLUMN_COUNT = 512
MIN_ROW_COUNT = 1_000
MAX_INSPECTED_ROW_COUNT = 5_000
MAX_SEARCH_ROW_COUNT = 60_000
MAX_ABS_VALUE = 12  # in robust standard deviations
WHITENING_RIDGE = 1e-5  # for linearly dependent columns
BOTTLENECK_WIDTH = 8
CORRECTION_SCALE = 0.5  # the norm of a direction's correction whose parameters are all ±1
HIDDEN_WIDTHS = (48, 32, 32)
SCHEDULE = TrainingSchedule(step_count=875, batch_size=512, learning_rate=0.03, weight_decay=0.08)


@dataclass(frozen=True)
class ProjectionStructure(Structure):
    """Many columns, scaled linearly, since ranks would bend their linear combinations.

    Attributes
    ----------
    scalings
        The center and the scale of each column. A missing value is set to the center.
    """

    scalings: Mapping[int, tuple[float, float]]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        if len(sample.x) < MIN_ROW_COUNT or sample.x.shape[1] < MIN_COLUMN_COUNT:
            return None
        scaler = RobustScaler.fit(sample.x[:: len(sample.x) // MAX_INSPECTED_ROW_COUNT + 1])
        return cls(dict(enumerate(zip(scaler.center, scaler.scale, strict=True))))

    @property
    @override
    def columns(self) -> set[int]:
        return {*self.scalings}

    @property
    @override
    def replaced_columns(self) -> set[int]:
        return self.columns

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        scalings = {column: pair for column, pair in self.scalings.items() if column in columns}
        return (
            type(self)(scalings) if MIN_COLUMN_COUNT <= len(scalings) <= MAX_COLUMN_COUNT else None
        )

    @override
    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Floats:
        centers, scales = np.transpose([*self.scalings.values()])
        scaled = x.take([*self.scalings], axis=1)
        with np.errstate(over="ignore"):
            scaled -= centers
            scaled /= scales
        scaled = scaled.clip(-MAX_ABS_VALUE, MAX_ABS_VALUE, out=scaled).astype(np.float32)
        return np.nan_to_num(scaled, copy=False)


def build_projection_network(
    structure: ProjectionStructure,
    training: TrainingSet,
    rng: np.random.Generator,
    capacity: int = 0,
) -> list[TrainingJob]:
    """Search for directions, and build a network that refines them while it learns their function.

    Parameters
    ----------
    structure
        The scaled columns.
    training
        The training events, with the features of `structure`.
    rng
        The source of the search's starting points, the initial weights and the batches.
    capacity
        Each step doubles the parameters and the training.

    Returns
    -------
    list of TrainingJob
        One job, or none if no direction is significant.
    """
    subset = training.subsample(MAX_SEARCH_ROW_COUNT)
    transform = Whitening.fit(subset.x, WHITENING_RIDGE)
    column_count = len(structure.scalings)
    subset = subset.replace_features(transform(subset.x)[:, :column_count])
    initial = find_directions(subset, rng)[:BOTTLENECK_WIDTH]
    if not len(initial):
        return []
    inputs = transform(training.x)
    # A spare direction may find what the moments miss, if there are events enough to fit it.
    has_spare = training.effective_size > MIN_EVENTS_PER_SPARE_WEIGHT * column_count
    active_count = min(len(initial) + has_spare, BOTTLENECK_WIDTH)
    directions = np.zeros((inputs.shape[1], BOTTLENECK_WIDTH), np.float32)
    correction_scales = np.zeros_like(directions)
    correction_scales[:column_count, :active_count] = CORRECTION_SCALE / np.sqrt(column_count)
    directions[:column_count, : len(initial)] = initial.T

    size = get_size_class(training.effective_size) + capacity
    first, second, third = (scale_width(width, size) for width in HIDDEN_WIDTHS)
    parameters = {
        # With one axis, they are trained by Adam. Muon would move all directions equally far.
        "corrections": rng.normal(0, 0.1, directions.size).astype(np.float32),
        "first": initialize_dense(active_count, first, rng, is_input=True),
        "second": initialize_dense(first, second, rng),
        "third": initialize_dense(second, third, rng),
        "output": initialize_output(third),
    }
    network = Network(_forward, parameters, (directions, correction_scales), transform)
    schedule = scale_schedule(SCHEDULE, training.effective_size, capacity)
    return [TrainingJob(network, inputs, training.y, training.weights, schedule, rng)]


def _forward(parameters: Parameters, constants: tuple[Array, Array], x: Array) -> Array:
    directions, correction_scales = constants
    hidden = x @ (
        directions + correction_scales * parameters["corrections"].reshape(directions.shape)
    )
    for name in ("first", "second", "third"):
        hidden = apply_swish(apply_dense(parameters[name], hidden))
    return apply_dense(parameters["output"], hidden)
