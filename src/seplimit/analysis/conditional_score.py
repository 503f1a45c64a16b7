"""Measure a user's score at fixed spectators."""

import numpy as np
from scipy.special import ndtri

from seplimit._typing import Floats, Ints
from seplimit.data.levels import MAX_DISCRETE_LEVEL_COUNT
from seplimit.data.sample import Sample
from seplimit.preprocessing.decorrelation import decorrelate_out_of_fold
from seplimit.preprocessing.quantile_transform import compute_mid_ranks
from seplimit.stats.conditional_jsd import estimate_conditional_jsd
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.stats.roc import compute_dense_ranks

SIGNAL_RANK_WEIGHT = 0.02  # orders the signal beyond the background, and hardly distorts the rest


def measure_conditional_score(
    scores: Floats, source: Sample, reweighted: Sample, rows: Ints | slice, seed: int
) -> tuple[Floats, PerEventEstimate]:
    """Decorrelate a score, and estimate its JSD. Only its order at fixed spectators matters.

    Parameters
    ----------
    scores : array of shape (events,)
        The score of each event of `source`.
    source
        The events before reweighting.
    reweighted, rows
        The result of `reweight_background`.
    seed
        Seed of the folds.

    Returns
    -------
    decorrelated : array of shape (rows,)
        The score with a flat background efficiency. A discrete score, which has too few cuts for
        that, is unchanged.
    jsd : PerEventEstimate
        The JSD at fixed spectators.
    """
    variants = [scores[rows]]
    ranks = compute_dense_ranks(scores)
    if ranks.max() >= MAX_DISCRETE_LEVEL_COUNT:
        counts = np.bincount(ranks, np.where(source.y, SIGNAL_RANK_WEIGHT, 1))
        normal_scores = np.where(np.isnan(scores), np.nan, ndtri(compute_mid_ranks(counts))[ranks])
        variants.append(decorrelate_out_of_fold(normal_scores, source, seed)[rows])
    return variants[-1], estimate_conditional_jsd(variants, reweighted)
