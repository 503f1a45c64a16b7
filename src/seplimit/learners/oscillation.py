"""A learner for fast oscillations in a product or ratio of columns, such as L/E."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice
from typing import Self, override

import numpy as np

from seplimit._typing import Floats
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn.mlp import build_mlp
from seplimit.learners.nn.training import TrainingJob
from seplimit.learners.oscillation_search import Monomial, Oscillation, find_oscillations
from seplimit.learners.structure import Structure

MAX_INSPECTED_ROW_COUNT = 2_000
MIN_ROW_COUNT = 200
MAX_FACTOR_COUNT = 64  # more columns have too many pairs
MAX_TAG_COUNT = 3
MAX_TAG_LEVEL_COUNT = 3  # two flavors, and untagged
MIN_SIGN_FRACTION = 0.9  # of a denominator's values have one sign
# The search is cut off in proportion to the sample, so that it stays cheaper than one network.
ROWS_PER_PERIODOGRAM = 10
PERIODOGRAM_COUNT_RANGE = (400, 4_000)


@dataclass(frozen=True)
class OscillationStructure(Structure):
    """Columns whose raw values may form a phase. Its learner gets them before the plain features.

    Attributes
    ----------
    factors
        For each column that may be a factor of the phase, whether it may be a denominator.
    tags
        For each column that may set the sign of the amplitude, the value that separates the signs.
    """

    factors: Mapping[int, bool]
    tags: Mapping[int, float]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        if len(sample.x) < MIN_ROW_COUNT:
            return None
        factors, tags = {}, {}
        for column, values in enumerate(
            sample.x[:: len(sample.x) // MAX_INSPECTED_ROW_COUNT + 1].T
        ):
            levels = np.unique(values[np.isfinite(values)])
            is_tag = 1 < len(levels) <= MAX_TAG_LEVEL_COUNT
            if is_tag:
                tags[column] = float(levels[1] if len(levels) == 3 else (levels / 2).sum())
            if len(levels) > 1 and (not is_tag or levels[0] > 0):  # such as two baselines
                factors[column] = bool(
                    max(np.mean(levels > 0), np.mean(levels < 0)) > MIN_SIGN_FRACTION
                )
        return cls(factors, tags) if factors else None

    @property
    @override
    def columns(self) -> set[int]:
        return {*self.factors, *self.tags}

    @property
    @override
    def replaced_columns(self) -> set[int]:
        return set()

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        factors = {column: value for column, value in self.factors.items() if column in columns}
        tags = {column: value for column, value in self.tags.items() if column in columns}
        is_searchable = 0 < len(factors) <= MAX_FACTOR_COUNT
        return replace(self, factors=factors, tags=tags) if is_searchable else None

    @override
    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Floats:
        with np.errstate(over="ignore"):  # an exported model gets single precision
            tag_values = x[:, [*self.tags]].astype(np.float32)
            thresholds = np.array([*self.tags.values()], np.float32)
            signs = (tag_values > thresholds).astype(np.float32) - (tag_values < thresholds)
            return np.hstack([x[:, [*self.factors]], signs, plain], dtype=np.float32)


def build_oscillation_network(
    structure: OscillationStructure,
    training: TrainingSet,
    rng: np.random.Generator,
    capacity: int = 0,
) -> list[TrainingJob]:
    """Search for oscillations, and build a network on their sines and the plain features.

    Parameters
    ----------
    structure
        The columns to search.
    training
        The training events, with the features of `structure`.
    rng
        The source of the initial weights and of the batches.
    capacity
        Each step doubles the parameters and the training.

    Returns
    -------
    list of TrainingJob
        One job, or none if no oscillation is significant.
    """
    raw_count = len(structure.factors) + len(structure.tags)
    tag_columns = range(len(structure.factors), raw_count)[:MAX_TAG_COUNT]
    tags = [Monomial(subset) for size in range(3) for subset in combinations(tag_columns, size)]
    budget = int(np.clip(len(training.y) // ROWS_PER_PERIODOGRAM, *PERIODOGRAM_COUNT_RANGE))
    # A further tag costs about half as much as a further monomial.
    monomial_count = 2 * budget // (len(tags) + 1)
    monomials = list(islice(_iterate_monomials([*structure.factors.values()]), monomial_count))
    if not (oscillations := find_oscillations(training, monomials, tags)):
        return []
    transform = partial(_compute_inputs, oscillations, raw_count)
    return build_mlp(training, rng, capacity, transform=transform)


def _iterate_monomials(is_denominator: Sequence[bool]) -> Iterator[Monomial]:
    """Yield monomials of up to three columns, the most plausible phases first."""
    columns = range(len(is_denominator))
    denominators = [column for column in columns if is_denominator[column]]
    yield from (Monomial((column,)) for column in columns)
    yield from (Monomial((), (column,)) for column in denominators)
    yield from (Monomial((i,), (j,)) for j in denominators for i in columns if i != j)
    yield from map(Monomial, combinations(columns, 2))
    pairs = sorted(combinations(columns, 2), key=lambda pair: -sum(is_denominator[i] for i in pair))
    yield from (Monomial(pair, (k,)) for pair in pairs for k in denominators if k not in pair)
    for pair in combinations(denominators, 2):
        yield from (Monomial((k,), pair) for k in denominators if k not in pair)
    yield from map(Monomial, combinations(denominators, 3))


def _compute_inputs(oscillations: Sequence[Oscillation], raw_count: int, x: Floats) -> Floats:
    features = [oscillation.compute_features(x.T).T for oscillation in oscillations]
    return np.hstack([*features, x[:, raw_count:]])
