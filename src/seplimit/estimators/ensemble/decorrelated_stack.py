"""Decorrelate the stack from the spectators, for held-out events and for new ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.data.sample import Sample
from seplimit.data.splitting import draw_fixed_subsample
from seplimit.estimators.ensemble.cross_fitting import OutOfFoldResult
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.stacking import StackingClassifier
from seplimit.preprocessing.decorrelation import DecorrelationMap, decorrelate_out_of_fold
from seplimit.preprocessing.spectator_spline import SpectatorSpline, list_knot_layouts

MAX_PREDICTED_ROW_COUNT = 50_000  # of the background; every fold's models predict them


def decorrelate_classifier(stack: OutOfFoldResult, prepared: PreparedSample) -> StackingClassifier:
    """Fit the map that makes the background's efficiency flat for new events.

    The map is fitted to the mean of the folds' models, which varies less than the out-of-fold
    logits, most of all in sidebands that no model was trained on.

    Parameters
    ----------
    stack
        The ensemble's result on all folds.
    prepared
        The events.

    Returns
    -------
    StackingClassifier
        The classifier of `stack`, which is unchanged without spectators or if it is constant.
    """
    classifier = stack.classifier
    if not prepared.source.spectators or not classifier.folds:
        return classifier
    decorrelation = fit_decorrelation(
        lambda events: classifier.predict_encoded(events.x, events.lists), stack.logits, prepared
    )
    return replace(classifier, decorrelation=decorrelation)


def fit_decorrelation(
    predict_logits: Callable[[Sample], Floats], out_of_fold_logits: Floats, prepared: PreparedSample
) -> DecorrelationMap:
    """Fit the map of a model on all background, including the events that it was trained on.

    Its logits are too low for those, by as much as they fall short of their out-of-fold logits on
    average.

    Parameters
    ----------
    predict_logits
        The model.
    out_of_fold_logits : array of shape (rows of `prepared.sample`,)
        The predictions of such models for events that they were not trained on.
    prepared
        The events, with spectators.

    Returns
    -------
    DecorrelationMap
        The map for new events.
    """
    source = prepared.source
    rows = draw_fixed_subsample(~source.y, MAX_PREDICTED_ROW_COUNT)
    background = source.select_rows(rows)
    fitted = predict_logits(background)
    held_out = np.full(len(source.y), np.nan)
    held_out[prepared.source_rows] = out_of_fold_logits
    knots = next(list_knot_layouts(source, rows, np.flatnonzero(source.y)))
    spline = SpectatorSpline(knots, background.spectator_values, source.balanced_weights[rows])
    optimism = spline.design @ spline.fit_knots(np.nan_to_num(held_out[rows] - fitted))
    logits = np.where(source.y, 0.0, np.nan)  # of the signal, only the spectators are used
    logits[rows] = fitted + optimism
    return DecorrelationMap.fit(logits, source)


def predict_held_out(stack: OutOfFoldResult, prepared: PreparedSample) -> Floats:
    """Predict every event of `prepared.source` with models and a map that never saw its group.

    Parameters
    ----------
    stack, prepared
        As for `decorrelate_classifier`.

    Returns
    -------
    array of shape (events,)
        The logits, which are decorrelated if there are spectators.
    """
    source = prepared.source
    if not source.spectators:
        return stack.logits
    logits = np.zeros(len(source.y))
    if not stack.classifier.folds:
        return logits
    logits[prepared.source_rows] = stack.logits
    fold_indices = assign_source_folds(prepared)
    is_missing = np.ones(len(logits), bool)
    is_missing[prepared.source_rows] = False
    for fold, models in enumerate(stack.classifier.folds):
        rows = np.flatnonzero(is_missing & (fold_indices == fold))
        events = source.select_rows(rows)
        logits[rows] = replace(stack.classifier, folds=[models]).predict_encoded(
            events.x, events.lists
        )
    return decorrelate_out_of_fold(logits, source, prepared.seed)


def assign_source_folds(prepared: PreparedSample) -> Ints:
    """Extend the folds to the events that reweighting left out, keeping groups whole.

    Parameters
    ----------
    prepared
        The events.

    Returns
    -------
    array of shape (events,)
        The fold of each event of `prepared.source`.
    """
    groups = prepared.source.make_splitter(np.random.default_rng(prepared.seed)).groups
    folds_by_group = np.arange(groups.max() + 1) % len(prepared.folds)
    folds_by_group[groups[prepared.source_rows]] = prepared.fold_indices
    return folds_by_group[groups]
