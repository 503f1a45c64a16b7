"""Patterns, directories and empty files."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from helpers import make_shifted_gaussians

from seplimit import InputError, read_events

pytestmark = pytest.mark.usefixtures("write_table")  # for its working directory
X, Y = make_shifted_gaussians(120, [1, 2])
FLAT_COLUMNS = {"x1": X["x1"].to_numpy(), "x2": X["x2"].to_numpy(), "y": Y.astype(np.int32)}


def select_rows(rows):
    return {name: column[rows] for name, column in FLAT_COLUMNS.items()}


def test_pattern_skips_empty_files_with_note(write_table, tmp_path):
    write_table("mc_1.root", select_rows(slice(50)))
    write_table("mc_2.root", select_rows(slice(0)))
    write_table("mc_3.root", select_rows(slice(50, None)))
    uproot.recreate("mc_4.root").close()
    (tmp_path / "mc_0.root").touch()
    events = read_events(["mc_*.root", "mc_[13].root"], label="y")
    np.testing.assert_array_equal(events.x, X)
    assert events.notes == ["Skipped, as they have no events: mc_0.root, mc_2.root, mc_4.root."]
    with pytest.raises(InputError, match=r"mc_2\.root has no events"):
        read_events(signal="mc_1.root", background="mc_2.root")
    with pytest.raises(InputError, match=r"no file matches data_\*"):
        read_events("data_*", label="y")


def test_pattern_skips_explicit_file_of_other_class(write_table):
    write_table("tth.root", select_rows(Y))
    write_table("ttbar.root", select_rows(~Y))
    events = read_events(signal="tth.root", background="*.root", exclude="y")
    assert events.y.sum() == 60 == (~events.y).sum() and "tth.root as signal" in events.notes[0]
    with pytest.raises(InputError, match="both signal and background"):
        read_events(signal="tth*", background="*.root")


def test_partitioned_directory_is_one_dataset(tmp_path):
    pq.write_to_dataset(pa.table(FLAT_COLUMNS), "events", partition_cols=["y"])
    (tmp_path / "events/_SUCCESS").touch()
    (tmp_path / "events/README.txt").write_text("Synthetic events.")
    events = read_events("events", label="y")
    np.testing.assert_array_equal(events.x, pd.concat([X[~Y], X[Y]]))
    np.testing.assert_array_equal(events.y, np.sort(Y))
