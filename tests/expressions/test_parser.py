"""Quoting of names."""

import pytest

from seplimit.expressions.evaluator import get_column_name
from seplimit.expressions.parser import parse_expression
from seplimit.utils.quoting import quote_name


@pytest.mark.parametrize("name", ["pt", "Jet.PT", "m(jj)", "x2+x3", "0", "not", "Jets:m", "η 1"])
def test_quoted_name_parses_as_one_column(name):
    tree = parse_expression(f"flag ? {quote_name(name)} : 0")
    assert get_column_name(tree.children[1]).strip("`") == name


def test_quote_name_special_cases():
    assert quote_name("Jet.PT") == "Jet.PT"
    assert quote_name("Jets:m", allow_colon=True) == "Jets:m"
    assert quote_name("`m(jj)`/2") == "(`m(jj)`/2)"
