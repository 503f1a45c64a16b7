import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import make_shifted_gaussians
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import seplimit
from seplimit import InputError, JSDSelector


@pytest.fixture(scope="module")
def events():
    """Return a frame with a noise, a shifted and a text column, and the labels."""
    x, y = make_shifted_gaussians(600, [0, 2])
    is_barrel = np.random.default_rng(1).random(600) < np.where(y, 0.9, 0.1)
    x = x.assign(region=np.where(is_barrel, "barrel", "endcap")).set_axis(np.arange(600) * 3)
    return x, np.where(y, "s", "b")


def test_selection_equals_select(events):
    x, y = events
    weights = np.random.default_rng(2).uniform(0.5, 2, 600)
    groups = np.arange(600) // 2
    selector = JSDSelector(seed=3).set_output(transform="pandas")
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(selector.set_fit_request(sample_weight=True, groups=True))
        transformed = pipeline.fit_transform(x, y, sample_weight=weights, groups=groups)
    expected = seplimit.select(x, y, weights=weights, groups=groups, seed=3)
    assert selector.selection_.to_dict() == expected.to_dict()
    pd.testing.assert_frame_equal(transformed, x[["x2", "region"]])


@pytest.mark.parametrize("convert", [dict, pa.table])
def test_other_tables_keep_names(events, convert):
    x, y = events
    table = convert({name: column.to_numpy() for name, column in x.items()})
    selector = JSDSelector().fit(table, y)
    assert selector.get_feature_names_out().tolist() == ["x2", "region"]
    assert selector.transform(table).tolist() == x[["x2", "region"]].to_numpy().tolist()


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_check_estimator():
    check_estimator(JSDSelector(), on_skip=None)


@pytest.mark.parametrize("parameter", ["seed", "threads"])
def test_negative_parameter_raises(parameter):
    with pytest.raises(InputError, match=parameter):
        JSDSelector(**{parameter: -1}).fit(*make_shifted_gaussians(12, [1]))


def test_both_weight_parameters_raise():
    with pytest.raises(InputError, match="not both"):
        JSDSelector().fit(
            *make_shifted_gaussians(12, [1]), sample_weight=np.ones(12), weights=np.ones(12)
        )
