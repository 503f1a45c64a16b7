"""TTrees and RNTuples, including files that only ROOT can write."""

import awkward as ak
import numpy as np
import pytest
import uproot
from helpers import REPOSITORY_ROOT, make_shifted_gaussians

from seplimit import InputError, read_events

pytestmark = pytest.mark.usefixtures("write_table")  # for its working directory
X, Y = make_shifted_gaussians(120, [1, 2])
FLAT_COLUMNS = {"x1": X["x1"].to_numpy(), "x2": X["x2"].to_numpy(), "y": Y.astype(np.int32)}
JET_COUNTS = np.arange(120) % 4
JETS = ak.unflatten(np.arange(JET_COUNTS.sum(), dtype=np.float32), JET_COUNTS)
SHARED_INPUTS = REPOSITORY_ROOT.parent / "shared" / "inputs"
requires_root_files = pytest.mark.skipif(not SHARED_INPUTS.exists(), reason="needs files from ROOT")


def select_rows(rows):
    return {name: column[rows] for name, column in FLAT_COLUMNS.items()}


def test_unused_branches_are_not_read(write_table, monkeypatch):
    file = write_table("events.root", FLAT_COLUMNS | {"jets": JETS})
    read_branches = set()
    original_iterate = uproot.TTree.iterate

    def iterate(tree, **options):
        for arrays in original_iterate(tree, **options):
            read_branches.update(arrays)
            yield arrays

    monkeypatch.setattr(uproot.TTree, "iterate", iterate)
    read_events(file, label="y", variables="x1", cut="Length$(jets) > 0")
    assert read_branches == {"y", "x1", "jets"}


def test_tree_is_selected_by_name_pattern_or_convention():
    with uproot.recreate("nano.root.1") as file:
        file.mktree("Runs", {"run": np.arange(1)})
        file.mktree("Events", FLAT_COLUMNS)
    with uproot.recreate("alice.root") as file:
        file.mktree("DF_0/cand", select_rows(slice(50)))
        file.mktree("DF_1/cand", select_rows(slice(50, None)))
    for name in ("nano.root.1", "nano.root.1:Events", "alice.root:DF_*/cand"):
        events = read_events(name, label="y")
        np.testing.assert_array_equal(events.x, X)
    assert (events.file[50], events.entry[50]) == ("alice.root:DF_1/cand", 0)
    with pytest.raises(InputError, match=r"name a tree.*DF_0/cand, DF_1/cand"):
        read_events("alice.root", label="y")
    with pytest.raises(InputError, match="did you mean 'Events'"):
        read_events("nano.root.1:Evnts", label="y")


def test_damaged_tree_is_rejected(write_table, tmp_path):
    file = tmp_path / write_table("events.root", {"x": np.arange(9000.0), "y": np.arange(9000) % 2})
    original = file.read_bytes()
    basket_offset = original.index(b"ZL\x08") + 40
    for content in (
        original[:-500],
        original[:150],
        original[:basket_offset] + bytes(50) + original[basket_offset + 50 :],
    ):
        file.write_bytes(content)
        with pytest.raises(InputError, match="corrupt or truncated"):
            read_events(file, label="y")


@requires_root_files
@pytest.mark.parametrize(
    ("file", "columns"),
    [
        (
            "same_names.root",
            {f"{o}.{m}": f"{o}/{m}" for o in ("first", "second") for m in ("pt", "eta")},
        ),
        ("leaflist.root", {"noise": "noise", "lep.pt": "lep", "lep.eta": "lep"}),
        ("grid.pool.root.1", {"x": "x"}),
    ],
)
def test_split_objects_and_leaf_lists_match_uproot(file, columns):
    events = read_events(SHARED_INPUTS / file, label="y")
    assert list(events.x) == list(columns)
    with uproot.open(SHARED_INPUTS / file) as root_file:
        for name, branch in columns.items():
            expected = root_file["t"][branch].array(library="np")
            expected = expected[name.rpartition(".")[2]] if expected.dtype.names else expected
            np.testing.assert_array_equal(events.x[name], expected)


@requires_root_files
def test_tree_weight_is_applied():
    file = SHARED_INPUTS / "tree_weights.root"
    events = read_events(signal=f"{file}:sig", background=f"{file}:b?", scale={f"{file}:b2": 2})
    assert [source.sum_of_weights for source in events.sources] == pytest.approx([3000, 2970, 60])


@requires_root_files
def test_nanoaod_is_read_from_ttree_and_rntuple():
    [rntuple], [ttree] = (SHARED_INPUTS.glob(f"public/{start}*") for start in ("cms", "nano"))
    variables = ["nJet", "Jet_pt[:2]", "MET_pt", "Sum$(Muon_pt)"]
    events = read_events(signal=rntuple, background=ttree, variables=variables, weight="genWeight")
    with uproot.open(ttree) as file:
        expected = ak.fill_none(ak.firsts(file["Events"]["Jet_pt"].array()), np.nan)
    np.testing.assert_array_equal(events.x["Jet_pt[0]"][~events.y], expected)
    assert (events.x["Jet_pt[1]"].isna() == (events.x["nJet"] < 2)).all()
    assert [source.read for source in events.sources] == [10, 200]


@requires_root_files
def test_stored_friend_is_joined(tmp_path):
    events = read_events(SHARED_INPUTS / "linked.root", label="y", score="Friends.bdt")
    expected = uproot.open(SHARED_INPUTS / "friend.root")["Friends/bdt"].array()
    np.testing.assert_array_equal(events.x["bdt"], expected)
    moved = (SHARED_INPUTS / "linked.root").copy(tmp_path / "linked.root")
    with pytest.raises(InputError, match=r"unknown score .*there is no file friend\.root"):
        read_events(moved, label="y", score="bdt")
