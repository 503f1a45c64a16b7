"""The pages in a real browser: on a phone, on a desktop and printed."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from matplotlib.figure import Figure
from run_pages import add_local_study, load_default_config, render_placeholder_run

import seplimit

pytestmark = pytest.mark.xdist_group("browser")

LONG_NAMES = [f"xgboost_depth6_lr0.05_ntrees800_kinematics_btag_2024_v{index}" for index in (1, 2)]
VARIABLE_NAMES = ["横动量", "b", *(f"noise{index}" for index in range(8))]
VIEWS = {"phone": (390, "screen"), "desktop": (1280, "screen"), "A4": (718, "print")}
FIND_PROBLEMS = """() => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  const problems = [];
  const width = document.documentElement.clientWidth;
  for (const element of document.querySelectorAll("body *:not(svg *)")) {
    const box = element.getBoundingClientRect();
    const isOutside = box.left < 0 || box.right > width;
    if (isOutside || (element.clientWidth && element.scrollWidth > element.clientWidth + 1))
      problems.push(`overflow: ${element.outerHTML.slice(0, 120)}`);
  }
  for (const cell of document.querySelectorAll("td + td:not(:empty)")) {
    const hasOwnHeading = getComputedStyle(cell, "::before").content !== "none";
    const hasHeader = cell.closest("table").tHead.checkVisibility();
    if (cell.checkVisibility() && !hasOwnHeading && !hasHeader)
      problems.push(`no heading: ${cell.outerHTML}`);
  }
  for (const link of document.links) {
    const target = link.getAttribute("href");
    if (!/^(https|data):/.test(target) && !(target[0] === "#" && document.querySelector(target)))
      problems.push(`dead link: ${target}`);
  }
  for (const image of document.images)
    if (!image.naturalWidth) problems.push(`no image: ${image.src.slice(0, 80)}`);
  return problems;
}"""


@pytest.fixture(scope="module")
def browser_page():
    if not (executable := shutil.which("chromium")):
        pytest.skip("no chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture(scope="module")
def audit():
    """Eight scores, of which the best is at the limit and the others have room left."""
    x, y = make_shifted_gaussians(3000, [1.5, 1.5] + [0] * 8)
    x = x.set_axis(VARIABLE_NAMES, axis=1)
    optimal = (x["横动量"] + x["b"]).to_numpy()
    noise = np.random.default_rng(1).normal(size=len(y))
    scores = {LONG_NAMES[0]: optimal - x["b"].to_numpy(), LONG_NAMES[1]: optimal}
    scores |= {f"分类器{index}": optimal + index * noise for index in range(2, 8)}
    files = np.where(y, "signal.root", np.where(noise > 0, "top.root", "qcd.root"))
    return seplimit.audit(x, y, scores, files=files, significance=True, effort="low", threads=1)


@pytest.fixture(scope="module")
def pages(audit, tmp_path_factory):
    """Return the paths of the audit's page and of a run's page, alone in their directory."""
    directory = tmp_path_factory.mktemp("run")
    config = load_default_config()
    for name in ("higgs", "susy"):
        # The page depends on the columns of the UCI slices, and not on their events.
        path = Path(os.environ.get("SEPLIMIT_UCI", directory), f"{name.upper()}.csv.gz")
        if not path.exists():
            path = directory / path.name
            values = np.random.default_rng(0).random((20, len(config["datasets"][name]["columns"])))
            np.savetxt(path, np.column_stack([np.arange(20) % 2, values[:, 1:]]), delimiter=",")
        config["datasets"][name] |= {"path": str(path), "events": "all"}
    add_local_study(config, directory, score="b")
    page_directory = tmp_path_factory.mktemp("pages")
    paths = {name: page_directory / f"{name}.html" for name in ("run", "audit")}
    paths["run"].write_text(render_placeholder_run(directory, config, audit), encoding="utf-8")
    audit.write_report(paths["audit"])
    return paths


def open_page(browser_page, path, view):
    width, media = VIEWS[view]
    browser_page.set_viewport_size({"width": width, "height": 900})
    browser_page.emulate_media(media=media)
    if browser_page.url != path.as_uri():
        browser_page.goto(path.as_uri())


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["run", "audit"])
def test_page_has_no_overflow_or_dead_link(browser_page, pages, name, view):
    open_page(browser_page, pages[name], view)
    assert browser_page.evaluate(FIND_PROBLEMS) == []
    if view != "phone":
        assert (
            browser_page.locator("thead:visible").count() == browser_page.locator("table").count()
        )


def test_roc_curves_can_be_saved(browser_page, pages):
    open_page(browser_page, pages["audit"], "desktop")
    with browser_page.expect_download() as download:
        browser_page.get_by_text("Save as SVG").first.click()
    path = download.value.path()
    assert ElementTree.parse(path).getroot().tag.endswith("svg")
    assert "background rejection" in path.read_text(encoding="utf-8")


def test_check_finds_overflow_and_dead_link(browser_page):
    browser_page.goto("about:blank")
    browser_page.set_content('<a href="a.html">a</a><div style="width: 2043px">wide</div>')
    kinds = [problem.partition(":")[0] for problem in browser_page.evaluate(FIND_PROBLEMS)]
    assert kinds == ["overflow", "dead link"]


@pytest.mark.parametrize("name", ["run", "audit"])
def test_page_has_verdict_advice_and_every_variable(audit, pages, name):
    text = pages[name].read_text(encoding="utf-8")
    assert f">{audit.verdict}</span> {audit.format_headline()}" in text
    assert audit.advice_for == LONG_NAMES[0] != audit.best
    assert f"<code>{audit.suggestions[0]['expression']}</code>" in text
    assert f"Where {LONG_NAMES[0]} loses" in text
    assert f"Variables: {', '.join(VARIABLE_NAMES)}<" in text
    assert "Four-vectors" not in text


def test_audit_text_leads_with_two_numbers(audit):
    text = str(audit)
    numbers = re.findall(r"(\d\.\d{3}) bit", text.partition("\n")[0])
    assert numbers == [f"{audit.after.value:.3f}", f"{audit.max_gain:.3f}"]
    assert audit.max_gain > max(0, audit.gap, audit.rows[-1]["against_best"])
    assert not re.search(r"\b(before|after):", text)  # on a run's page, these are the paper's


def test_first_sentence_says_that_nothing_measurable_is_gained(audit):
    text = str(replace(audit, verdict="room_left"))
    assert (
        "no measurable gain at the working points or in significance.\n" in text.splitlines(True)[0]
    )
    assert "measurable" not in str(audit)


def test_roc_curves_differ_in_style_and_label(audit):
    audit.draw_figure(figure := Figure())
    [legend] = filter(None, (axes.get_legend() for axes in figure.axes))
    assert len({(line.get_color(), line.get_linestyle()) for line in legend.get_lines()}) == 9
    labels = [text.get_text().partition(" (AUC")[0] for text in legend.get_texts()]
    assert labels[:2] == LONG_NAMES
    assert LONG_NAMES[1] in figure.axes[0].get_title() + figure.axes[0].get_title("left")
