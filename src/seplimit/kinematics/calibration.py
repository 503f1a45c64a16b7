"""Detection of particles among the columns, and inference of their units, without the labels.

A wrong guess costs only time, since held-out events evaluate whatever is computed from it.
"""

import logging
from collections.abc import Hashable, Sequence, Set
from dataclasses import replace
from itertools import pairwise

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.kinematics import detection_by_distribution as shapes
from seplimit.kinematics.detection_by_name import ParticleColumns, detect_by_name
from seplimit.kinematics.particles import (
    MAX_TAG,
    MEV,
    TAG_ROLES,
    ColumnCalibration,
    Particle,
    Role,
    restrict_particles,
)

logger = logging.getLogger(__name__)

MAX_CALIBRATION_EVENTS = 30_000
MAX_PARTICLES = 40  # 780 pairs
ETA_ACCEPTANCE = 2.5  # the usual cut on |η|, which restores a standardized column with hard edges
HARD_EDGE_RATIO = 1.12  # the largest |η| is within this factor of the 99.5% quantile
PT_THRESHOLD_RATIO = 0.6  # a jet's usual pT cut over its mean excess, which restores a lost offset
MAX_BALANCE_VARIANCE_RATIO = 0.15  # the pT balance's variance over the next smallest eigenvalue
ORDERED_PT_TOLERANCE = 1.02  # for ordered pTs, 0.2% of the ratios are this close to the minimum
MIN_ENERGY_CONSISTENCY = 0.9  # the fraction of events in which an energy must exceed the momentum
MAX_PT_GEV = 5000  # no collider yields a higher 90% quantile of pT, so such a column is in MeV
MIN_PT_MEV = 200  # no detector records a lower median pT, so such a column is in GeV
MAX_PT_RATIO = 300  # a column this much softer than one in MeV is in GeV
MAX_TAG_SCALE_RATIO = 1.05  # tags with scales this close keep their order among particles
NORMALIZATION_TOLERANCE = 0.06
STRICT_NORMALIZATION_TOLERANCE = 0.02  # for a pT beside an angle in physical units
DEGREE = np.pi / 180
CONVERSION_NAMES = {  # by scale and offset
    (DEGREE, 0.0): "converted from degrees to radians",
    (MEV, 0.0): "converted from MeV to GeV",
}
MASS_ROLES: tuple[Role, ...] = ("mass", "energy")
MOMENTUM_ROLES: tuple[Role, ...] = ("pt", "px", "py", "pz", "momentum")


def find_particles(
    x: Floats, names: Sequence[Hashable], excluded_columns: Set[int] = frozenset()
) -> list[Particle]:
    """Detect and calibrate the particles.

    Parameters
    ----------
    x : array of shape (events, columns)
        The events, without duplicates.
    names
        The column names.
    excluded_columns
        The indices of the columns that belong to no particle.

    Returns
    -------
    list of Particle
        With angles in radians, and all momenta in one unit. Empty if they have no observable.
    """
    if len(x) > MAX_CALIBRATION_EVENTS:  # at random: a stride could skip an interleaved class
        x = x[np.random.default_rng(0).choice(len(x), MAX_CALIBRATION_EVENTS, replace=False)]
    with np.errstate(all="ignore"):  # columns that are not momenta can hold any values
        candidates = detect_by_name(
            ["" if i in excluded_columns else name for i, name in enumerate(names)]
        )
        if len(candidates) < 2:
            assigned = {column for candidate in candidates for column in candidate.columns.values()}
            unassigned = sorted({*range(len(names))} - assigned - excluded_columns)
            candidates += shapes.detect_by_distribution(x, unassigned, names)
        calibrated = (_calibrate_particle(candidate, x) for candidate in candidates[:MAX_PARTICLES])
        if particles := [particle for particle in calibrated if particle]:
            scales = _infer_momentum_scales(particles, x)
            particles = list(map(_scale_momenta, particles, scales, strict=True))
    particles = restrict_particles(particles, range(len(names)))
    for particle in particles:
        logger.info("Four-vector %s has the roles %s", particle.name, [*particle.calibrations])
    return particles


def describe_calibrations(particles: Sequence[Particle], names: Sequence[Hashable]) -> list[str]:
    """Report the columns that were converted or rescaled.

    Parameters
    ----------
    particles
        The output of `find_particles`.
    names
        The column names.

    Returns
    -------
    list of str
        One sentence for each kind of recalibration, naming its columns.
    """
    calibrations = [item for particle in particles for item in particle.calibrations.items()]
    columns_by_action: dict[str, list[int]] = {}
    for role, (column, scale, offset) in calibrations:
        if role in TAG_ROLES:
            scales = [other.scale for other_role, other in calibrations if other_role == role]
            is_changed = max(scales) >= MAX_TAG_SCALE_RATIO * min(scales)
            action = "mapped to a common range"
        else:
            is_changed = (scale, offset) != (1, 0)
            action = CONVERSION_NAMES.get((scale, offset), "treated as standardized and rescaled")
        if is_changed:
            columns_by_action.setdefault(action, []).append(column)
    return [
        f"For four-vectors, {action}: {', '.join(str(names[i]) for i in sorted(columns))}."
        for action, columns in columns_by_action.items()
    ]


def _calibrate_particle(candidate: ParticleColumns, x: Floats) -> Particle | None:
    """Convert angles to radians and tags to [0, MAX_TAG]. Return None for a rare particle."""
    columns = candidate.columns
    is_present = shapes.is_measured(x[:, columns.get("phi", columns.get("px"))])
    if {"phi", "pt"} <= {*columns}:  # events are often rotated so that one particle has φ = 0
        is_present |= (x[:, columns["phi"]] == 0) & (x[:, columns["pt"]] > 0)
    required = [column for role, column in columns.items() if role not in TAG_ROLES]
    x = x[is_present & np.isfinite(x[:, required]).all(axis=1)]
    if len(x) < shapes.MIN_EVENT_COUNT:
        return None

    calibrations = {role: ColumnCalibration(column) for role, column in columns.items()}
    for role, column in columns.items():
        if role in TAG_ROLES and len(tags := x[np.isfinite(x[:, column]), column]):
            scale = MAX_TAG / (np.ptp(tags) or 1.0)
            calibrations[role] = ColumnCalibration(column, scale, -scale * tags.min())
    if "theta" in columns and np.median(x[:, columns["theta"]]) > np.pi:
        calibrations["theta"] = ColumnCalibration(columns["theta"], DEGREE)
    if "phi" in columns:
        calibrations["phi"] = _calibrate_phi(columns["phi"], x)
        if "eta" in columns and calibrations["phi"].scale not in (1, DEGREE):  # all standardized
            calibrations["eta"] = _calibrate_eta(columns["eta"], x)
    sentinel_threshold = None
    if "pt" in columns and np.ptp(pt := x[:, columns["pt"]]):
        is_standardized = np.mean(pt < 0) > 0.2
        if is_standardized or (pt.min() == 0 and pt.max() == 1):
            threshold = PT_THRESHOLD_RATIO * (pt.mean() - pt.min()) if "eta" in columns else 0
            calibrations["pt"] = ColumnCalibration(columns["pt"], 1.0, threshold - pt.min())
            sentinel_threshold = pt.min() - pt.std()
    particle = Particle(candidate.name, calibrations, sentinel_threshold, candidate.is_named)
    return _resolve_mass_or_energy(particle, x)


def _calibrate_phi(column: int, x: Floats) -> ColumnCalibration:
    values = x[:, column]
    span = np.ptp(values) * (len(values) + 1) / (len(values) - 1)
    for unit in (1, DEGREE):
        if 0.9 < span * unit / (2 * np.pi) < 1.05:
            return ColumnCalibration(column, unit)
    if not shapes.is_uniform(values):
        return ColumnCalibration(column)
    scale = 2 * np.pi / span
    return ColumnCalibration(column, scale, -scale * (values.min() + values.max()) / 2)


def _calibrate_eta(column: int, x: Floats) -> ColumnCalibration:
    values = x[:, column]
    center = (values.min() + values.max()) / 2
    distances = np.abs(values - center)
    if (edge := distances.max()) < HARD_EDGE_RATIO * np.quantile(distances, 0.995):
        return ColumnCalibration(column, ETA_ACCEPTANCE / edge, -center * ETA_ACCEPTANCE / edge)
    spread = values.std() or 1.0
    return ColumnCalibration(column, 1 / spread, -values.mean() / spread)


def _resolve_mass_or_energy(particle: Particle, x: Floats) -> Particle:
    """Distinguish a mass from an energy by its values, and drop a column that is neither."""
    calibrations = dict(particle.calibrations)
    candidates = {role: calibrations.pop(role) for role in MASS_ROLES if role in calibrations}
    massless = replace(particle, calibrations=calibrations)
    if "pt" in calibrations and _is_normalized(particle, x):
        return massless  # the mass is in an unrelated unit
    pt, eta = massless.compute_coordinates(x)[:2]
    for role, calibration in candidates.items():
        values = x[:, calibration.column]
        if np.mean(values > 0.99 * pt * np.cosh(eta)) > MIN_ENERGY_CONSISTENCY:
            return replace(particle, calibrations={**calibrations, "energy": calibration})
        if role == "mass" and np.median(values) < 2 * np.nanmedian(pt):
            return replace(particle, calibrations={**calibrations, "mass": calibration})
    return massless


def _is_normalized(particle: Particle, x: Floats, rows: Bools | slice = slice(None)) -> bool:
    """Return whether the mean, standard deviation or maximum of the stored pT was scaled to 1."""
    column, _, offset = particle.calibrations["pt"]
    if not len(pt := x[rows, column]):
        return False
    phi = particle.calibrations.get("phi")
    if phi and phi.scale in (1, DEGREE) and not offset:  # tracks do have about 1 GeV
        return bool(min(abs(pt.mean() - 1), abs(pt.max() - 1)) < STRICT_NORMALIZATION_TOLERANCE)
    statistics = np.array([pt.mean(), pt.std(), pt.max()])
    return bool(np.abs(statistics - 1).min() < NORMALIZATION_TOLERANCE)


def _infer_momentum_scales(particles: list[Particle], x: Floats) -> Floats:
    """Return the factors that convert all momenta to one unit."""
    coordinates = np.array([particle.compute_coordinates(x)[:3] for particle in particles], float)
    pt, _, phi = coordinates.transpose(1, 0, 2)
    if not all(
        "pt" in particle.calibrations and _is_normalized(particle, x, particle_pt > 0)
        for particle, particle_pt in zip(particles, pt, strict=True)
    ):
        return _infer_unit_scales(particles, pt)

    # If the particles make up the whole event, their transverse momenta balance.
    components = np.nan_to_num(np.hstack([pt * np.cos(phi), pt * np.sin(phi)]))
    variances, eigenvectors = np.linalg.eigh(components @ components.T)
    scales = eigenvectors[:, 0] / eigenvectors[0, 0]
    is_balanced = len(particles) > 1 and variances[0] < MAX_BALANCE_VARIANCE_RATIO * variances[1]
    if is_balanced and scales.min() > 0:
        return scales

    # Otherwise they share a threshold, and the ratio of two ordered pTs has a sharp edge at 1.
    scales = 1 / np.nanmin(pt, axis=1)
    is_visible = np.array([not particle.is_transverse for particle in particles])
    for harder, softer in reversed(list(pairwise(np.flatnonzero(is_visible)))):
        min_ratio, low_ratio = np.nanquantile(pt[harder] / pt[softer], [0, 0.002])
        if low_ratio < ORDERED_PT_TOLERANCE * min_ratio:
            scales[harder] = scales[softer] / min_ratio
    means = np.nanmean(pt, axis=1)
    mean_visible_pt = np.mean((scales * means)[is_visible]) if is_visible.any() else 1.0
    return np.where(is_visible, scales, mean_visible_pt / means)


def _infer_unit_scales(particles: list[Particle], pt: Floats) -> Floats:
    """Return MEV for the particles in MeV if others are in GeV, and otherwise 1."""
    # A large ratio alone is no evidence: a 550 GeV jet may accompany a 10 GeV muon.
    quantiles = np.full((len(particles), 2), np.nan)
    for index, (particle, values) in enumerate(zip(particles, pt, strict=True)):
        if particle.calibrations.keys() & MOMENTUM_ROLES and (values > 0).any():
            quantiles[index] = np.quantile(values[values > 0], [0.5, 0.9])
    medians, tails = quantiles.T
    is_mev = tails > MAX_PT_GEV
    is_gev = medians < max(MIN_PT_MEV, min(medians[is_mev], default=0) / MAX_PT_RATIO)
    return np.where(is_mev & (is_gev & ~is_mev).any(), MEV, 1.0)


def _scale_momenta(particle: Particle, factor: float) -> Particle:
    calibrations = dict(particle.calibrations)
    for role in calibrations.keys() & (MOMENTUM_ROLES + MASS_ROLES):
        column, scale, offset = calibrations[role]
        calibrations[role] = ColumnCalibration(column, factor * scale, factor * offset)
    return replace(particle, calibrations=calibrations)
