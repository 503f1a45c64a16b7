"""Expressions of vectors, evaluated by the reader, against the invariants' arrays."""

import numpy as np
import pandas as pd
import pytest

import seplimit
from seplimit.kinematics.vector_detection import find_vectors
from seplimit.kinematics.vector_formulas import generate_vector_formulas
from seplimit.kinematics.vector_invariants import list_vector_invariants


@pytest.mark.parametrize(
    "names",
    [
        "B_PX B_PY B_PZ pv.x pv.y pv.z sv_x sv_y sv_z",
        "B_pt B_eta B_phi hit_r hit_phi hit_z",
        "zenith azimuth core_x core_y met_x met_y",
    ],
)
def test_each_expression_matches_an_invariant(names, tmp_path):
    names = names.split()
    x = np.random.default_rng(0).uniform(0.1, 3, (40, len(names)))
    vectors = find_vectors(x, names)
    formulas = dict(generate_vector_formulas(vectors, names))
    assert len(formulas) > 20
    path = tmp_path / "events.parquet"
    pd.DataFrame(x, columns=names).assign(label=np.arange(40) % 2).to_parquet(path)
    evaluated = seplimit.read_events(path, label="label", variables=list(formulas)).x
    components = np.array([vector.compute_components(x) for vector in vectors])
    expected = np.vstack([item.evaluate(components) for item in list_vector_invariants(vectors)])
    for expression, description in formulas.items():
        is_close = np.isclose(expected, evaluated[expression], 1e-3, 1e-4)
        assert is_close.all(axis=1).any(), description
