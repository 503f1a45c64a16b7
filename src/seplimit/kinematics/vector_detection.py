"""Detection of vectors by their column names, or else by rotational symmetry about the z axis."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.calibration import DEGREE
from seplimit.kinematics.detection_by_name import GREEK_TO_LATIN
from seplimit.kinematics.vectors import CoordinateSystem, Vector, VectorKind

MAX_DETECTION_EVENTS = 10_000
MAX_UNNAMED_COLUMNS = 64
MIN_UNNAMED_EVENTS = 500
UNIT_NORM_TOLERANCE = 0.01
MAX_WIDTH_RATIO = 1.25  # of the interquartile ranges of x and y
CORRELATION_TOLERANCE = 0.02  # beyond three standard errors
MIN_CORRELATION = 0.1  # beyond twice that tolerance

UNCERTAINTY_PATTERN = re.compile(r"(?i)err|cov|chi2|uncert|pull|rms|sigma[\W_]*x|x[\W_]*sig(ma)?$")
# These match a name up to its axis. "B_P", "fP" and "mom_" denote momenta; "stop_" and "IP" do not.
MOMENTUM_PATTERN = re.compile(r"(?i:mom(entum)?|truep|met|(?<![a-z])p[34]?)[\W_]*$|(?<!I)P$")
DIRECTION_PATTERN = re.compile(r"(?i)dir(ection)?[\W_]*$")
INDEXED_PATTERN = re.compile(r"(?i)(.*(?:pos|vtx|vert|dir|mom|xyz|\bp3?)[a-z_]*[\[_.]?)0(\]?)")
MAGNITUDE_SPELLINGS = ("p", "momentum", "mom")
# The spellings of the azimuth, the second coordinate and the magnitude.
ANGLE_SPELLINGS: tuple[tuple[CoordinateSystem, str, tuple[str, ...], tuple[str, ...]], ...] = (
    ("collider", "phi", ("eta",), ("pt",)),
    ("cylindrical", "phi", ("z",), ("r", "rho")),
    ("spherical", "phi", ("theta", "zenith"), MAGNITUDE_SPELLINGS),
    ("spherical", "azimuth", ("zenith", "theta"), MAGNITUDE_SPELLINGS),
    ("spherical", "azi", ("zen",), ()),
    ("spherical", "az", ("zen", "zd", "zenith"), ()),
    ("equatorial", "azimuth", ("altitude", "elevation"), ()),
    ("equatorial", "az", ("alt", "el"), ()),
    ("equatorial", "ra", ("dec",), ()),
)


def find_vectors(x: Floats, names: Sequence[Hashable]) -> list[Vector]:
    """Detect the vectors, without the labels.

    Parameters
    ----------
    x : array of shape (events, columns)
        The events.
    names
        The column names.

    Returns
    -------
    list of Vector
        The distinct ones that the names identify. If there are none, those that the values suggest.
    """
    if len(x) > MAX_DETECTION_EVENTS:
        x = x[np.random.default_rng(0).choice(len(x), MAX_DETECTION_EVENTS, replace=False)]
    texts = [str(name).translate(GREEK_TO_LATIN) for name in names]
    with np.errstate(all="ignore"):  # columns that are not vectors can hold any values
        vectors = [*_generate_cartesian(x, texts), *_generate_angular(x, texts)]
        vectors = vectors or _detect_by_symmetry(x)
    # The daughters of a decay often repeat their parent's vertices.
    distinct = {x[:, vector.columns].tobytes(): vector for vector in reversed(vectors)}
    return [vector for vector in vectors if vector in distinct.values()]


def _generate_cartesian(x: Floats, names: list[str]) -> Iterator[Vector]:
    column_by_name = {name.lower(): column for column, name in enumerate(names)}
    for name in names:
        patterns = [
            (name[: axis.start()], name[axis.end() :], "xyz") for axis in re.finditer("[xX]", name)
        ]
        if match := INDEXED_PATTERN.fullmatch(name):
            patterns.append((match[1], match[2], "0123"))
        for prefix, suffix, axes in patterns:
            spellings = [f"{prefix}{axis}{suffix}".lower() for axis in axes]
            is_present = [spelling in column_by_name for spelling in spellings]
            is_complete = is_present[1] if axes == "xyz" else is_present == [True] * 3 + [False]
            if not is_complete or UNCERTAINTY_PATTERN.search(name):
                continue
            columns = tuple(column_by_name[key] for key in spellings if key in column_by_name)
            kind: VectorKind = "position"
            if MOMENTUM_PATTERN.search(prefix) or name.startswith("px", len(prefix) - 1):
                kind = "momentum"
            if DIRECTION_PATTERN.search(prefix) or _has_unit_norm(x[:, columns]):
                kind = "direction"
            yield Vector(kind, columns)
            break


def _generate_angular(x: Floats, names: list[str]) -> Iterator[Vector]:
    """Yield the vectors in angular coordinates that are not also stored as components."""
    column_by_name = {name.lower(): column for column, name in enumerate(names)}
    for name, column in column_by_name.items():
        for system, azimuth, *spellings in ANGLE_SPELLINGS:
            prefix, has_azimuth, suffix = name.rpartition(azimuth)
            polar, magnitude, cartesian = (
                [
                    column_by_name[key]
                    for word in words
                    if (key := prefix + word + suffix) in column_by_name
                ]
                for words in (*spellings, ("px", "x") if system == "cylindrical" else ("px",))
            )
            is_complete = has_azimuth and polar and (magnitude or system != "cylindrical")
            if is_complete and not cartesian and not UNCERTAINTY_PATTERN.search(name):
                is_large = np.abs(x[:, column]) > 2 * np.pi
                is_in_degrees = np.mean(is_large & (np.abs(x[:, column]) <= 360)) > 0.5
                kind: VectorKind = "momentum" if magnitude else "direction"
                kind = "position" if system == "cylindrical" else kind
                columns = (column, polar[0], *magnitude[:1])
                yield Vector(kind, columns, system, DEGREE if is_in_degrees else 1.0)
                break


def _has_unit_norm(components: Floats) -> bool:
    return bool(np.mean(abs(np.linalg.norm(components, axis=1) - 1) < UNIT_NORM_TOLERANCE) > 0.5)


def _detect_by_symmetry(x: Floats) -> list[Vector]:
    """Match consecutive triples whose x and y are symmetric, if two of them rotate together."""
    x = x[np.isfinite(x).all(axis=1)]
    if len(x) < MIN_UNNAMED_EVENTS or not 6 <= x.shape[1] <= MAX_UNNAMED_COLUMNS:
        return []
    lower, medians, upper = np.quantile(x, [0.25, 0.5, 0.75], axis=0)
    signs = np.sign(x - medians)
    correlations = signs.T @ signs / len(x)
    width_ratios = np.exp(np.abs(np.diff(np.log(upper - lower))))
    tolerance = CORRELATION_TOLERANCE + 3 / np.sqrt(len(x))
    is_symmetric = (width_ratios < MAX_WIDTH_RATIO) & (np.abs(correlations.diagonal(1)) < tolerance)
    symmetric_starts = np.flatnonzero(is_symmetric[:-1]).tolist()
    directions = [i for i in range(x.shape[1] - 2) if _has_unit_norm(x[:, i : i + 3])]
    confirmed_starts = {*directions} & {*symmetric_starts}
    # Two vectors that rotate together have equal correlations in x and in y, and none across,
    # unlike independent, equally correlated or sequential columns.
    for i, j in combinations(symmetric_starts, 2):
        (xx, xy), (yx, yy) = correlations[i : i + 2, j : j + 2]
        is_correlated = min(abs(xx), abs(yy)) > MIN_CORRELATION + 2 * tolerance
        if j >= i + 3 and is_correlated and max(abs(xx - yy), abs(xy), abs(yx)) < tolerance:
            confirmed_starts |= {i, j}
    starts: list[int] = []
    for start in [*sorted(confirmed_starts), *symmetric_starts] if confirmed_starts else []:
        if all(abs(start - other) >= 3 for other in starts):
            starts.append(start)
    return [
        Vector("direction" if start in directions else "unknown", (start, start + 1, start + 2))
        for start in sorted(starts)
    ]
