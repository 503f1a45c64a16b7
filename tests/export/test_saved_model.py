"""Saving, loading and applying a model."""

import json
import pickle
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from helpers import make_shifted_gaussians

from seplimit import InputError, jsd_before, load_model
from seplimit.data.weights import balance_weights
from seplimit.export.model_file import is_model_file, serialize_model
from seplimit.stats.paired_estimate import compute_pointwise_information

ODD_NAME = 'x["é"] / 2\n<b>'
CUT = "nJet >= 2 && met > 20"


def draw_events(event_count, seed):
    """Return a number, a sentinel and NaN, a category and a constant, and the labels."""
    x, y = make_shifted_gaussians(event_count, [1.0, 0.5], seed)
    draws = np.random.default_rng([seed, 1]).random((2, event_count))
    x["x2"] = x["x2"].mask(draws[0] < 0.1 + 0.3 * y, -999.1).mask(draws[0] > 0.9)
    x["channel"] = np.where(draws[1] < 0.3 + 0.3 * y, "1", np.where(draws[1] > 0.9, "ee", "mm"))
    return x.assign(constant=1.0).rename(columns={"x1": ODD_NAME}), y


def compute_information(logits, y):
    return balance_weights(y, None) @ compute_pointwise_information(logits, y)


@pytest.fixture(scope="module")
def limit():
    return jsd_before(*draw_events(2000, seed=0), threads=1)


@pytest.fixture(scope="module")
def path(limit, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.onnx"
    limit.save_model(path, cut=CUT)
    return path


@pytest.fixture(scope="module")
def model(path):
    return load_model(path, threads=1)


def test_file_is_standard_onnx_with_one_input_and_one_output(path):
    proto = onnx.load(path)
    onnx.checker.check_model(proto, full_check=True)
    assert {entry.domain for entry in proto.opset_import} <= {"", "ai.onnx.ml"}
    session = onnxruntime.InferenceSession(path)
    [x], [log_odds] = session.get_inputs(), session.get_outputs()
    assert (x.name, x.type, x.shape) == ("x", "tensor(float)", ["events", 4])
    assert (log_odds.name, log_odds.shape) == ("log_odds", ["events"])


def test_metadata_suffices_to_run_the_file(path, model, limit):
    session = onnxruntime.InferenceSession(path)
    entries = session.get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(value) for key, value in entries.items()}
    assert (metadata["format_version"], metadata["cut"]) == (1, CUT)
    assert metadata["reached"] == model.reached == limit.saved_models[0].reached
    x, _ = draw_events(1500, seed=1)
    codes = x["channel"].map(metadata["categories"]["channel"].index)
    values = x.assign(channel=codes)[metadata["variables"]].to_numpy(np.float32)
    [logits] = session.run(None, {"x": values})
    np.testing.assert_allclose(logits, model.decision_function(x), atol=1e-5)
    assert np.corrcoef(logits, limit.classifier.decision_function(x))[0, 1] > 0.98


def test_reported_information_holds_on_new_events(limit, model):
    summary = limit.saved_models[0]
    x, y = draw_events(20_000, seed=1)
    information = compute_information(model.decision_function(x), y)
    assert information > 0.95 * compute_information(limit.classifier.decision_function(x), y)
    assert abs(information - summary.reached) < 2 * summary.error
    assert f"{summary.reached:.3f} ± {summary.error:.3f} bit on 400 events" in str(summary)
    assert json.loads(json.dumps(summary.to_dict()))["floor"] == limit.floor


def test_file_holds_no_training_events(path):
    values = draw_events(2000, seed=0)[0][ODD_NAME].to_numpy()
    content = path.read_bytes()
    for dtype in (np.float32, np.float64):
        assert sum(value.tobytes() in content for value in values.astype(dtype)) < 5


def test_saving_without_onnxruntime_gives_the_same_graph(limit, path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    summary = limit.save_model(tmp_path / "model.onnx")
    assert onnx.load(summary.path).graph == onnx.load(path).graph
    assert summary.reached == pytest.approx(limit.saved_models[0].reached, abs=0.002)
    assert "Without onnxruntime" in str(summary)
    with pytest.raises(InputError, match=r"seplimit\[onnx\]"):
        load_model(path)


def test_columns_are_matched_by_name_or_position(model):
    x, _ = draw_events(50, seed=1)
    expected = model.decision_function(x)
    for table in (x.iloc[:, ::-1].assign(extra="text"), x.to_numpy(), x.to_dict("list")):
        np.testing.assert_array_equal(model.decision_function(table), expected)
    np.testing.assert_allclose(np.diff(np.log(model.predict_proba(x)))[:, 0], expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(x), expected)
    assert model.predict_proba(x[:0]).shape == (0, 2)


def test_categories_may_be_unseen_or_parsed_as_numbers(model):
    x = draw_events(50, seed=1)[0][:1]
    text, number, unseen, missing = (
        model.decision_function(x.assign(channel=value)) for value in ("1", 1.0, "tt", None)
    )
    assert text == number != unseen == missing


def test_extreme_values_give_finite_logits(model):
    x, _ = draw_events(50, seed=1)
    for value in (np.nan, np.inf, -np.inf, 1e300):
        assert np.isfinite(model.decision_function(x.assign(**{ODD_NAME: value}))).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.drop(columns="x2"), "unknown column 'x2'"),
        (lambda x: np.ones((5, 3)), "fitted on 4 variables, not 3"),
        (lambda x: x.assign(x2="high"), "'x2' held numbers in the fit"),
    ],
)
def test_invalid_events_are_rejected(model, change, message):
    with pytest.raises(InputError, match=message):
        model.decision_function(change(draw_events(50, seed=1)[0]))


def flip_middle_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def edit_model(edit, *, has_valid_checksum=False):
    def change(content):
        proto = onnx.load_model_from_string(content)
        edit(proto)
        if not has_valid_checksum:
            return proto.SerializeToString()
        metadata = {entry.key: json.loads(entry.value) for entry in proto.metadata_props}
        proto.ClearField("metadata_props")
        return serialize_model(proto, metadata)

    return change


def refer_to_external_data(proto):
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], "weights.bin")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "not a model that seplimit saved"),
        (pickle.dumps, "not a model that seplimit saved"),
        (edit_model(lambda proto: proto.ClearField("producer_name")), "not a model that seplimit"),
        (lambda content: content[:-1000], "damaged"),
        (flip_middle_bit, "damaged"),
        (lambda content: content.replace(b"nJet >= 2", b"nJet >= 3"), "damaged"),
        (edit_model(lambda proto: proto.ClearField("metadata_props")), "damaged"),
        (
            edit_model(lambda p: setattr(p.metadata_props[0], "value", "2")),
            "newer format version 2",
        ),
        (edit_model(refer_to_external_data, has_valid_checksum=True), "refers to external data"),
        (edit_model(lambda p: p.graph.node.pop(0), has_valid_checksum=True), "cannot be loaded"),
    ],
)
def test_invalid_file_is_rejected_in_one_line(path, tmp_path, capfd, change, message):
    (changed_path := tmp_path / "changed.onnx").write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message) as caught:
        load_model(changed_path)
    assert "changed.onnx" in str(caught.value)
    assert "\n" not in str(caught.value)
    assert not capfd.readouterr().err
    assert is_model_file(changed_path) == ("not a model" not in message)


def test_absent_file_is_rejected(tmp_path):
    for path in (tmp_path / "absent.onnx", tmp_path):
        with pytest.raises(InputError, match="cannot read the model"):
            load_model(path)


def test_ksg_has_no_model(tmp_path):
    limit = jsd_before(*make_shifted_gaussians(100, [1.0]), method="ksg")
    with pytest.raises(InputError, match="`method=ksg` trains no classifier"):
        limit.save_model(tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())


def test_constant_variables_give_a_constant_model(tmp_path):
    summary = jsd_before(np.ones((40, 2)), np.arange(40) % 2, groups=np.arange(40)).save_model(
        tmp_path / "model.onnx"
    )
    assert load_model(summary.path).decision_function([[1, np.nan], [2, 3]]).tolist() == [0, 0]


def test_replicas_of_a_network_are_averaged(tmp_path, monkeypatch):
    x = np.random.default_rng(0).normal(size=(2000, 3))
    limit = jsd_before(x, np.sin(2 * x.sum(axis=1)) > 0, effort="high", threads=1)
    summary = limit.save_model(tmp_path / "model.onnx")
    assert any(name.endswith("network") for name in summary.learners)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert summary.reached == pytest.approx(limit.save_model(summary.path).reached, abs=0.005)


def test_loss_of_resolution_in_single_precision_is_reported(tmp_path):
    x, y = make_shifted_gaussians(2000, [2.0])
    summary = jsd_before(x + 1e9, y, threads=1).save_model(tmp_path / "model.onnx")
    assert summary.reached < 0.1 * summary.floor
    assert "loses most of the resolution of 'x1'" in str(summary)


def test_sentinel_is_rounded_as_in_the_fit(tmp_path):
    x, y = make_shifted_gaussians(2000, [0.0])
    x[np.arange(2000) % 10 < 1 + 5 * y] = 1.2345
    x[y] = x[y].round(2)
    limit = jsd_before(x, y, threads=1)
    model = load_model(limit.save_model(tmp_path / "model.onnx").path)
    unrounded, rounded, other = model.decision_function([1.2345, 1.23, 1.24])
    assert unrounded == rounded > other + 1


def test_spectator_model_has_flat_background_efficiency(tmp_path):
    def draw_jets(event_count, seed):
        x, y = make_shifted_gaussians(event_count, [1.5, 0.0], seed)
        mass = x["x2"] * np.where(y, 0.5, 1)
        return pd.DataFrame({"tagger": x["x1"] + 2 * mass}), y, mass.to_numpy()

    x, y, mass = draw_jets(2000, seed=0)
    summary = jsd_before(x, y, spectator=mass, threads=1).save_model(tmp_path / "model.onnx")
    model = load_model(summary.path)
    assert model.variables == ["tagger", *model.spectators] == ["tagger", "spectator"]
    x, y, mass = draw_jets(20_000, seed=1)
    logits = model.decision_function(x, spectator=mass)
    is_passing = logits > np.quantile(logits[~y], 0.8)
    efficiencies = pd.Series(is_passing[~y]).groupby(pd.qcut(mass[~y], 4)).mean()
    assert efficiencies.tolist() == pytest.approx([0.2] * 4, abs=0.06)
    assert is_passing[y].mean() > 0.65
