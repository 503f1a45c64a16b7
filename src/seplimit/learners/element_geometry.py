"""Find the weight and the position of a list's elements, by the names and values of its fields."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile
from typing import Literal, Self

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.detection_by_name import GREEK_TO_LATIN

type Role = Literal["pt", "energy", "px", "py", "pz", "eta", "theta", "phi", "x", "y", "z"]

_SCALED = "(log|ln)?(rel|frac)?({})(rel|frac|fraction|norm)?(log)?"
_RELATIVE = "(d|delta|rel)?({})(rel)?"
ROLE_PATTERNS: dict[Role, str] = {
    "pt": _SCALED.format("pt|et|perp|transversemomentum"),
    "energy": _SCALED.format(
        "e|en|energy|edep|p|momentum|adc|q|charge|n?pe|amp|amplitude|signal|w|weight"
    ),
    "px": "px|p4x|mom(entum)?x",
    "py": "py|p4y|mom(entum)?y",
    "pz": "pz|p4z|mom(entum)?z",
    "eta": _RELATIVE.format("eta|rap|(pseudo)?rapidity"),
    "theta": "theta",
    "phi": _RELATIVE.format("phi|azimuth"),
    "x": "(pos|rel)?x(pos|rel)?",
    "y": _RELATIVE.format("(pos)?y(pos)?"),
    "z": "(pos|rel)?z(pos|rel)?",
}
UNCERTAINTY_PATTERN = re.compile("err(or)?|sigma|unc(ertainty)?")
UNIT_WORDS = frozenset({"gev", "mev", "kev", "mm", "cm", "rad", "deg"})
MIN_PREFIX_LENGTH = 3  # a shorter common prefix may belong to the roles, as in px and py
DERIVED_FIELD_NAME = ""  # such a field gets no role
ELECTRIC_CHARGES = (-2, -1, 0, 1, 2)
SENTINELS = (-999, -9999, -99999)
MAX_MAGNITUDE = 1e12  # beyond any unit; its square still fits single precision
MAX_LOG_WEIGHT = 25
MIN_WEIGHT = 1e-12
MIN_CONTINUOUS_LEVEL_COUNT = 13
MIN_WEIGHT_SKEW = 1.15  # the mean over the median, for an unnamed field to be a weight
MAX_POSITION_ASYMMETRY = 2  # the ratio of the two tails, for an unnamed field to be a position
MAX_POSITION_SCALE_RATIO = 8  # unnamed positions with more different spreads share no unit


@dataclass(frozen=True)
class Geometry:
    """The fields that give each element a weight and a position. Either may be missing.

    Attributes
    ----------
    fields
        The field index of each role that is used.
    is_logarithmic
        Whether the weight's field holds its logarithm.
    angle_unit
        The unit of φ and θ, in radians.
    """

    fields: Mapping[Role, int]
    is_logarithmic: bool = False
    angle_unit: float = 1.0

    @classmethod
    def find(cls, names: Sequence[str], values: Floats) -> Self:
        """Assign roles by name, and the missing ones by the distribution of the values.

        Parameters
        ----------
        names
            The name of each field.
        values : array of shape (elements, fields)
            A subsample of the elements.

        Returns
        -------
        Geometry
            Momenta are preferred to angles, and angles to Cartesian positions.
        """
        columns = {
            field: column[~np.isnan(column)] for field, column in enumerate(mask_invalid(values).T)
        }
        continuous = {}
        usable_names = list(names)
        for field, column in columns.items():
            levels = np.unique(column)
            if len(levels) >= MIN_CONTINUOUS_LEVEL_COUNT and names[field] != DERIVED_FIELD_NAME:
                continuous[field] = column
            elif np.isin(levels, ELECTRIC_CHARGES).all():  # only a collected charge is a weight
                usable_names[field] = ""
        named = find_named_roles(usable_names)
        if "x" not in named and "phi" in named and "y" in named:
            named.setdefault("eta", named.pop("y"))
        position_roles: Sequence[Role] = ("x", "y", "z")
        if {"px", "py"} <= named.keys() and "phi" not in named:
            position_roles = ("px", "py", "pz")
        elif "phi" in named or "eta" in named:
            position_roles = ("eta" if "eta" in named else "theta", "phi")
        elif named.keys().isdisjoint({"x", "y"}):
            position_roles = ()  # a lone z is usually a momentum fraction or an impact parameter
        fields = {role: named[role] for role in position_roles if role in named}
        fields = fields or _find_positions(continuous)
        others = {field: continuous[field] for field in continuous.keys() - fields.values()}
        weight = named.get("pt", named.get("energy", _find_weight(others)))
        is_logarithmic = False
        if weight is not None and weight not in fields.values() and "px" not in fields:
            fields["pt" if "pt" in named else "energy"] = weight
            column = columns[weight]
            is_signed = np.mean(column < 0) > 0.1 and column.max() < MAX_LOG_WEIGHT
            is_logarithmic = bool(is_signed or re.search("log|ln", names[weight].lower()))
        angles = [columns[fields[role]] for role in ("phi", "theta") if role in fields]
        is_in_degrees = any(np.quantile(np.abs(angle), 0.9) > 2.1 * np.pi for angle in angles)
        return cls(fields, is_logarithmic, np.pi / 180 if is_in_degrees else 1.0)

    @property
    def has_azimuth(self) -> bool:
        """Whether the last coordinate of the position is periodic."""
        return "phi" in self.fields or "px" in self.fields

    def compute_coordinates(self, values: Floats) -> tuple[Floats, Floats]:
        """Compute the weights and the positions.

        Parameters
        ----------
        values : array of shape (..., fields)
            The elements.

        Returns
        -------
        weights : array of shape (...)
            Positive numbers, which are negligible for an element with an invalid coordinate.
        positions : array of shape (..., dimensions)
            (η, φ) or (x, y, z), as far as they exist, with NaN where one is invalid.
        """
        columns = mask_invalid(values.take([*self.fields.values()], axis=-1))
        roles = {role: columns[..., i : i + 1] for i, role in enumerate(self.fields)}
        weights = roles.get("pt", roles.get("energy", np.ones_like(values[..., :1], float)))
        if self.is_logarithmic:
            weights = np.exp(np.minimum(weights, MAX_LOG_WEIGHT))
        with np.errstate(all="ignore"):  # η is infinite along the beam
            if "px" in roles:
                weights = np.hypot(roles["px"], roles["py"])
                roles["phi"] = np.arctan2(roles["py"], roles["px"])
                if "pz" in roles:
                    roles["eta"] = mask_invalid(np.arcsinh(roles["pz"] / weights))
            elif "phi" in roles:
                roles["phi"] *= self.angle_unit
            if "theta" in roles:
                roles["eta"] = mask_invalid(-np.log(np.tan(roles["theta"] * self.angle_unit / 2)))
        order: Sequence[Role] = ("x", "y", "z", "eta", "phi")
        coordinates = [roles[role] for role in order if role in roles]
        if coordinates:
            weights = weights + 0 * reduce(np.add, coordinates)  # NaN if any coordinate is
        positions = np.concatenate([columns[..., :0], *coordinates], axis=-1)
        return np.fmax(weights, MIN_WEIGHT)[..., 0], positions


def mask_invalid(values: Floats) -> Floats:
    """Replace sentinels and infinite or enormous values by NaN.

    Parameters
    ----------
    values
        Any array.

    Returns
    -------
    array
        A copy in double precision.
    """
    is_valid = (np.abs(values) < MAX_MAGNITUDE) ^ np.isin(values, SENTINELS)
    return np.where(is_valid, values, np.float64(np.nan))


def split_words(name: str) -> list[str]:
    """Split a name at punctuation and at the start of a capitalized word.

    Parameters
    ----------
    name
        The name of a field.

    Returns
    -------
    list of str
        The words in lower case, without units.
    """
    name = re.sub(r"(?i)[GMk]eV\b", "", name).replace("Δ", "d").translate(GREEK_TO_LATIN)
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return [word for word in words if word not in UNIT_WORDS]


def find_named_roles(names: Sequence[str]) -> dict[Role, int]:
    """Match the end of each name, or its part that differs from the others, to a role.

    Parameters
    ----------
    names
        The name of each field.

    Returns
    -------
    dict
        For each role that occurs, the index of the field with the shortest matching name.
    """
    words = [split_words(name) for name in names]
    joined = ["".join(name_words) for name_words in words]
    letter_sets = map(set, zip(*filter(None, joined), strict=False))
    prefix_length = len([*takewhile(lambda letters: len(letters) == 1, letter_sets)])
    word_counts = Counter(word for name_words in words for word in set(name_words))
    roles: dict[Role, int] = {}
    for field in sorted(range(len(names)), key=lambda field: len(joined[field])):
        keys = ["".join(words[field][start:]) for start in range(len(words[field]))]
        keys.append("".join(word for word in words[field] if word_counts[word] == 1))
        if prefix_length >= MIN_PREFIX_LENGTH:
            keys.append(joined[field][prefix_length:])
        matches = (
            role
            for key in keys
            for role, pattern in ROLE_PATTERNS.items()
            if re.fullmatch(pattern, key)
        )
        if role := next(matches, None):
            roles.setdefault(role, field)
    return roles


def find_uncertainties(names: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the fields with their uncertainties, such as d0 with d0Err or sigma_d0.

    Parameters
    ----------
    names
        The name of each field.

    Returns
    -------
    list of tuple
        The field index of each value, and that of its uncertainty.
    """
    keys = ["".join(split_words(name)) for name in names]
    return [
        (keys.index(value_key), field)
        for field, key in enumerate(keys)
        if (value_key := UNCERTAINTY_PATTERN.sub("", key)) != key and value_key in keys
    ]


def _find_weight(columns: Mapping[int, Floats]) -> int | None:
    """Return the first field that is positive, with a long upper tail."""
    for field, column in sorted(columns.items()):
        if column.min() > 0 and column.mean() > MIN_WEIGHT_SKEW * np.median(column):
            return field
    return None


def _find_positions(columns: Mapping[int, Floats]) -> dict[Role, int]:
    """Return an azimuth and one more field, or two or three, that are symmetric about zero."""
    spreads = {}
    for field, column in columns.items():
        low, high = np.quantile(column, [0.05, 0.95])
        if -low / MAX_POSITION_ASYMMETRY < high < -low * MAX_POSITION_ASYMMETRY:
            spreads[field] = high - low
    for field, column in columns.items():
        is_azimuth = 0.98 < np.ptp(column) / (2 * np.pi) < 1.001 and column.std() > np.pi / 2
        if is_azimuth and (others := [other for other in spreads if other != field]):
            return {"eta": others[0], "phi": field}
    largest_spread = max(spreads.values(), default=0)
    fields = [i for i in spreads if spreads[i] * MAX_POSITION_SCALE_RATIO > largest_spread]
    roles: Sequence[Role] = ("x", "y", "z")
    return dict(zip(roles, fields, strict=False)) if len(fields) > 1 else {}
