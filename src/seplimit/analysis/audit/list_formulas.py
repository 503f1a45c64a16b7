"""Sums over the elements of lists, as expressions that an audit may suggest."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from seplimit._typing import Floats
from seplimit.data.lists import ListCollection
from seplimit.expressions.evaluator import Evaluator
from seplimit.expressions.jagged import Value
from seplimit.expressions.parser import parse_expression
from seplimit.learners.element_geometry import Geometry
from seplimit.utils.quoting import quote_name

type _Formula = tuple[str, str]  # an expression, and the same in words

MAX_REFERENCE_ELEMENT_COUNT = 50_000  # enough to place thresholds
MAX_DISCRETE_LEVEL_COUNT = 12
THRESHOLD_QUANTILES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
DISTANCE_QUANTILES = (0.1, 0.25, 0.5, 0.75)
DISTANCE_EXPONENTS = (0.5, 1, 2)
# Positions count as relative to an axis if their centroid is nearer to 0 than this many widths.
MAX_CENTROID_OFFSET = 0.6


def collect_list_operands(lists: Sequence[ListCollection]) -> dict[str, Value]:
    """Convert the fields of some collections to operands of the expression language.

    Parameters
    ----------
    lists
        The collections.

    Returns
    -------
    dict
        Each field's values, by its quoted name.
    """
    operands = {}
    for collection in lists:
        lengths = np.diff(collection.offsets)
        for name, values in zip(collection.names, collection.values.T, strict=True):
            operands[quote_name(name)] = Value(values.astype(float), lengths, depth=1)
    return operands


def evaluate_list_formula(expression: str, operands: Mapping[str, Value]) -> Floats:
    """Evaluate an expression as the reader would.

    Parameters
    ----------
    expression
        An expression of list fields.
    operands
        The result of `collect_list_operands`.

    Returns
    -------
    ndarray
        A value for each event, or for each element if the expression has no reduction.
    """
    with np.errstate(all="ignore"):
        value = Evaluator(operands.__getitem__, ieee=False).evaluate(parse_expression(expression))
    return np.asarray(value.items, float)


def generate_list_formulas(collection: ListCollection) -> Iterator[_Formula]:
    """Generate counts, moments and shapes of a collection.

    Parameters
    ----------
    collection
        The events on which thresholds and the roles of the fields are chosen.

    Yields
    ------
    tuple of str
        An expression, and its description.
    """
    reference = collection[:: 1 + len(collection.values) // MAX_REFERENCE_ELEMENT_COUNT]
    # An expression with backticks cannot be quoted as one operand.
    indices = [index for index, name in enumerate(reference.names) if "`" not in name]
    if not indices or not len(reference.values):
        return
    names = [reference.names[index] for index in indices]
    geometry = Geometry.find(names, reference.values[:, indices])
    weight, positions = _format_coordinates(geometry, names)
    operands = collect_list_operands([reference])
    for field in map(quote_name, names):
        yield from _generate_field_formulas(field, operands[field].items, weight)
    if weight:
        total = f"Sum$({weight})"
        yield f"Max$({weight})/{total}", f"largest fraction of the summed {weight}"
        yield f"sqrt(Sum$({weight}**2))/{total}", f"dispersion of {weight}"
        yield f"Sum$(sqrt({weight}))/sqrt({total})", f"sum of the roots of the {weight} fractions"
    if positions:
        subject = ", ".join(names[field] for field in geometry.fields.values())
        for expression, quantity in _generate_shapes(weight, positions, operands):
            yield expression, f"{quantity}, from {subject}"


def _format_coordinates(geometry: Geometry, names: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Return the expression of an element's weight, or "", and that of each coordinate."""
    roles: dict[str, str] = {role: quote_name(names[i]) for role, i in geometry.fields.items()}
    weight = roles.get("pt", roles.get("energy", ""))
    if geometry.is_logarithmic:
        weight = f"exp({weight})"
    for angle in roles.keys() & {"phi", "theta"} if geometry.angle_unit != 1 else ():
        roles[angle] = f"({roles[angle]}*{geometry.angle_unit:.7g})"
    if "px" in roles:
        weight = f"hypot({roles['px']},{roles['py']})"
        roles["phi"] = f"atan2({roles['py']},{roles['px']})"
        if "pz" in roles:
            roles["eta"] = f"asinh({roles['pz']}/{weight})"
    if "theta" in roles:
        roles["eta"] = f"log(1/tan({roles['theta']}/2))"
    return weight, {role: roles[role] for role in ("x", "y", "z", "eta", "phi") if role in roles}


def _generate_field_formulas(field: str, values: Floats, weight: str) -> Iterator[_Formula]:
    values = values[np.isfinite(values)]
    if len(levels := np.unique(values)) < 2:
        return
    terms = [field]
    if len(levels) <= MAX_DISCRETE_LEVEL_COUNT:
        conditions = [f"{field}=={level!r}".removesuffix(".0") for level in levels.tolist()]
    else:
        conditions = [*_format_thresholds(f"{field}>", values, THRESHOLD_QUANTILES)]
        if levels[0] < 0 < levels[-1]:
            terms.append(f"abs({field})")
            conditions += _format_thresholds(f"abs({field})>", abs(values), THRESHOLD_QUANTILES)
    for condition in conditions:
        yield f"Sum$({condition})", f"number of elements with {condition}"
    for term in terms:
        for function, quantity in (("Sum$", "sum of"), ("Max$", "largest"), ("Min$", "smallest")):
            yield f"{function}({term})", f"{quantity} {term}"
    for factor in dict.fromkeys(["", "" if weight == field else weight]):
        suffix = factor and f", weighted by {factor}"
        for term in terms:
            yield _format_mean(term, factor, field), f"mean of {term}{suffix}"
        deviation = f"({field}-{_format_mean(field, factor, field)})"
        yield _format_mean(f"{deviation}**2", factor, field), f"variance of {field}{suffix}"
        for condition in conditions if factor else ():
            expression = _format_mean(f"({condition})", factor, field)
            yield expression, f"fraction of {factor} in elements with {condition}"


def _generate_shapes(
    weight: str, positions: Mapping[str, str], operands: Mapping[str, Value]
) -> Iterator[_Formula]:
    """Yield the radial moments and profile about the axis, the elongation, and the mass."""
    field = next(iter(positions.values()))
    offsets = [_format_offset(*item, weight, operands) for item in positions.items()]
    squared_distance = f"({'+'.join(f'{offset}**2' for offset in offsets)})"
    for exponent in DISTANCE_EXPONENTS:
        term = squared_distance + ("" if exponent == 2 else f"**{exponent / 2:g}")
        yield (
            _format_mean(term, weight, field),
            f"mean distance to the axis to the power {exponent}",
        )
    distance = f"sqrt{squared_distance}"
    distances = evaluate_list_formula(distance, operands)
    for bound in _format_thresholds("", distances[np.isfinite(distances)], DISTANCE_QUANTILES):
        yield f"Sum$({distance}>{bound})", f"number of elements beyond {bound} of the axis"
        fraction = _format_mean(f"({distance}<{bound})", weight, field)
        yield fraction, f"fraction of {weight or 'the elements'} within {bound} of the axis"
    factor = weight and f"{weight}*"
    if len(offsets) == 2:
        u, v = offsets
        quadrupole = f"hypot(Sum$({factor}({u}**2-{v}**2)),2*Sum$({factor}{u}*{v}))"
        yield f"{quadrupole}/Sum$({factor}{squared_distance})", "elongation about the axis"
    if weight and "phi" in positions:
        px, py = (f"Sum$({factor}{function}({positions['phi']}))" for function in ("cos", "sin"))
        yield f"hypot({px},{py})", "transverse momentum of the sum"
        if eta := positions.get("eta"):
            plus, minus = (f"Sum$({factor}exp({sign}{eta}))" for sign in ("", "-"))  # E ± pz
            yield f"sqrt({plus}*{minus}-{px}**2-{py}**2)", "mass of the sum of massless elements"


def _format_offset(role: str, position: str, weight: str, operands: Mapping[str, Value]) -> str:
    """Subtract the centroid from a coordinate, unless it is already relative to an axis."""
    centroid = _format_mean(position, weight, position)
    offset = f"({position}-{centroid})"
    if role == "phi":
        factor = weight and f"{weight}*"
        centroid = f"atan2(Sum$({factor}sin({position})),Sum$({factor}cos({position})))"
        offset = f"phi_mpi_pi({position}-{centroid})"
    centroid_size, width = (
        np.median(np.abs(np.nan_to_num(evaluate_list_formula(expression, operands))))
        for expression in (centroid, offset)
    )
    return position if centroid_size < MAX_CENTROID_OFFSET * width else offset


def _format_mean(term: str, weight: str, field: str) -> str:
    """Average `term` with `weight`, or else plainly over the elements of `field`."""
    return f"Sum$({weight}*{term})/Sum$({weight})" if weight else f"Sum$({term})/Length$({field})"


def _format_thresholds(prefix: str, values: Floats, quantiles: Sequence[float]) -> list[str]:
    """Round quantiles to two digits, or to more for values that lie far from zero."""
    if not len(values):
        return []
    thresholds = np.quantile(values, quantiles)
    scales = np.minimum(np.abs(thresholds), np.ptp(thresholds) or np.inf)
    decimal_counts = 1 - np.floor(np.log10(np.where(scales > 0, scales, 1))).astype(int)
    rounded = map(round, thresholds.tolist(), decimal_counts.tolist(), strict=True)
    return [f"{prefix}{threshold:.12g}" for threshold in dict.fromkeys(rounded)]
