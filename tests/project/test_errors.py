"""Exceptions and the helpers for their messages."""

import pickle

import numpy as np
import pytest

from seplimit.errors import InputError, UnknownNameError, check_seed


def test_unknown_name_error_suggests_similar_name_and_survives_pickling():
    error = UnknownNameError("column", "jet_pt", iter(["met", "Jet_pT"]), "events.root")
    error = pickle.loads(pickle.dumps(error))
    assert (error.kind, error.name, error.hint) == ("column", "jet_pt", "did you mean 'Jet_pT'?")
    assert str(error) == "unknown column 'jet_pt' in events.root; did you mean 'Jet_pT'?"


def test_unknown_name_error_truncates_list_of_names():
    assert str(UnknownNameError("column", "x", range(15))).endswith("'10', '11' and 3 more")


@pytest.mark.parametrize("seed", [-1, 1.5, None, "1"])
def test_check_seed_rejects_invalid_seed(seed):
    check_seed(np.int64(0))
    with pytest.raises(InputError, match=f"`seed={seed!r}`"):
        check_seed(seed)
