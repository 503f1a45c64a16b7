"""Tell seplimit's earlier outputs, which a command may replace, from a user's files."""

import re
from pathlib import Path

import pyarrow as pa

from seplimit.io.score_column import SCORE_COLUMN, TREE_NAME

SCORE_COLUMNS = ["file", "entry", "label", SCORE_COLUMN]
PLOT_CREATOR = "Made by seplimit"
MAX_DOCUMENT_BYTES = 2**24  # far above the size of any plot or report

# Each pattern starts with the writer's own header: a talk that embeds a plot, or an edited copy,
# can keep the plot's metadata but not that. Plots of version 0.2 have no PLOT_CREATOR, and are
# recognized by their size together with their resolution, font type or line color.
_CREATOR = PLOT_CREATOR.encode()
_PLOT_PATTERNS = (
    rb"\x89PNG.{33}tEXtSoftware\0Matplotlib.{0,100}" + _CREATOR,
    rb"\x89PNG.{12}\0\0\x04\0\0\0\x02\xc0.{13}tEXtSoftware\0Matplotlib.{0,100}pHYs\0\0\x18\x9b",
    rb"%PDF-1.4\n%\xac\xdc \xab\xba\n(?!.*%%EOF.*%%EOF)"
    rb"(.*/Creator \(" + _CREATOR + rb"|(?=.*/CIDFontType2).*/MediaBox \[ 0 0 460.8 316.8 \])",
    rb'<\?xml version="1.0" encoding="utf-8" standalone="no"\?>\s<!DOCTYPE svg'
    rb"(.{0,1500}" + _CREATOR + rb'|.{0,300}viewBox="0 0 460.8 316.8".*#1f6fb4)',
)
# A notebook's fragment of a result, which a user's page may embed, has no <h1>.
_REPORT_PATTERN = (
    rb'<!doctype html>.{0,200}<title>(Audit of |.*?<div class="seplimit">\s*<h1>)'
    rb".*Made by seplimit [^<]*</p>\s+</div>\s+</body>"
)


def is_plot_file(path: Path) -> bool:
    """Check whether a file is a plot that seplimit saved.

    Parameters
    ----------
    path
        An existing file.

    Returns
    -------
    bool
        False for any other image or document, also one that embeds such a plot.
    """
    return _matches_any(path, *_PLOT_PATTERNS)


def is_report_file(path: Path) -> bool:
    """Check whether a file is the HTML report of an analysis.

    Parameters
    ----------
    path
        An existing file.

    Returns
    -------
    bool
        False for any other page.
    """
    return _matches_any(path, _REPORT_PATTERN)


def is_scores_file(path: Path) -> bool:
    """Check whether a file holds the saved scores of an audit.

    Parameters
    ----------
    path
        An existing file.

    Returns
    -------
    bool
        True if it has exactly the columns `SCORE_COLUMNS`, so False if a user has added one. A
        ROOT file has only the score.
    """
    return _has_columns(path, [SCORE_COLUMN] if path.suffix.lower() == ".root" else SCORE_COLUMNS)


def is_prediction_file(path: Path) -> bool:
    """Check whether a file is an output of ``seplimit predict``.

    Parameters
    ----------
    path
        An existing file.

    Returns
    -------
    bool
        True if it holds nothing but the column of the scores.
    """
    return _has_columns(path, [SCORE_COLUMN])


def _is_tree_of(path: Path, columns: list[str]) -> bool:
    import uproot

    try:
        with path.open("rb") as stream, uproot.open(stream) as file:
            is_alone = file.classnames(cycle=False) == {TREE_NAME: "TTree"}
            return bool(is_alone and file[TREE_NAME].keys() == columns)
    except Exception:  # uproot raises many types for a damaged file
        return False


def _has_columns(path: Path, columns: list[str]) -> bool:
    from pyarrow import parquet

    suffix = path.suffix.lower()
    if suffix == ".root":
        return _is_tree_of(path, columns)
    header = ",".join(f'"{column}"' for column in columns).encode() + b"\n"
    try:
        if suffix == ".parquet":
            return bool(parquet.read_schema(path).names == columns)
        with pa.input_stream(path, "gzip" if suffix == ".gz" else None) as stream:
            return bool(stream.read(len(header)) == header)
    except OSError, pa.ArrowException:
        return False


def _matches_any(path: Path, *patterns: bytes) -> bool:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        return False
    content = path.read_bytes()
    return any(re.match(pattern, content, re.DOTALL) for pattern in patterns)
