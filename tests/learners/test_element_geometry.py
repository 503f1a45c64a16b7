import numpy as np
import pytest

from seplimit.learners.element_geometry import Geometry, find_named_roles, find_uncertainties

POLAR_ROLES = {"pt": 0, "eta": 1, "phi": 2}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("part_pt part_deta part_dphi", POLAR_ROLES),
        ("pfcand_pt_log pfcand_etarel pfcand_phirel", POLAR_ROLES),
        ("Track.PT Track.Eta Track.Phi Track.ErrorPT", POLAR_ROLES),
        ("fPt fEta fPhi", POLAR_ROLES),
        ("jetpt jeteta jetphi", POLAR_ROLES),
        ("pt_trk eta_trk phi_trk", POLAR_ROLES),
        ("pT_GeV Δη Δφ", POLAR_ROLES),
        ("PX PY PZ E", {"px": 0, "py": 1, "pz": 2, "energy": 3}),
        ("hit_x_mm hit_y_mm hit_z_mm hit_t hit_edep", {"x": 0, "y": 1, "z": 2, "energy": 4}),
        ("trk_d0 trk_z0 trk_chi2", {}),
    ],
)
def test_roles_are_found_by_name(names, expected):
    assert find_named_roles(names.split()) == expected


def test_roles_are_found_by_values():
    rng = np.random.default_rng(0)
    phi = rng.uniform(-np.pi, np.pi, 2000)
    values = np.column_stack([phi, rng.exponential(size=2000), rng.normal(size=2000)])
    assert Geometry.find(["a", "b", "c"], values).fields == {"phi": 0, "energy": 1, "eta": 2}


def test_only_a_collected_charge_is_a_weight():
    rng = np.random.default_rng(0)
    assert Geometry.find(["charge"], rng.choice([-1.0, 1.0], (100, 1))).fields == {}
    assert Geometry.find(["charge"], rng.uniform(1, 2, (100, 1))).fields == {"energy": 0}


def test_conventions_give_equal_coordinates():
    rng = np.random.default_rng(0)
    pt, eta, phi = rng.lognormal(size=500), rng.normal(size=500), rng.uniform(-3, 3, 500)
    theta = 2 * np.arctan(np.exp(-eta))
    conventions = {
        "log_pt y phi": [np.log(pt), eta, phi],
        "pt theta phi": [pt, np.degrees(theta), np.degrees(phi)],
        "px py pz": [pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)],
    }
    for names, columns in conventions.items():
        values = np.column_stack(columns)
        weights, positions = Geometry.find(names.split(), values).compute_coordinates(values)
        np.testing.assert_allclose([weights, *positions.T], [pt, eta, phi], atol=1e-9)


def test_uncertainties_are_paired_with_their_values():
    names = ["trk_d0Err", "trk_d0", "trk_z0", "trk_sigma_z0", "trk_ptError"]
    assert find_uncertainties(names) == [(1, 0), (2, 3)]
