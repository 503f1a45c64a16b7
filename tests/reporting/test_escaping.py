"""Users' text stays text."""

import re

from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text

from seplimit.reporting.escaping import escape_latex, escape_markdown, escape_matplotlib

NAMES = st.text(r"ab1 \{}$&#%_^~|<>[]*`=" + "\n", max_size=12)


@given(NAMES)
def test_latex_escape_leaves_no_active_character(name):
    remainder = re.sub(r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[\[*]\}", "", escape_latex(name))
    assert not set(remainder) & set("\\{}$&#%_^~|<>[\n")


@given(NAMES)
def test_markdown_escape_is_reversible(name):
    escaped = escape_markdown(name)
    assert re.sub(r"\\(.)", r"\1", escaped) == re.sub("\n+", " ", name)
    assert not set(re.sub(r"\\.", "", escaped)) & set("|<>[]*`$")


@given(NAMES)
def test_matplotlib_escape_prevents_math_text(name):
    assert not is_math_text(escape_matplotlib(name))
