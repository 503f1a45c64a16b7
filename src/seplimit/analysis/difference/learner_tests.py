"""Evidence from the limit's classifier, for structure that only a learner finds.

Each fold is scored by models that were trained on the others, so every pair of events enters the
out-of-fold statistic twice, once in each role. That doubles its variance for equal samples. The
p-value is the Chernoff bound for the doubled variance, exp(-z²/4), whose slack covers the choice
among the learners.
"""

from dataclasses import replace

import numpy as np

from seplimit._typing import Floats
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.stacking import StackingClassifier
from seplimit.stats.contrast import Contrast

MAX_SHUFFLED_ROW_COUNT = 10_000
MAX_SHUFFLED_VALUE_COUNT = 400_000  # rows times variables
MIN_SHUFFLED_ROW_COUNT = 2_000


def compute_learner_log_p_value(contrast: Contrast, logits: Floats) -> float:
    """Test whether out-of-fold predictions are higher in the first sample.

    Parameters
    ----------
    contrast
        The two samples.
    logits : array of shape (rows,)
        The predictions.

    Returns
    -------
    float
        The logarithm of a conservative p-value.
    """
    return _bound_log_p_value(contrast, np.tanh(logits / 2))


def find_used_variables(
    contrast: Contrast, prepared: PreparedSample, classifier: StackingClassifier
) -> list[float]:
    """Test whether the out-of-fold predictions get worse when a variable is shuffled.

    Parameters
    ----------
    contrast, prepared
        The two samples, with their folds.
    classifier
        The models of these folds.

    Returns
    -------
    list of float
        For each of `prepared.sample.variables`, a log p-value adjusted for their number.
    """
    variable_count = len(prepared.sample.variables)
    row_count = MAX_SHUFFLED_VALUE_COUNT // variable_count
    row_count = min(max(row_count, MIN_SHUFFLED_ROW_COUNT), MAX_SHUFFLED_ROW_COUNT)
    is_selected = np.zeros(len(contrast.y), bool)
    is_selected[prepared.splitter.subsample_indices(row_count)] = True
    if (restricted := contrast.reweight(is_selected)) is None:
        return [0.0] * variable_count
    rng = np.random.default_rng(prepared.seed)
    losses = np.zeros((variable_count, np.count_nonzero(is_selected)))
    for fold, models in zip(prepared.folds, classifier.folds, strict=True):
        is_in_fold = prepared.fold_indices == fold
        sample = prepared.sample.select_rows(is_selected & is_in_fold)
        predict = replace(classifier, folds=[models]).predict_encoded
        scores = np.tanh(predict(sample.x, sample.lists) / 2)
        for columns, variable_losses in zip(sample.variable_columns, losses, strict=True):
            shuffled = _shuffle_variable(sample, columns, rng)
            shuffled_scores = np.tanh(predict(shuffled.x, shuffled.lists) / 2)
            variable_losses[is_in_fold[is_selected]] = scores - shuffled_scores
    log_p_values = []
    values = np.zeros(len(is_selected))
    for variable_losses in losses:
        values[is_selected] = variable_losses
        log_p_values.append(_bound_log_p_value(restricted, values) + float(np.log(variable_count)))
    return log_p_values


def _bound_log_p_value(contrast: Contrast, values: Floats) -> float:
    z_score = contrast.compare_means(values[:, None])[0][0]
    return -float(max(0, z_score) ** 2) / 4


def _shuffle_variable(sample: Sample, columns: tuple[int, ...], rng: np.random.Generator) -> Sample:
    """Shuffle columns among the rows, or the field that they summarize among the elements."""
    x = sample.x.copy()
    x[:, columns] = rng.permutation(x[:, columns])
    lists = []
    for collection in sample.lists:
        values = collection.values.copy()
        for field, summary_columns in zip(values.T, collection.summary_columns, strict=True):
            if {*summary_columns} <= {*columns}:
                rng.shuffle(field)
        lists.append(replace(collection, values=values))
        for column, summaries in lists[-1].compute_summaries():
            x[:, column] = summaries
    return replace(sample, x=x, lists=tuple(lists))
