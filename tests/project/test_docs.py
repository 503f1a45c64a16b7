"""The manual's links and names exist."""

import re

import pytest
from generate_reference import generate_pages
from helpers import REPOSITORY_ROOT

import seplimit
from seplimit import discriminants

PAGES = [
    path
    for pattern in ("*.md", "docs/**/*.md", "config/*.md", "results/*.md")
    for path in sorted(REPOSITORY_ROOT.glob(pattern))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY_ROOT)))
def test_link_targets_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_reference_is_current():
    pages = generate_pages()
    stale_paths = [path.name for path, text in pages.items() if path.read_text() != text]
    assert not stale_paths, "run `make reference`"


def test_python_reference_lists_public_names():
    text = (REPOSITORY_ROOT / "docs/reference/python.md").read_text()
    names = {*seplimit.__all__, *discriminants.__all__} - {"__version__", "METHODS"}
    assert names - set(re.findall(r"### `(\w+)`", text)) == set()
