import numpy as np

from seplimit.data.sample import Sample
from seplimit.stats.leakage import find_leaking_columns


def test_duplicates_do_not_make_columns_leak():
    y = np.arange(3020) < 20
    x = np.column_stack([np.random.default_rng(0).normal(size=(len(y), 2)), np.arange(len(y))])
    indices = np.repeat(np.arange(len(y)), np.where(y, 150, 1))
    assert find_leaking_columns(Sample.from_arrays(x[indices], y[indices], groups=indices)) == (2,)
