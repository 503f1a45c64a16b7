"""Search for the features that add the most information to a score."""

import logging
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from seplimit._typing import Floats
from seplimit.analysis.audit.feature_candidates import (
    CandidateInputs,
    FeatureCandidate,
    build_candidates,
)
from seplimit.analysis.audit.holdout import SearchValidationSplit
from seplimit.analysis.audit.records import Suggestion
from seplimit.learners.additive import backfit_logits, select_features_greedily
from seplimit.stats.binning import assign_bins, compute_bin_edges
from seplimit.stats.paired_estimate import compute_pointwise_information

logger = logging.getLogger(__name__)

MAX_TRIAL_COUNT = 5
MIN_STATISTIC = 20  # χ² above its expectation, for a candidate to be validated
MIN_GAIN_Z_SCORE = 2.0
MIN_GAIN_BITS = 0.001


class SuggestedFeature(NamedTuple):
    """A candidate that the validation half confirmed.

    Attributes
    ----------
    record, candidate
        Its row in the audit, and its definition.
    values : array of shape (rows,)
        Its values on the rows of the split.
    """

    record: Suggestion
    candidate: FeatureCandidate
    values: Floats


def suggest_features(split: SearchValidationSplit) -> list[SuggestedFeature]:
    """Select features greedily on the search half, and keep those that the other half confirms.

    Parameters
    ----------
    split
        The halves of the events, with the score.

    Returns
    -------
    list of SuggestedFeature
        Each was chosen and measured on top of the score and the features before it.
    """
    prepared = split.prepared
    training = split.training
    y = prepared.sample.y[split.indices]
    search_inputs, all_inputs = (
        CandidateInputs.from_array(events.x, prepared.features.particles, events.lists)
        for events in map(prepared.sample.select_rows, (split.indices[split.search], split.indices))
    )
    residuals = training.y - expit(split.logits[split.search])
    candidates = []
    edges = []
    bins = []
    for candidate in build_candidates(prepared, search_inputs, training, residuals, split.columns):
        values = candidate.compute_values(search_inputs)
        candidate_edges = np.union1d(compute_bin_edges(values), candidate.peak_edges)
        column = assign_bins(values, candidate_edges)
        if not split.is_proxy(column, is_variable=candidate.is_variable):
            candidates.append(candidate)
            edges.append(candidate_edges)
            bins.append(split.detrend_bins(column))

    # Refitting the score's own bins lets a feature replace what the score has learned of it.
    columns = [assign_bins(split.ranks, compute_bin_edges(split.ranks[split.search]))]
    columns += split.spectator_bins
    logits = backfit_logits(split.logits, columns, training)
    features = []

    def validate_candidate(index: int) -> Floats:
        """Add the candidate to the model if its gain is confirmed, and return the search logits."""
        nonlocal logits
        candidate = candidates[index]
        values = candidate.compute_values(all_inputs)
        column = split.detrend_bins(assign_bins(values, edges[index]))
        trial_logits = backfit_logits(split.logits, [*columns, column], training)
        gains = compute_pointwise_information(trial_logits, y)
        gains -= compute_pointwise_information(logits, y)
        gain = prepared.make_estimate(gains[split.validation], split.indices[split.validation])
        logger.info("Candidate %s: %+.4f ± %.4f bit", candidate.description, gain.value, gain.error)
        if gain.value > max(MIN_GAIN_BITS, MIN_GAIN_Z_SCORE * gain.error):
            columns.append(column)
            logits = trial_logits
            record = Suggestion(
                expression=candidate.expression,
                description=candidate.description,
                gain=gain.value,
                gain_error=gain.error,
            )
            features.append(SuggestedFeature(record, candidate, values))
        return logits[split.search]

    select_features_greedily(
        logits[split.search],
        bins,
        training,
        bin_counts=[int(np.count_nonzero(np.bincount(column))) for column in bins],
        max_step_count=MAX_TRIAL_COUNT,
        min_statistic=MIN_STATISTIC,
        selection_factors=[candidate.selection_factor for candidate in candidates],
        refit=validate_candidate,
    )
    return features
