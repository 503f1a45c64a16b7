"""The result of `jsd_before`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, override

import pandas as pd

from seplimit.analysis.result import AnalysisResult, Axes, collect_common_fields
from seplimit.export.summary import ModelSummary, check_method_has_model
from seplimit.reporting.formatting import (
    MIN_DISPLAYED_BITS,
    TableRow,
    format_bits,
    format_headline,
    format_interval,
    format_limit,
    is_top_open,
)
from seplimit.reporting.sections import Section
from seplimit.stats.bounds import max_accuracy, max_auc

if TYPE_CHECKING:
    from seplimit.estimators.ensemble import extrapolation, stacking
    from seplimit.estimators.ensemble.cross_fitting import OutOfFoldResult
    from seplimit.estimators.ensemble.prepared_sample import PreparedSample

# Lazy aliases, so that `inspect.signature` works without importing the ensemble.
type CurvePoint = extrapolation.CurvePoint
type StackingClassifier = stacking.StackingClassifier
type CrossValidation = tuple[PreparedSample, OutOfFoldResult]

SCALAR_FIELDS = (
    "value", "error", "low", "high", "floor", "converged", "max_auc", "max_accuracy", "events",
    "doubling_gain", "max_gain",
)  # fmt: skip


@dataclass(frozen=True, repr=False)
class Limit(AnalysisResult):
    """The JSD between signal and background in the input variables, in bits.

    The KSG estimator gives only `value`, `error` and `events`.

    Attributes
    ----------
    value, error
        The estimate and its statistical error.
    events
        The number of rows that were used.
    low, high
        The 95% interval, which includes what the learners may still miss. `high` is 1 where the
        learning curve has not begun to flatten, so that the interval has no upper end yet.
    floor
        The information that the classifier reached on out-of-fold events.
    converged
        False if more events or larger learners would reach more.
    curve
        The learning curve, with a quarter, half and all of the events.
    doubling_gain
        The expected gain of `floor` from twice the events.
    classifier
        The fitted ensemble, for new events.
    saved_models
        What each call of `save_model` has written, for the page.
    """

    value: float
    error: float
    events: int
    low: float | None = None
    high: float | None = None
    floor: float | None = None
    converged: bool | None = None
    curve: tuple[CurvePoint, ...] = ()
    doubling_gain: float | None = None
    classifier: StackingClassifier | None = field(default=None, compare=False)
    saved_models: list[ModelSummary] = field(default_factory=list, compare=False)
    _cross_validation: CrossValidation | None = field(default=None, compare=False)

    @classmethod
    def from_estimate(cls, estimate: extrapolation.LimitEstimate, prepared: PreparedSample) -> Self:
        """Build the result of the default estimator.

        Parameters
        ----------
        estimate
            The result of `estimate_limit`.
        prepared
            The sample on which it was estimated.

        Returns
        -------
        Limit
            The result, with the sample's notes.
        """
        return cls(
            estimate.limit.value,
            estimate.limit.error,
            len(prepared.sample.y),
            low=estimate.low,
            high=estimate.high,
            floor=estimate.out_of_fold.floor.value,
            converged=estimate.converged,
            curve=tuple(estimate.curve),
            doubling_gain=estimate.doubling_gain,
            classifier=estimate.out_of_fold.classifier,
            _cross_validation=(prepared, estimate.out_of_fold),
            **collect_common_fields(prepared.sample, prepared.objects, prepared.notes),
        )

    @property
    def max_gain(self) -> float | None:
        """The most that can be left above `floor`, or None if the interval has no upper end."""
        if self.high is None or self.floor is None or is_top_open(self.high, bool(self.converged)):
            return None
        return max(0.0, self.high - max(0.0, self.floor))

    @property
    def max_auc(self) -> float:
        """The highest AUC that the interval allows."""
        return max_auc(self.value if self.high is None else self.high)

    @property
    def max_accuracy(self) -> float:
        """The highest balanced accuracy that the interval allows."""
        return max_accuracy(self.value if self.high is None else self.high)

    def save_model(
        self, path: str | Path, *, cut: str | None = None, columns: Sequence[str] | None = None
    ) -> ModelSummary:
        """Save the classifier as one ONNX file, for `load_model` or any ONNX runtime.

        The file holds the pruned ensemble of one fold of the cross-validation, and no events.

        Parameters
        ----------
        path
            The file to write.
        cut, columns
            The options with which `read_events` read the events, for ``seplimit predict``.

        Returns
        -------
        ModelSummary
            What the file `reached` on `events` that it did not train on, with its `error`.

        Raises
        ------
        InputError
            If the estimator was KSG, which has no classifier.
        """
        from seplimit.export.writer import write_model  # ONNX is slow to import

        check_method_has_model("auto" if self._cross_validation else "ksg")
        assert self._cross_validation
        self.saved_models.append(
            write_model(path, *self._cross_validation, cut=cut, columns=columns)
        )
        return self.saved_models[-1]

    @override
    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([self.to_dict()], columns=[*SCALAR_FIELDS, "summary"])

    @override
    def to_dict(self) -> dict[str, Any]:
        scalars = {name: getattr(self, name) for name in SCALAR_FIELDS}
        curve = [point._asdict() for point in self.curve]
        return scalars | {"curve": curve, "summary": self.format_headline()} | super().to_dict()

    def format_headline(self) -> str:
        """Format what the classifier reached, and the most that can be left.

        Returns
        -------
        str
            One sentence.
        """
        if self.floor is None:
            estimate = format_bits(self.value, self.error)
            return f"JSD {estimate} bit (the paper's KSG estimate, which can read low)"
        subject = f"{self.format_condition()}a classifier" if self.spectators else "A classifier"
        return f"{format_headline(subject, self.floor, self.max_gain)}."

    def format_details(self) -> list[str]:
        """Format the estimate, its interval and what they imply.

        Returns
        -------
        list of str
            Sentences. Empty for the KSG estimator.
        """
        if self.low is None or self.high is None:
            return []
        interval = format_interval(self.low, self.high, bool(self.converged))
        estimate = (
            f"The limit is a JSD of {format_bits(self.value, self.error)} bit (95% interval: "
            f"{interval}), and has {'' if self.converged else 'not '}converged."
        )
        return [estimate, self._format_outlook()]

    def _format_outlook(self) -> str:
        """Describe the performance that the interval allows, or why the limit has not converged."""
        bounds = f"AUC {self.max_auc:.3f} and balanced accuracy {self.max_accuracy:.3f}"
        if self.converged:
            return f"Unless structure has escaped every learner, that allows {bounds} at most."
        clause = "" if self.high == 1 else f"; the top of the interval would allow {bounds}"
        if (gain := self.doubling_gain or 0) > MIN_DISPLAYED_BITS:
            return f"Twice the events would gain about {format_bits(gain)} bit{clause}."
        if self.high == 1:
            return "These are too few events to show what learners could find."
        return f"Other or larger learners would reach more{clause}."

    @override
    def format_title(self) -> str:
        return "The limit of separability"

    @override
    def format_summary(self) -> list[str]:
        return [self.format_headline(), *self.format_details()]

    @override
    def format_figure_caption(self) -> str:
        return "The learning curve of the limit's classifier." if self.curve else ""

    @override
    def build_sections(self) -> list[Section]:
        # The command prints these lines itself, also where the text has no sections.
        lines = [line for summary in self.saved_models for line in str(summary).splitlines()]
        return [Section("The saved model", notes=lines, is_printed=False)]

    @override
    def format_table(self) -> list[TableRow]:
        return []

    @override
    def draw_axes(self, axes: Axes) -> None:
        from seplimit.reporting.plotting import AFTER_COLOR, LIMIT_COLOR, draw_auc_bound

        if self.low is None or self.high is None:  # KSG has no interval and no learning curve
            draw_auc_bound(axes, self.value, self.error)
            return
        label = "limit: " + format_limit(self.value, self.low, self.high, bool(self.converged))
        axes.axhline(self.value, color=LIMIT_COLOR, label=label)
        is_open = is_top_open(self.high, bool(self.converged))
        axes.update_datalim(
            [(self.events, self.low), (self.events, self.value if is_open else self.high)]
        )
        counts, values, errors = zip(*self.curve, strict=True)
        label = "reached on held-out events"
        axes.errorbar(counts, values, errors, fmt="o-", color=AFTER_COLOR, label=label)
        counts = (*counts, 2 * counts[-1])
        forecast = [values[-1], values[-1] + (self.doubling_gain or 0)]
        label = "expected with twice the events"
        axes.plot(
            counts[-2:], forecast, "o:", color=AFTER_COLOR, mfc="white", markevery=[1], label=label
        )
        axes.set(xscale="log", xlabel="events", ylabel="JSD (bit)")
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.set_xticks([], minor=True)
        bottom, top = axes.get_ylim()
        # For the legend, and for an open interval to run off the top.
        margin = 0.35 * (top - bottom)
        axes.set_ylim(bottom - margin, min(1, top + margin) if is_open else top)
        axes.axhspan(self.low, self.high, color=LIMIT_COLOR, alpha=0.15, lw=0, label="95% interval")
        axes.legend(loc="lower right")
