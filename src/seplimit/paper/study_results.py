"""A study's measurements, loaded from the files of its jobs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from seplimit.reporting.formatting import format_leak_warning, format_limit
from seplimit.synthetic import GENERATORS
from seplimit.utils.serialization import read_json

LEADING_COLUMNS = {  # of each summary table
    "measurements": ["step", "subset", "jsd_before", "jsd_after", "auc"],
    "limits": ["step", "limit", "low", "high", "error", "floor", "converged", "events"],
    "discriminants": ["method", "jsd_after", "error", "auc", "auc_error", "seconds"],
}


@dataclass
class StudyResults:
    """The description and the measurements of one study.

    Attributes
    ----------
    name, dataset
        The config keys of the study and of its dataset.
    origin
        The source of the events, in words.
    synthetic, generator
        Whether the events are synthetic, and their generator's key if the exact JSD is known.
    prefixes
        Whether each step adds one variable.
    is_paper_study
        False for a user's study, whatever its name.
    scores
        The audited columns.
    labels, variables
        The label and the variables of each step.
    variable_notes
        The notes on columns that are not default variables.
    source
        The dataset's `events`, `sha256` and `notes`.
    stages
        The merged JSON files of each stage.
    """

    name: str
    dataset: str
    origin: str
    synthetic: bool
    generator: str | None
    prefixes: bool
    is_paper_study: bool
    scores: list[str]
    labels: list[str]
    variables: list[list[str]]
    variable_notes: list[str] = field(default_factory=list)
    source: dict[str, Any] = field(default_factory=dict)
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def exact_jsds(self) -> list[float]:
        """The exact JSD of each step, or NaN if it is unknown."""
        if not self.generator:
            return [np.nan] * len(self.variables)
        compute_jsd = GENERATORS[self.generator]().compute_exact_jsd
        return np.array([compute_jsd(variables) for variables in self.variables], float).tolist()

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """The results of KSG and the networks, with one row for each step and subset."""
        if "networks" not in self.stages:
            return pd.DataFrame()
        rows = self.get_rows("ksg").merge(self.get_rows("networks").drop(columns="rejection"))
        return rows.astype({"jsd_before": float}).sort_values(["step", "subset"], ignore_index=True)

    @cached_property
    def limits(self) -> pd.DataFrame:
        """The limit of each step, with its `objects`, `warning` and `notes` as text."""
        if (rows := self.get_rows("limits")).empty:
            return rows
        return rows.rename(columns={"giveaways": "warning"}).assign(
            objects=rows["objects"].map("; ".join),
            warning=[format_leak_warning(names) if names else "" for names in rows["giveaways"]],
            notes=rows["notes"].map(" ".join),
        )

    @property
    def notes(self) -> list[str]:
        """The distinct notes on how the inputs were changed."""
        notes_by_step = [*self.get_rows("limits").get("notes", [])]
        # The steps of a scan repeat a note with ever more columns, so only the last is quoted.
        quoted_notes = notes_by_step[-1:] if self.prefixes else notes_by_step
        ksg_notes = self.stages["ksg"].get("notes", [])
        notes = [*chain(self.source["notes"], self.variable_notes, ksg_notes, *quoted_notes)]
        if not {*chain(*notes_by_step)} <= {*notes}:
            notes.append("The notes on earlier steps are in limits.csv.")
        return [*dict.fromkeys(notes)]

    @property
    def audited_scores(self) -> pd.DataFrame:
        """The `classifier`, `jsd` and `jsd_error` of each of the user's scores."""
        rows = self.get_rows("audit")
        return rows[rows["classifier"].isin(self.scores)] if len(rows) else rows

    @property
    def growth_measurements(self) -> pd.DataFrame:
        """The results of KSG and the networks by event count, including the study's last step."""
        last_step = self.measurements.query("step == step.max()")
        last_step = last_step.assign(events=round(last_step["train_events"].mean()))
        rows = [row for row in self.stages["growth"]["rows"] if "limit" not in row]
        rows += last_step.to_dict("records")
        columns = ["events", "jsd_before", "jsd_after"]
        return pd.DataFrame(rows, columns=columns).astype({"jsd_before": float})

    @property
    def growth_limits(self) -> pd.DataFrame:
        """The limits by increasing event count, including the study's last step."""
        rows = [row for row in self.stages["growth"]["rows"] if "limit" in row]
        return pd.DataFrame(rows[::-1] + self.limits.tail(1).to_dict("records"))

    @property
    def size_text(self) -> str:
        """The numbers of events and subsets, in words."""
        count = self.get_rows("networks")["subset"].max()
        return f"{self.source['events']:,} events in {count} subset{'s' if count > 1 else ''}"

    def get_rows(self, stage: str) -> pd.DataFrame:
        """Return the rows of a stage.

        Parameters
        ----------
        stage
            The stage's name.

        Returns
        -------
        DataFrame
            Empty if the study has no such stage.
        """
        return pd.DataFrame(self.stages.get(stage, {}).get("rows", []))

    def pivot_subsets(self, column: str) -> pd.DataFrame:
        """Arrange a measurement by step and subset.

        Parameters
        ----------
        column
            A column of `measurements`.

        Returns
        -------
        DataFrame
            A row for each step, and a column for each subset.
        """
        return self.measurements.pivot(index="step", columns="subset", values=column)

    def summarize_subsets(self, column: str) -> pd.DataFrame:
        """Average a measurement over the subsets.

        Parameters
        ----------
        column
            A column of `measurements`.

        Returns
        -------
        DataFrame
            The `mean` and `rms` of each step.
        """
        values = self.pivot_subsets(column)
        return pd.DataFrame({"mean": values.mean(axis=1), "rms": values.std(axis=1)})


def format_limit_row(row: Mapping[Any, Any]) -> str:
    """Format a stored limit.

    Parameters
    ----------
    row
        A row of `StudyResults.limits`.

    Returns
    -------
    str
        The value with its interval.
    """
    return format_limit(row["limit"], row["low"], row["high"], row["converged"])


def load_study_results(
    descriptions: Mapping[str, Mapping[str, Any]], paths: Iterable[str]
) -> list[StudyResults]:
    """Load the output files of some studies.

    Parameters
    ----------
    descriptions
        The output of `Plan.describe_study`, by study name.
    paths
        The JSON files of the studies' jobs, analyses and datasets.

    Returns
    -------
    list of StudyResults
        In the order of `descriptions`.
    """
    studies = {name: StudyResults(name, **fields) for name, fields in descriptions.items()}
    for path in map(Path, dict.fromkeys(paths)):
        content = read_json(path)
        if path.parent.name == "tables":  # the result of an analysis, as the command prints it
            content = _convert_analysis(path.stem.partition("_")[2], content)
        if "stage" in content:
            stage = studies[content["study"]].stages.setdefault(content["stage"], {})
            merged = {key: stage.get(key, []) + content.get(key, []) for key in ("rows", "notes")}
            stage |= content | merged
        for study in studies.values():
            if study.dataset == content.get("dataset"):
                study.source = content
    return list(studies.values())


def _convert_analysis(study: str, result: dict[str, Any]) -> dict[str, Any]:
    """Present an audit as a stage, and a limit at fixed spectators as the stage of the limits."""
    limit = result.get("before", result)
    if not limit.get("spectators"):
        return {"study": study, "stage": "audit", "rows": result["rows"]}
    keys = [*LEADING_COLUMNS["limits"][2:], "max_auc", "objects", "giveaways", "notes"]
    row = {"step": 1, "limit": limit["value"], **{key: limit[key] for key in keys}}
    row["spectators"] = "; ".join(limit["spectators"])
    return {"study": study, "stage": "limits", "rows": [row]}


def build_summary_tables(studies: list[StudyResults]) -> dict[str, pd.DataFrame]:
    """Concatenate the rows of all studies.

    Parameters
    ----------
    studies
        The studies of a run.

    Returns
    -------
    dict
        The tables "measurements", "limits" and "discriminants".
    """
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in LEADING_COLUMNS}
    for study in studies:
        steps = pd.DataFrame({"label": study.labels, "exact": study.exact_jsds})
        steps.index += 1
        frames = study.measurements, study.limits, study.get_rows("discriminants")
        for name, rows in zip(parts, frames, strict=True):
            if len(rows):
                rows = rows.join(steps, on="step") if "step" in rows else rows
                parts[name].append(rows.assign(study=study.name, synthetic=study.synthetic))
    tables = {name: pd.concat(frames or [pd.DataFrame()]) for name, frames in parts.items()}
    return {
        name: rows.reindex(columns=[*dict.fromkeys(["study", *LEADING_COLUMNS[name], *rows])])
        for name, rows in tables.items()
    }
