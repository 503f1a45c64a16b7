"""Invariants of vectors, of differences of positions and of sums of momenta.

They do not change under rotations about the z axis, which is the beam or the vertical. Most do not
change under any rotation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.particles import Operand
from seplimit.kinematics.vectors import Vector

MAX_COMBINED_VECTORS = 6  # of one kind, in differences and sums
MAX_SUBTRACTED_MOMENTA = 3
MAX_TRIPLE_OPERANDS = 16
MAX_INVARIANT_SETS = {1: 64, 2: 200, 3: 60}  # by the number of vectors


class VectorSum(NamedTuple):
    """A sum of stored vectors, less another.

    Attributes
    ----------
    added, subtracted
        The indices of the vectors.
    """

    added: tuple[int, ...]
    subtracted: tuple[int, ...] = ()


@dataclass(frozen=True)
class VectorInvariants:
    """The invariants of one, two or three sums of vectors.

    Attributes
    ----------
    operands
        The sums.
    """

    operands: tuple[VectorSum, ...]

    def evaluate(self, components: Floats) -> Floats:
        """Evaluate the invariants, which share most of their terms.

        Parameters
        ----------
        components : array of shape (vectors, 3, events)
            The stored vectors.

        Returns
        -------
        array of shape (invariants, events)
            NaN where a vector is absent, or has no direction.
        """
        with np.errstate(all="ignore"):
            return np.stack([*self.derive_formulas(components).values()])

    def derive_formulas(self, components: Operand) -> dict[str, Operand]:
        """Compute the invariants as arrays or as symbols.

        Parameters
        ----------
        components : of shape (vectors, 3, events)
            The stored vectors. Symbols have no axis of events.

        Returns
        -------
        dict
            Each invariant by its description, with a numbered placeholder for each operand.
        """
        operands = [
            reduce(np.subtract, components[[*subtracted]], reduce(np.add, components[[*added]]))
            for added, subtracted in self.operands
        ]
        return (_compute_single, _compute_pair, _compute_triple)[len(operands) - 1](*operands)


def list_vector_invariants(vectors: Sequence[Vector]) -> list[VectorInvariants]:
    """List the invariants that are worth testing, independently of the labels.

    Parameters
    ----------
    vectors
        The stored vectors.

    Returns
    -------
    list of VectorInvariants
        A bounded number, in which the operands that occur most often in physics come first.
    """
    ranks: dict[VectorSum, int] = {}
    for rank, operand in _generate_operands(vectors):
        ranks.setdefault(operand, rank)
    operands = sorted(ranks, key=ranks.__getitem__)[: MAX_INVARIANT_SETS[1]]
    positions = {i for i, vector in enumerate(vectors) if vector.kind == "position"}

    def rank_group(group: tuple[VectorSum, ...]) -> int:
        """Favor groups that relate a position to a momentum or a direction."""
        is_mixed = len({operand.added[0] in positions for operand in group}) > 1
        return sum(map(ranks.__getitem__, group)) + (not is_mixed)

    invariants: list[VectorInvariants] = []
    for size, max_count in MAX_INVARIANT_SETS.items():
        groups = sorted(
            combinations(operands[: None if size < 3 else MAX_TRIPLE_OPERANDS], size),
            key=rank_group,
        )
        invariants += map(VectorInvariants, groups[:max_count])
    return invariants


def compute_dot_product(u: Operand, v: Operand) -> Operand:
    """Compute the scalar product in each event.

    Parameters
    ----------
    u, v : arrays of shape (components, events)
        The vectors.

    Returns
    -------
    array of shape (events,)
        u · v.
    """
    return reduce(np.add, u * v)


def compute_cross_product(u: Operand, v: Operand) -> Operand:
    """Compute the vector product in each event, faster than `np.cross`.

    Parameters
    ----------
    u, v : arrays of shape (3, events)
        The vectors.

    Returns
    -------
    array of shape (3, events)
        u × v.
    """
    return np.array([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], like=u)


def compute_norm(u: Operand) -> Operand:
    """Compute the length in each event.

    Parameters
    ----------
    u : array of shape (components, events)
        The vector.

    Returns
    -------
    array of shape (events,)
        |u|.
    """
    return np.sqrt(reduce(np.add, np.square(u)))


def _generate_operands(vectors: Sequence[Vector]) -> Iterator[tuple[int, VectorSum]]:
    """Yield each operand after its rank, which is 0 for the most plausible."""
    positions, momenta = (
        [i for i, vector in enumerate(vectors) if vector.kind in (kind, "unknown")]
        for kind in ("position", "momentum")
    )
    for index, vector in enumerate(vectors):  # beside other positions, the origin is arbitrary
        yield 2 * (vector.kind == "position" and len(positions) > 1), VectorSum((index,))
    for i, j in combinations(positions, 2):
        if j == positions[positions.index(i) + 1] or j in positions[:MAX_COMBINED_VECTORS]:
            yield 0, VectorSum((j,), (i,))
    if len(momenta) > 1:
        yield 0, VectorSum(tuple(momenta))
    for i, j in combinations(momenta[:MAX_COMBINED_VECTORS], 2):
        yield 1, VectorSum((i, j))
        if len(momenta) <= MAX_SUBTRACTED_MOMENTA:
            yield 2, VectorSum((j,), (i,))


def _compute_single(u: Operand) -> dict[str, Operand]:
    transverse_norm = compute_norm(u[:2])
    return {
        "length of {0}": compute_norm(u),
        "transverse length of {0}": transverse_norm,
        "z component of {0}": u[2],
        "polar angle of {0}": np.arctan2(transverse_norm, u[2]),
    }


def _compute_pair(u: Operand, v: Operand) -> dict[str, Operand]:
    """With a displacement and a momentum, these include the impact parameters and proper times."""
    vectors = (u, v)
    cross = compute_cross_product(u, v)
    area = compute_norm(cross)
    dot, transverse_dot = compute_dot_product(u, v), compute_dot_product(u[:2], v[:2])
    norms = [compute_norm(vector) for vector in vectors]
    transverse_norms = [compute_norm(vector[:2]) for vector in vectors]
    formulas = {
        "angle between {0} and {1}": np.arctan2(area, dot),  # unlike acos, accurate near zero
        "transverse angle between {0} and {1}": np.abs(np.arctan2(cross[2], transverse_dot)),
        "scalar product of {0} and {1}": dot,
        "length of the vector product of {0} and {1}": area,
        "ratio of the lengths of {0} and {1}": norms[0] / norms[1],
        "ratio of the transverse lengths of {0} and {1}": transverse_norms[0] / transverse_norms[1],
    }
    for i, j, point, axis in ((0, 1, "{0}", "{1}"), (1, 0, "{1}", "{0}")):
        z_offset = vectors[i][2] - vectors[j][2] * transverse_dot / np.square(transverse_norms[j])
        formulas |= {
            f"projection of {point} on {axis}": dot / norms[j],
            f"projection of {point} on {axis}, over the latter's length": dot / np.square(norms[j]),
            f"transverse projection of {point} on {axis}": transverse_dot / transverse_norms[j],
            f"distance of {point} from the axis {axis}": area / norms[j],
            f"transverse distance of {point} from the axis {axis}": cross[2] / transverse_norms[j],
            f"longitudinal distance of {point} from the axis {axis}": z_offset,
        }
    return formulas


def _compute_triple(u: Operand, v: Operand, w: Operand) -> dict[str, Operand]:
    """With a displacement and two momenta, these include the distance between two tracks."""
    vectors = (u, v, w)
    normals = [compute_cross_product(vectors[i - 2], vectors[i - 1]) for i in range(3)]
    volume = compute_dot_product(u, normals[0])
    formulas = {"triple product of {0}, {1} and {2}": volume}
    for i, vector in enumerate(vectors):
        name, others = f"{{{i}}}", f"{{{(i + 1) % 3}}} and {{{(i + 2) % 3}}}"
        cosine = -compute_dot_product(normals[i - 1], normals[i - 2])
        formulas |= {
            f"distance of {name} from the plane of {others}": volume / compute_norm(normals[i]),
            f"angle about {name} between {others}": np.arctan2(
                volume * compute_norm(vector), cosine
            ),
        }
    return formulas
