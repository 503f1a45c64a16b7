import numpy as np
import pytest
from helpers import compute_gaussian_jsd, make_shifted_gaussians

import seplimit
from seplimit import InputError


@pytest.mark.parametrize(
    ("signal_label", "background_label", "other_label"), [("s", "b", "x"), (3, 7, 5)]
)
def test_models_keep_labels(signal_label, background_label, other_label):
    x, y = make_shifted_gaussians(400, [3])
    labels = np.where(y, signal_label, background_label)
    labels[:40] = other_label
    comparison = seplimit.compare(
        x, labels, methods=["fisher"], signal_label=signal_label, background_label=background_label
    )
    model = comparison.models["fisher"]
    assert model.classes_.tolist() == sorted([signal_label, background_label])
    assert model.score(x[40:], labels[40:]) > 0.88
    assert comparison.rows[0]["auc"] > 0.9


def test_models_predict_booleans_for_several_backgrounds():
    x, y = make_shifted_gaussians(400, [3])
    labels = np.where(y, "H", np.tile(["W", "Z"], 200))
    model = seplimit.compare(x, labels, methods=["fisher"], signal_label="H").models["fisher"]
    assert model.classes_.tolist() == [False, True]
    assert model.score(x, y) > 0.88


def test_duplicates_count_once_and_are_noted():
    x, y = make_shifted_gaussians(1100, [1, 0], signal_fraction=100 / 1100)
    rows = np.repeat(np.arange(1100), np.where(y, 20, 1))
    comparison = seplimit.compare(x.iloc[rows].assign(flat=1), y[rows], methods=["kde", "forest"])
    for row in comparison.rows:
        assert row["events"] == 770
        assert row["jsd_after"] < compute_gaussian_jsd(1) + 3 * row["error"]
    assert comparison.notes == comparison.limit.notes == comparison.to_dict()["notes"]
    [constant_note] = [note for note in comparison.notes if "flat" in note]
    assert str(comparison).count(constant_note) == 1


def test_negative_seed_raises():
    with pytest.raises(InputError, match="seed"):
        seplimit.compare(*make_shifted_gaussians(100, [1]), seed=-1)


def test_missing_tensorflow_is_noted(monkeypatch):
    monkeypatch.setattr("seplimit.analysis.comparison.find_spec", lambda _: None)
    x, y = make_shifted_gaussians(2000, [2])
    comparison = seplimit.compare(x, y, methods=["fisher", "nn"])
    assert comparison.notes == ["Left out nn: tensorflow is not installed."]
    [row] = comparison.rows
    assert abs(row["jsd_after"] - compute_gaussian_jsd(2)) < 3 * row["error"]


def test_result_without_available_methods_shows_limit(monkeypatch):
    monkeypatch.setattr("seplimit.analysis.comparison.find_spec", lambda _: None)
    comparison = seplimit.compare(*make_shifted_gaussians(200, [2]), methods=["nn"])
    assert comparison.rows == []
    assert comparison.limit.format_headline() in str(comparison)
