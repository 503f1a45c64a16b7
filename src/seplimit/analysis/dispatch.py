"""Running an analysis by name and writing its outputs, for the command and the workflow.

The imports inside the functions keep each run from loading the other analyses and Matplotlib.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seplimit._typing import Bools
from seplimit.analysis.result import AnalysisResult
from seplimit.data.labels import compute_signal_mask
from seplimit.errors import InputError, format_name_list
from seplimit.export.summary import ModelSummary
from seplimit.io.reader import Events
from seplimit.reporting.escaping import escape_matplotlib


def run_analysis(name: str, events: Events, **options: Any) -> AnalysisResult:
    """Run one analysis.

    Parameters
    ----------
    name : {"limit", "scan", "select", "audit", "compare", "diff", "matrix"}
        The analysis.
    events
        Its input, with the spectators. An audit and a matrix also use their scores and labels.
    **options
        Further keyword arguments of the analysis function.

    Returns
    -------
    AnalysisResult
        The result.

    Raises
    ------
    InputError
        If there is no such analysis, or it needs a signal that the labels do not name.
    """
    function: Callable[..., AnalysisResult]
    uses_labels = name == "matrix" or (name == "diff" and events.y is None)
    uses_labels &= events.labels is not None
    y = pd.Series(events.labels) if uses_labels else _get_signal_mask(events)  # keeps their order
    if events.spectators:
        options["spectator"] = events.spectators
    match name:
        case "limit":
            from seplimit.analysis.limit.run import jsd_before as function
        case "scan":
            from seplimit.analysis.scan import scan as function
        case "select":
            from seplimit.analysis.selection import select as function
        case "compare":
            from seplimit.analysis.comparison import compare as function
        case "audit":
            from seplimit.analysis.audit.run import audit as function

            options |= {"score": events.scores, "files": events.file, "labels": events.labels}
        case "diff":
            from seplimit.analysis.difference.run import compare_samples as function

            options.setdefault("sample_names", _name_samples(events))
        case "matrix":
            from seplimit.analysis.matrix.run import compute_jsd_matrix as function

            scores = options.setdefault("scores", events.class_scores or None) or {}
            # The score of a class that was left out is no variable either.
            x = events.x.drop(columns=list(set(events.scores) - set(scores.values())))
            return function(x, y, weights=events.weights, groups=events.groups, **options)
        case _:
            raise InputError(f"unknown analysis {name!r}")
    return function(events.x, y, weights=events.weights, groups=events.groups, **options)


def write_outputs(
    result: AnalysisResult,
    events: Events,
    *,
    plots: Sequence[str | Path] = (),
    plot_title: str | None = None,
    report: str | Path | None = None,
    report_lines: Sequence[str] = (),
    save_scores: str | Path | None = None,
    save_model: str | Path | None = None,
) -> ModelSummary | None:
    """Write the requested files, each atomically.

    Parameters
    ----------
    result, events
        An analysis' result and input.
    plots, plot_title
        The paths of the figure, and plain text to put above it.
    report, report_lines
        The path of the HTML page, and the lines that describe its input.
    save_scores
        The path for an audit's out-of-fold scores. A ROOT file is a friend of the input files.
    save_model
        The path for the classifier of a limit or an audit, which stores `events.cut`.

    Returns
    -------
    ModelSummary or None
        What the saved model reaches, if one was saved.
    """
    model = _save_model(result, events, save_model) if save_model else None  # the page shows it
    if save_scores:
        from seplimit.analysis.audit.result import Audit
        from seplimit.analysis.audit.score_writer import write_friend_scores, write_scores

        assert isinstance(result, Audit)
        if Path(save_scores).suffix.lower() == ".root":
            write_friend_scores(save_scores, events, result.held_out)
        else:
            origins = pd.DataFrame({"file": events.file, "entry": events.entry})
            write_scores(save_scores, origins, _get_signal_mask(events), result.held_out)
    if report:
        result.write_report(report, report_lines)
    if plots:
        from seplimit.reporting.plotting import open_figure

        with open_figure(*plots) as figure:
            if plot_title:
                figure.suptitle(escape_matplotlib(plot_title), fontsize=10)
            result.draw_figure(figure)
    return model


def _save_model(result: AnalysisResult, events: Events, path: str | Path) -> ModelSummary:
    from seplimit.analysis.audit.result import Audit
    from seplimit.analysis.limit.result import Limit

    assert isinstance(result, Limit | Audit)
    return result.save_model(path, cut=events.cut, columns=events.columns)


def _name_samples(events: Events) -> tuple[str, str] | None:
    """Name the signal and the background by their labels or files, if those differ."""
    if events.y is None or events.labels is None:
        return None
    classes = (events.labels[mask].unique() for mask in (events.y, ~events.y))
    first, second = (format_name_list([*map(str, names)], 3) for names in classes)
    return None if first == second else (first, second)


def _get_signal_mask(events: Events) -> Bools:
    """Return `events.y`, or else raise the error that says why the labels name no signal."""
    return compute_signal_mask(pd.Series(events.labels)) if events.y is None else events.y
