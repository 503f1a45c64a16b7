"""Test whether two samples differ, and find where."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri_exp

from seplimit.analysis.difference.evidence import (
    LEARNER_SHARE,
    LOG_SIGNIFICANCE_LEVEL,
    Evidence,
    adjust_for_share,
    convert_to_p_value,
)
from seplimit.analysis.difference.learner_tests import (
    compute_learner_log_p_value,
    find_used_variables,
)
from seplimit.analysis.difference.overlay_selection import generate_overlays
from seplimit.analysis.difference.overlays import Overlay
from seplimit.analysis.difference.regions import Cut, convert_to_cuts, find_regions
from seplimit.analysis.difference.result import (
    DifferingRegion,
    SampleDifference,
)
from seplimit.analysis.difference.variables import list_variables
from seplimit.analysis.result import collect_common_fields
from seplimit.data.conversion import TableLike, convert_to_column
from seplimit.data.sample import Sample
from seplimit.errors import InputError, format_name_list
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.extrapolation import estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.stats.box_axes import build_axes
from seplimit.stats.contrast import Contrast
from seplimit.utils.parallel import limit_native_threads

MAX_OVERLAY_COUNT = 6
LEARNER_EXCESS_FACTOR = 3  # in the log p-value, beyond which the classifier found something else


def compare_samples(
    x: TableLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    sample_names: Sequence[str] | None = None,
    effort: Effort = "normal",
    device: Literal["cpu", "gpu"] = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> SampleDifference:
    """Test whether two samples have the same distribution, and find where they differ.

    Only shapes are compared, since each sample is normalized. The p-value covers each variable,
    products and boxes of up to three variables, and the classifier of `jsd_before`.

    Parameters
    ----------
    x : table of shape (events, variables), or one column
        The events of both samples, as for `jsd_before`.
    y : array of shape (events,)
        Each event's sample, not a second table. Any two values will do.
    weights : array of shape (events,), optional
        Event weights, which may be negative, and may be distributed differently in the samples.
    groups : array of shape (events,), optional
        Equal for rows that belong together. A group may have rows in both samples, such as one
        collision in two simulations, which makes the test a paired one.
    signal_label, background_label : optional
        The label of the first sample, and one or more of the second (by default all the others).
    sample_names : pair of str, optional
        The names of the first and the second sample in the result; by default their labels.
    effort, device, threads, seed
        As for `jsd_before`.

    Returns
    -------
    SampleDifference
        The p-value, the JSD with its interval, and the variables and regions that differ.

    Raises
    ------
    InputError
        If the events or a parameter are invalid.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.repeat(["data", "simulation"], 1000)
    >>> mass, angle = np.random.default_rng(0).normal(size=(2, 2000))
    >>> difference = compare_samples({"mass": mass + 0.3 * (y == "data"), "angle": angle}, y)
    >>> difference.p_value < 0.001, [row["variable"] for row in difference.variables]
    (True, ['mass'])
    """
    if sample_names is not None and (isinstance(sample_names, str) or len(sample_names) != 2):
        raise InputError(f"`sample_names` must be two names, not {sample_names!r}")
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        raise InputError(
            f"`y` has shape {np.shape(y)}; concatenate both samples in `x`, and give each "
            "event's sample in `y`"
        )
    source = Sample.from_arrays(x, y, weights, groups, signal_label, background_label)
    prepared = PreparedSample(source.group_duplicates(), seed)
    sample = prepared.sample
    estimate = estimate_limit(CrossFitter(prepared, threads, effort, device), doubling_count=1)
    logits = estimate.out_of_fold.logits
    with limit_native_threads():
        axes = build_axes(sample, prepared.features.usable_columns)
        contrast = Contrast.from_arrays(sample.y, sample.weights, sample.groups, axes)
        evidence = Evidence.collect(contrast, axes, seed)
        learner = adjust_for_share(compute_learner_log_p_value(contrast, logits), LEARNER_SHARE)
        variables = list_variables(sample, evidence)
        explained = LEARNER_EXCESS_FACTOR * evidence.log_p_value if variables else 0
        if learner < min(LOG_SIGNIFICANCE_LEVEL, explained):
            log_p_values = find_used_variables(contrast, prepared, estimate.out_of_fold.classifier)
            variables = list_variables(sample, evidence, np.maximum(log_p_values, learner))
        regions = [
            (convert_to_cuts(sample, conditions), log_p_value)
            for conditions, log_p_value in find_regions(contrast, evidence)
        ]
    overlays = generate_overlays(sample, contrast, evidence, [cuts for cuts, _ in regions])
    if learner < min(LOG_SIGNIFICANCE_LEVEL, evidence.log_p_value):
        overlay = Overlay.from_values(contrast, logits, ("classifier's log-odds, out of fold", ""))
        overlays = iter([*islice(overlays, MAX_OVERLAY_COUNT - 1), overlay])
    log_p_value = min(evidence.log_p_value, learner)
    source = _restore_precision(source, x) if regions else source
    return SampleDifference(
        p_value=convert_to_p_value(log_p_value),
        z_score=max(0.0, -float(ndtri_exp(log_p_value))),
        samples=[*map(str, sample_names or _name_samples(source, y))],
        events=[int(source.y.sum()), int((~source.y).sum())],
        value=estimate.limit.value,
        error=estimate.limit.error,
        low=estimate.low,
        high=estimate.high,
        converged=estimate.converged,
        variables=variables,
        regions=[_measure_region(source, *region) for region in regions],
        overlays=tuple(islice(overlays, MAX_OVERLAY_COUNT)),
        **collect_common_fields(sample, prepared.objects, prepared.notes),
    )


def _name_samples(sample: Sample, y: ArrayLike) -> list[str]:
    labels = convert_to_column(y, "labels", len(y))  # type: ignore[arg-type]
    if labels.dtype == bool:
        return ["signal", "background"]
    labels = labels if sample.input_indices is None else labels.iloc[sample.input_indices]
    masks = (sample.y, ~sample.y)
    return [format_name_list([*map(str, pd.unique(labels[mask]))], 3) for mask in masks]


def _restore_precision(sample: Sample, x: TableLike) -> Sample:
    """Undo the rounding to a common precision, since a cut is applied to the user's values."""
    if not sample.encoding.precisions:
        return sample
    values = replace(sample.encoding, precisions={}).transform(x)
    return replace(
        sample, x=values if sample.input_indices is None else values[sample.input_indices]
    )


def _measure_region(sample: Sample, cuts: list[Cut], log_p_value: float) -> DifferingRegion:
    mask = np.logical_and.reduce([cut.compute_mask(sample.x) for cut in cuts])
    masks = (mask & sample.y, mask & ~sample.y)
    first, second = (2 * float(sample.balanced_weights @ mask) for mask in masks)
    return DifferingRegion(
        cut=" && ".join(cut.expression for cut in cuts),
        p_value=convert_to_p_value(log_p_value),
        counts=[int(mask.sum()) for mask in masks],
        fractions=[first, second],
        ratio=first / second if second > 0 else None,
    )
