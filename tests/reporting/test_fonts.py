"""Figures with characters that the default font lacks. Any warning fails a test."""

import pytest
from matplotlib.figure import Figure

from seplimit.reporting import fonts
from seplimit.reporting.html import render_svg
from seplimit.reporting.plotting import open_figure


def draw_chinese_labels(figure):
    figure.subplots().barh(["横动量", "质量"], [1, 2])


def test_chinese_labels_get_installed_font():
    draw_chinese_labels(figure := Figure())
    families = fonts.add_fallback_fonts(figure)
    if families == {fonts.PLACEHOLDER_FAMILY}:
        pytest.skip("no Chinese font")
    assert families & {*figure.axes[0].get_yticklabels()[0].get_fontfamily()}
    figure.draw_without_rendering()  # warns for each missing glyph


def test_missing_font_is_logged_once_and_page_keeps_text(monkeypatch, caplog, tmp_path):
    monkeypatch.setattr(fonts, "_find_family", lambda code_point: fonts.PLACEHOLDER_FAMILY)
    monkeypatch.setattr(
        fonts, "_log_missing_font", fonts.cache(fonts._log_missing_font.__wrapped__)
    )
    with open_figure(tmp_path / "figure.png", tmp_path / "figure.pdf") as figure:
        draw_chinese_labels(figure)
    assert ">横动量</text>" in render_svg(draw_chinese_labels)
    [message] = caplog.messages
    assert "Noto Sans CJK" in message
