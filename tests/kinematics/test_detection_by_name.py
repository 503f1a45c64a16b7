"""Naming conventions of particle columns."""

import pytest

from seplimit.kinematics.detection_by_name import detect_by_name


@pytest.mark.parametrize(
    ("names", "label", "roles"),
    [
        ("jet_1_pt jet_1_eta jet_1_phi jet_11_pt", "jet_1", "pt eta phi"),
        ("Jet_pt[0] Jet_eta[0] Jet_phi[0] Jet_mass[0]", "Jet[0]", "pt eta phi mass"),
        ("lepPt lepEta lepPhi lepE", "lep", "pt eta phi energy"),
        ("pt1 eta1 phi1 m1", "object 1", "pt eta phi mass"),
        ("ptl2 etal2 phil2", "l2", "pt eta phi"),
        ("mu_PX mu_PY mu_PZ mu_PE", "mu", "px py pz energy"),
        ("p1x p1y p1z", "p1", "px py pz"),
        ("pi_p pi_cosTheta pi_phi", "pi", "momentum cos_theta phi"),
        ("cl_E cl_eta cl_phi", "cl", "momentum eta phi"),
        ("p_T(b) η(b) φ(b)", "(b)", "pt eta phi"),
        ("MET_px MET_py", "MET", "px py"),
        ("met met_phi", "met", "pt phi"),
        ("MissingET.MET MissingET.Phi MissingET.Eta", "MissingET", "pt phi"),
        ("missing_energy_magnitude missing_energy_phi", "missing_energy", "pt phi"),
        ("MET_x MET_y vertex_x vertex_y dphi_ll", "MET", "px py"),
    ],
)
def test_naming_conventions_are_recognized(names, label, roles):
    [particle] = detect_by_name(names.split())
    assert particle[:2] == (label, {role: column for column, role in enumerate(roles.split())})
