"""The math namespace that evaluates kinematic formulas as NumPy arrays.

Formulas use operators and NumPy ufuncs, which arrays and symbols both support. Every other
operation comes from a namespace: this one, or `formulas.ExpressionMath`, which emits text.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Literal

import numpy as np

from seplimit.kinematics.particles import Operand

type Extreme = Literal["min", "max"]

TINY = np.finfo(np.float32).tiny
TWO_PI = np.float32(2 * np.pi)


class ArrayMath:
    """Operations in the form that is fastest or most accurate in single precision."""

    def compute_norm(self, a: Operand, b: Operand) -> Operand:
        """Compute the length of a two-vector.

        Parameters
        ----------
        a, b
            The components.

        Returns
        -------
        Operand
            √(a² + b²).
        """
        return np.sqrt(a * a + b * b)

    def subtract_squares(self, a: Operand, b: Operand) -> Operand:
        """Compute a difference of squares.

        Parameters
        ----------
        a, b
            The values to square.

        Returns
        -------
        Operand
            a² − b².
        """
        return (a - b) * (a + b)

    def promote(self, operand: Operand) -> Operand:
        """Convert a value to double precision.

        Parameters
        ----------
        operand
            A term of a difference that nearly cancels.

        Returns
        -------
        Operand
            The same value.
        """
        return operand.astype(float)

    def fold_angle(self, angle: Operand) -> Operand:
        """Fold an angle into [0, π].

        Parameters
        ----------
        angle
            In radians.

        Returns
        -------
        Operand
            Its distance from the nearest multiple of 2π.
        """
        turns = angle / TWO_PI
        return np.abs(turns - np.rint(turns)) * TWO_PI

    def compute_asymmetry(self, a: Operand, b: Operand) -> Operand:
        """Compute the relative difference of two values.

        Parameters
        ----------
        a, b
            Non-negative values.

        Returns
        -------
        Operand
            |a − b| / (a + b).
        """
        mean = (a + b) / 2
        return np.abs(a - mean) / (mean + TINY)

    def find_extreme(self, extreme: Extreme, operands: Iterable[Operand]) -> Operand:
        """Find the minimum or maximum in each event.

        Parameters
        ----------
        extreme
            Which of the two.
        operands
            At least one value.

        Returns
        -------
        Operand
            The extreme of the operands that are defined.
        """
        return reduce(np.fmin if extreme == "min" else np.fmax, operands)

    def select_first(self, conditions: Sequence[Operand], choices: Sequence[Operand]) -> Operand:
        """Select one of several values in each event.

        Parameters
        ----------
        conditions
            One for each choice but the last.
        choices
            The values.

        Returns
        -------
        Operand
            The first choice whose condition holds, or else the last.
        """
        return np.select(conditions, choices[:-1], choices[-1])

    def mask_absent(self, operand: Operand, members: Sequence[int]) -> Operand:
        """Make a value undefined where a particle is absent.

        Parameters
        ----------
        operand
            A function of the particles.
        members
            Their indices.

        Returns
        -------
        Operand
            NaN where any member is absent.
        """
        return operand  # the coordinates of an absent particle are NaN, which propagates

    def fill_absent(self, operand: Operand, member: int, lower_bound: float) -> Operand:
        """Replace a value where its particle is absent.

        Parameters
        ----------
        operand
            A function of one particle.
        member
            Its index.
        lower_bound
            The replacement, which no defined value is below.

        Returns
        -------
        Operand
            Defined in every event.
        """
        return np.fmax(operand, lower_bound)
