"""Format an audit's records as tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from seplimit.analysis.audit import records
from seplimit.analysis.audit.metrics import MAX_RELATIVE_ERROR, is_rejection_measured
from seplimit.analysis.audit.records import STACK_NAME
from seplimit.data.weights import compute_effective_size_from_sums
from seplimit.reporting.formatting import (
    TableRow,
    format_bits,
    format_difference,
    format_measurement,
)
from seplimit.reporting.sections import Section
from seplimit.stats.significance import SignificanceResult

LEGEND = (
    f"{STACK_NAME} is the limit's classifier, on held-out events. Differences have paired errors."
)
DECORRELATION_NOTE = "Each score is measured after decorrelating it from the spectators."
SCULPTING_NOTE = (
    "The JSD in bits between the spectra of the background that passes and that fails a cut on "
    "the score as given. 0 means that the cut keeps the shape."
)
MAX_SCULPTING_ERROR_BITS = 0.1  # a larger error does not tell a flat cut from a sculpting one
MAX_SCORE_COLUMN_COUNT = 3  # more scores get a row each
MAX_REPEATED_NAME_LENGTH = 16  # headings do not repeat a longer name
TOO_FEW_EVENTS = "too few pass"
MAX_BACKGROUND_FILE_COUNT = 8  # the others share one row
MAX_YIELD_FILE_COUNT = 12  # a class with more files has one row


def format_classifier_table(
    rows: Sequence[records.ClassifierRow],
    working_points: Sequence[records.WorkingPointRow],
    significance: Mapping[str, SignificanceResult],
    best: str,
) -> list[TableRow]:
    """Format the main table of an audit.

    Parameters
    ----------
    rows, working_points, significance, best
        The attributes of an `Audit`.

    Returns
    -------
    list of TableRow
        A row for each metric, with a column for each classifier and one for the stack's ratio.
        With many scores, the rows and columns are swapped.
    """
    best_label = best if len(best) <= MAX_REPEATED_NAME_LENGTH else "the best score"
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        name = row["classifier"]
        heading = _escape_heading(name)
        if len(rows) > 2:
            table["verdict"][heading] = row["verdict"] or ""
        table["JSD (bit)"][heading] = format_bits(row["jsd"], row["jsd_error"])
        difference = format_difference(row["against_best"], row["against_best_error"])
        table[f"JSD less that of {best_label}"][heading] = "" if name == best else difference
        table["AUC"][heading] = f"{row['auc']:.3f}"
        if result := significance.get(name):
            table["significance Z"][heading] = format_measurement(result["z"], result["error"])
    ratio_heading = f"{STACK_NAME} / {best_label}"
    for point in working_points:
        if point["fixed"] == "signal":
            metric = f"rejection at {_name_point('signal', point['signal_efficiency'])}"
            cell = _format_rejection(point)
        else:
            metric = f"efficiency at {_name_point('background', point['background_efficiency'])}"
            cell = f"{format_measurement(100 * point['signal_efficiency'], 100 * point['error'])}%"
        table[metric][_escape_heading(point["classifier"])] = cell
        if point["classifier"] == STACK_NAME and (ratio := point["ratio"]):
            error = point["ratio_error"] or 0
            is_shown = TOO_FEW_EVENTS not in (cell, table[metric][_escape_heading(best)])
            if is_shown and error < MAX_RELATIVE_ERROR * ratio:
                table[metric][ratio_heading] = format_measurement(ratio, error)
    if len(rows) - 1 > MAX_SCORE_COLUMN_COUNT:
        return [
            {"classifier": name, **{metric: cells.get(name, "") for metric, cells in table.items()}}
            for name in [*table["AUC"], ratio_heading]
        ]
    return [
        {"measure": metric, **cells, ratio_heading: cells.get(ratio_heading, "")}
        for metric, cells in table.items()
    ]


def build_significance_section(
    significance: Mapping[str, SignificanceResult], background_uncertainty: float
) -> Section:
    """Format the yields that pass each classifier's best cut.

    Parameters
    ----------
    significance, background_uncertainty
        The attributes of an `Audit`.

    Returns
    -------
    Section
        Empty if the significance was not requested.
    """
    caption = "Yields behind the cut with the best significance"
    if background_uncertainty:
        caption += f", with the background known to {100 * background_uncertainty:g}%"
    rows = [
        {
            "classifier": name,
            "signal": format_measurement(result["signal"]),
            "background": format_measurement(result["background"]),
            "effective background events": f"{result['background_events']:,.0f}",
        }
        for name, result in significance.items()
    ]
    return Section(caption, rows)


def build_sculpting_sections(sculpting: Sequence[records.SculptingRow]) -> list[Section]:
    """Format each classifier's sculpting at each working point.

    Parameters
    ----------
    sculpting
        The attribute of an `Audit`.

    Returns
    -------
    list of Section
        One for each spectator.
    """
    empty_cells = {_escape_heading(row["classifier"]): TOO_FEW_EVENTS for row in sculpting}
    tables: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for row in sculpting:
        point = _name_point(row["fixed"], row["at"])
        cells = tables[row["spectator"]].setdefault(point, {"efficiency": point, **empty_cells})
        if row["error"] < max(MAX_SCULPTING_ERROR_BITS, MAX_RELATIVE_ERROR * row["jsd"]):
            cells[_escape_heading(row["classifier"])] = format_bits(row["jsd"], row["error"])
    return [
        Section(f"Sculpting of {spectator}", [*rows.values()], notes=[SCULPTING_NOTE])
        for spectator, rows in tables.items()
    ]


def build_background_sections(
    backgrounds: Sequence[records.BackgroundRow], best: str
) -> list[Section]:
    """Format each background's rejection at the first working point.

    Parameters
    ----------
    backgrounds, best
        The attributes of an `Audit`.

    Returns
    -------
    list of Section
        One by file and one by label, where there are several. Each lists the backgrounds by
        their descending share of what passes the best score.
    """
    rows_by_kind = defaultdict(list)
    for row in backgrounds:
        rows_by_kind[row["by"]].append(row)
    return [_build_background_section(kind, rows, best) for kind, rows in rows_by_kind.items()]


def _build_background_section(
    kind: str, backgrounds: Sequence[records.BackgroundRow], best: str
) -> Section:
    fixed = backgrounds[0]["fixed"]
    efficiency = backgrounds[0]["at"]
    rejections: dict[str, dict[str, str]] = defaultdict(dict)
    shares = {}
    for row in backgrounds:
        if (row["fixed"], row["at"]) == (fixed, efficiency):
            rejections[row["file"]][_escape_heading(row["classifier"])] = _format_rejection(row)
            if row["classifier"] == best:
                shares[row["file"]] = row["share"]
    files = sorted(shares, key=lambda file: -shares[file])
    table: list[TableRow] = [
        {kind: file, **rejections[file], "its share": f"{shares[file]:.0%}"}
        for file in files[:MAX_BACKGROUND_FILE_COUNT]
    ]
    if other_shares := [shares[file] for file in files[MAX_BACKGROUND_FILE_COUNT:]]:
        cells = {kind: f"{len(other_shares):,} more", "its share": f"{sum(other_shares):.0%}"}
        table.append(dict.fromkeys(table[0], "") | cells)
    note = (
        f"At {_name_point(fixed, efficiency)} efficiency. The share is of all that passes {best}."
    )
    return Section(f"Rejection of each background {kind}", table, notes=[note])


def format_yield_table(yields: Sequence[records.YieldRow]) -> list[TableRow]:
    """Format the yield of each class.

    Parameters
    ----------
    yields
        The attribute of an `Audit`.

    Returns
    -------
    list of TableRow
        A row for each file, or one for a whole class that has many files.
    """
    table: list[TableRow] = []
    for class_name in ("signal", "background"):
        class_rows = [row for row in yields if row["sample"] == class_name]
        is_merged = len(class_rows) > MAX_YIELD_FILE_COUNT
        for rows in [class_rows] if is_merged else [[row] for row in class_rows]:
            total = sum(row["sum_of_weights"] for row in rows)
            variance = sum(row["sum_of_squared_weights"] for row in rows)
            file = f"{len(rows):,} files" if is_merged else rows[0]["file"]
            cells = {
                "class": class_name,
                **({"file": file} if file else {}),
                "events": f"{sum(row['events'] for row in rows):,}",
                "sum of weights": format_measurement(total),
                "effective count": f"{compute_effective_size_from_sums(total, variance):,.0f}",
            }
            table.append(cells)
    return table


def _name_point(fixed: str, efficiency: float) -> str:
    return f"{100 * efficiency:g}% signal" if fixed == "signal" else f"{efficiency:g} background"


def _escape_heading(name: str) -> str:
    """Keep a score's column distinct from a fixed column of the same name."""
    return f"{name} " if name in ("measure", "efficiency", "file", "label", "its share") else name


def _format_rejection(row: records.WorkingPointRow | records.BackgroundRow) -> str:
    if row["rejection"] is None:
        return "none passes"
    if not is_rejection_measured(row):
        return TOO_FEW_EVENTS
    return format_measurement(row["rejection"], row["rejection_error"] or 0)
