"""The bins of the audit's searches."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from seplimit.stats.binning import assign_bins, compute_bin_edges


@given(arrays(float, st.integers(1, 300), elements=st.floats(width=32)))
def test_bins_agree_with_edges(values):
    edges = compute_bin_edges(values)
    bins = assign_bins(values, edges)
    is_defined = ~np.isnan(values)
    assert (np.diff(edges) > 0).all()
    assert (bins[~is_defined] == len(edges) + 1).all()
    assert (bins[is_defined] == (values[is_defined, None] > edges).sum(axis=1)).all()


def test_point_masses_get_separate_bins():
    rng = np.random.default_rng(0)
    pt = np.append([-999] * 300, 20 + rng.exponential(30, 700))
    bins = assign_bins(pt, compute_bin_edges(pt))
    assert set(bins[:300]).isdisjoint(bins[300:])
    assert compute_bin_edges(rng.integers(2, 6, 1000)).tolist() == [2.5, 3.5, 4.5]
