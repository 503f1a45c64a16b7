"""Compare the classic discriminants with the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, override

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seplimit.analysis.limit.result import Limit
from seplimit.analysis.result import AnalysisResult, Axes, collect_common_fields
from seplimit.data.conversion import TableLike
from seplimit.data.sample import Sample
from seplimit.data.splitting import TEST_FRACTION
from seplimit.data.validation import check_classes
from seplimit.discriminants import METHODS, Discriminant
from seplimit.discriminants.base import NEGATIVE_WEIGHTS_NOTE
from seplimit.discriminants.evaluation import MethodRow, evaluate_methods
from seplimit.discriminants.validation import get_class_labels
from seplimit.errors import UnknownNameError, check_seed
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.extrapolation import estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.learners.base import Device
from seplimit.reporting.formatting import TableRow
from seplimit.reporting.tables import format_comparison_rows


@dataclass(frozen=True, repr=False)
class Comparison(AnalysisResult):
    """The test performance of each method, and the limit.

    Attributes
    ----------
    limit
        The limit of all the events.
    rows
        One row per method.
    models
        The fitted classifiers, by key. They take new events in the form of `x`, and predict the
        labels of `y`, or True for signal if background has several labels.
    """

    limit: Limit
    rows: list[MethodRow]
    models: dict[str, Discriminant]

    @override
    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=list(MethodRow.__annotations__))

    @override
    def to_dict(self) -> dict[str, Any]:
        return {"limit": self.limit.to_dict(), "rows": self.rows} | super().to_dict()

    @override
    def format_summary(self) -> list[str]:
        return self.limit.format_summary()

    @override
    def format_title(self) -> str:
        return "Classic methods against the limit"

    @override
    def format_table(self) -> list[TableRow]:
        # Without convergence, the lower bound is the denominator, so each share is an upper bound.
        denominator = self.limit.value if self.limit.converged else self.limit.low or 0.0
        return format_comparison_rows(self.to_frame(), denominator, bool(self.limit.converged))

    @override
    def draw_axes(self, axes: Axes) -> None:
        from seplimit.reporting.plotting import draw_methods  # imports Matplotlib

        draw_methods(axes, self.to_frame(), self.limit.to_dict())


def compare(
    x: TableLike,
    y: ArrayLike,
    *,
    methods: Sequence[str] | None = None,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    effort: Effort = "normal",
    device: Device = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Train each method on 70% of the events, and compare its JSD on the rest with the limit.

    Parameters
    ----------
    x, y
        The variables and the labels, as for :func:`seplimit.audit`.
    methods
        Keys of `seplimit.discriminants.METHODS`; all by default. Without TensorFlow, the networks
        are skipped and named in the notes.
    weights, groups, signal_label, background_label, effort, device, threads, seed
        As for :func:`seplimit.audit`.

    Returns
    -------
    Comparison
        The results and the fitted models.

    Raises
    ------
    UnknownNameError
        If a method does not exist.

    Examples
    --------
    No plane separates a wide Gaussian from a narrow one:

    >>> import numpy as np
    >>> y = np.arange(2000) % 2
    >>> x = np.random.default_rng(0).normal(0, 1 + 3 * y)
    >>> fisher, quadratic = compare(x, y, methods=["fisher", "quadratic"]).rows
    >>> fisher["auc"] < 0.6 < 0.8 < quadratic["auc"]
    True
    """
    check_seed(seed)
    available_methods, notes = [], []
    for method in dict.fromkeys(methods or METHODS):
        if method not in METHODS:
            raise UnknownNameError("method", method, METHODS)
        if METHODS[method].REQUIRES_TENSORFLOW and not find_spec("tensorflow"):
            notes.append(f"Left out {method}: tensorflow is not installed.")
        else:
            available_methods.append(method)
    sample = Sample.from_arrays(
        x, y, weights, groups, signal_label, background_label, allow_any_labels=False
    )
    sample = sample.group_duplicates()
    is_test = sample.make_splitter(np.random.default_rng(seed)).select_fraction(TEST_FRACTION)
    check_classes(sample.y[is_test], None, "events in the test set")
    if sample.weights is not None and sample.weights.min() < 0:
        notes.append(NEGATIVE_WEIGHTS_NOTE)
    notes += sample.describe_summaries("Unlike the limit, each method")

    fitter = CrossFitter(PreparedSample(sample, seed), threads, effort, device)
    train, test = sample.select_rows(~is_test), sample.select_rows(is_test)
    rows, models = evaluate_methods(
        train, test, available_methods, seed, fitter.process_count, get_class_labels(sample, y)
    )
    limit = Limit.from_estimate(estimate_limit(fitter), fitter.prepared)
    fields = collect_common_fields(fitter.prepared.sample, limit.objects, limit.notes + notes)
    return Comparison(limit, rows, models, **fields)
