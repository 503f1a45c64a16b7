"""Detection of vectors by names and by values, and their conversion to components."""

import numpy as np
import problems
import pytest

from seplimit.kinematics.vector_detection import find_vectors


def detect_kinds(names):
    x = np.random.default_rng(0).normal(size=(100, len(names)))
    return [(vector.kind, vector.columns) for vector in find_vectors(x, names)]


@pytest.mark.parametrize(
    ("names", "expected_kind"),
    [
        ("B_PX B_PY B_PZ", "momentum"),
        ("Sigma_TRUEP_X Sigma_TRUEP_Y Sigma_TRUEP_Z", "momentum"),
        ("fPx fPy fPz", "momentum"),
        ("lep1px lep1py lep1pz", "momentum"),
        ("mom[0] mom[1] mom[2]", "momentum"),
        ("B_ENDVERTEX_X B_ENDVERTEX_Y B_ENDVERTEX_Z", "position"),
        ("fPosX fPosY fPosZ", "position"),
        ("IPX IPY IPZ", "position"),
        ("stop_x stop_y stop_z", "position"),
        ("x_1 y_1 z_1", "position"),
        ("vtx_0 vtx_1 vtx_2", "position"),
        ("core_x core_y", "position"),
        ("trk_dir_x trk_dir_y trk_dir_z", "direction"),
    ],
)
def test_cartesian_names_give_kind(names, expected_kind):
    assert detect_kinds(names.split()) == [(expected_kind, tuple(range(len(names.split()))))]


@pytest.mark.parametrize(
    "names", ["PV_XERR PV_YERR PV_ZERR", "x0 x1 x2 y", "pos_0 pos_1 pos_2 pos_3", "tau_phi tau_z"]
)
def test_other_names_are_not_vectors(names):
    assert detect_kinds(names.split()) == []


def test_angular_coordinates_give_equal_directions():
    px, py, pz = expected = np.random.default_rng(0).normal(size=(3, 200))
    pt, phi, norm = np.hypot(px, py), np.arctan2(py, px), np.linalg.norm(expected, axis=0)
    theta = np.arctan2(pt, pz)
    layouts = [
        ({"B_pt": pt, "B_eta": np.arcsinh(pz / pt), "B_phi": phi}, expected),
        ({"hit_r": pt, "hit_phi": phi, "hit_z": pz}, expected),
        ({"mu_p": norm, "mu_theta": theta, "mu_phi": phi}, expected),
        ({"zenith": np.degrees(theta), "azimuth": np.degrees(phi)}, expected / norm),
        ({"src_ra": np.degrees(phi) % 360, "src_dec": 90 - np.degrees(theta)}, expected / norm),
    ]
    for columns, components in layouts:
        x = np.column_stack([*columns.values()])
        (vector,) = find_vectors(x, list(columns))
        np.testing.assert_allclose(vector.compute_components(x), components, atol=1e-5)


def test_sentinels_and_non_finite_values_are_absent():
    x = np.array([[1, 1, 1], [-999, -999, -999], [np.inf, 0, 1], [1e300, 0, 1], [0, 0, 0]])
    (vector,) = find_vectors(x, ["vx", "vy", "vz"])
    assert np.isnan(vector.compute_components(x)[1]).tolist() == [False, True, True, True, False]


def test_repeated_vertex_is_found_once():
    x = np.tile(np.random.default_rng(0).normal(size=(100, 3)), 2)
    names = [f"{particle}_OWNPV_{axis}" for particle in "BK" for axis in "XYZ"]
    assert [vector.columns for vector in find_vectors(x, names)] == [(0, 1, 2)]


@pytest.mark.parametrize("name", ["pointing angle", "impact parameter"])
def test_unnamed_vectors_are_found_beside_other_columns(name):
    rng = np.random.default_rng(0)
    x = np.c_[rng.exponential(size=3000), problems.draw_events(name, 3000, 0)[0]]
    assert [vector.columns[0] for vector in find_vectors(x, range(10))] == [1, 4, 7]


@pytest.mark.parametrize("name", [*problems.PLAIN, *problems.INTRICATE])
def test_generic_columns_are_not_vectors(name):
    x = problems.draw_events(name, 2000, 0)[0]
    assert find_vectors(x, range(x.shape[1])) == []
