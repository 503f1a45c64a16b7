"""Columns in other files, joined row by row."""

from pathlib import Path

import numpy as np
import pytest
import uproot

from seplimit import InputError, read_events
from seplimit.io.formats import parquet

VALUES = np.arange(40) / 4


@pytest.fixture(autouse=True)
def write_files(write_table):
    for offset, name in enumerate("ab"):
        write_table(f"{name}.root", {"x": VALUES + 100 * offset})
        write_table(f"bdt_{name}.parquet", {"bdt": -VALUES - 100 * offset}, "parquet")
        Path(f"{name}.labels").write_text("0\n1\n" * 20)


def test_label_and_score_may_be_in_friends():
    friends = ["bdt_a.parquet", "a.labels"]
    events = read_events(
        "a.root", friend=friends, columns=["y"], label="y", score="bdt", cut="x>=1"
    )
    assert events.x.to_dict("list") == {"x": [*VALUES[4:]], "bdt": [*-VALUES[4:]]}
    assert events.y.tolist() == [False, True] * 18


@pytest.mark.parametrize(
    "friend", [["bdt_a.parquet", "bdt_b.parquet"], "bdt_*.parquet", ["bdt_*.parquet", "*.labels"]]
)
def test_each_file_gets_its_friend(friend):
    events = read_events(signal="a.root", background="b.root", friend=friend, variables="x,bdt")
    assert len(events.x) == 80
    assert (events.x["x"] == -events.x["bdt"]).all()


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_one_friend_spans_several_files(write_table, monkeypatch, file_format):
    monkeypatch.setattr(parquet, "MAX_BATCH_ROWS", 7)
    Path("empty.csv").write_text("x\n")
    Path("c.csv").write_text("x\n200\n201\n")
    values = [*VALUES, 200, 201, *(VALUES + 100)]
    write_table("all", {"copy": values}, file_format)
    files = {"signal": ["a.root", "empty.csv", "c.csv"], "background": "b.root"}
    events = read_events(**files, friend="all", cut="copy != 1")
    values.remove(1)
    assert events.x.to_dict("list") == {"x": values, "copy": values}


def test_one_friend_spans_several_trees_beside_paired_friends(write_table):
    with uproot.recreate("trees.root") as file:
        file.mktree("first", {"x": VALUES[:15]})
        file.mktree("second", {"x": VALUES[15:]})
    write_table("all.root", {"copy": np.append(VALUES, VALUES + 100)})
    friends = ["all.root", "bdt_*.parquet"]
    x = read_events(["trees.root:*", "b.root"], friend=friends, variables="x,copy,bdt").x
    assert x["x"].tolist() == x["copy"].tolist() == (-x["bdt"]).tolist()


def test_shared_name_takes_prefix():
    events = read_events("a.root", friend="b.root:t", variables=["x", "t.x - x"])
    assert events.x.to_dict("list") == {"x": [*VALUES], "t.x - x": [100] * 40}


@pytest.mark.parametrize(
    ("files", "friend", "message"),
    [
        ("a.root", "short.labels", "a.root has 40 rows, but its friend short.labels has 3"),
        ("a.root", "empty.labels", "a.root has events, but not its friend empty.labels"),
        ("a.root", "none.root", "there is no file none.root"),
        (
            "?.root",
            "a.labels",
            "the 2 inputs have 80 rows in all, but their friend a.labels has 40",
        ),
        (["a.root", "b.root", "a.root"], "?.labels", "3 input files, but `friend` names 2"),
    ],
)
def test_mismatched_friend_is_rejected(files, friend, message):
    Path("short.labels").write_text("0\n1\n0\n")
    Path("empty.labels").touch()
    with pytest.raises(InputError, match=message):
        read_events(files, friend=friend, label=0)
