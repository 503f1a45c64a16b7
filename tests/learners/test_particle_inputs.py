"""Which columns are particles, and the table of normal scores."""

import numpy as np
import pandas as pd
import pytest
from collisions import draw_objects, tabulate_objects
from scipy.special import ndtri
from scipy.stats import rankdata
from structured import tabulate_lists

from seplimit.data.sample import Sample
from seplimit.learners.particle_inputs import ABSENT_SCORE, NormalScoreTable, ParticleStructure


@pytest.mark.parametrize(
    "transform",
    [np.sinh, lambda z: np.exp(4 * z), lambda z: 1.1157 + 0.001 * z],
    ids=["signed", "many decades", "narrow"],
)
def test_table_approximates_exact_normal_scores(transform):
    values = transform(np.random.default_rng(0).normal(size=5000)).astype(np.float32)
    expected = ndtri(rankdata(values) / 5001)
    table = NormalScoreTable.fit(values)
    assert np.abs(table(values) - expected)[abs(expected) < 1.8].max() < 0.1
    assert table(np.array([np.nan])) == ABSENT_SCORE


def test_summaries_of_lists_are_not_particles():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 300)
    pt, eta, phi = (field[0] for field in draw_objects(1, lengths.sum(), rng)[:3])
    table = pd.DataFrame(tabulate_lists(lengths, part_pt=pt, part_eta=eta, part_phi=phi))
    assert ParticleStructure.find(Sample.from_arrays(table, np.arange(300) % 2)) is None


@pytest.mark.parametrize(("slot_count", "expected_count"), [(20, 20), (30, 8)])
def test_long_padded_list_gives_only_leading_particles(slot_count, expected_count):
    objects = draw_objects(slot_count, 300, np.random.default_rng(0), absent_fraction=0.3)
    table = tabulate_objects(objects, "part_{field}[{index}]").fillna(0)
    structure = ParticleStructure.find(Sample.from_arrays(table, np.arange(300) % 2))
    assert len(structure.particles) == expected_count
