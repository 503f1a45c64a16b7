"""Feature selection: a minimal set of variables that keeps the information."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypedDict, override

import pandas as pd
from numpy.typing import ArrayLike

from seplimit.analysis.backward_elimination import BackwardElimination
from seplimit.analysis.result import AnalysisResult, Axes, collect_common_fields
from seplimit.data.conversion import TableLike
from seplimit.data.sample import Sample
from seplimit.data.spectators import SpectatorLike
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.learners.base import Device
from seplimit.reporting.formatting import TableRow


class SelectionRow(TypedDict):
    """The result of a selection for one variable.

    Attributes
    ----------
    variable, selected
        The name of the column or list, and whether it was kept.
    reason
        "kept", "redundant", "redundant: copy of …", "too faint" or "noise".
    loss, loss_error
        The bits that its removal cost, or would have cost, and their error.
    """

    variable: Hashable
    selected: bool
    reason: str
    loss: float
    loss_error: float


@dataclass(frozen=True, repr=False)
class Selection(AnalysisResult):
    """The result of `select`.

    Attributes
    ----------
    selected
        The column names, or indices for an array, in the order of the input.
    rows
        One row for each variable.
    reached, reached_by_all
        The bits that a classifier reached on the selected variables, and on all of them.
    """

    selected: list[Hashable]
    rows: list[SelectionRow]
    reached: float
    reached_by_all: float

    @override
    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @override
    def to_dict(self) -> dict[str, Any]:
        names = ("selected", "rows", "reached", "reached_by_all")
        return {name: getattr(self, name) for name in names} | super().to_dict()

    @override
    def format_summary(self) -> list[str]:
        digit_count = 4 if self.reached_by_all < 0.01 else 3
        condition = f"{self.format_condition()}selected" if self.spectators else "Selected"
        return [
            f"{condition} {len(self.selected)} of {len(self.rows)} variables: they reach "
            f"{max(0.0, self.reached):.{digit_count}f} bit, "
            f"and all together {max(0.0, self.reached_by_all):.{digit_count}f}"
        ]

    @override
    def format_title(self) -> str:
        return "Which variables to keep"

    @override
    def format_table(self) -> list[TableRow]:
        return [
            {
                "variable": row["variable"],
                "verdict": row["reason"],
                "cost of removal (bit)": f"{row['loss']:+z.4f} ± {row['loss_error']:.4f}",
            }
            for row in self.rows
        ]

    @override
    def draw_axes(self, axes: Axes) -> None:
        from matplotlib.patches import Patch

        from seplimit.reporting.plotting import LIMIT_COLOR, REFERENCE_COLOR, draw_bars

        frame = self.to_frame().rename(columns={"loss_error": "error"})
        frame["label"] = [
            row["variable"] if row["selected"] else f"{row['variable']} ({row['reason']})"
            for row in self.rows
        ]
        frame = frame.sort_values(["selected", "loss"], ascending=False, kind="stable")
        colors = frame["selected"].map({True: LIMIT_COLOR, False: REFERENCE_COLOR})
        draw_bars(axes, frame, "label", "loss", "cost of removal (bit)", colors)
        handles = [Patch(color=LIMIT_COLOR), Patch(color=REFERENCE_COLOR)]
        axes.legend(handles, ["kept", "dropped"], loc="lower right")


def select(
    x: TableLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    spectator: SpectatorLike = None,
    effort: Effort = "normal",
    device: Device = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> Selection:
    """Remove variables, the weakest first, as long as no significant information is lost.

    A list is one variable.

    Parameters
    ----------
    x, y, weights, groups, signal_label, background_label, spectator, effort, device, threads, seed
        As for `jsd_before`.

    Returns
    -------
    Selection
        The selected variables, and the reason for each decision.

    Raises
    ------
    InputError
        If the events or a parameter are invalid.

    Examples
    --------
    >>> import numpy as np
    >>> rng, y = np.random.default_rng(0), np.arange(1000) % 2
    >>> select({"shifted": rng.normal(2 * y), "noise": rng.normal(0 * y)}, y).selected
    ['shifted']
    """
    sample = Sample.from_arrays(
        x, y, weights, groups, signal_label, background_label, spectator=spectator
    )
    prepared = PreparedSample(sample.group_duplicates(), seed)
    elimination = BackwardElimination(CrossFitter(prepared, threads, effort, device))
    elimination.run()
    rows = [
        SelectionRow(
            variable=name,
            selected=index in elimination.kept_variables,
            reason=elimination.explain_decision(index),
            loss=elimination.losses[index][0],
            loss_error=elimination.losses[index][1],
        )
        for index, name in enumerate(sample.variables)
    ]
    return Selection(
        selected=[row["variable"] for row in rows if row["selected"]],
        rows=rows,
        reached=elimination.current_score.value,
        reached_by_all=elimination.initial_score.value,
        **collect_common_fields(prepared.sample, prepared.objects, prepared.notes),
    )
