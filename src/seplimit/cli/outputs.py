"""The checks of output files, which come before any work, and the printing of notes."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from seplimit.cli.parser import translate_parameters
from seplimit.errors import InputError
from seplimit.export.model_file import is_model_file
from seplimit.io.paths import resolve_paths
from seplimit.io.score_column import SCORE_FORMATS
from seplimit.reporting import output_detection
from seplimit.reporting.escaping import escape_control_characters

INPUT_OPTIONS = ("files", "signal", "background", "friend")
# For each output option: the accepted suffixes, and the test for an earlier output.
OUTPUT_OPTIONS = {
    "plot": ((".png", ".pdf", ".svg"), output_detection.is_plot_file),
    "report": ((".html", ".htm"), output_detection.is_report_file),
    "save_scores": (SCORE_FORMATS, output_detection.is_scores_file),
    "save_model": ((".onnx",), is_model_file),
    "output": (SCORE_FORMATS, output_detection.is_prediction_file),
}


def check_output_paths(options: Namespace) -> dict[str, Path]:
    """Check that every requested output can be written without losing data.

    Parameters
    ----------
    options
        The parsed command line.

    Returns
    -------
    dict
        The path by the name of its option.
    """
    paths = {name: path for name in OUTPUT_OPTIONS if (path := vars(options).get(name))}
    specs = [spec for name in INPUT_OPTIONS for spec in vars(options).get(name, ())]
    for name, path in paths.items():
        _check_output_path(name, path, specs)
    return paths


def print_notes(notes: Iterable[str]) -> None:
    """Print notes on the input to standard error.

    Parameters
    ----------
    notes
        Sentences that name the library's parameters.
    """
    for note in notes:
        print(f"Note: {translate_parameters(escape_control_characters(note))}", file=sys.stderr)


def _check_output_path(name: str, path: Path, input_specs: list[str]) -> None:
    suffixes, is_earlier_output = OUTPUT_OPTIONS[name]
    prefix = f"--{name.replace('_', '-')} {path}"
    locations = (location for spec in input_specs for location in resolve_paths(spec))
    input_paths = (location.path for location in locations if isinstance(location.path, Path))
    if path.is_file() and any(map(path.samefile, input_paths)):
        raise InputError(f"{prefix} would overwrite an input file; choose another name")
    if not path.name.lower().endswith(suffixes):
        raise InputError(f"{prefix} must end in one of {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise InputError(f"{prefix}: there is no directory {path.parent}")
    # An atomic write creates a temporary file, so the directory must be writable too.
    is_replaceable = not path.exists() or (path.is_file() and os.access(path, os.W_OK))
    if not is_replaceable or not os.access(path.parent, os.W_OK):
        raise InputError(f"{prefix} cannot be written")
    if path.exists() and path.stat().st_size and not is_earlier_output(path):
        raise InputError(
            f"{prefix} would overwrite a file that is not an earlier output of this option; "
            "choose another name, or delete the file"
        )
