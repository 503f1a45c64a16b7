"""Synthetic events whose posterior has a symmetry, stored as different experiments store theirs.

A problem is a pair of functions. One draws a table from a single density, and the other computes
the logits from that table alone, which makes the posterior exact. This module does not use
seplimit's kinematics, so that the problems test those independently.
"""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
from collisions import compute_peak, draw_objects, tabulate_objects
from numpy.linalg import norm
from scipy.special import expit

KAON_MASS = 493.677  # MeV
PION_MASS = 139.570  # MeV
SAMPLE_COUNT = 48
IMAGE_SIZE = 12
CONSTITUENT_COUNT = 20
MIXED_VARIABLE_COUNT = 60


def tabulate_vectors(pattern, vectors, axes="XYZ"):
    return {pattern.format(axis): vectors[:, index] for index, axis in enumerate(axes)}


def get_vectors(table, pattern, axes="XYZ"):
    return table[[pattern.format(axis) for axis in axes]].to_numpy()


def tabulate_lists(lengths, **fields):
    """Return an Arrow-backed list column for each field, from its concatenated elements."""
    offsets = np.append(0, np.cumsum(lengths))
    return {
        name: pd.arrays.ArrowExtensionArray(pa.LargeListArray.from_arrays(offsets, values))
        for name, values in fields.items()
    }


def pad_lists(table, *names, min_length=1):
    """Return the list columns as arrays of shape (events, longest list), padded with NaN."""
    columns = [pa.chunked_array(pa.array(table[name])).combine_chunks() for name in names]
    lengths = columns[0].value_lengths().to_numpy()
    is_present = np.arange(lengths.max(initial=min_length)) < lengths[:, None]
    padded = np.full((len(names), *is_present.shape), np.nan)
    for field, column in zip(padded, columns, strict=True):
        field[is_present] = column.flatten()
    return padded


def normalize_vectors(vectors):
    return vectors / norm(vectors, axis=1, keepdims=True)


def compute_delta_phi(first, second):
    return np.pi - np.abs(np.pi - np.abs(first - second))


def make_momenta(pt, eta, phi):
    return pt[:, None] * np.column_stack([np.cos(phi), np.sin(phi), np.sinh(eta)])


def make_four_momenta(momenta, mass):
    return np.column_stack([np.hypot(norm(momenta, axis=1), mass), momenta])


def compute_mass(four_momenta):
    return np.sqrt(four_momenta[:, 0] ** 2 - np.square(four_momenta[:, 1:]).sum(axis=1))


def boost_momenta(four_momenta, frame, sign):
    """Boost out of the rest frame of `frame` if `sign` is 1, and into it if `sign` is -1."""
    mass = compute_mass(frame)
    direction = sign * frame[:, 1:]
    energy = (frame[:, 0] * four_momenta[:, 0] + np.vecdot(direction, four_momenta[:, 1:])) / mass
    coefficient = (four_momenta[:, 0] + energy) / (frame[:, 0] + mass)
    return np.column_stack([energy, four_momenta[:, 1:] + coefficient[:, None] * direction])


def draw_decay(parent, first_mass, second_mass, rng):
    """Return the four-momenta of both daughters of an isotropic decay."""
    mass = compute_mass(parent)
    energy = (mass**2 + first_mass**2 - second_mass**2) / (2 * mass)
    direction = normalize_vectors(rng.normal(size=(len(parent), 3)))
    momenta = np.sqrt(energy**2 - first_mass**2)[:, None] * direction
    first = boost_momenta(np.column_stack([energy, momenta]), parent, 1)
    return first, parent - first


def draw_forward_momenta(event_count, rng):
    """Draw momenta in MeV within the acceptance of a forward spectrometer."""
    pt = 1500 + rng.exponential(3000, event_count)
    return make_momenta(pt, *rng.uniform((2, -np.pi), (4.5, np.pi), (event_count, 2)).T)


def draw_displaced_vertices(event_count, rng):
    momenta = draw_forward_momenta(event_count, rng)
    primary = rng.normal((0.8, -0.2, 0), (0.04, 0.04, 45), (event_count, 3))
    deflection = rng.lognormal(np.log(0.005), 0.8, (event_count, 1)) * rng.normal(
        size=primary.shape
    )
    length = 1 + rng.exponential(9, (event_count, 1))
    secondary = primary + length * (normalize_vectors(momenta) + deflection)
    return pd.DataFrame(
        tabulate_vectors("B_P{}", momenta)
        | tabulate_vectors("B_OWNPV_{}", primary)
        | tabulate_vectors("B_ENDVERTEX_{}", secondary)
    )


def compute_pointing_logits(table):
    flight = get_vectors(table, "B_ENDVERTEX_{}") - get_vectors(table, "B_OWNPV_{}")
    directions = map(normalize_vectors, (flight, get_vectors(table, "B_P{}")))
    return -2.7 * np.log(norm(np.cross(*directions), axis=1))


def draw_tracks_near_vertex(event_count, rng):
    """Draw a vertex in cm, and the momentum and first hit of a nearby track."""
    vertex = rng.normal(0, (0.3, 0.3, 5), (event_count, 3))
    direction = normalize_vectors(rng.normal(size=vertex.shape))
    displacement = rng.lognormal(np.log(0.1), 0.8, (event_count, 1)) * rng.normal(size=vertex.shape)
    point = vertex + displacement + rng.uniform(2, 6, (event_count, 1)) * direction
    momenta = (0.3 + rng.exponential(1, (event_count, 1))) * direction
    return pd.DataFrame(
        tabulate_vectors("vtx.{}", vertex, "xyz")
        | tabulate_vectors("firstHit.{}", point, "xyz")
        | tabulate_vectors("track.p{}", momenta, "xyz")
    )


def compute_impact_parameter_logits(table):
    vertex, point, momenta = (
        get_vectors(table, pattern, "xyz") for pattern in ("vtx.{}", "firstHit.{}", "track.p{}")
    )
    return 2 * np.log(norm(np.cross(point - vertex, normalize_vectors(momenta)), axis=1))


def draw_kaon_pion_pairs(event_count, rng):
    mass = rng.uniform(1800, 1930, event_count)
    parent = make_four_momenta(draw_forward_momenta(event_count, rng), mass)
    kaon, pion = draw_decay(parent, KAON_MASS, PION_MASS, rng)
    return pd.DataFrame(
        tabulate_vectors("K_P{}", kaon[:, 1:]) | tabulate_vectors("pi_P{}", pion[:, 1:])
    )


def compute_kaon_pion_logits(table):
    kaon = make_four_momenta(get_vectors(table, "K_P{}"), KAON_MASS)
    pion = make_four_momenta(get_vectors(table, "pi_P{}"), PION_MASS)
    return 6 * compute_peak(compute_mass(kaon + pion), 1865, 10)


def draw_lepton_pairs(event_count, rng):
    """Draw a resonance's decay to two bosons, and each boson's to two massless leptons."""
    momenta = rng.normal(0, (30, 30, 200), (event_count, 3))
    parent = make_four_momenta(momenta, 220 + rng.exponential(80, event_count))
    bosons = draw_decay(parent, *rng.normal(91, 2.5, (2, event_count)), rng)
    leptons = [lepton for boson in bosons for lepton in draw_decay(boson, 0, 0, rng)]
    columns = {}
    for number, lepton in enumerate(leptons, 1):
        _, px, py, pz = lepton.T
        pt = np.hypot(px, py)
        fields = np.column_stack([pt, np.arcsinh(pz / pt), np.arctan2(py, px)])
        columns |= tabulate_vectors(f"l{number}_{{}}", fields, ("pt", "eta", "phi"))
    return pd.DataFrame(columns)


def compute_helicity_logits(table):
    """Use each pair's helicity angle, and the angle between the two decay planes."""
    fields = table.to_numpy().T.reshape(4, 3, -1)
    leptons = [make_four_momenta(make_momenta(*lepton), 0) for lepton in fields]
    parent = sum(leptons)
    leptons = [boost_momenta(lepton, parent, -1) for lepton in leptons]
    cosines = []
    normals = []
    for first, second in (leptons[:2], leptons[2:]):
        boson = first + second
        direction = normalize_vectors(boost_momenta(first, boson, -1)[:, 1:])
        cosines.append(np.vecdot(direction, normalize_vectors(boson[:, 1:])))
        normals.append(normalize_vectors(np.cross(first[:, 1:], second[:, 1:])))
    return 2 * np.vecdot(*normals) ** 2 - 2.8 * np.square(cosines).sum(axis=0)


def draw_charged_leptons(event_count, rng):
    table = tabulate_objects(draw_objects(4, event_count, rng), "lep_{field}_{index}")
    for index in range(4):
        table[f"lep_charge_{index}"] = rng.choice([-1, 1], event_count)
        table[f"lep_type_{index}"] = rng.choice([11, 13], event_count)
    return table


def compute_same_flavour_logits(table):
    pt, eta, phi, charge, flavour = (
        get_vectors(table, f"lep_{field}_{{}}", range(4)).T
        for field in ("pt", "eta", "phi", "charge", "type")
    )
    peaks = []
    for i, j in combinations(range(4), 2):
        mass = np.sqrt(2 * pt[i] * pt[j] * (np.cosh(eta[i] - eta[j]) - np.cos(phi[i] - phi[j])))
        is_eligible = (charge[i] != charge[j]) & (flavour[i] == flavour[j])
        peaks.append(is_eligible * compute_peak(mass, 91, 12))
    return 6 * np.max(peaks, axis=0)


def draw_pulses(event_count, rng):
    """Draw a scintillator's waveforms, with a fast and a slow component at a random offset."""
    offset, amplitude, slow_fraction = rng.uniform(
        (3, 60, 0.05), (26, 300, 0.3), (event_count, 3)
    ).T.astype(np.float32)[..., None]
    delay = np.maximum(np.arange(SAMPLE_COUNT, dtype=np.float32) - offset, 0)
    decay = (1 - slow_fraction) * np.exp(-delay / 1.5) + slow_fraction * np.exp(-delay / 9)
    samples = amplitude * -np.expm1(-delay / 0.8) * decay
    samples += 2 * rng.standard_normal(samples.shape, np.float32)
    return pd.DataFrame(samples).add_prefix("adc_")


def compute_tail_logits(table):
    """Use the charge from 4 to 15 samples after the maximum, as a fraction of the total."""
    samples = table.to_numpy(float)
    delay = np.arange(SAMPLE_COUNT) - samples.argmax(axis=1, keepdims=True)
    tail, total = (samples.sum(axis=1, where=(start <= delay) & (delay < 16)) for start in (4, -2))
    return 45 * tail / np.maximum(total, 1)


def draw_calorimeter_images(event_count, rng):
    """Draw two overlapping showers at a random position, above noise."""
    center = rng.uniform(2, IMAGE_SIZE - 3, (2, event_count))
    separation = rng.normal(0, 1.1, center.shape)
    energies = rng.lognormal(3, 0.4, event_count) * rng.uniform(0.3, 1, center.shape)
    images = 0.3 * rng.standard_normal((event_count, IMAGE_SIZE, IMAGE_SIZE), np.float32)
    for position, energy in zip((center, center + separation), energies, strict=True):
        rows, columns = compute_peak(np.arange(IMAGE_SIZE), position[..., None], 0.7)
        images += np.einsum("e,ei,ej->eij", energy, rows, columns, dtype="f4", casting="same_kind")
    names = [f"cell_{row}_{column}" for row, column in np.ndindex(IMAGE_SIZE, IMAGE_SIZE)]
    return pd.DataFrame(images.reshape(event_count, -1), columns=names, copy=False)


def compute_shower_shape_logits(table):
    """Use the energy of the 3×3 cells around the maximum, as a fraction of that of the 5×5."""
    cells = table.to_numpy(float)
    center = np.divmod(cells.argmax(axis=1), IMAGE_SIZE)
    rows, columns = np.abs(np.arange(IMAGE_SIZE) - np.array(center)[..., None])
    images = cells.reshape(-1, IMAGE_SIZE, IMAGE_SIZE)
    core, total = (
        np.vecdot(rows <= radius, np.matvec(images, columns <= radius)) for radius in (1, 2)
    )
    return -25 * core / np.maximum(total, 1)


def draw_padded_constituents(event_count, rng):
    """Draw pT-ordered constituents around two axes, relative to their pT-weighted center."""
    shape = event_count, CONSTITUENT_COUNT
    is_present = np.arange(CONSTITUENT_COUNT) < rng.integers(6, shape[1] + 1, (event_count, 1))
    pt = -np.sort(-(1 + 30 * rng.standard_exponential(shape, np.float32)) * is_present)
    width = rng.lognormal(np.log(0.05), 0.4, (event_count, 1)).astype(np.float32)
    is_second_prong = rng.random(shape, np.float32) < 0.4
    fields = {"pt": pt}
    for name in ("deta", "dphi"):
        angle = width * rng.standard_normal(shape, np.float32)
        angle += is_second_prong * 0.2 * rng.standard_normal((event_count, 1), np.float32)
        fields[name] = np.where(is_present, angle - np.average(angle, 1, pt, keepdims=True), 0)
    return pd.DataFrame(
        {
            f"c{index}_{name}": values[:, index]
            for index in range(CONSTITUENT_COUNT)
            for name, values in fields.items()
        }
    )


def compute_correlator_logits(table):
    """Use D₂, the three-point energy correlator over the cube of the two-point one."""
    pt, eta, phi = table.to_numpy().reshape(len(table), -1, 3).transpose(2, 0, 1).copy()
    fraction = pt / pt.sum(axis=1, keepdims=True)
    distance = np.sqrt(sum(np.square(angle[:, None] - angle[..., None]) for angle in (eta, phi)))
    weighted = fraction[..., None] * distance
    two_point = np.einsum("eij,ej->e", weighted, fraction) / 2
    three_point = np.einsum("eij,eji->e", weighted @ weighted, weighted) / 6
    return -5 * np.log(three_point / two_point**3, dtype=float)


def draw_track_lists(event_count, rng):
    """Draw unsorted tracks, which may be none, with impact parameters and their uncertainties."""
    lengths = rng.negative_binomial(5, 0.4, event_count)
    track_count = lengths.sum()
    pt = 0.5 + rng.exponential(4, track_count)
    uncertainty = np.hypot(0.01, 0.06 / pt) * rng.lognormal(0, 0.3, track_count)
    is_displaced = rng.random(track_count) < 0.25
    d0 = rng.normal(0, uncertainty) + is_displaced * rng.exponential(0.15, track_count)
    z0 = rng.normal(0, 0.2, track_count)
    return pd.DataFrame(
        tabulate_lists(lengths, trk_pt=pt, trk_d0=d0, trk_d0Err=uncertainty, trk_z0=z0)
    )


def compute_track_counting_logits(table):
    """Use the second largest impact parameter significance of the tracks above 1 GeV."""
    pt, d0, uncertainty = pad_lists(table, "trk_pt", "trk_d0", "trk_d0Err", min_length=2)
    significance = np.where(pt > 1, d0 / uncertainty, 0).clip(0)
    return 3 * np.log1p(np.sort(significance)[:, -2])


def draw_hit_lists(event_count, rng, length_factor=1):
    """Draw a cluster of hits, elongated along a random direction, anywhere in a drift chamber."""
    lengths = length_factor * (4 + rng.negative_binomial(4, 0.25, event_count))
    center = rng.uniform(-30, 30, (event_count, 3))
    axis = normalize_vectors(rng.normal(size=center.shape)) * rng.gamma(3, 1.5, (event_count, 1))
    positions = rng.normal(center.repeat(lengths, axis=0), 2)
    positions += rng.normal(size=(len(positions), 1)) * axis.repeat(lengths, axis=0)
    fields = tabulate_vectors("hit_{}", positions, "xyz")
    charge = rng.gamma(3, 40, len(positions))
    return pd.DataFrame(tabulate_lists(lengths, **fields, hit_charge=charge))


def compute_elongation_logits(table):
    """Use the anisotropy of the hits' charge-weighted covariance."""
    fields = np.nan_to_num(pad_lists(table, "hit_charge", "hit_x", "hit_y", "hit_z"), copy=False)
    weights = (fields[0] / fields[0].sum(axis=1, keepdims=True))[:, None]
    positions = fields[1:].transpose(1, 0, 2)
    positions = positions - (weights * positions).sum(axis=2, keepdims=True)
    covariance = (weights * positions) @ positions.mT
    return 12 * np.square(covariance).sum(axis=(1, 2)) / np.linalg.trace(covariance) ** 2


def draw_muons_and_jets(event_count, rng):
    columns = {}
    for name, mean_count, min_pt in (("Muon", 1.3, 10), ("Jet", 4, 25)):
        lengths = rng.poisson(mean_count, event_count)
        size = lengths.sum()
        fields = {
            f"{name}_pt": min_pt + rng.exponential(35, size),
            f"{name}_eta": rng.normal(0, 1.1, size),
            f"{name}_phi": rng.uniform(-np.pi, np.pi, size),
        }
        columns |= tabulate_lists(lengths, **fields)
    return pd.DataFrame(columns).assign(
        MET_pt=rng.gamma(2, 25, event_count),
        MET_phi=rng.uniform(-np.pi, np.pi, event_count),
        PV_npvs=rng.poisson(30, event_count),
    )


def compute_isolation_logits(table):
    """Use the smallest ΔR of a muon and a jet, and the smallest Δφ of a jet and the MET."""
    muon_eta, muon_phi = pad_lists(table, "Muon_eta", "Muon_phi")[..., None]
    jet_eta, jet_phi = pad_lists(table, "Jet_eta", "Jet_phi")
    delta_phi = compute_delta_phi(muon_phi, jet_phi[:, None])
    delta_r = np.sqrt((muon_eta - jet_eta[:, None]) ** 2 + delta_phi**2)
    met_delta_phi = compute_delta_phi(jet_phi, table[["MET_phi"]].to_numpy())
    min_delta_r = np.fmin.reduce(delta_r, axis=(1, 2), initial=5)
    min_delta_phi = np.fmin.reduce(met_delta_phi, axis=1, initial=np.pi)
    met_term = np.tanh(min_delta_phi / 0.6) * np.sqrt(table["MET_pt"].to_numpy())
    return 3.5 * expit((min_delta_r - 1) / 0.15) + 0.45 * met_term


def draw_neutrinos(event_count, rng):
    return pd.DataFrame(
        {
            "baseline_km": rng.uniform(50, 400, event_count),
            "E_nu_MeV": 1.8 + rng.gamma(3, 0.8, event_count),
            "vertex_r": 6 * np.cbrt(rng.random(event_count)),
            "cos_zenith": rng.uniform(-1, 1, event_count),
            "n_hits": rng.poisson(300, event_count),
        }
    )


def compute_oscillation_logits(table):
    """Use a splitting of 5 × 10⁻⁴ eV², for which 90% of the events span about 20 periods."""
    phase = 1267 * 5e-4 * table["baseline_km"] / table["E_nu_MeV"]
    return 6 * np.sin(phase.to_numpy()) ** 2


def draw_mixed_variables(event_count, rng):
    """Draw correlated normal variables with different scales."""
    size = MIXED_VARIABLE_COUNT
    mixing = np.eye(size) + np.random.default_rng(size).normal(0, 0.07, (size, size))
    x = rng.normal(size=(event_count, size)) @ (mixing * np.geomspace(0.1, 100, size))
    return pd.DataFrame(x, copy=False).add_prefix("var")


def compute_projection_logits(table):
    size = MIXED_VARIABLE_COUNT
    directions = np.linalg.qr(np.random.default_rng(3).normal(size=(size, 3))).Q
    first, second, third = (table.to_numpy() / np.geomspace(0.1, 100, size) @ directions).T
    return 2 * np.tanh(1.5 * first * second) + 1.8 * np.cos(2 * third)


DEFINITIONS = {
    "pointing angle": (draw_displaced_vertices, compute_pointing_logits),
    "impact parameter": (draw_tracks_near_vertex, compute_impact_parameter_logits),
    "Kπ peak from momenta": (draw_kaon_pion_pairs, compute_kaon_pion_logits),
    "helicity angles": (draw_lepton_pairs, compute_helicity_logits),
    "opposite-charge same-flavour pair": (draw_charged_leptons, compute_same_flavour_logits),
    "pulse tail, 48 samples": (draw_pulses, compute_tail_logits),
    "shower shape, 12×12 cells": (draw_calorimeter_images, compute_shower_shape_logits),
    "energy correlators, 20 padded": (draw_padded_constituents, compute_correlator_logits),
    "list of tracks": (draw_track_lists, compute_track_counting_logits),
    "list of hits": (draw_hit_lists, compute_elongation_logits),
    "lists of muons and jets, and MET": (draw_muons_and_jets, compute_isolation_logits),
    "oscillation in L/E": (draw_neutrinos, compute_oscillation_logits),
    "3 directions among 60": (draw_mixed_variables, compute_projection_logits),
}
