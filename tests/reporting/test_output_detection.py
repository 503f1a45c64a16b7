"""Outputs are written atomically, and are told from a user's files."""

import gzip
import resource
from contextlib import contextmanager

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import make_shifted_gaussians
from matplotlib.figure import Figure

import seplimit
from seplimit.analysis.audit.score_writer import write_scores
from seplimit.reporting.output_detection import is_plot_file, is_report_file, is_scores_file
from seplimit.reporting.plotting import LIMIT_COLOR, STYLE, open_figure
from seplimit.reporting.tables import write_csv

PLOT_NAMES = ["plot.png", "plot.pdf", "plot.svg"]
SCORE_NAMES = ["scores.csv", "scores.csv.gz", "scores.parquet"]


def save_plot(path):
    with open_figure(path) as figure:
        figure.text(0.5, 0.5, "JSD")


def save_scores(path):
    logits = np.random.default_rng(0).normal(size=500)
    write_scores(path, pd.DataFrame({"file": "a.root", "entry": range(500)}), logits > 0, logits)


@contextmanager
def limit_file_size(byte_count):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def assert_write_is_atomic(write, path):
    write(path)
    content = path.read_bytes()
    with pytest.raises(OSError, match="too large"), limit_file_size(len(content) // 2):
        write(path)
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", PLOT_NAMES)
def test_plot_is_atomic_and_recognized(tmp_path, name):
    assert_write_is_atomic(save_plot, tmp_path / name)
    assert is_plot_file(tmp_path / name)


@pytest.mark.parametrize("name", SCORE_NAMES)
def test_scores_are_atomic_and_recognized(tmp_path, name):
    assert_write_is_atomic(save_scores, tmp_path / name)
    assert is_scores_file(tmp_path / name)


def test_report_is_atomic_and_recognized(tmp_path):
    audit = seplimit.audit(*make_shifted_gaussians(100, [1, 1]), "x1")
    path = tmp_path / "audit.html"
    assert_write_is_atomic(audit.write_report, path)
    assert is_report_file(path)
    path.write_text(f"<!doctype html><title>Talk</title>{audit._repr_html_()}</body>")
    assert not is_report_file(path)


def test_table_is_atomic(tmp_path):
    assert_write_is_atomic(
        lambda path: write_csv(make_shifted_gaussians(100, [1])[0], path), tmp_path / "a.csv"
    )


@pytest.mark.parametrize("name", PLOT_NAMES)
@pytest.mark.parametrize("has_package_style", [True, False])
def test_plot_without_creator_is_recognized_only_by_style(tmp_path, name, has_package_style):
    with matplotlib.rc_context(STYLE if has_package_style else {}):
        figure = Figure()
        figure.text(0.5, 0.5, "JSD", color=LIMIT_COLOR)
        figure.savefig(tmp_path / name)
    assert is_plot_file(tmp_path / name) == has_package_style


def test_pdf_that_embeds_or_annotates_plot_is_not_recognized(tmp_path):
    path = tmp_path / "talk.pdf"
    save_plot(path)
    plot = path.read_bytes()
    for content in (b"%PDF-1.5\n" + plot, plot + b"9 0 obj << /Type /Annot >> endobj\n%%EOF\n"):
        path.write_bytes(content)
        assert not is_plot_file(path)


@pytest.mark.parametrize("name", SCORE_NAMES)
def test_foreign_or_damaged_table_is_not_recognized(tmp_path, name):
    path = tmp_path / name
    pd.DataFrame(columns=["file", "entry", "label", "seplimit", "mass"]).to_parquet(path)
    assert not is_scores_file(path)
    header = b'"file","entry","label","seplimit","mass"\n'
    for content in (header, gzip.compress(header), b""):
        path.write_bytes(content)
        assert not is_scores_file(path)
