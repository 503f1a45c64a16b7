"""Where the structure of vectors applies, and what its learner achieves."""

import pickle

import numpy as np
import pandas as pd
import problems
import pytest
from collisions import draw_objects, tabulate_objects
from hypothesis import given, settings
from hypothesis import strategies as st

from seplimit.data.sample import Sample
from seplimit.learners.base import TrainingSet
from seplimit.learners.kinematic_features import build_kinematic_networks
from seplimit.learners.vector_inputs import VectorStructure


def build_jobs(table, y):
    sample = Sample.from_arrays(table, y)
    structure = VectorStructure.find(sample)
    x = structure.build_features(sample.x, (), np.empty((len(y), 0), np.float32))
    training = TrainingSet.from_arrays(x, sample.y, None, None, seed=0)
    return build_kinematic_networks(structure, training, np.random.default_rng(0)), x


@pytest.mark.parametrize("name", ["pointing angle", "impact parameter"])
def test_first_selected_feature_orders_events_like_exact_ratio(name):
    table, y, logits = problems.PROBLEMS[name](3000, np.random.default_rng(0))
    jobs, x = build_jobs(table, y)
    transform = pickle.loads(pickle.dumps(jobs[0].network.transform))
    assert abs(pd.Series(logits).corr(pd.Series(transform(x)[:, 0]), "spearman")) > 0.99


@pytest.mark.parametrize(
    ("object_count", "fields", "is_expected"),
    [
        (3, ("pt", "eta", "phi"), False),
        (3, ("eta", "phi"), False),
        (3, ("px", "py", "pz"), True),
        (5, ("px", "py", "pz"), False),
        (1, ("px", "py", "pz"), False),
    ],
)
def test_momenta_alone_qualify_only_as_few_cartesian_vectors(object_count, fields, is_expected):
    objects = draw_objects(object_count, 200, np.random.default_rng(0))
    table = tabulate_objects(objects, "j{n}_{field}", fields)
    assert bool(VectorStructure.find(Sample.from_arrays(table, np.arange(200) % 2))) == is_expected


def test_restriction_keeps_complete_vectors():
    sample = Sample.from_arrays(*problems.draw_events("pointing angle", 200, 0))
    structure = VectorStructure.find(sample)
    assert structure.restrict({*range(8)}).columns == {*range(6)}
    assert structure.restrict({*range(5)}) is None


@settings(max_examples=8)
@given(
    st.sampled_from([20, 400]),
    st.sampled_from([np.nan, np.inf, -999, 0, 1e300]),
    st.sampled_from([0.1, 0.6, 1]),
)
def test_features_are_finite_for_arbitrary_values(event_count, special_value, fraction):
    rng = np.random.default_rng(0)
    names = [f"{prefix}{axis}" for prefix in ("a_p", "b_p", "pv_", "sv_") for axis in "xyz"]
    is_special = rng.random((event_count, 12)) < fraction * (np.arange(12) % 4 > 0)
    x = np.where(is_special, special_value, rng.normal(size=is_special.shape))
    jobs, x = build_jobs(pd.DataFrame(x, columns=names), np.arange(event_count) % 2)
    assert all(np.isfinite(job.network.transform(x)).all() for job in jobs)
