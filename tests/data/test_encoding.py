"""Encoding new events for a fitted model."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_shifted_gaussians

from seplimit import InputError, compare


def test_models_encode_categories_independently_of_batch():
    x, y = make_shifted_gaussians(2000, [0])
    x["region"] = np.where(y, "sr", np.where(x["x1"] > 0, "cr", "vr"))
    comparison = compare(x, y, methods=["bdt"])
    new_events = pd.DataFrame({"other": 1, "region": ["vr", "sr", "unseen"], "x1": 0.0})
    for model in (comparison.models["bdt"], comparison.limit.classifier):
        background, signal, unseen = model.predict_proba(new_events)[:, 1]
        assert background < 0.1
        assert signal > 0.9
        assert np.isfinite(unseen)
        assert model.predict_proba(new_events[1:2])[0, 1] == pytest.approx(signal, abs=1e-5)
        with pytest.raises(InputError, match="unknown column 'x1'"):
            model.predict_proba(new_events.drop(columns="x1"))
