"""Detection of particles by the order and distributions of columns with uninformative names.

Each column gets a shape code, and regular expressions over the codes match particles:

- F: flat, like φ
- S: symmetric and peaked, like η and px
- R: right-skewed, like pT, a mass and an energy
- D: discrete, like a tag
"""

import re
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.data.levels import find_point_masses
from seplimit.kinematics.detection_by_name import ParticleColumns
from seplimit.kinematics.particles import COORDINATES, Role

MIN_EVENT_COUNT = 50
MAX_TAG_LEVELS = 12
POINT_MASS_FRACTION = 0.005  # a value this common is a sentinel or padding
SENTINEL_DISTANCE = 50  # interquartile ranges below the median; a lower value is a rare sentinel
UNIFORM_TOLERANCE = 0.04  # the Kolmogorov distance from a uniform distribution, beyond chance
MIN_SKEW_RATIO = 1.35  # the ratio of the tails' lengths
MIN_WIDTH_RATIO = 1.12  # the spread of pz over that of px and py, which agree more closely
GAUSSIAN_TAIL_RATIO = 3.04  # the 96% range of a Gaussian over its 50% range
GAUSSIAN_TOLERANCE = 0.1
MIN_DEPENDENCE_Z_SCORE = 4.0
LAYOUTS: dict[str, tuple[Role, ...]] = {  # of one particle, the most likely first
    "R[SF]F": ("pt", "eta", "phi"),
    "RFS": ("pt", "phi", "eta"),
    "SFR": ("eta", "phi", "pt"),
    "RF": ("pt", "phi"),
}
OPTIONAL_ROLES: dict[str, Role] = {"R": "mass", "D": "tag"}


def detect_by_distribution(
    x: Floats, columns: Sequence[int], names: Sequence[Hashable]
) -> list[ParticleColumns]:
    """Find the particles whose columns have the typical shapes in a typical order.

    Parameters
    ----------
    x : array of shape (events, columns)
        The events.
    columns
        The indices of the columns to search.
    names
        The names of all columns.

    Returns
    -------
    list of ParticleColumns
        The particles, each named after its first and last momentum column.
    """
    values = [column[is_measured(column)] for column in x.T[list(columns)]]
    codes = "".join(map(_classify_shape, values))
    matches = _match_by_field(codes) or _match_by_particle(codes) or _match_cartesian(codes, values)
    particles = []
    for match in matches:
        roles = {role: columns[index] for role, index in match.items()}
        if "px" in roles and not _has_dependent_magnitudes(x[:, [*roles.values()]]):
            continue
        required = [column for role, column in roles.items() if role not in OPTIONAL_ROLES.values()]
        name = f"columns {names[min(required)]} to {names[max(required)]}"
        particles.append(ParticleColumns(name, roles, is_named=False))
    return particles


def is_measured(column: Floats) -> Bools:
    """Distinguish measurements from NaN, sentinels and padding.

    Parameters
    ----------
    column : array of shape (events,)
        The stored values.

    Returns
    -------
    Boolean array of shape (events,)
        True for a measurement.
    """
    mask = np.isfinite(column)
    levels, counts = np.unique(column[mask], return_counts=True)
    if len(levels) <= MAX_TAG_LEVELS:
        return mask
    if find_point_masses(counts, POINT_MASS_FRACTION * len(column) / counts.sum(), 10).any():
        mask &= column != levels[counts.argmax()]
    low, median, high = np.quantile(column[mask], [0.25, 0.5, 0.75])
    return mask & (column / SENTINEL_DISTANCE >= median / SENTINEL_DISTANCE - (high - low))


def is_uniform(values: Floats) -> bool:
    """Test for a uniform distribution.

    Parameters
    ----------
    values
        Finite values.

    Returns
    -------
    bool
        Whether they are uniform between their minimum and maximum.
    """
    observed = np.sort(values)
    expected = np.linspace(observed[0], observed[-1], len(observed))
    tolerance = UNIFORM_TOLERANCE + 1.5 / np.sqrt(len(observed))
    return bool(np.abs(observed - expected).max() < tolerance * (observed[-1] - observed[0]))


def _has_dependent_magnitudes(components: Floats) -> bool:
    """Test px, py, pz and an optional energy against independence, which no momentum has."""
    components = components[np.all([is_measured(column) for column in components.T], axis=0)]
    if len(components) < MIN_EVENT_COUNT:
        return False
    px, py, *others = np.abs(components.T)
    ranks = np.argsort(np.argsort([np.hypot(px, py), *others]))
    correlation = np.atleast_2d(np.corrcoef(ranks))[0, 1:].max()
    return bool(correlation * np.sqrt(len(components)) > MIN_DEPENDENCE_Z_SCORE)


def _classify_shape(values: Floats) -> str:
    if len(np.unique(values)) <= MAX_TAG_LEVELS:
        return "D"
    if len(values) < MIN_EVENT_COUNT:
        return "?"
    if is_uniform(values):
        return "F"
    lower_tail, upper_tail = np.diff(np.quantile(values, [0.02, 0.5, 0.98]))
    if upper_tail > MIN_SKEW_RATIO * lower_tail:
        return "R"
    return "S" if lower_tail < MIN_SKEW_RATIO * upper_tail else "?"


def _match_by_field(codes: str) -> list[dict[Role, int]]:
    """Match all pT, then all η, then all φ, as in flattened lists of jets."""
    for count in range(len(codes) // 3, 1, -1):
        if match := re.search(f"R{{{count}}}[SF]{{{count}}}F{{{count}}}(R{{{count}}})?", codes):
            return [
                dict(zip(COORDINATES, range(start, match.end(), count), strict=False))
                for start in range(match.start(), match.start() + count)
            ]
    return []


def _match_by_particle(codes: str) -> list[dict[Role, int]]:
    """Match consecutive particles, each optionally followed by a mass or energy and a tag."""
    matches = list(re.finditer("|".join(f"({layout})" for layout in LAYOUTS), codes))
    next_starts = [match.start() for match in matches[1:]] + [len(codes)]
    particles = []
    for match, next_start in zip(matches, next_starts, strict=False):
        roles = list(LAYOUTS.values())[(match.lastindex or 1) - 1]
        indices = dict(zip(roles, range(*match.span()), strict=True))
        for index in range(match.end(), min(match.end() + 2, next_start)):
            if "eta" in indices and codes[index] in OPTIONAL_ROLES:
                indices.setdefault(OPTIONAL_ROLES[codes[index]], index)
        particles.append(indices)
    return particles if len(particles) > 1 else []


def _match_cartesian(codes: str, values: list[Floats]) -> Iterator[dict[Role, int]]:
    """Match three symmetric columns that adjoin an energy, or that only momenta resemble."""
    is_energy_first = codes.find("RSSS") == codes.find("SSS") - 1
    start = 0
    while (start := codes.find("SSS", start)) >= 0:
        components = values[start : start + 3]
        medians, tails = np.transpose([np.quantile(np.abs(p), [0.5, 0.96]) for p in components])
        energy_index = start - 1 if is_energy_first else start + 3
        has_energy = codes[energy_index : energy_index + 1] == "R"
        is_isotropic = max(medians[:2]) < MIN_WIDTH_RATIO * min(medians[:2])
        is_pz_wider = tails[2] > MIN_WIDTH_RATIO * max(tails[:2])
        is_pz_gaussian = abs(tails[2] / medians[2] / GAUSSIAN_TAIL_RATIO - 1) < GAUSSIAN_TOLERANCE
        if is_isotropic and (has_energy or (is_pz_wider and not is_pz_gaussian)):
            indices: dict[Role, int] = {"px": start, "py": start + 1, "pz": start + 2}
            yield indices | ({"mass": energy_index} if has_energy else {})
            start += 2
        start += 1
