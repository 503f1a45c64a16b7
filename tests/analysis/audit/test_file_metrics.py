"""The rejection of each background, by file and by label."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seplimit
from seplimit.analysis.audit.file_metrics import build_background_rows, build_yield_rows
from seplimit.analysis.audit.metrics import ClassifierMetrics
from seplimit.data.sample import Sample
from seplimit.stats.working_points import WorkingPoint

LABELS = pd.Series(["b", "charm", "light"] * 700)
SCORES = np.random.default_rng(0).normal(LABELS.map({"b": 2, "charm": 1, "light": 0}))


def test_audit_gives_rejection_by_label():
    audit = seplimit.audit(
        np.zeros(len(SCORES)), LABELS, SCORES, signal_label="b", signal_efficiency=0.8, threads=1
    )
    rows = {row["file"]: row for row in audit.backgrounds if row["classifier"] == "score"}
    threshold = np.quantile(SCORES[LABELS == "b"], 0.2)
    for label, mean in (("charm", 1), ("light", 0)):
        assert rows[label]["by"] == "label"
        error = 3 * rows[label]["error"]
        assert rows[label]["efficiency"] == pytest.approx(stats.norm.sf(threshold, mean), abs=error)


@pytest.mark.parametrize(
    ("files", "expected_kinds", "expected_yield_names"),
    [
        (LABELS + ".root", ["file"] * 2, ["b.root", "charm.root", "light.root"]),
        (pd.Series(["all.root"] * 2100), ["label"] * 2, ["all.root", "charm", "light"]),
        (pd.Series(["x", "y"] * 1050), ["file"] * 2 + ["label"] * 2, ["x", "y", "y", "x"]),
    ],
)
def test_labels_have_rows_unless_they_equal_files(files, expected_kinds, expected_yield_names):
    sample = Sample.from_arrays(SCORES, LABELS, signal_label="b")
    classifiers = [ClassifierMetrics("score", SCORES, sample)]
    rows = build_background_rows(sample, files, LABELS, [WorkingPoint("signal", 0.8)], classifiers)
    assert [row["by"] for row in rows] == expected_kinds
    assert sum(row["share"] for row in rows) == pytest.approx(len({*expected_kinds}))
    assert [row["file"] for row in build_yield_rows(sample, files, LABELS)] == expected_yield_names
