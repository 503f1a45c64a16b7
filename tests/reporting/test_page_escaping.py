"""Escaping and style isolation in the shared templates."""

import re

import pytest
from jinja2 import ChoiceLoader, DictLoader

from seplimit.reporting import html

MARKUP = "<script>alert(1)</script> --> & {{ 7 * 7 }}"
TEMPLATE = """{% extends "base.html" %}{% import "macros.html" as show %}
{% block title %}{{ name }}{% endblock %}
{% block content %}{{ show.table([{name: name}], name, [name]) }}{{ show.figure(image, name) }}
{% endblock %}"""


@pytest.fixture
def context(monkeypatch):
    loader = ChoiceLoader([DictLoader({"test.html": TEMPLATE}), html.ENVIRONMENT.loader])
    monkeypatch.setattr(html.ENVIRONMENT, "loader", loader)
    return {"name": MARKUP, "image": html.render_svg(lambda figure: figure.suptitle(MARKUP))}


def test_page_escapes_user_text(context):
    page = html.render_page("test.html", **context)
    assert page.startswith("<!doctype html>")
    assert "<svg" in page
    assert "<script" not in page
    assert '">&lt;script&gt;alert(1)&lt;/script&gt; --&gt; &amp; {{ 7 * 7' in page


def test_fragment_styles_are_scoped(context):
    fragment = html.render_fragment("test.html", **context)
    assert "<html" not in fragment
    assert "<body" not in fragment
    [css] = re.findall(r"<style.*?>(.*?)</style>", fragment, re.S)
    rules = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/", "", css))
    selectors = {selector.split()[0] for rule in rules for selector in rule.split(",")}
    assert selectors == {".seplimit", "@container", "@media"}
