"""Default variables omit identifiers, weights, label encodings and classifier outputs."""

import numpy as np
import pandas as pd
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st

from seplimit import InputError, read_events
from seplimit.io.auxiliary_columns import _find_counters
from seplimit.io.formats import parquet

ROW_COUNT = 600
RNG = np.random.default_rng(0)
CLASS_INDEX = RNG.integers(3, size=ROW_COUNT)
IS_SIGNAL = CLASS_INDEX == 0
X = RNG.normal(IS_SIGNAL)
UNIFORM = RNG.uniform(0.6, 1.4, ROW_COUNT)
COUNTS = RNG.poisson(4, ROW_COUNT)
FLAG = RNG.random(ROW_COUNT) < 0.5
SKIMMED_NUMBERS = np.where(IS_SIGNAL, 1, 7) * np.cumsum(RNG.geometric(0.1, ROW_COUNT))
PROBABILITIES = RNG.dirichlet([1, 1, 1], ROW_COUNT)


@pytest.fixture(params=["labelled", "per_class"])
def read_columns(request, tmp_path):
    """Write synthetic columns beside `x`, as one file or one for each class, and read them."""

    def read(columns, **options):
        frame = pd.DataFrame({"x": X} | columns)
        if request.param == "labelled":
            frame.assign(y=IS_SIGNAL).to_parquet(tmp_path / "events", index=False)
            return read_events(tmp_path / "events", label="y", **options)
        frame[IS_SIGNAL].to_csv(tmp_path / "signal", index=False)
        frame[~IS_SIGNAL].to_parquet(tmp_path / "background", index=False)
        return read_events(
            signal=tmp_path / "signal", background=tmp_path / "background", **options
        )

    return read


def assert_omitted(events, names):
    assert [name for name in names if name in events.x] == []
    assert all(name in " ".join(events.notes) for name in list(names)[:8])


def test_identifiers_are_omitted_by_name(read_columns):
    names = """run luminosityBlock event bunchCrossing runNumber eventNumber mcChannelNumber
    EventInfoAuxDyn:lumiBlock RandomRunNumber BCID OdinTCK GpsTime EventInSequence __experiment__
    __candidate__ evtNum expNum EventId DSID nCandidate""".split()  # noqa: SIM905
    events = read_columns(dict.fromkeys([*names, "totCandidates"], COUNTS))
    assert_omitted(events, names)
    assert list(events.x) == ["x", "totCandidates"]


def test_text_identifiers_are_omitted(read_columns):
    columns = {
        "id": [f"e{index}" for index in range(ROW_COUNT)],
        "process": np.where(FLAG, "tt", "ttH"),
    }
    assert_omitted(read_columns(columns), columns)


def test_weights_are_omitted_by_name(read_columns):
    names = """weight genWeight Generator_weight puWeight L1PreFiringWeight_Nom btagWeight_CSVV2
    mcWeight weight_bTagSF_MV2c10_77 scaleFactor_PILEUP XSection SumWeights __weight__x nsig_sw
    sWeight evtweight lepSF w w_pu weight_top_pt""".split()  # noqa: SIM905
    assert_omitted(read_columns(dict.fromkeys(names, UNIFORM)), names)


def test_real_variables_are_kept(read_columns):
    counts = "nJet lep_n nCandidate pdgId id channel Muon_jetIdx nPV event_n_tracks".split()  # noqa: SIM905
    floats = """sumOfWeightedPt sumWeightPt W w_mass mWt mll_SF event_shape run_length target_x
    Bx jet1_MV2c10_weight lead_puppiWeight PV_score""".split()  # noqa: SIM905
    columns = dict.fromkeys(counts, COUNTS) | dict.fromkeys(floats, 80 * UNIFORM)
    columns |= {"is_SF": FLAG, "is_ee": FLAG, "is_mumu": ~FLAG, "has_b": FLAG & ~IS_SIGNAL}
    columns |= {"pt_mev": (1e6 * np.exp(X)).astype(int), "w": X, "nLep": 2 + IS_SIGNAL}
    columns |= {"huge": 1e305 * (UNIFORM + IS_SIGNAL)}
    events = read_columns(columns)
    assert list(events.x) == ["x", *columns]
    assert events.notes == []


@pytest.mark.parametrize(
    "values",
    [
        SKIMMED_NUMBERS,
        SKIMMED_NUMBERS.astype(float),
        RNG.choice(10**7, ROW_COUNT, replace=False) + 10**7 * IS_SIGNAL,
        np.where(IS_SIGNAL, 0.013, 2.5) * np.where(FLAG, 1, -1),
        np.where(IS_SIGNAL, 345060, 410470),
        ~IS_SIGNAL,
    ],
    ids=["skimmed", "float", "shuffled", "cross_section", "dataset_number", "inverse_label"],
)
def test_unknown_names_are_omitted_by_value(read_columns, values):
    assert_omitted(read_columns({"q": values}), ["q"])


def test_named_variables_are_never_omitted(read_columns):
    columns = {"event": SKIMMED_NUMBERS, "weight": UNIFORM, "bdt": UNIFORM}
    events = read_columns(columns, variables=list(columns), score="-bdt")
    assert list(events.x) == [*columns, "-bdt"]


@pytest.mark.parametrize("names", [("label_QCD", "label_Top"), ("gluon", "quark")])
def test_one_hot_flags_are_omitted(read_columns, names):
    flags = {name: CLASS_INDEX == index for index, name in enumerate(names, 1)}  # noqa: SIM300
    events = read_columns(flags | {"has_b": FLAG & ~IS_SIGNAL})
    assert_omitted(events, names)
    assert "has_b" in events.x


def test_incomplete_one_hot_flags_are_omitted(tmp_path):
    flags = {"isB": IS_SIGNAL, "isC": CLASS_INDEX == 1, "isTagged": FLAG}
    pd.DataFrame({"x": X} | flags).to_csv(tmp_path / "jets.csv", index=False)
    assert list(read_events(tmp_path / "jets.csv", label="isB").x) == ["x", "isTagged"]


def test_one_hot_flags_are_found_in_file_sorted_by_class(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_BATCH_ROWS", 100)
    frame = pd.get_dummies(np.array(["b", "c", "light"])[np.sort(CLASS_INDEX)]).assign(x=X)
    frame.to_parquet(tmp_path / "jets.parquet")
    assert list(read_events(tmp_path / "jets.parquet", label="b").x) == ["x"]


@pytest.mark.parametrize("score", ["log(bdt)", "-bdt", "bdt/(1-bdt)"])
def test_source_columns_of_score_are_omitted(read_columns, score):
    events = read_columns({"bdt": PROBABILITIES[:, 0]}, score=score)
    assert list(events.x) == ["x", score]
    assert events.notes == ["Left out, as part of a score: bdt."]


@pytest.mark.parametrize(
    ("names", "outputs"),
    [
        (["ttH", "ttbar", "wjets"], PROBABILITIES.round(2)),
        (["logit_H", "logit_QCD", "logit_Top"], np.log(PROBABILITIES)),
    ],
)
def test_sibling_outputs_of_score_are_omitted(read_columns, names, outputs):
    columns = dict(zip(names, outputs.T, strict=True)) | {"btag_score": UNIFORM / 2}
    events = read_columns(columns, score=names[0])
    assert_omitted(events, names[1:])
    assert list(events.x) == ["x", "btag_score", names[0]]


def test_tmva_method_outputs_are_omitted(tmp_path):
    columns = {"classID": CLASS_INDEX, "className": np.array(["ttH", "tt", "w"])[CLASS_INDEX]}
    columns |= {"x": X, "weight": UNIFORM, "BDT": X, "MLP": UNIFORM}
    with uproot.recreate(tmp_path / "tmva.root") as file:
        file.mktree("TestTree", columns)
    events = read_events(tmp_path / "tmva.root", label="classID", signal_label=0, score="BDT")
    assert list(events.x) == ["x", "BDT"]


def test_error_names_omitted_columns_if_no_variable_is_left(read_columns):
    with pytest.raises(InputError, match=r"part of a score: x\..*as weights: weight\..*variables"):
        read_columns({"weight": UNIFORM}, score="-x")


@given(st.integers(0, 2**32), st.integers(20, 1000), st.floats(0.5, 1e6))
def test_integer_measurements_are_not_counters(seed, row_count, mean):
    rng = np.random.default_rng(seed)
    columns = {"a": rng.poisson(mean, row_count), "b": rng.exponential(mean, row_count).round()}
    index = pd.MultiIndex.from_tuples([("signal", "file")] * row_count, names=["label", "file"])
    assert _find_counters(pd.DataFrame(columns, index, dtype=float), is_labelled=False) == []
