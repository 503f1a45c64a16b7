"""The result of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, override

import pandas as pd

from seplimit._typing import Floats
from seplimit.analysis.audit import records, sentences, tables
from seplimit.analysis.audit.verdict import compute_gap_margin
from seplimit.analysis.limit.result import Limit
from seplimit.analysis.result import AnalysisResult, Axes, Figure
from seplimit.analysis.score_jsd import Divergence
from seplimit.export.summary import ModelSummary
from seplimit.reporting.formatting import TableRow, format_bits, format_headline
from seplimit.reporting.sections import Section
from seplimit.stats.roc import RocCurve
from seplimit.stats.significance import SignificanceResult

SPECTRUM_HEIGHT_INCHES = 2.4  # of a row of panels
ROC_CAPTION = (
    "Background rejection against signal efficiency. The dots are the working points, and a curve "
    "ends where too few background events pass."
)


@dataclass(frozen=True, repr=False)
class Audit(AnalysisResult):
    """Classifiers' scores, compared with the limit of their variables.

    Attributes
    ----------
    verdict, reason
        The verdict on the best score, as a word and as a sentence.
    best
        The name of the score with the highest JSD.
    before, after
        The limit of the variables, and the JSD of the best score.
    gap, gap_error
        `before` minus `after` in bits, with the paired error.
    rows
        The overall metrics of each score, and then of the stack.
    working_points
        The metrics at each working point, for each classifier.
    significance
        The expected significance by classifier. Empty unless it was requested.
    background_uncertainty
        The relative uncertainty of the background's yield in `significance`.
    regions, suggestions
        Where the score `advice_for` loses, and which features to add to it.
    advice_for
        The best score among those with room left, or None if there is none.
    sculpting, spectra
        With a spectator, the JSD between the passing and the failing background's spectra at
        each working point, and those spectra.
    backgrounds
        The rejection of each background file. Empty unless there are several.
    yields
        The events of each class and file.
    curves
        The ROC curves by classifier.
    held_out : array of shape (events,)
        The stack's out-of-fold logit for each row of the input.
    """

    verdict: records.Verdict
    reason: str
    best: str
    before: Limit
    after: Divergence
    gap: float
    gap_error: float
    rows: list[records.ClassifierRow]
    working_points: list[records.WorkingPointRow]
    significance: dict[str, SignificanceResult]
    background_uncertainty: float
    regions: list[records.Region]
    suggestions: list[records.Suggestion]
    backgrounds: list[records.BackgroundRow]
    yields: list[records.YieldRow]
    curves: dict[str, RocCurve] = field(compare=False)
    held_out: Floats = field(compare=False)
    advice_for: str | None = None
    sculpting: list[records.SculptingRow] = field(default_factory=list)
    spectra: list[records.Spectrum] = field(default_factory=list, compare=False)

    @property
    def max_gain(self) -> float | None:
        """The most that can be left above `after`, or None if the limit has no upper end."""
        limit = self.before
        if limit.high is None or limit.max_gain is None:
            return None
        gain = self.gap + compute_gap_margin(limit.value, limit.error, limit.high, self.gap_error)
        return max(0.0, min(gain, 1 - self.after.value))

    def save_model(
        self, path: str | Path, *, cut: str | None = None, columns: Sequence[str] | None = None
    ) -> ModelSummary:
        """Save the limit's classifier, which does not use the scores, as one ONNX file.

        Parameters
        ----------
        path, cut, columns
            As for `Limit.save_model`.

        Returns
        -------
        ModelSummary
            What the file reaches on events that it did not train on.
        """
        return self.before.save_model(path, cut=cut, columns=columns)

    @override
    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @override
    def to_dict(self) -> dict[str, Any]:
        omitted_names = {
            "curves",
            "held_out",
            "spectra",
            "variable_names",
            *(common := super().to_dict()),
        }
        values = {name: value for name, value in vars(self).items() if name not in omitted_names}
        after = {"value": self.after.value, "error": self.after.error}
        values |= {"max_gain": self.max_gain, "summary": self.format_headline()}
        return values | {"before": self.before.to_dict(), "after": after} | common

    def format_headline(self) -> str:
        """Format what the best score reached, and the most that can be left.

        Returns
        -------
        str
            One sentence.
        """
        subject = self.format_condition() + self.best
        if self.verdict == "above_limit":
            reached, high = format_bits(self.after.value), format_bits(self.before.high or 0)
            return f"{subject} reached {reached} bit, but the limit is at most {high} bit."
        headline = format_headline(subject, self.after.value, self.max_gain)
        return f"{headline}{self._format_missing_gain()}."

    def _format_missing_gain(self) -> str:
        if self.verdict != "room_left":
            return ""
        return sentences.format_missing_gain(self.working_points, self.significance, self.best)

    @override
    def format_summary(self) -> list[str]:
        reason = self.reason.removesuffix(self._format_missing_gain())  # the headline has it
        return [
            f"{self.verdict}: {self.format_headline()}",
            f"{reason[0].upper()}{reason[1:]}.",
            *sentences.format_sculpting_lines(self.sculpting),
        ]

    @override
    def format_table(self) -> list[TableRow]:
        return tables.format_classifier_table(
            self.rows, self.working_points, self.significance, self.best
        )

    @override
    def format_title(self) -> str:
        return f"Audit of {self.best if len(self.rows) == 2 else f'{len(self.rows) - 1} scores'}"

    @override
    def format_table_notes(self) -> list[str]:
        return [tables.LEGEND, *[tables.DECORRELATION_NOTE] * bool(self.spectators)]

    @override
    def format_figure_caption(self) -> str:
        return ROC_CAPTION + " Below, each cut's effect on the background." * bool(self.spectra)

    @override
    def build_sections(self) -> list[Section]:
        advice = self.regions, self.suggestions, self.advice_for, self.best
        return [
            *sentences.build_advice_sections(*advice),
            *tables.build_sculpting_sections(self.sculpting),
            *tables.build_background_sections(self.backgrounds, self.best),
            tables.build_significance_section(self.significance, self.background_uncertainty),
            Section("The limit", notes=self.before.format_details(), draw=self.before.draw_figure),
            *self.before.build_sections(),
            Section("Yields", tables.format_yield_table(self.yields), is_printed=False),
        ]

    @override
    def draw_figure(self, figure: Figure) -> None:
        from seplimit.analysis.audit.roc_plot import compute_figure_height  # imports Matplotlib

        heights = [compute_figure_height(self.rows)]
        if not self.spectra:
            self.draw_axes(figure.subplots())
        else:
            from seplimit.analysis.audit.sculpting_plot import draw_spectra, get_grid_shape

            heights.append(SPECTRUM_HEIGHT_INCHES * get_grid_shape(self.spectra)[0] + 0.5)
            roc_figure, spectra_figure = figure.subfigures(
                2, 1, squeeze=False, height_ratios=heights
            ).flat
            self.draw_axes(roc_figure.subplots())
            draw_spectra(spectra_figure, self.spectra, list(self.curves), self.best)
        figure.set_figheight(sum(heights))

    @override
    def draw_axes(self, axes: Axes) -> None:
        from seplimit.analysis.audit.roc_plot import draw_roc_curves  # imports Matplotlib

        event_count = sum(row["events"] for row in self.yields if row["sample"] == "background")
        draw_roc_curves(axes, self.curves, self.rows, self.working_points, self.best, event_count)
