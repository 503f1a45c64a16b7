"""The Gaussian samples of the paper. Signal and background alternate, so their counts are equal."""

from collections.abc import Sequence
from typing import override

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.synthetic.base import EventGenerator

HERMITE_NODES, HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(120)
# Five columns for each of the shifts in the paper's Figure 1, from 0.04 to 1.
LADDER_SHIFTS = {f"x{i}_{step / 25:.2f}": step / 25 for step in range(1, 26) for i in range(1, 6)}


def compute_shift_jsd(distance: float) -> float:
    """Compute the JSD of two unit Gaussians by Gauss-Hermite quadrature.

    Parameters
    ----------
    distance
        The distance between the means.

    Returns
    -------
    float
        The JSD in bits.
    """
    logits = distance * (HERMITE_NODES + distance / 2)
    return float(1 - np.average(np.logaddexp(0, -logits), weights=HERMITE_WEIGHTS) / np.log(2))


class ShiftedGaussians(EventGenerator):
    """Independent unit Gaussians.

    Parameters
    ----------
    shifts
        By column name, the mean in signal. The mean in background is its negative.
    """

    def __init__(self, shifts: dict[str, float]) -> None:
        self.shifts = shifts
        self.columns = list(shifts)

    @override
    def draw_events(self, event_count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
        y = np.arange(event_count) % 2 == 0
        return rng.normal(np.outer(2 * y - 1, list(self.shifts.values()))), y

    @override
    def compute_exact_jsd(self, variables: Sequence[str]) -> float | None:
        shifts = [self.shifts[name] for name in variables]
        return compute_shift_jsd(2 * float(np.linalg.norm(shifts)))


class GaussiansWithDerivedColumns(ShiftedGaussians):
    """Five columns with means ±1, and two functions of the sum of the second and third."""

    def __init__(self) -> None:
        super().__init__({f"x{i}": 1.0 for i in range(1, 6)})
        self.columns += ["x2+x3", "exp(x2+x3)"]

    @override
    def draw_events(self, event_count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
        x, y = super().draw_events(event_count, rng)
        return np.column_stack([x, x[:, 1] + x[:, 2], np.exp(x[:, 1] + x[:, 2])]), y

    @override
    def compute_exact_jsd(self, variables: Sequence[str]) -> float | None:
        names = {*variables}
        if names - self.shifts.keys():
            names |= {"x2", "x3"}  # their sum is a sufficient statistic for the class
        return super().compute_exact_jsd([*(names & self.shifts.keys())])


class ScaledGaussians(EventGenerator):
    """Five columns with equal means and signal twice as wide, which no single neuron separates."""

    def __init__(self) -> None:
        self.columns = [f"x{i}" for i in range(1, 6)]

    @override
    def draw_events(self, event_count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
        y = np.arange(event_count) % 2 == 0
        return rng.normal(size=(event_count, len(self.columns))) * (1 + y[:, None]), y

    @override
    def compute_exact_jsd(self, variables: Sequence[str]) -> float | None:
        from seplimit.stats.jsd import compute_binned_jsd  # slow to import

        radii = np.arange(0.0005, 20, 0.001)
        volumes = radii ** (len(variables) - 1)
        return compute_binned_jsd(
            *(volumes * np.exp(-((radii / width) ** 2) / 2) for width in (2, 1))
        )
