"""Splitting a table's columns."""

from hypothesis import given
from hypothesis import strategies as st

from seplimit.reporting.table_layout import split_columns

TEXTS = st.text("0.a 质", max_size=60)


@given(st.dictionaries(TEXTS, TEXTS, min_size=1, max_size=25))
def test_each_column_is_in_one_part_beside_the_first(row):
    first, *others = row
    parts = split_columns([row])
    assert {part.headings[0] for part in parts} == {first}
    assert [heading for part in parts for heading in part.headings[1:]] == others


def test_parts_have_equal_column_counts():
    row = {f"score{index}": "0.123 ± 0.004" for index in range(9)}
    assert [len(part.headings) for part in split_columns([row])] == [5, 5]
