"""Detection of particles by their column names.

A name that contains φ or px defines a pattern: the same name with pT, η and so on at that position
denotes the particle's other columns. Letter case and punctuation are ignored.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from seplimit.kinematics.particles import TAG_ROLES, Role

type _Spellings = dict[Role, tuple[str, ...]]
type _Pattern = tuple[str, str]  # the prefix and suffix around a role

POLAR_SPELLINGS: _Spellings = {
    "pt": ("pt", "perp", "transversemomentum", "et", "met", "magnitude", "mag", "mod", ""),
    "eta": ("eta", "pseudorapidity", "rapidity", "rap", "y"),
    "theta": ("theta",),
    "cos_theta": ("costheta", "costh"),
    "momentum": ("p", "momentum", "mom", "e", "energy"),
}
COMMON_SPELLINGS: _Spellings = {"mass": ("m", "mass"), "energy": ("e", "en", "energy", "p0", "pe")}
ANCHORS: tuple[tuple[Role, str, _Spellings], ...] = (
    ("phi", "phi", POLAR_SPELLINGS),
    ("px", "px", {"py": ("py",), "pz": ("pz",)}),
    ("px", "x", {"py": ("y",), "pz": ("z",)}),  # only in a name that denotes a momentum
)
MISSING_MOMENTUM_PATTERN = re.compile(r"met|miss|^mp$|^m$")
MOMENTUM_PATTERN = re.compile(r"^p\d|p[34]|mom")
TAG_PATTERN = re.compile(r"tag|charge|^q$|flav|id$|csv|deep|mv2|dl1|^is")
PREFERRED_ROLES: dict[Role, Role] = {"momentum": "pt", "theta": "eta", "cos_theta": "eta"}
GREEK_TO_LATIN = str.maketrans({"φ": "phi", "ϕ": "phi", "η": "eta", "θ": "theta"})


class ParticleColumns(NamedTuple):
    """An uncalibrated particle.

    Attributes
    ----------
    name
        The display name.
    columns
        The column index of each role.
    is_named
        Whether the columns' names identify it.
    """

    name: str
    columns: dict[Role, int]
    is_named: bool = True


def detect_by_name(names: Sequence[Hashable]) -> list[ParticleColumns]:
    """Find the particles whose columns share a naming pattern.

    Parameters
    ----------
    names
        The column names.

    Returns
    -------
    list of ParticleColumns
        Polar particles, then Cartesian ones, each in column order.
    """
    keys = [re.sub(r"[\W_]", "", str(name).lower().translate(GREEK_TO_LATIN)) for name in names]
    column_by_key = {key: column for column, key in enumerate(keys) if key}
    particles: dict[_Pattern, ParticleColumns] = {}
    assigned_columns: set[int] = set()
    for anchor_role, anchor, spellings_by_role in ANCHORS:
        for column, key in enumerate(keys):
            prefix, has_anchor, suffix = key.rpartition(anchor)
            if not has_anchor or column in assigned_columns or (prefix, suffix) in particles:
                continue
            is_missing_momentum = MISSING_MOMENTUM_PATTERN.search(prefix + suffix)
            if anchor == "x" and not (is_missing_momentum or MOMENTUM_PATTERN.search(prefix)):
                continue
            columns = {anchor_role: column}
            for role, spellings in (spellings_by_role | COMMON_SPELLINGS).items():
                candidates = (prefix + spelling + suffix for spelling in spellings)
                matches = [column_by_key[name] for name in candidates if name in column_by_key]
                if matches and (not is_missing_momentum or role in ("pt", "py")):
                    columns[role] = matches[0]
            columns = _drop_redundant_roles(columns)
            if {"pt", "momentum", "eta", "py"} & {*columns}:
                name = _strip_role(str(names[column]), anchor)
                particles[prefix, suffix] = ParticleColumns(name, columns)
                assigned_columns.update(columns.values())
    free_keys = {column: key for column, key in enumerate(keys) if column not in assigned_columns}
    _add_tags(particles, free_keys)
    return list(particles.values())


def _drop_redundant_roles(columns: dict[Role, int]) -> dict[Role, int]:
    redundant = {role for role, preferred in PREFERRED_ROLES.items() if preferred in columns}
    if "momentum" in {*columns} - redundant and columns["momentum"] == columns.get("energy"):
        redundant.add("energy")  # it serves as the momentum, as for a calorimeter cluster
    return {role: column for role, column in columns.items() if role not in redundant}


def _strip_role(name: str, anchor: str) -> str:
    """Return the particle's display name, such as Jet[0] for Jet_phi[0]."""
    label = re.sub(rf"(?i)[_. ]?(?:{anchor}|[φϕ])(?!.*{anchor})", "", name).strip("_. ")
    return label if re.search(r"[^\W\d_]", label) else f"object {label}".strip()


def _add_tags(particles: dict[_Pattern, ParticleColumns], free_keys: dict[int, str]) -> None:
    """Assign the tag roles to the two most tag-like fields that several particles share."""
    fields_by_pattern = {
        pattern: {
            match[1]: column
            for column, key in free_keys.items()
            if (match := re.fullmatch(r"{}(\D.*){}".format(*pattern), key))
        }
        for pattern in particles
    }
    counts = Counter(field for fields in fields_by_pattern.values() for field in fields)
    shared_fields = [field for field, count in counts.items() if count > 1]
    shared_fields.sort(key=lambda field: (not TAG_PATTERN.search(field), -counts[field]))
    for pattern, fields in fields_by_pattern.items():
        for role, field in zip(TAG_ROLES, shared_fields, strict=False):
            if field in fields:
                particles[pattern].columns[role] = fields[field]
