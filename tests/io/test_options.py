"""Every interface derives its reading options from `ReadOptions`."""

import inspect
from dataclasses import fields

import pytest

from seplimit import InputError, read_events
from seplimit.cli.parser import build_parser
from seplimit.io.options import READ_OPTION_SPECS, ReadOptions
from seplimit.pipeline.dataset import DatasetConfig

OPTION_NAMES = [field.name for field in fields(ReadOptions)]
RUN_OPTION_NAMES = {"files", "score", "spectator", "seed"}  # no keys of a dataset


def test_read_events_has_typed_documented_parameters():
    parameters = inspect.signature(read_events).parameters
    assert list(parameters) == OPTION_NAMES
    assert parameters["events"].annotation == int | None
    assert parameters["label"].kind == inspect.Parameter.KEYWORD_ONLY
    for name, spec in READ_OPTION_SPECS.items():
        assert len(spec.help) > 20
        assert f"\n{name}\n    {spec.help}\n" in read_events.__doc__


def test_command_and_config_accept_every_option():
    assert set(OPTION_NAMES) <= vars(build_parser().parse_args(["audit", "--score=p"])).keys()
    assert set(OPTION_NAMES) - DatasetConfig.model_fields.keys() == RUN_OPTION_NAMES


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either files"),
        ({"signal": "s"}, "both `signal` and `background`"),
        ({"files": "f", "label": "y", "signal": "s", "background": "b"}, "either files"),
        ({"files": "f", "signal_label": 1}, "name the label column with `label`"),
        ({"files": "f", "signal_weight": "w"}, "name the label column with `label`"),
        ({"signal": "s", "background": "b", "classes": "s"}, "both select the classes"),
        ({"signal": "s", "background": "b", "label": 0}, "take no `label`"),
        ({"files": "f", "label": 0, "background_label": 0}, "requires `signal_label`"),
        ({"files": "f", "label": 0, "events": 0}, "`events=0` must be positive"),
    ],
)
def test_inconsistent_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        read_events(**options)


def test_columns_name_headerless_file(tmp_path):
    (tmp_path / "events.csv").write_text("1,0.5\n0,1.5\n")
    events = read_events(tmp_path / "events.csv", label="y", columns=["y", "met"])
    assert events.x["met"].tolist() == [0.5, 1.5]
