"""Option parsing, and the translation of parameter names."""

import pytest

from seplimit.cli.parser import COMMAND_DESCRIPTIONS, build_parser, translate_parameters
from seplimit.data.labels import MAX_CLASS_COUNT


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--cut=a --cut=b", "--cut is given twice"),
        ("--weight=w --weight=w", "--weight is given twice"),
        ("--seed=0 --seed=0", "--seed is given twice"),
        ("--scale=a=1 --scale=a=2", "--scale is given twice for a"),
        ("--scale=a", "--scale takes FILE=FACTOR, not 'a'"),
        ("--events=0", "--events: expected a positive count"),
        ("--seed=-1", "--seed: expected an integer from 0"),
        ("--effort=most", "--effort: invalid choice"),
        ("--device=tpu", "--device: invalid choice"),
        ("--score=bdt", "unrecognized arguments"),
        ("--label=a --label=b", "--label is given twice"),
    ],
)
def test_invalid_option_exits_with_one_line(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args(["limit", *arguments.split()])
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_repeated_list_option_is_extended():
    options = build_parser().parse_args(["limit", "--variables", "a", "b", "--variables", "c"])
    assert options.variables == ["a", "b", "c"]


def test_matrix_help_states_class_limit():
    assert f"2 to {MAX_CLASS_COUNT} classes" in COMMAND_DESCRIPTIONS["matrix"][1]


def test_value_may_start_with_minus():
    arguments = ["limit", "--variables", "-ht", "-log(b)", "--cut", "-1<eta<1"]
    options = build_parser().parse_args(arguments)
    assert (options.variables, options.cut) == (["-ht", "-log(b)"], "-1<eta<1")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass `groups` or `signal_label`", "pass --group or --signal-label"),
        ("`significance=True`", "--significance"),
        ("`background_uncertainty=0.1`", "--background-uncertainty 0.1"),
        ("`method='ksg'`", "--method ksg"),
        ("`signal_label='t t'`", "--signal-label 't t'"),
        ("`m(jj)`[0] and `pt`", "`m(jj)`[0] and `pt`"),
    ],
)
def test_parameters_are_translated_to_options(message, expected):
    assert translate_parameters(message) == expected
