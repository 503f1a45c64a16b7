"""The information that each variable adds to the limit."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, TypedDict, get_args, override

import pandas as pd
from numpy.typing import ArrayLike

from seplimit.analysis.result import AnalysisResult, Axes, collect_common_fields
from seplimit.data.conversion import TableLike
from seplimit.data.sample import Sample
from seplimit.data.spectators import SpectatorLike
from seplimit.errors import UnknownNameError
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.extrapolation import LimitEstimate, estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.learners.base import Device
from seplimit.reporting.formatting import TableRow, format_difference, format_limit
from seplimit.utils.progress import track_progress

ScanMode = Literal["order", "alone", "without"]
HEADINGS = {"order": "JSD up to here", "alone": "JSD alone", "without": "JSD without it"}


class ScanRow(TypedDict):
    """The result of a scan for one variable.

    Attributes
    ----------
    variable
        The name of the column or list.
    value, error, low, high, floor, converged
        As in `Limit`: for the variables up to this one, this one alone, or all but this one.
    adds, adds_error
        The information that this variable adds, in bits, and its paired error.
    """

    variable: Hashable
    value: float
    error: float
    low: float
    high: float
    floor: float
    converged: bool
    adds: float
    adds_error: float


@dataclass(frozen=True, repr=False)
class Scan(AnalysisResult):
    """The result of `scan`.

    Attributes
    ----------
    mode
        The set of variables to which each one was added.
    rows
        One row for each variable, in the order of the input.
    """

    mode: ScanMode
    rows: list[ScanRow]

    @override
    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @override
    def to_dict(self) -> dict[str, Any]:
        return {"mode": self.mode, "rows": self.rows} | super().to_dict()

    @override
    def format_summary(self) -> list[str]:
        return []

    @override
    def format_title(self) -> str:
        return "What each variable adds"

    @override
    def format_table_notes(self) -> list[str]:
        condition = f"{self.format_condition()}each" if self.spectators else "Each"
        return [f"{condition} JSD is a limit, with its 95% interval in parentheses."]

    @override
    def format_table(self) -> list[TableRow]:
        return [
            {
                "variable": row["variable"],
                f"{HEADINGS[self.mode]} (bit)": format_limit(
                    row["value"], row["low"], row["high"], row["converged"]
                ),
                "it adds": format_difference(row["adds"], row["adds_error"]),
                "converged": "yes" if row["converged"] else "no",
            }
            for row in self.rows
        ]

    @override
    def draw_axes(self, axes: Axes) -> None:
        from seplimit.reporting.plotting import draw_bars

        frame = self.to_frame()
        if self.mode != "order":
            frame = frame.sort_values("value", ascending=self.mode == "without", kind="stable")
        label = f"{HEADINGS[self.mode]} (bit), with its 95% interval"
        draw_bars(axes, frame, "variable", "value", label)


def scan(
    x: TableLike,
    y: ArrayLike,
    *,
    mode: ScanMode = "order",
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    spectator: SpectatorLike = None,
    effort: Effort = "normal",
    device: Device = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> Scan:
    """Estimate the limit with and without each variable, and the difference with a paired error.

    A list is one variable.

    Parameters
    ----------
    x, y, weights, groups, signal_label, background_label, spectator, effort, device, threads, seed
        As for `jsd_before`.
    mode : {"order", "alone", "without"}
        The set to which a variable is added: those before it, none, or all the others.

    Returns
    -------
    Scan
        One row for each variable.

    Raises
    ------
    InputError
        If the events or a parameter are invalid.
    UnknownNameError
        If `mode` is unknown. This is an `InputError`.

    Examples
    --------
    >>> import numpy as np
    >>> rng, y = np.random.default_rng(0), np.arange(1000) % 2
    >>> events = {"shifted": rng.normal(2 * y), "noise": rng.normal(0 * y)}
    >>> [(row["variable"], row["adds"] > 3 * row["adds_error"]) for row in scan(events, y).rows]
    [('shifted', True), ('noise', False)]
    """
    if mode not in get_args(ScanMode):
        raise UnknownNameError("mode", mode, get_args(ScanMode))
    sample = Sample.from_arrays(
        x, y, weights, groups, signal_label, background_label, spectator=spectator
    )
    prepared = PreparedSample(sample.group_duplicates(), seed)
    estimate_subset = _make_subset_estimator(CrossFitter(prepared, threads, effort, device), mode)
    columns = sample.variable_columns
    rows = []
    for index in track_progress(range(len(columns)), "variables"):
        before, after = columns[:index], columns[index + 1 :]
        baseline = [*chain(*{"order": before, "alone": [], "without": before + after}[mode])]
        without_variable = estimate_subset(prepared.features.resolve_columns(baseline))
        with_variable = estimate_subset(
            prepared.features.resolve_columns([*baseline, *columns[index]])
        )
        estimate = without_variable if mode == "without" else with_variable
        gain = with_variable.limit - without_variable.limit
        rows.append(
            ScanRow(
                variable=sample.variables[index],
                value=estimate.limit.value,
                error=estimate.limit.error,
                low=estimate.low,
                high=estimate.high,
                floor=estimate.out_of_fold.floor.value,
                converged=estimate.converged,
                adds=gain.value,
                adds_error=gain.error,
            )
        )
    common_fields = collect_common_fields(prepared.sample, prepared.objects, prepared.notes)
    return Scan(mode, rows, **common_fields)


def _make_subset_estimator(
    fitter: CrossFitter, mode: ScanMode
) -> Callable[[tuple[int, ...]], LimitEstimate]:
    """Return a cached function from resolved columns to their limit."""
    full = None if mode == "alone" else estimate_limit(fitter, doubling_count=1)
    # If all variables together converge at the lowest capacity, so do their subsets.
    tune_capacity = full is None or full.has_increased_capacity or not full.converged

    # A step reuses only subsets of the previous step, and each cached estimate holds its models.
    @lru_cache(maxsize=3)
    def estimate_subset(columns: tuple[int, ...]) -> LimitEstimate:
        if full and list(columns) == fitter.prepared.features.usable_columns:
            return full
        return estimate_limit(fitter, columns, doubling_count=1, tune_capacity=tune_capacity)

    return estimate_subset
