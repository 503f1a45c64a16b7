"""Compare classifiers' scores with the limit of their variables."""

from dataclasses import replace
from itertools import compress, zip_longest

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seplimit._typing import Floats, Ints
from seplimit.analysis.audit import metrics
from seplimit.analysis.audit.feature_search import suggest_features
from seplimit.analysis.audit.file_metrics import build_background_rows, build_yield_rows
from seplimit.analysis.audit.holdout import SearchValidationSplit
from seplimit.analysis.audit.metrics import ClassifierMetrics
from seplimit.analysis.audit.records import STACK_NAME
from seplimit.analysis.audit.region_search import find_regions
from seplimit.analysis.audit.result import Audit
from seplimit.analysis.audit.score_input import ScoresLike, extract_scores
from seplimit.analysis.audit.sculpting import measure_sculpting
from seplimit.analysis.audit.sentences import format_missing_gain, format_reason
from seplimit.analysis.audit.sentinels import mask_sentinels
from seplimit.analysis.audit.verdict import decide_verdict
from seplimit.analysis.conditional_score import measure_conditional_score
from seplimit.analysis.limit.result import Limit
from seplimit.analysis.score_jsd import Divergence
from seplimit.data.conversion import TableLike, convert_to_column, convert_to_frame
from seplimit.data.event_arrays import ColumnRole
from seplimit.data.labels import encode_classes
from seplimit.data.sample import Sample
from seplimit.data.spectators import SpectatorLike, attach_spectators
from seplimit.errors import InputError
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.decorrelated_stack import decorrelate_classifier, predict_held_out
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.extrapolation import estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.stacking import StackingClassifier
from seplimit.learners.base import Device
from seplimit.stats.significance import estimate_significance
from seplimit.utils.parallel import limit_native_threads


def audit(
    x: TableLike,
    y: ArrayLike,
    score: ScoresLike,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    spectator: SpectatorLike = None,
    signal_efficiency: ArrayLike | None = None,
    background_efficiency: ArrayLike | None = None,
    significance: bool = False,
    background_uncertainty: float | None = None,
    files: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    effort: Effort = "normal",
    device: Device = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> Audit:
    """Compare scores with the limit of the variables, give a verdict, and suggest improvements.

    Parameters
    ----------
    x, y, weights, groups, background_label, effort, device, threads, seed
        As for :func:`seplimit.jsd_before`.
    score : column of `x`, list of columns, array of shape (events,), or dict of arrays
        Classifiers' outputs on events that they were not trained on. A column of `x` that is
        named here is not counted among the variables.
    signal_label
        Required unless the labels are 0/1, ±1, true/false, s/b or signal/background.
    spectator
        As for :func:`seplimit.jsd_before`. Every score is then decorrelated and measured at fixed
        spectators, and `sculpting` shows what a plain cut on it does to the background.
    signal_efficiency, background_efficiency : one or more numbers
        The working points. By default they are 0.5 and 0.1 for signal, and 0.01 and 0.001 for
        background where the events allow.
    significance
        Whether to estimate the Asimov Z at the best cut, with the sums of `weights` as the yields.
    background_uncertainty
        For the significance, the relative uncertainty of the background's yield: 0.1 for 10%.
    files : array of shape (events,)
        Each event's file or process, for the rejection of each background.
    labels : array of shape (events,)
        Each event's kind, for the same purpose; by default the values of `y`.

    Returns
    -------
    Audit
        The verdict, the metrics of each score, and advice for the best one that has room left.

    Raises
    ------
    InputError
        If the events, a score or an option is invalid.

    Examples
    --------
    >>> y = np.arange(2000) % 2
    >>> a, b = np.random.default_rng(0).normal(y, size=(2, 2000))
    >>> result = audit({"a": a, "b": b}, y, score=a)
    >>> result.verdict, result.suggestions[0]["expression"]
    ('room_left', 'b')
    """
    points = metrics.parse_working_points("signal", signal_efficiency)
    points += metrics.parse_working_points("background", background_efficiency)
    uncertainty = float(background_uncertainty or 0)
    if uncertainty and not significance:
        raise InputError(f"`background_uncertainty={uncertainty:g}` requires `significance=True`")
    if not 0 <= uncertainty <= 1:
        raise InputError(f"`background_uncertainty={uncertainty:g}` must be 0 to 1 (0.1 for 10%)")

    index = x.index if isinstance(x, pd.Series | pd.DataFrame) else None
    frame, spectators = attach_spectators(convert_to_frame(x), spectator, index)
    variables, named_scores, notes = extract_scores(frame, score, index, spectators)
    # Labels and weights are checked against the index only if it is the user's.
    table = dict(variables.items()) if index is None else variables
    source = Sample.from_arrays(
        table, y, weights, groups, signal_label, background_label,
        spectator=spectators, allow_any_labels=False,
    )  # fmt: skip
    source = source.group_duplicates().add_columns(ColumnRole.SCORE, named_scores)
    indices = np.arange(len(variables)) if source.input_indices is None else source.input_indices
    origins: list[pd.Series | None] = [
        None if values is None else convert_to_column(values, name, len(frame), index).iloc[indices]
        for name, values in (("files", files), ("labels", labels))
    ]
    if labels is None and signal_label is not None:
        origins[1] = pd.Series(encode_classes(convert_to_column(y, "labels", len(frame)))[indices])

    prepared = PreparedSample(source, seed)
    sample = prepared.sample
    estimate = estimate_limit(CrossFitter(prepared, threads, effort, device))
    with limit_native_threads():
        out_of_fold = estimate.out_of_fold
        held_out = predict_held_out(out_of_fold, prepared)
        scores, cut_values = _measure_scores(prepared)
        stack_logits = held_out[prepared.source_rows]
        stack = ClassifierMetrics(STACK_NAME, stack_logits, sample, out_of_fold.floor)
        models = [*scores, stack]
        best = max(scores, key=lambda model: model.jsd.value)
        rankings = (model.ranking for model in scores)
        points, point_notes = metrics.select_working_points(points, *rankings)
        notes += [note for model in scores for note in model.notes] + point_notes
        decisions = [decide_verdict(model, stack, estimate, points, prepared) for model in scores]
        decision = decisions[scores.index(best)]
        verdicts = [result.verdict for result in decisions]
        rows = [model.build_row(best, verdict) for model, verdict in zip_longest(models, verdicts)]
        point_rows = [model.build_point_row(best, point) for point in points for model in models]

        features = []
        regions = []
        improvable = compress(scores, (verdict == "room_left" for verdict in verdicts))
        if advised := max(improvable, key=lambda model: model.jsd.value, default=None):
            split = SearchValidationSplit(prepared, advised.scores)
            features = suggest_features(split)
            regions = find_regions(split, out_of_fold, advised.jsd, features)

        yields = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        significances = {
            model.name: estimate_significance(
                model.scores, sample.y, yields, prepared.splitter, uncertainty
            )
            for model in models
            if significance
        }
        reason = format_reason(decision, len(sample.y), effort, has_lists=bool(sample.lists))
        if decision.verdict == "room_left":
            reason += format_missing_gain(point_rows, significances, best.name)
        sculpting, spectra = measure_sculpting(cut_values | {STACK_NAME: held_out}, source, points)
        file_column, label_column = (
            None if column is None else column.iloc[prepared.source_rows] for column in origins
        )
        classifier = decorrelate_classifier(out_of_fold, prepared)
        limit = replace(Limit.from_estimate(estimate, prepared), classifier=classifier)
        gap = estimate.limit - best.jsd
        return Audit(
            verdict=decision.verdict,
            reason=reason,
            best=best.name,
            before=limit,
            after=Divergence(best.jsd.value, best.jsd.error, [], sample.signal_without_background),
            gap=gap.value,
            gap_error=gap.error,
            rows=rows,
            working_points=point_rows,
            significance=significances,
            background_uncertainty=uncertainty,
            regions=regions,
            suggestions=[feature.record for feature in features],
            advice_for=advised.name if advised else None,
            sculpting=sculpting,
            spectra=spectra,
            backgrounds=build_background_rows(sample, file_column, label_column, points, models),
            yields=build_yield_rows(source, *origins),
            curves={model.name: model.ranking.roc_curve for model in models},
            held_out=_predict_input_rows(held_out, classifier, indices, variables),
            giveaways=limit.giveaways,
            objects=limit.objects,
            notes=limit.notes + notes,
            variable_names=limit.variable_names,
            spectators=limit.spectators,
            signal_without_background=limit.signal_without_background,
        )


def _measure_scores(prepared: PreparedSample) -> tuple[list[ClassifierMetrics], dict[str, Floats]]:
    """Return the scores' metrics, and with spectators their oriented values on all events."""
    source = prepared.source
    columns = {str(name): values for name, values in source.get_columns(ColumnRole.SCORE).items()}
    if not source.spectators:
        return [ClassifierMetrics(name, values, source) for name, values in columns.items()], {}
    models = []
    cut_values = {}
    for name, column in columns.items():
        values, notes = mask_sentinels(name, column, source)
        decorrelated, jsd = measure_conditional_score(
            values, source, prepared.sample, prepared.source_rows, prepared.seed
        )
        models.append(model := ClassifierMetrics(name, decorrelated, prepared.sample, jsd))
        model.notes[:0] = notes
        cut_values[name] = -values if model.is_flipped else values
    return models, cut_values


def _predict_input_rows(
    held_out: Floats, classifier: StackingClassifier, indices: Ints, variables: pd.DataFrame
) -> Floats:
    """Return a logit for every input row. No fold was fitted on those outside `indices`."""
    logits = np.full(len(variables), np.nan)
    logits[indices] = held_out
    if (is_excluded := np.isnan(logits)).any():
        logits[is_excluded] = classifier.decision_function(variables[is_excluded])
    return logits
