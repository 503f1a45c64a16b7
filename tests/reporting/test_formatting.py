"""Numbers are rounded for display."""

import pytest

from seplimit.reporting.formatting import (
    format_bits,
    format_headline,
    format_limit,
    format_measurement,
    format_text_table,
    shorten_names,
)


def test_bits_are_clipped_and_error_is_rounded_up():
    assert format_bits(1.02, 0.0001) == "1.000 ± 0.001"
    assert format_bits(-0.01, 0.0) == "0.000 ± 0.000"


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [(72.9, 8.6, "73 ± 9"), (2.864, 0.183, "2.86 ± 0.18"), (1.999999999999976, 2e-16, "2")],
)
def test_measurement_is_rounded_to_its_error(value, error, expected):
    assert format_measurement(value, error) == expected


@pytest.mark.parametrize(
    ("high", "converged", "expected"),
    [
        (0.3, True, "0.200 (0.100 to 0.300)"),
        (0.3, False, "0.200 (0.100 to 0.300)"),
        (1.0, False, "0.200 (0.100 or more)"),
        (1.0, True, "0.200 (0.100 to 1.000)"),
    ],
)
def test_open_top_is_not_printed_as_a_number(high, converged, expected):
    assert format_limit(0.2, 0.1, high, converged) == expected


@pytest.mark.parametrize(
    ("reached", "max_gain", "expected"),
    [
        (0.2, 0.05, "bdt reached 0.200 bit, and at most 0.050 bit is left"),
        (0.2, 0.0001, "bdt reached 0.200 bit, and at most 0.001 bit is left"),
        (1.0, 0.0, "bdt reached 1.000 bit, and at most 0.000 bit is left"),
        (0.2, None, "bdt reached 0.200 bit, and these events set no upper bound on what is left"),
    ],
)
def test_headline_has_two_numbers_at_most(reached, max_gain, expected):
    assert format_headline("bdt", reached, max_gain) == expected


def test_shortened_names_stay_distinct():
    names = ["score_with_suffix_v1", "score_with_suffix_v2", "score_1_of_two", "score_2_of_two", 7]
    assert shorten_names(names, 9) == ["scor…x_v1", "scor…x_v2", *names[2:4], "7"]


def test_text_table_keeps_one_line_per_row():
    assert format_text_table([{"a\nb": 1, "c": "d\ne"}]) == ["a b  c", "1    d e"]


def test_text_table_aligns_wide_characters():
    assert format_text_table([{"质量": 1, "c": 2}]) == ["质量  c", "1     2"]
