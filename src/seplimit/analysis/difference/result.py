"""The result of `compare_samples`."""

from dataclasses import dataclass, field
from typing import Any, TypedDict, override

import pandas as pd

from seplimit.analysis.difference.overlays import Overlay, draw_overlays
from seplimit.analysis.result import AnalysisResult, Axes, Figure
from seplimit.errors import format_name_list
from seplimit.reporting.formatting import (
    TableRow,
    format_bits,
    format_interval,
    format_percentage,
    is_top_open,
)
from seplimit.reporting.sections import Finding, Section

SIGNIFICANCE_LEVEL = 0.05  # for a variable or a region to be listed
STRONG_SIGNIFICANCE_LEVEL = 0.01
MIN_P_VALUE = 1e-300  # `z_score` has no such limit
MAX_TABLE_ROW_COUNT = 15
PLAIN_FIELDS = (
    "p_value", "z_score", "samples", "events", "value", "error", "low", "high", "converged",
    "variables", "regions",
)  # fmt: skip


class DifferingVariable(TypedDict):
    """A variable in which two samples differ. Its p-values are adjusted for the whole search.

    Attributes
    ----------
    variable
        Its name.
    p_value
        Of the strongest evidence that needs it.
    alone, marginal_p_value
        Whether its own distribution differs, and the p-value of that.
    partners
        The other variables of the strongest evidence, if that is joint.
    """

    variable: str
    p_value: float
    alone: bool
    marginal_p_value: float
    partners: list[str]


class DifferingRegion(TypedDict):
    """A region with an excess of one sample. It was chosen for that, so the excess reads high.

    Attributes
    ----------
    cut
        The region in the expression language.
    p_value
        Of the test that led to the region, adjusted for the whole search.
    counts, fractions
        For each sample, the number of rows that pass `cut`, and their fraction of its weight.
    ratio
        The first fraction over the second, or None unless the second is positive.
    """

    cut: str
    p_value: float
    counts: list[int]
    fractions: list[float]
    ratio: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class SampleDifference(AnalysisResult):
    """Whether two samples differ in shape, by how much, and where.

    Attributes
    ----------
    p_value, z_score
        For the hypothesis of equal distributions, adjusted for everything that was searched, and
        its one-sided Gaussian significance, which is 0 for a p-value above 1/2.
    samples, events
        The name and the number of rows of each sample. Signal is the first.
    value, error, low, high, converged
        The JSD between the samples in bits, as in `Limit`.
    variables : list of DifferingVariable
        Those with a p-value below 0.05, the strongest first.
    regions : list of DifferingRegion
        Up to three, the strongest first. Each is significant without the rows of the earlier ones.
    overlays
        The histograms of the figure.
    """

    p_value: float
    z_score: float
    samples: list[str] = field(hash=False)
    events: list[int] = field(hash=False)
    value: float
    error: float
    low: float
    high: float
    converged: bool
    variables: list[DifferingVariable] = field(hash=False)
    regions: list[DifferingRegion] = field(hash=False)
    overlays: tuple[Overlay, ...] = field(default=(), compare=False)

    @override
    def to_frame(self) -> pd.DataFrame:
        rows = [{**row, "partners": ", ".join(row["partners"])} for row in self.variables]
        return pd.DataFrame(rows, columns=list(DifferingVariable.__annotations__))

    @override
    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in PLAIN_FIELDS}
        return fields | {"summary": self.format_summary()[0]} | super().to_dict()

    @override
    def format_title(self) -> str:
        return "Comparison of {} and {}".format(*self.samples)

    @override
    def format_summary(self) -> list[str]:
        names = "'{}' and '{}'".format(*self.samples)
        evidence = _state_p_value(self.p_value)
        is_significant = self.p_value < SIGNIFICANCE_LEVEL
        lead = f"No difference was found between the samples {names}: {evidence}"
        if is_significant:
            verb = "differ" if self.p_value < STRONG_SIGNIFICANCE_LEVEL else "may differ"
            lead = f"The samples {names} {verb}: {evidence} ({self.z_score:.1f}σ)"
        interval = f"95% interval {format_interval(self.low, self.high, self.converged)}"
        if is_top_open(self.high, self.converged):
            interval = f"at least {format_bits(self.low)}; these events set no upper bound"
        size = f"Their JSD is {format_bits(self.value)} bit ({interval})."
        lines = [f"{lead}, adjusted for the whole search.", size]
        if is_significant and not self.variables:
            lines.append(
                "No single variable or region is significant, so the difference is weak or spread "
                "over several. Compare more events, or fewer variables, to locate it."
            )
        return lines

    @override
    def format_table(self) -> list[TableRow]:
        return [
            {
                "variable": row["variable"],
                "p-value": _format_p_value(row["p_value"]),
                "differs": _describe_role(row),
            }
            for row in self.variables[:MAX_TABLE_ROW_COUNT]
        ]

    @override
    def format_table_notes(self) -> list[str]:
        omitted = [row["variable"] for row in self.variables[MAX_TABLE_ROW_COUNT:]]
        return [f"These differ too: {', '.join(omitted)}."] if omitted else []

    @override
    def build_sections(self) -> list[Section]:
        findings = [Finding(self._describe_region(row), row["cut"]) for row in self.regions]
        notes = []
        if self.variables and not findings:
            notes = ["No single region is significant. The figure shows how the shapes differ."]
        return [Section("Regions", findings=findings, notes=notes)]

    @override
    def format_figure_caption(self) -> str:
        first, second = self.samples
        return (
            f"Each sample is normalized to 1. The lower panels show '{first}' over '{second}', "
            "with the error of the latter as a band; a triangle is a ratio beyond the axis. Red "
            "shading marks a region, and the outer bins include the overflow."
        )

    @override
    def draw_axes(self, axes: Axes) -> None:
        if self.overlays:
            self.overlays[0].draw_distributions(axes, self.samples)

    @override
    def draw_figure(self, figure: Figure) -> None:
        if self.overlays:
            draw_overlays(figure, self.overlays, self.samples)
        else:
            figure.text(0.5, 0.5, "Every variable is constant.", ha="center")

    @override
    def warnings(self) -> list[str]:
        names = format_name_list([*map(repr, self.giveaways)])
        advice = "exclude it if it is an event number, a weight or a copy of the label"
        return [f"{names} alone separates the samples: {advice}"] if self.giveaways else []

    def _describe_region(self, region: DifferingRegion) -> str:
        parts = zip(region["counts"], self.samples, region["fractions"], strict=True)
        first, second = (
            f"{count:,} of '{name}' ({format_percentage(fraction)})"
            for count, name, fraction in parts
        )
        return f"Events: {first} against {second}; {_state_p_value(region['p_value'])}."


def _state_p_value(p_value: float) -> str:
    return f"p {'= ' * (p_value > MIN_P_VALUE)}{_format_p_value(p_value)}"


def _format_p_value(p_value: float) -> str:
    if p_value <= MIN_P_VALUE:
        return f"< {MIN_P_VALUE:.0e}"
    return f"{p_value:.2g}" if p_value >= 0.001 else f"{p_value:.0e}".replace("e-0", "e-")


def _describe_role(row: DifferingVariable) -> str:
    partners = format_name_list(row["partners"])
    if row["alone"]:
        return f"alone, and more together with {partners}" if partners else "alone"
    return f"only together with {partners}"
