"""NumPy arrays and archives."""

import os

import numpy as np
import pyarrow as pa
import pytest

from seplimit import InputError, read_events
from seplimit.io.formats import array_table

X = np.random.default_rng(0).normal(size=(30, 3))
Y = np.arange(30) % 2


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(array_table, "MAX_BATCH_ROWS", 7)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("order", "CF")
def test_matrix_has_numbered_columns(order):
    np.save("a.npy", np.array(np.column_stack([X, Y]), ">f8", order=order))
    np.testing.assert_array_equal(read_events("a.npy", label="3").x, X)
    assert read_events("a.npy", label="y", columns=[*"abcy"]).variables == [*"abc"]
    with pytest.raises(InputError, match="has 4 columns, not 2 as in `columns`"):
        read_events("a.npy", label="y", columns=[*"ay"])


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_structured_array_has_named_columns():
    np.save("a.npy", np.rec.fromarrays([X[:, 0], np.where(Y, "s", "b")], names="Δφ,y"))
    events = read_events("a.npy", label="y")
    np.testing.assert_array_equal(events.x["Δφ"], X[:, 0])
    np.testing.assert_array_equal(events.y, Y)


@pytest.mark.parametrize(("save", "order"), [(np.savez, "C"), (np.savez_compressed, "F")])
def test_archive_gives_its_matrix_by_default(save, order):
    save("a.npz", X=np.array(X, order=order), y=Y, mean=X.mean(axis=0), version=1)
    events = read_events("a.npz", label="y")
    np.testing.assert_array_equal(events.x["X"].tolist(), X)
    assert "their length is not 30: mean" in events.notes[0]
    np.testing.assert_array_equal(read_events("a.npz", label="y", variables="X[1]").x, X[:, 1:2])


def test_metadata_does_not_set_the_event_count():
    statistics = dict.fromkeys(["mean", "std", "max"], np.ones(25))
    np.savez("a.npz", X=np.ones((30, 25)), y=Y, bins=np.arange(99), **statistics)
    assert len(read_events("a.npz", label="y").y) == 30


def test_pattern_selects_arrays():
    np.savez("a.npz", X_train=X, y_train=Y, X_test=X[:10], y_test=Y[:10])
    assert len(read_events("a.npz:*_test", label="y_test").y) == 10


def test_padding_is_removed_from_lists_but_not_from_images():
    particles = np.array([[[1, 0], [2, 3], [0, 0]], [[4, 5], [0, 0], [np.nan, np.nan]]])
    images = np.array([[[0, 0], [1, 0]], [[1, 1], [0, 0]]])
    np.savez("a.npz", X=particles, image=images, y=[0, 1])
    events = read_events("a.npz", label="y", variables=["X", "image"])
    assert pa.array(events.x["X"]).to_pylist() == [[[1, 0], [2, 3]], [[4, 5]]]
    assert pa.array(events.x["image"]).to_pylist() == images.tolist()


def test_objects_are_not_unpickled():
    class MarkerWriter:
        def __reduce__(self):
            return os.mkdir, ("marker",)

    np.savez("a.npz", x=X[:, 0], y=Y, payload=np.full(30, MarkerWriter()))
    assert any("pickled objects" in note for note in read_events("a.npz", label="y").notes)
    with pytest.raises(InputError, match="neither numbers nor text"):
        read_events("a.npz", label="y", variables="payload")
    np.save("a.npy", np.full(30, MarkerWriter()))
    with pytest.raises(InputError, match=r"a\.npy holds only pickled objects"):
        read_events("a.npy")
    assert "marker" not in os.listdir()  # noqa: PTH208


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_truncated_file_is_named(tmp_path, name, save):
    save(name, np.column_stack([X, Y]))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{name} is corrupt or truncated"):
        read_events(name, label="3")


def test_directory_lists_archives(tmp_path):
    for name in ("a", "b"):
        np.savez(name, x=X[:, 0], y=Y)
    (tmp_path / "README.md").write_text("Two parts.")
    assert len(read_events(tmp_path, label="y").y) == 60
