"""The paper's tables, and those of each study. `TABLES` maps an output's kind to its builder."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from seplimit.paper.published_values import PUBLISHED_SECONDS, QUANTITY_NAMES, get_published_values
from seplimit.paper.study_results import StudyResults, format_limit_row
from seplimit.paper.verdicts import build_verdict_table
from seplimit.reporting.formatting import format_bits
from seplimit.reporting.tables import ReportTable, format_comparison_rows

MAX_DISPLAYED_ROWS = 50  # of a long listing; they fill a printed page
INTERVAL_COLUMNS = ["low", "high", "converged"]
DEFINITIONS_NOTE = (
    "JSD before is the paper's KSG estimate, and JSD after and AUC are those of the paper's "
    "networks; each is the mean ± RMS over subsets. The limit has its 95% interval in parentheses."
)


def _build_timing_table(study: StudyResults) -> ReportTable:
    """Build Table I."""
    values = study.get_rows("timing").astype({"seconds": float})
    small_count, large_count = sorted({event_count for _, event_count in PUBLISHED_SECONDS})
    values["quoted_events"] = np.where(values["events"] > small_count, large_count, small_count)
    keys = zip(values["variables"], values["quoted_events"], strict=True)
    values["quoted_seconds"] = [PUBLISHED_SECONDS[key] for key in keys]
    rows = [
        {
            "variables": row.variables,
            "events": f"{row.events:,}",
            "seconds": "" if np.isnan(row.seconds) else f"{row.seconds:.3f}",
            "paper, quoted": f"{row.quoted_seconds} s for {row.quoted_events:,} events",
        }
        for row in values.itertuples()
    ]
    note = "The paper's times are from a 4th-generation Core i5."
    return _make_table([study], values, rows, note)


def _build_published_table(*studies: StudyResults) -> ReportTable:
    """Build Table II or III."""
    records: list[tuple[Any, ...]] = []
    for study in studies:
        for limit in study.limits.tail(1).to_dict("records"):
            numbers = limit["limit"], limit["error"], False, *map(limit.get, INTERVAL_COLUMNS)
            records.append((format_limit_row(limit), study.name, "Limit", "this run", *numbers))
        for column, name in QUANTITY_NAMES.items():
            mean, rms = study.summarize_subsets(column).iloc[-1]
            text = _format_mean(mean, rms)
            records.append((text, study.name, name, "this run", mean, rms, False))
            for _, quantity, source, value, rms in get_published_values(study.name):
                if quantity == column:
                    text = f"{value:.2f}" + (f" ± {rms}" if rms else "")
                    records.append((text, study.name, name, f"{source} (quoted)", value, rms, True))
    columns = ["text", "study", "quantity", "source", "value", "error", "quoted", *INTERVAL_COLUMNS]
    values = pd.DataFrame([dict(zip(columns, record, strict=False)) for record in records])
    texts = values.pivot_table("text", ["quantity", "source"], "study", "first", "", sort=False)
    rows = [
        {"quantity and source": f"{quantity}: {source}", **cells}
        for (quantity, source), cells in texts.to_dict("index").items()
    ]
    size_note = f"{studies[0].size_text}. {DEFINITIONS_NOTE}"
    quote_note = "The quoted values are for 5,000,000 UCI events."
    return _make_table(studies, values.drop(columns="text"), rows, size_note, quote_note)


def _build_study_table(study: StudyResults) -> ReportTable:
    values = pd.DataFrame({"step": np.arange(len(study.labels)) + 1, "label": study.labels})
    texts = pd.DataFrame({"variable added" if study.prefixes else "step": study.labels})
    notes = [f"{study.size_text}. {DEFINITIONS_NOTE}", *study.notes]
    if len(limits := study.limits):
        values = values.merge(limits.drop(columns=["warning", "objects", "notes"]))
        texts["reached"] = limits["floor"].map(format_bits)
        texts["limit"] = limits.apply(format_limit_row, axis=1)
        texts["converged"] = limits["converged"].map({True: "yes", False: "no"})
        texts["its events"] = [f"{r.events:,}" + " (cap)" * r.capped for r in limits.itertuples()]
        notes.append("“Reached” is the JSD of the limit's own classifier on held-out events.")
        notes += [f"Warning: {warning}." for warning in limits["warning"].unique() if warning]
        if objects := limits["objects"].iloc[-1]:
            notes.append(f"Four-vectors that the limit found: {objects}.")
    for column, name in QUANTITY_NAMES.items():
        summary = study.summarize_subsets(column).to_numpy()
        values[[column, f"{column}_rms"]] = summary
        texts[name] = [_format_mean(mean, rms) for mean, rms in summary]
    if np.isfinite(study.exact_jsds).any():
        values["exact"] = study.exact_jsds
        texts["exact"] = values["exact"].map(_format_mean)
    if len(study.labels) == 1:
        notes.append(f"Variables: {', '.join(study.variables[0])}.")
    return _make_table([study], values, texts.to_dict("records"), *notes)


def _build_discriminant_table(study: StudyResults) -> ReportTable:
    values = study.get_rows("discriminants")
    limit = study.limits.iloc[-1]
    reference = limit["limit" if limit["converged"] else "low"]
    rows = format_comparison_rows(values, reference, limit["converged"])
    notes = [f"The limit and its 95% interval are {format_limit_row(limit)} bit."]
    if not np.isnan(study.exact_jsds[-1]):
        notes.append(f"The exact JSD is {study.exact_jsds[-1]:.3f} bit.")
    shares = values["jsd_after"] / (limit["limit"] or np.nan)
    values = values.assign(share=shares, **limit[["limit", *INTERVAL_COLUMNS]])
    return _make_table([study], values, rows, *notes, *study.stages["discriminants"]["notes"])


def _build_growth_table(*studies: StudyResults) -> ReportTable:
    records: list[tuple[Any, ...]] = []
    for study in studies:
        for event_count, repeats in study.growth_measurements.groupby("events"):
            for column in ("jsd_before", "jsd_after"):
                mean, rms = repeats[column].agg(["mean", "std"])
                key = study.name, QUANTITY_NAMES[column], event_count
                records.append((_format_mean(mean, rms), *key, mean, rms))
        for limit in study.growth_limits.to_dict("records"):
            numbers = limit["events"], limit["limit"], np.nan, *map(limit.get, INTERVAL_COLUMNS)
            records.append((format_limit_row(limit), study.name, "Limit", *numbers))
    key_columns = ["study", "quantity", "events"]
    columns = ["bit", *key_columns, "value", "rms", *INTERVAL_COLUMNS]
    values = pd.DataFrame([dict(zip(columns, record, strict=False)) for record in records])
    values = values.sort_values(key_columns)
    rows = values[[*key_columns, "bit"]].assign(events=values["events"].map("{:,}".format))
    return _make_table(
        studies, values.drop(columns="bit"), rows.to_dict("records"), DEFINITIONS_NOTE
    )


def _build_listing(key: str, study: StudyResults) -> ReportTable:
    """Build the table of the grid search's cuts or of RuleFit's rules."""
    values = pd.DataFrame(study.stages["discriminants"][key])
    rows = values.head(MAX_DISPLAYED_ROWS).round(4)
    rows = rows.rename(columns=lambda name: name.replace("_", " ")).to_dict("records")
    note = f"Measured on the training events; the CSV has all {len(values)}."
    return _make_table([study], values, rows, note)


def _format_mean(mean: float, rms: float = np.nan) -> str:
    return "" if np.isnan(mean) else format_bits(mean, None if np.isnan(rms) else rms)


def _make_table(
    studies: Sequence[StudyResults], values: pd.DataFrame, rows: Any, *notes: str
) -> ReportTable:
    origin = "; ".join(dict.fromkeys(study.origin for study in studies))
    return ReportTable(values.assign(origin=origin), rows, [f"Events: {origin}.", *notes])


TABLES: dict[str, Callable[..., ReportTable]] = {
    "timing": _build_timing_table,
    "published": _build_published_table,
    "study": _build_study_table,
    "discriminants": _build_discriminant_table,
    "cuts": partial(_build_listing, "cuts"),
    "rules": partial(_build_listing, "rules"),
    "verdicts": build_verdict_table,
    "growth": _build_growth_table,
}
