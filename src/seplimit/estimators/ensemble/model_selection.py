"""Select the base learners of an ensemble, and their capacities, on one validation fold.

That fold is evaluated again later. Learners are compared only if the classes differ significantly,
so the selection bias is of the order of one over the number of events.
"""

import logging
from bisect import bisect
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from seplimit.estimators.ensemble import stacking
from seplimit.estimators.ensemble.cross_fitting import CrossFitter, FitTask, make_tasks
from seplimit.estimators.ensemble.registry import Cost, LearnerSpec
from seplimit.learners.particle_inputs import ParticleStructure
from seplimit.stats.paired_estimate import PerEventEstimate, compute_pointwise_information
from seplimit.utils.parallel import limit_native_threads

logger = logging.getLogger(__name__)

VALIDATION_FOLD = 0
MAX_VALIDATION_ROW_COUNT = 40_000
SIGNAL_MIN_Z_SCORE = 4
WEAK_SIGNAL_MIN_Z_SCORE = 1.5  # unless the screen found a dependence
MAX_WEAK_SIGNAL_BITS = 0.003
# For a learner to be selected.
MIN_GAIN_BITS = {Cost.MODERATE: 0.0004, Cost.HIGH: 0.002, Cost.VERY_HIGH: 0.002}
CHANCE_GAIN_BITS = 1.4  # of a useless learner's two coefficients, summed over the validation rows
MIN_CAPACITY_GAIN_BITS = 0.003
MIN_GAIN_Z_SCORE = 2
MAX_TUNED_LEARNER_COUNT = 2
MIN_EVENTS_BY_STEP = (3_000, 100_000, 2_000_000)  # for each step of capacity to be useful


class EnsembleSelection(NamedTuple):
    """The result of model selection.

    Attributes
    ----------
    specs
        The selected base learners.
    capacity_gain
        The bits that the last step gained, for the learners that reached the largest capacity.
    """

    specs: list[LearnerSpec]
    capacity_gain: float = 0.0


def select_learners(
    fitter: CrossFitter, columns: Iterable[int], tune_capacity: bool, min_gain: float = 0.0
) -> EnsembleSelection:
    """Drop the candidates that add nothing to the ensemble, and enlarge the most important ones.

    Parameters
    ----------
    fitter
        Fits and caches the candidates.
    columns
        Indices of the columns that the learners may use.
    tune_capacity
        Whether to try higher capacities.
    min_gain
        The bits that a learner must add, if more than `MIN_GAIN_BITS`.

    Returns
    -------
    EnsembleSelection
        The selected learners.
    """
    specs = fitter.prepare_candidates(columns)
    if not specs:
        return EnsembleSelection([])
    selector = _LearnerSelector(fitter)
    score = selector.score_ensemble(specs)
    if score.value < SIGNAL_MIN_Z_SCORE * score.error and selector.halving_count:
        selector.halving_count = 0  # a learner may need all the events to find anything
        score = selector.score_ensemble(specs)
    if score.value >= SIGNAL_MIN_Z_SCORE * score.error:
        specs = selector.prune_learners(specs, min_gain)
        selection = selector.increase_capacity(specs) if tune_capacity else EnsembleSelection(specs)
    else:
        # One fold cannot compare learners here, but all folds may still show a difference.
        has_evidence = score.value >= WEAK_SIGNAL_MIN_Z_SCORE * score.error
        is_weak = score.value + MIN_GAIN_Z_SCORE * score.error < MAX_WEAK_SIGNAL_BITS
        if is_weak or not (has_evidence or fitter.prepared.dependences):
            specs = [spec for spec in specs if spec.learner.is_sample_efficient]
        selection = EnsembleSelection(specs)
    logger.info("Selected base learners: %s", ", ".join(map(str, selection.specs)))
    return selection


class _LearnerSelector:
    def __init__(self, fitter: CrossFitter) -> None:
        self.fitter = fitter
        self.prepared = fitter.prepared
        self._scores: dict[tuple[FitTask, ...], PerEventEstimate] = {}
        # Candidates are compared after training on 1 / 2 ** halving_count of a large sample.
        size_ratio = self.prepared.effective_size / fitter.effort.selection_size
        self.halving_count = max(0, int(np.log2(size_ratio)))
        fold_rows = np.flatnonzero(self.prepared.fold_indices == VALIDATION_FOLD)
        self._indices = self.prepared.subsample_distinct(fold_rows, MAX_VALIDATION_ROW_COUNT)
        self._targets = self.prepared.get_targets(fold_rows[self._indices], merged=True)

    def score_ensemble(self, specs: Sequence[LearnerSpec]) -> PerEventEstimate:
        """Return the information in the best combination of `specs` on the validation fold."""
        tasks = make_tasks(specs, [VALIDATION_FOLD], Fraction(1, 2**self.halving_count))
        if (key := tuple(tasks)) not in self._scores:
            results = self.fitter.run_tasks(tasks)
            base_logits = np.hstack([result.logits[self._indices] for result in results])
            inputs = stacking.expand_saturating_basis(base_logits)
            with limit_native_threads():
                coefficients = stacking.fit_nonnegative_logistic_regression(inputs, *self._targets)
                terms = compute_pointwise_information(inputs @ coefficients, self._targets[0])
            self._scores[key] = PerEventEstimate(terms, *self._targets)
        return self._scores[key]

    def compute_importance(self, spec: LearnerSpec, specs: list[LearnerSpec]) -> float:
        """Return the bits that the ensemble `specs` loses without `spec`."""
        other_specs = [other for other in specs if other != spec]
        return self.score_ensemble(specs).value - self.score_ensemble(other_specs).value

    def prune_learners(self, candidates: list[LearnerSpec], min_gain: float) -> list[LearnerSpec]:
        """Return the learners that remain after backward elimination, the slowest first."""
        fold_size = self.prepared.effective_size / len(self.prepared.folds)
        min_gain = max(min_gain, CHANCE_GAIN_BITS / min(fold_size, MAX_VALIDATION_ROW_COUNT))
        factor = self.fitter.effort.min_gain_factor
        specs = candidates.copy()
        for spec in candidates:
            threshold = factor * MIN_GAIN_BITS.get(spec.learner.cost, 0)  # 0 for a negligible cost
            if threshold and self.compute_importance(spec, specs) < max(min_gain, threshold):
                specs.remove(spec)
        other_specs = [s for s in specs if s.learner.structure_type is not ParticleStructure]
        gain = self.score_ensemble(specs) - self.score_ensemble(other_specs)
        self.prepared.has_useful_particles |= gain.value > MIN_GAIN_Z_SCORE * gain.error
        return specs

    def increase_capacity(self, specs: list[LearnerSpec]) -> EnsembleSelection:
        """Raise the capacity of the most important learners until a step gains nothing."""
        tunable_specs = [spec for spec in specs if spec.learner.has_capacity]
        importances = {spec: self.compute_importance(spec, specs) for spec in tunable_specs}
        ranked = sorted(importances, key=lambda spec: -importances[spec])[:MAX_TUNED_LEARNER_COUNT]
        effort = self.fitter.effort
        useful_step_count = bisect(MIN_EVENTS_BY_STEP, self.prepared.effective_size)
        min_gain = effort.min_gain_factor * MIN_CAPACITY_GAIN_BITS
        capacity_gain = 0.0
        if halving_count := self.halving_count:
            reduced_score = self.score_ensemble(specs)
            self.halving_count = 0
            self.fitter.run_tasks(
                make_tasks(specs, self.prepared.folds[: self.fitter.process_count])
            )
            # Networks train longer on more events. If that gained little, so would a larger one.
            if (self.score_ensemble(specs) - reduced_score).value < halving_count * min_gain:
                ranked = [spec for spec in ranked if not spec.learner.is_network]
        for rank, spec in enumerate(ranked):
            if rank and importances[spec] <= 2 * MIN_CAPACITY_GAIN_BITS:
                break
            index = specs.index(spec)
            is_slow = spec.learner.cost is Cost.VERY_HIGH
            step_count = effort.max_slow_step_count if is_slow else effort.max_step_count
            max_capacity = spec.capacity + min(step_count, useful_step_count)
            for capacity in range(spec.capacity + 1, max_capacity + 1):
                trial = specs.copy()
                trial[index] = spec._replace(capacity=capacity)
                if self.fitter.process_count > 1:
                    # Meanwhile, the other workers fit what is needed if this step is rejected.
                    fallback_tasks = make_tasks(specs, self.prepared.folds)
                    self.fitter.run_tasks([FitTask(trial[index], VALIDATION_FOLD), *fallback_tasks])
                gain = self.score_ensemble(trial) - self.score_ensemble(specs)
                if gain.value < max(min_gain, MIN_GAIN_Z_SCORE * gain.error):
                    break
                specs = trial
                capacity_gain += gain.value if capacity == max_capacity else 0
        return EnsembleSelection(specs, capacity_gain)
