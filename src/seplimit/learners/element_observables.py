"""Observables of weighted points that depend neither on their order nor on their origin.

The sums over partners are the two- and three-point energy correlators, and each element's share
of them. Events of one length are computed together, so nothing is padded. An exported model
pads instead, with elements of zero weight.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.learners.element_geometry import DERIVED_FIELD_NAME, MAX_MAGNITUDE
from seplimit.utils.batching import split_into_batches

# Only the heaviest elements are partners, so that the time is linear in the length of a list.
MAX_PAIR_PARTNER_COUNT = 64
MAX_TRIPLE_PARTNER_COUNT = 32
BLOCK_ELEMENT_COUNT = 4096  # keeps the distances of a block in the CPU cache
TINY = 1e-30
FAR = 2**20  # beyond any distance, in units of the radius
EXPONENTS = np.array([0.5, 1, 2], np.float32)[:, None, None]  # of the distances in the correlators
HASH_SCALE = 1e5  # spreads even a narrow field over many periods of the hash
HASH_WEIGHT = 2.0**-25  # below the resolution of a weight in single precision
MOMENT_TOLERANCE = (
    1e-9  # in units of the radius; a smaller second or third moment is rounding noise
)


class Observables(NamedTuple):
    """The observables of a block of events of one length.

    Attributes
    ----------
    magnitudes, offsets : float32 arrays of shape (observables, events, length)
        Non-negative observables of each element, and signed ones of the order of 1.
    summaries : array of shape (events, observables)
        Observables of each event.
    """

    magnitudes: Floats
    offsets: Floats
    summaries: Floats


def iterate_blocks(offsets: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Group the non-empty events by their length.

    Parameters
    ----------
    offsets : array of shape (events + 1,)
        The index of each event's first element.

    Yields
    ------
    events : array of shape (block size,)
        Indices of events of one length.
    elements : array of shape (block size, length)
        The indices of their elements.
    """
    lengths = np.diff(offsets)
    for length in np.unique(lengths[lengths > 0]):
        block_size = -(-BLOCK_ELEMENT_COUNT // length)
        for events in split_into_batches(np.flatnonzero(lengths == length), block_size):
            yield events, offsets[events, None] + np.arange(length)


def sort_elements(collection: ListCollection, weights: Floats) -> Ints:
    """Order the elements of each event by decreasing weight.

    Parameters
    ----------
    collection
        The events.
    weights : array of shape (elements,)
        The weights.

    Returns
    -------
    array of shape (elements,)
        A permutation, by `compute_sort_keys`.
    """
    keys = compute_sort_keys(collection.names, collection.values, weights)
    order = np.empty(len(weights), np.intp)
    for _, elements in iterate_blocks(collection.offsets):
        order[elements] = elements[:, :1] + np.argsort(keys[elements])
    return order


def compute_sort_keys(names: Sequence[str], values: Floats, weights: Floats) -> Floats:
    """Compute keys that increase as the weights decrease.

    Parameters
    ----------
    names
        The name of each field.
    values : array of shape (..., fields)
        The elements. A hash of their stored fields breaks ties, so their order has no effect.
    weights : array of shape (...)
        Non-negative weights.

    Returns
    -------
    array of the shape of `weights`
        The keys. They use floating-point arithmetic on single-precision values alone, which an
        exported model reproduces.
    """
    factors = HASH_SCALE * np.sqrt(np.arange(len(names)) + np.pi)
    is_stored = np.array([name != DERIVED_FIELD_NAME for name in names], float)
    phases = np.where(np.abs(values) < MAX_MAGNITUDE, values, 0).astype(np.float32) * factors
    hashes = (phases - np.floor(phases)) @ (is_stored * HASH_WEIGHT / len(names))
    return weights.astype(np.float32) * (hashes - 1)


def compute_observables(weights: Floats, positions: Floats, *, has_azimuth: bool) -> Observables:
    """Compute the observables of events of one length.

    Parameters
    ----------
    weights : array of shape (events, length)
        Weights in decreasing order. An element of zero weight affects no other.
    positions : array of shape (events, length, dimensions)
        The positions, which may have no dimensions. NaN is read as the leading position.
    has_azimuth
        Whether the last coordinate has a period of 2π.

    Returns
    -------
    Observables
        The same observables for any length.
    """
    total = weights.sum(axis=1, keepdims=True)
    fractions = weights / (total + TINY)
    summaries = [total, fractions[:, :1], (fractions * fractions).sum(axis=1, keepdims=True)]
    single_fractions = fractions.astype(np.float32)[None]
    if not (dimension_count := positions.shape[2]):
        return Observables(single_fractions, single_fractions[:0], np.hstack(summaries))

    offsets = positions - positions[:, :1]
    offsets = np.where(np.isnan(offsets), 0, offsets)
    if has_azimuth:
        offsets = wrap_azimuth(offsets)
    center = fractions[:, None] @ offsets
    offsets -= center
    variances, axes = np.linalg.eigh((offsets * fractions[..., None]).mT @ offsets)
    total_variance = variances.sum(axis=1, keepdims=True)
    variances *= variances > MOMENT_TOLERANCE * total_variance
    summaries += [(center + positions[:, :1])[:, 0], variances]
    if has_azimuth and dimension_count == 2:
        summaries.append(_compute_squared_mass(weights, offsets))

    # In units of the radius, powers of the distances fit single precision.
    radius = np.sqrt(total_variance) + TINY
    scaled = offsets / radius[..., None]
    aligned = scaled @ axes
    skews = fractions[:, None] @ (aligned * aligned * aligned)
    aligned *= np.sign(skews + MOMENT_TOLERANCE * aligned[:, :1])
    coordinates = np.concatenate([aligned, scaled], axis=2).clip(-1e4, 1e4).astype(np.float32)
    coordinates = np.ascontiguousarray(np.moveaxis(coordinates, 2, 0), like=weights)
    radius, unaligned = radius.astype(np.float32), coordinates[dimension_count:]
    distances = _compute_distances(unaligned, radius if has_azimuth else None)

    # The distance to the nearest heavier element is large for the core of each cluster.
    ranks = np.cumsum(np.ones_like(single_fractions[:, :1]), axis=2) * np.float32(2 * FAR)
    bounds = ranks[..., None, :MAX_PAIR_PARTNER_COUNT] - (ranks[..., None] - FAR)  # < 0 if heavier
    isolation = np.maximum(distances, bounds).min(axis=3)
    isolation = np.where(isolation < FAR, isolation * radius, np.nan)
    axis_distances = np.sqrt(np.square(unaligned).sum(axis=0, keepdims=True))
    shares, correlators = _compute_correlators(distances, single_fractions, radius)
    magnitudes = [single_fractions, axis_distances * radius, distances[..., 0] * radius]
    return Observables(
        np.concatenate([*magnitudes, isolation, isolation * single_fractions, *shares]),
        np.arcsinh(coordinates),
        np.hstack([*summaries, correlators.T]),
    )


def wrap_azimuth(differences: Floats) -> Floats:
    """Reduce the last coordinate of differences of positions to [−π, π].

    Parameters
    ----------
    differences : array of shape (..., dimensions)
        The differences, with φ last.

    Returns
    -------
    array
        The shortest equivalent differences.
    """
    frequencies = np.eye(differences.shape[-1])[-1] / (2 * np.pi)
    return differences - 2 * np.pi * np.round(differences * frequencies)


def _compute_correlators(
    distances: Floats, fractions: Floats, radius: Floats
) -> tuple[list[Floats], Floats]:
    """Return each element's shares, and each event's totals, with `EXPONENTS` on the first axis."""
    powers = np.concatenate([np.sqrt(distances), distances, distances * distances])
    pair_sums = (powers @ fractions[..., :MAX_PAIR_PARTNER_COUNT, None])[..., 0]
    count = MAX_TRIPLE_PARTNER_COUNT
    terms = powers[..., :count] * fractions[..., None, :count]
    triple_sums = _sum_products(terms @ powers[..., :count, :count], terms)
    pair_total, triple_total = (_sum_products(sums, fractions) for sums in (pair_sums, triple_sums))
    ratio = triple_total / (pair_total * pair_total * pair_total + TINY)
    units = radius**EXPONENTS
    pair_total = pair_total * units[..., 0]
    shares = [pair_sums * units, triple_sums / (pair_sums * pair_sums + TINY)]
    return shares, np.concatenate([pair_total, ratio, ratio * pair_total])


def _sum_products(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def _compute_distances(coordinates: Floats, radius: Floats | None) -> Floats:
    """Return the shape (1, events, length, partners). With `radius`, the last coordinate is φ."""
    points, partners = coordinates[..., None], coordinates[..., None, :MAX_PAIR_PARTNER_COUNT]
    squares = []
    for dimension in range(len(coordinates)):
        differences = points[dimension : dimension + 1] - partners[dimension : dimension + 1]
        if radius is not None and dimension == len(coordinates) - 1:
            differences = np.abs(differences)
            differences = np.minimum(differences, 2 * np.pi / radius[..., None] - differences)
        squares.append(differences * differences)
    return np.sqrt(reduce(np.add, squares))


def _compute_squared_mass(pt: Floats, offsets: Floats) -> Floats:
    """Return (E + pz)(E − pz) − px² − py² of the sum of massless particles, as one column."""
    light_cone = pt[:, None] @ np.exp(offsets[..., :1].clip(-20, 20) * np.array([1, -1]))
    transverse = pt[:, None] @ np.sin(offsets[..., 1:] + np.array([np.pi / 2, 0]))
    return np.multiply.reduce(light_cone, axis=2) - _sum_products(transverse, transverse)
