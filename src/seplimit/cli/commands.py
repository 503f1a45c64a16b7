"""The analysis subcommands: read the events, run the analysis, print and write the result."""

import json
import logging
from argparse import Namespace
from collections.abc import Container, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seplimit.analysis.dispatch import run_analysis, write_outputs
from seplimit.analysis.matrix.class_scores import parse_class_scores
from seplimit.analysis.result import AnalysisResult
from seplimit.cli.outputs import check_output_paths, print_notes
from seplimit.cli.parser import ANALYSIS_OPTIONS, translate_parameters
from seplimit.errors import InputError, format_name_list
from seplimit.export.summary import ModelSummary, check_method_has_model
from seplimit.io.options import READ_OPTION_SPECS
from seplimit.io.reader import Events, read_events
from seplimit.io.summary import format_sources
from seplimit.reporting.escaping import escape_control_characters

# The reading options that are recorded with a result, besides `scale` and `friend`.
PROVENANCE_OPTIONS = ("cut", "weight", "signal_weight", "background_weight", "group")
# The options whose lists cannot hold a file, so that one at their end is an input.
NAME_LIST_OPTIONS = ("score", "spectator", "label", "variables", "exclude")


def run_analysis_command(options: Namespace) -> None:
    """Run an analysis subcommand.

    Parameters
    ----------
    options
        The parsed command line.
    """
    if not (options.files or options.signal):
        _recover_files(options)
    if options.files and options.label is None:
        _interpret_unlabelled_files(options)
    if options.command == "matrix":
        options.score = parse_class_scores(options.score)
    if options.command == "compare" and options.methods:
        options.methods = ",".join(options.methods).split(",")
    paths: dict[str, Any] = check_output_paths(options)
    if "save_model" in paths and options.command == "limit":
        check_method_has_model(options.method)

    with _log_to_stderr() if options.verbose else nullcontext():
        events = read_events(**_select_options(options, READ_OPTION_SPECS))
        print_notes(events.notes)
        result = run_analysis(options.command, events, **_select_options(options, ANALYSIS_OPTIONS))
        plots = [paths.pop("plot")] if "plot" in paths else []
        report_lines = _describe_input(events, options)
        model = None
        try:
            model = write_outputs(result, events, plots=plots, report_lines=report_lines, **paths)
        finally:  # a full disk must not cost the result
            format_result = _format_json if options.json else _format_text
            print(format_result(result, events, model, options))


def _recover_files(options: Namespace) -> None:
    """Take back the files that a list has consumed, as in ``--score bdt events.csv``."""
    for name in NAME_LIST_OPTIONS:
        values = vars(options).get(name)
        while isinstance(values, list) and len(values) > 1 and _is_file_spec(values[-1]):
            options.files = [values.pop(), *options.files]


def _is_file_spec(text: str) -> bool:
    return "://" in text or Path(text.partition(":")[0]).exists()


def _interpret_unlabelled_files(options: Namespace) -> None:
    """Make the two files of a diff its samples, and reject files that give no classes."""
    if options.signal or options.background:
        return  # `ReadOptions` rejects the mixture
    if options.command == "diff" and len(options.files) == 2:
        options.signal, options.background = options.files[:1], options.files[1:]
        options.files = []
    elif options.command != "matrix" or len(options.files) == 1:
        alternatives = {
            "diff": f"give two files, not {len(options.files)}, or use `signal` and `background`",
            "matrix": "give one file or pattern for each class",
        }
        alternative = alternatives.get(options.command, "use `signal` and `background`")
        raise InputError(f"name the label column with `label`, or {alternative}")


def _select_options(options: Namespace, names: Container[str]) -> dict[str, Any]:
    """Return those of the options `names` that the subcommand has, and that are set."""
    return {
        key: value for key, value in vars(options).items() if key in names and value is not None
    }


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("seplimit")
    logger.addHandler(handler := logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def _format_json(
    result: AnalysisResult, events: Events, model: ModelSummary | None, options: Namespace
) -> str:
    notes = dict.fromkeys([*events.notes, *result.notes, *result.warnings()])
    measured_on = {
        "variables": events.variables,
        "spectators": events.spectators,
        "scores": events.scores,
        "files": [asdict(source) for source in events.sources],
        **{name: vars(options)[name] for name in (*PROVENANCE_OPTIONS, "scale", "friend")},
    }
    fields = result.to_dict() | ({"model": model.to_dict()} if model else {})
    fields |= {"notes": list(map(translate_parameters, notes)), "measured_on": measured_on}
    return json.dumps(fields, indent=2, ensure_ascii=False)


def _format_text(
    result: AnalysisResult, events: Events, model: ModelSummary | None, options: Namespace
) -> str:
    heading = f"Measured on {format_name_list(events.variables)}"
    for kind, names in {"spectator": events.spectators, "score": events.scores}.items():
        if names:
            heading += (
                f"; the {kind}{'s are' if len(names) > 1 else ' is'} {format_name_list(names)}"
            )
    lines = [heading, *(f"  {line}" for line in format_sources(events.sources))]
    if options.friend:
        lines.append(f"  with the columns of {format_name_list(options.friend)}")
    texts = [translate_parameters(str(item)) for item in (result, model) if item is not None]
    return "\n".join([*texts, *map(escape_control_characters, lines)])


def _describe_input(events: Events, options: Namespace) -> list[str]:
    names_by_title = {"Spectators": events.spectators, "Friends": options.friend}
    lines = [f"{title}: {', '.join(names)}" for title, names in names_by_title.items() if names]
    for name, text in _select_options(options, PROVENANCE_OPTIONS).items():
        lines.append(f"{name.replace('_', ' ').capitalize()}: {text}")
    lines += [f"Scale of {file}: {factor}" for file, factor in (options.scale or {}).items()]
    if options.command != "audit":  # whose page has a table of the files
        lines += format_sources(events.sources)
    return lines + events.notes
