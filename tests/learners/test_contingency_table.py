import numpy as np
import pandas as pd

from seplimit.learners.base import TrainingSet
from seplimit.learners.contingency_table import fit_contingency_table, is_tabulable


def test_logits_equal_smoothed_count_ratios():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2 == 1
    x = rng.poisson(1 + y[:, None], (600, 2)).astype(np.float32)
    model = fit_contingency_table(TrainingSet.from_arrays(x, y, None, None, 0), rng)
    counts = pd.crosstab([x[:, 0], x[:, 1]], y) + 0.5
    logits = model.predict_logits(counts.index.to_frame().to_numpy())
    np.testing.assert_allclose(logits, np.log(counts[True] / counts[False]), atol=1e-5)


def test_only_small_discrete_grids_are_tabulated():
    assert is_tabulable([10, 12, 21])
    assert not any(map(is_tabulable, ([10], [2, 1000], [30, 30, 30])))
