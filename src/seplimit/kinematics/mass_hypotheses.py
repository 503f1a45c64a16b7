"""Search for the rest masses of daughters whose momenta alone are stored."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
from scipy.optimize import minimize

from seplimit._typing import Floats
from seplimit.kinematics.catalog import list_groups
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import GroupObservable, Members
from seplimit.kinematics.particles import MEV

type _RestMasses = tuple[float, ...]

TRACK_MASSES = (0.10566, 0.13957, 0.49368, 0.93827)  # μ, π, K and p, in GeV
OTHER_MASSES = (0.0, 1.11568, 1.86484, 3.0969)  # γ or e, Λ, D⁰ and J/ψ
RELATIVE_MASSES = (0.0, 0.2, 0.45)  # in units of the median mass of a heavy group
MAX_LIGHT_MASS = 20  # GeV; the mass of a heavier group hardly depends on hadron masses
MAX_TRACK_MASS = 1  # GeV; a lower stored mass is a hypothesis, and a higher one a measurement
MIN_PT_MEV = 150  # a higher median pT is in MeV, or else too high for hadron masses to matter
SEARCHED_PARTICLE_COUNTS = {2: 6, 3: 5, 4: 4}  # by group size
MAX_SEARCH_EVENTS = 10_000
MIN_SEARCH_EVENTS = 200
BIN_COUNT = 96  # equally populated
MIN_GAIN = 4 * np.sqrt(2 * BIN_COUNT)  # four standard deviations of the χ²
MIN_RELATIVE_GAIN = 0.02
MAX_HYPOTHESES = 2  # for each group size
MAX_FIT_EVALUATIONS = 40  # for each fitted mass


def find_mass_hypotheses(
    momenta: Momenta, residuals: Floats, weights: Floats
) -> list[list[GroupObservable]]:
    """Find the rest masses with which a group's mass separates the classes better than as stored.

    Parameters
    ----------
    momenta
        The particles' momenta, as arrays.
    residuals : array of shape (events,)
        Each label (1 for signal) minus the probability predicted so far.
    weights : array of shape (events,)
        Non-negative event weights.

    Returns
    -------
    list of list of GroupObservable
        For each hypothesis, the masses of all groups of its size under every assignment.
    """
    if any(particle.is_rescaled for particle in momenta.particles):
        return []  # the errors of the restored units exceed the effect of any mass
    rows = np.random.default_rng(0).permutation(len(weights))[:MAX_SEARCH_EVENTS]
    four_momenta = momenta.four_momenta[..., rows].astype(float)
    unit = 1 / MEV if _compute_median(momenta.pt[:, rows]) > MIN_PT_MEV else 1.0
    squared_masses = four_momenta[:, 0] ** 2 - np.square(four_momenta[:, 1:]).sum(axis=1)
    tracks = [
        index
        for index, particle in enumerate(momenta.particles)
        if not particle.is_transverse
        and _compute_median(squared_masses[index]) < (MAX_TRACK_MASS * unit) ** 2
    ]
    families = []
    for size, particle_count in SEARCHED_PARTICLE_COUNTS.items():
        # Heavy daughters are rare, so larger groups of them are searched only if there is no other.
        max_mass = np.inf if size in (2, len(tracks)) else MAX_LIGHT_MASS * unit
        searches = [
            _GroupSearch(
                four_momenta[list(members)], residuals[rows], weights[rows], unit, max_mass
            )
            for members in combinations(tracks[:particle_count], size)
        ]
        groups = [group for group in list_groups(size, len(four_momenta)) if {*group} <= {*tracks}]
        for rest_masses in _select_hypotheses(searches):
            families.append(list(_generate_assignments(groups, rest_masses)))
    return families


class _GroupSearch:
    """Scores the hypotheses for one group, and keeps the best of the tabulated ones."""

    def __init__(
        self, four_momenta: Floats, residuals: Floats, weights: Floats, unit: float, max_mass: float
    ) -> None:
        is_used = np.isfinite(four_momenta).all(axis=(0, 1)) & (weights > 0)
        self.gain = 0.0
        if is_used.sum() < MIN_SEARCH_EVENTS:
            return
        four_momenta, residuals, weights = (
            a[..., is_used] for a in (four_momenta, residuals, weights)
        )
        gradients = weights * (residuals - np.average(residuals, weights=weights))
        self._gradients = gradients / (np.linalg.norm(gradients) or 1.0)
        self._squared_momenta = np.square(four_momenta[:, 1:]).sum(axis=1)
        energy, *total_momentum = four_momenta.sum(axis=0)
        self._squared_total = np.square(total_momentum).sum(axis=0)
        self._median_mass = np.sqrt(abs(np.median(energy**2 - self._squared_total)))
        if self._median_mass > max_mass:
            return

        size = len(four_momenta)
        masses = np.multiply(RELATIVE_MASSES, self._median_mass)
        if self._median_mass < MAX_LIGHT_MASS * unit:
            masses = np.multiply(TRACK_MASSES + OTHER_MASSES * (size == 2), unit)
        best = max(product(masses.tolist(), repeat=size), key=self._score_hypothesis)
        for index in range(size if size > 2 else 0):  # all combinations would be too many
            variants = [(*best[:index], mass * unit, *best[index + 1 :]) for mass in OTHER_MASSES]
            best = max(best, *variants, key=self._score_hypothesis)
        self._rest_masses: _RestMasses = best
        self._score = self._score_hypothesis(best)
        stored_score = self._score_energy(energy)
        self.gain = self._score - stored_score if _is_better(self._score, stored_score) else 0.0

    def fit_rest_masses(self) -> _RestMasses:
        """Vary the masses continuously, and keep the tabulated ones unless they are worse.

        Returns
        -------
        tuple of float
            One mass for each member.
        """
        start = np.array(self._rest_masses)
        steps = np.diag(0.2 * np.maximum(start, 0.2 * self._median_mass))
        options = {
            "initial_simplex": [start, *(start + steps)],
            "maxfev": MAX_FIT_EVALUATIONS * len(start),
        }
        fit = minimize(
            lambda masses: -self._score_hypothesis(masses),
            start,
            method="Nelder-Mead",
            options=options,
        )
        return tuple(np.abs(fit.x)) if _is_better(-fit.fun, self._score) else self._rest_masses

    def _score_hypothesis(self, rest_masses: Sequence[float]) -> float:
        energies = np.sqrt(self._squared_momenta + np.square(rest_masses)[:, None])
        return self._score_energy(energies.sum(axis=0))

    def _score_energy(self, energy: Floats) -> float:
        """Return the χ² of the residuals in bins of the mass, beyond that of a linear trend."""
        order = np.argsort((energy * energy - self._squared_total).astype(np.float32))
        starts = np.arange(BIN_COUNT) * len(order) // BIN_COUNT
        sums = np.add.reduceat(self._gradients[order], starts)
        trend = np.linspace(-1, 1, BIN_COUNT)
        return float(BIN_COUNT * (sums @ sums - (sums @ trend) ** 2 / (trend @ trend)))


def _is_better(score: float, reference_score: float) -> bool:
    return bool(score > (1 + MIN_RELATIVE_GAIN) * reference_score + MIN_GAIN)


def _select_hypotheses(searches: list[_GroupSearch]) -> list[_RestMasses]:
    """Return the distinct, sorted masses of the groups that gain most."""
    best = sorted(searches, key=lambda search: -search.gain)[:MAX_HYPOTHESES]
    fitted = (search.fit_rest_masses() for search in best if search.gain)
    return list(
        dict.fromkeys(tuple(sorted(float(f"{m:.6g}") for m in masses)) for masses in fitted)
    )


def _generate_assignments(
    groups: list[Members], rest_masses: _RestMasses
) -> Iterator[GroupObservable]:
    """Order the members like the masses, so that a condition on their tags refers to a mass."""
    for group in groups:
        orders = {
            frozenset(zip(order, rest_masses, strict=True)): order for order in permutations(group)
        }
        yield from (GroupObservable("mass", order, rest_masses) for order in orders.values())


def _compute_median(values: Floats) -> float:
    finite_values = values[np.isfinite(values)]
    return float(np.median(finite_values)) if len(finite_values) else np.nan
