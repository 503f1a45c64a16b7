"""The features that an audit may suggest."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from seplimit._typing import Floats
from seplimit.analysis.audit.list_formulas import (
    collect_list_operands,
    evaluate_list_formula,
    generate_list_formulas,
)
from seplimit.data.lists import ListCollection
from seplimit.estimators.ensemble.features import FeatureSet
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.expressions.functions import divide
from seplimit.expressions.jagged import Value
from seplimit.kinematics.catalog import list_observables
from seplimit.kinematics.descriptions import describe_observable
from seplimit.kinematics.formulas import build_symbolic_momenta
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import MassDistance, Observable, Peak
from seplimit.kinematics.particles import Particle, stack_coordinates
from seplimit.kinematics.peak_search import find_peaks
from seplimit.kinematics.symbols import format_operand
from seplimit.kinematics.vector_formulas import generate_vector_formulas
from seplimit.learners.base import TrainingSet
from seplimit.learners.vector_inputs import VectorStructure
from seplimit.utils.quoting import quote_name

type _BinaryOperation = Callable[[Floats, Floats], Floats]

MAX_COMBINED_PAIRS = 28  # all pairs of eight variables
MAX_EXPRESSION_LENGTH = 8000  # characters; the parser accepts 10,000
PAIRING_SIZES = (4,)  # the pairings of more particles would exceed that length
PEAK_EDGE_OFFSETS = np.array([0.4, 0.8, 1.2, 1.7, 2.3, 3.0])  # in widths, on each side
# A column wins a near tie with a formula, and a short formula with a long one.
FORMULA_FACTOR = 0.85
PENALTY_PER_CHARACTER = 2e-5


class CandidateInputs(NamedTuple):
    """Events in the forms that candidates read.

    Attributes
    ----------
    x : array of shape (events, columns)
        The variables.
    momenta
        The particles' momenta.
    list_operands
        The fields of the lists, by quoted name.
    """

    x: Floats
    momenta: Momenta
    list_operands: Mapping[str, Value]

    @classmethod
    def from_array(
        cls, x: Floats, particles: Sequence[Particle], lists: Sequence[ListCollection] = ()
    ) -> Self:
        """Compute the momenta once for all candidates.

        Parameters
        ----------
        x : array of shape (events, columns)
            The events.
        particles
            The particles among the columns, possibly none.
        lists
            The events' collections.

        Returns
        -------
        CandidateInputs
            The inputs of `FeatureCandidate.compute_values`.
        """
        momenta = Momenta.from_coordinates(stack_coordinates(particles, x), particles)
        return cls(x, momenta, collect_list_operands(lists))


class FeatureCandidate(NamedTuple):
    """A variable, or a function of variables.

    Attributes
    ----------
    expression
        The text that `variables` accepts.
    description
        The same in words.
    compute_values
        Evaluates the feature as `expression` would, NaN included.
    peak_edges
        Additional bin edges around the feature's peaks.
    is_variable
        Whether the feature is a plain column.
    """

    expression: str
    description: str
    compute_values: Callable[[CandidateInputs], Floats]
    peak_edges: Sequence[float] = ()
    is_variable: bool = False

    @property
    def selection_factor(self) -> float:
        """The factor on the feature's test statistic, which favors simple features."""
        length_penalty = PENALTY_PER_CHARACTER * len(self.expression)
        return 1.0 if self.is_variable else FORMULA_FACTOR - length_penalty


def build_candidates(
    prepared: PreparedSample,
    inputs: CandidateInputs,
    training: TrainingSet,
    residuals: Floats,
    usable_columns: Sequence[int],
) -> list[FeatureCandidate]:
    """List the variables, their pairwise combinations, kinematic observables and sums over lists.

    Parameters
    ----------
    prepared
        The whole sample.
    inputs
        The search events.
    training
        Their labels and weights.
    residuals : array of shape (events,)
        Their labels minus the score's probabilities, which locate peaks and interactions.
    usable_columns
        The columns that may be suggested or combined.

    Returns
    -------
    list of FeatureCandidate
        Those whose expression is short enough to parse.
    """
    candidates = []
    for column in usable_columns:
        name = str(prepared.sample.names[column])
        description = f"{name}, of which the score uses too little"
        get_values = partial(_get_column, column)
        candidates.append(FeatureCandidate(name, description, get_values, is_variable=True))
    gradients = training.weights * residuals
    candidates += _generate_combinations(prepared, usable_columns, inputs.x, gradients)
    if prepared.features.particles:
        peaks = find_peaks(inputs.momenta, residuals, training.weights, training.splitter.groups)
        candidates += _generate_kinematic(prepared, peaks)
    names = prepared.sample.names
    # An expression with backticks cannot be quoted as one operand.
    columns = tuple(i for i in usable_columns if "`" not in str(names[i]))
    structure = prepared.features.get_structure(FeatureSet(columns, VectorStructure))
    if isinstance(structure, VectorStructure):
        candidates += (
            FeatureCandidate(expression, description, partial(_evaluate_text, expression, names))
            for expression, description in generate_vector_formulas(structure.vectors, names)
        )
    for collection in prepared.sample.lists:
        candidates += (
            FeatureCandidate(expression, description, partial(_evaluate_sum, expression))
            for expression, description in generate_list_formulas(collection)
            if expression not in names
        )
    return [feature for feature in candidates if len(feature.expression) <= MAX_EXPRESSION_LENGTH]


def _generate_combinations(
    prepared: PreparedSample, columns: Sequence[int], x: Floats, gradients: Floats
) -> Iterator[FeatureCandidate]:
    """Yield products, ratios and differences of two numeric variables."""
    names = prepared.sample.names
    categories = prepared.sample.encoding.categories
    numeric = [i for i in columns if names[i] not in categories]
    for i, j in _select_pairs(numeric, x, gradients):
        left, right = quote_name(names[i]), quote_name(names[j])
        forms: list[tuple[str, str, _BinaryOperation]] = [
            (f"({left}*{right})", "product", np.multiply),
            (f"{left}/{right}", "ratio", divide),
            (f"{left}-{right}", "difference", np.subtract),
        ]
        if any(centers := (_find_center(x[:, i]), _find_center(x[:, j]))):
            expression = f"({left}{-centers[0]:+g})*({right}{-centers[1]:+g})"
            multiply = partial(_multiply_centered, centers)
            forms.append((expression, "product about the medians", multiply))
        for expression, operation_name, operation in forms:
            description = f"{operation_name} of {names[i]} and {names[j]}"
            yield FeatureCandidate(expression, description, partial(_combine, operation, i, j))


def _select_pairs(columns: list[int], x: Floats, gradients: Floats) -> list[tuple[int, int]]:
    """Among many pairs, return those whose quadrants differ most in their residuals."""
    pairs = list(combinations(columns, 2))
    if len(pairs) <= MAX_COMBINED_PAIRS:
        return pairs
    is_high = np.array([x[:, i] > _compute_median(x[:, i]) for i in columns])
    signs = np.where(is_high, np.float32(1), np.float32(-1))
    interactions = np.abs((signs * gradients.astype(np.float32)) @ signs.T)
    main_effects = np.abs(signs @ gradients)
    strengths = interactions + np.minimum.outer(main_effects, main_effects)
    order = np.argsort(-strengths[np.triu_indices(len(columns), 1)])
    return [pairs[index] for index in order[:MAX_COMBINED_PAIRS]]


def _generate_kinematic(prepared: PreparedSample, peaks: list[Peak]) -> Iterator[FeatureCandidate]:
    edges: dict[Observable, list[float]] = {}
    for peak in peaks:
        center = float(f"{np.exp(peak.center):.4g}")
        distances = PEAK_EDGE_OFFSETS * peak.width * center
        if len(peak.masses) > 1:
            edges[MassDistance(peak.masses, center)] = [*distances]
        else:
            edges.setdefault(peak.masses[0], []).extend([*center - distances, *center + distances])
    particles = prepared.features.particles
    symbols = build_symbolic_momenta(particles, prepared.sample.names, prepared.sample.x)
    for observable in dict.fromkeys([*edges, *list_observables(particles, PAIRING_SIZES)]):
        yield FeatureCandidate(
            format_operand(observable.evaluate(symbols)),
            describe_observable(observable, particles),
            partial(_evaluate_observable, observable),
            edges.get(observable, ()),
        )


def _compute_median(values: Floats) -> float:
    finite_values = values[np.isfinite(values)]
    return float(np.median(finite_values)) if len(finite_values) else 0.0


def _find_center(values: Floats) -> float:
    """Return the rounded median, or 0 if that splits the events about evenly."""
    is_centered = abs(np.mean(values > 0) - np.mean(values < 0)) < 0.2
    return 0.0 if is_centered else float(f"{_compute_median(values):.3g}")


def _get_column(column: int, inputs: CandidateInputs) -> Floats:
    return inputs.x[:, column]


def _combine(operation: _BinaryOperation, i: int, j: int, inputs: CandidateInputs) -> Floats:
    with np.errstate(all="ignore"):
        return operation(inputs.x[:, i], inputs.x[:, j])


def _multiply_centered(centers: tuple[float, float], left: Floats, right: Floats) -> Floats:
    return (left - centers[0]) * (right - centers[1])


def _evaluate_sum(expression: str, inputs: CandidateInputs) -> Floats:
    return evaluate_list_formula(expression, inputs.list_operands)


def _evaluate_observable(observable: Observable, inputs: CandidateInputs) -> Floats:
    return observable.evaluate(inputs.momenta)


def _evaluate_text(expression: str, names: Sequence[Hashable], inputs: CandidateInputs) -> Floats:
    operands = {quote_name(name): Value(inputs.x[:, i]) for i, name in enumerate(names)}
    return evaluate_list_formula(expression, operands)
