"""Cross-fitting: train base learners without one fold, and stack their predictions for it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
from joblib import delayed

from seplimit._typing import Floats, Ints
from seplimit.data.weights import balance_weights
from seplimit.errors import UnknownNameError
from seplimit.estimators.ensemble.effort import EFFORT_SETTINGS, Effort
from seplimit.estimators.ensemble.features import FeatureSet
from seplimit.estimators.ensemble.fitting import FitArguments, FitResult, fit_model, fit_networks
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.registry import LearnerSpec, list_candidates
from seplimit.estimators.ensemble.stacking import StackingClassifier, StackingModel
from seplimit.learners.base import Device, TrainingSet
from seplimit.learners.nn.backend import get_device
from seplimit.preprocessing.negative_weights import compute_positive_weights
from seplimit.stats.paired_estimate import PerEventEstimate, compute_pointwise_information
from seplimit.utils.parallel import limit_native_threads, resolve_thread_count, run_parallel
from seplimit.utils.progress import track_progress

logger = logging.getLogger(__name__)

MAX_STACKING_ROW_COUNT = 100_000  # ample for a few dozen coefficients
# For smaller samples, starting worker processes takes longer than it saves.
MIN_ROWS_FOR_MULTIPROCESSING = 15_000
MIN_ROWS_FOR_MULTIPROCESSING_WITH_PARTICLES = 4_000
MAX_PROCESS_COUNT = 16


class FitTask(NamedTuple):
    """One fit of a base learner.

    Attributes
    ----------
    spec
        The learner, its features and its capacity.
    fold
        The fold that is held out.
    fraction
        The fraction of the other folds that it trains on.
    """

    spec: LearnerSpec
    fold: int
    fraction: Fraction = Fraction(1)


@dataclass(frozen=True)
class OutOfFoldResult:
    """The performance of a stacked ensemble on some folds.

    Attributes
    ----------
    rows
        Indices of the rows of those folds.
    logits
        For each of these rows, the prediction of models that were not trained on it.
    floor
        The information in `logits`, in bits.
    bias_corrected
        The same, without the cost of fitting the stacking coefficients.
    in_sample_logits
        The predictions with stacking coefficients that were fitted on all these rows.
    classifier
        The fitted models, for new events.
    base_logits
        The out-of-fold logits of each base learner, of shape (rows, outputs).
    """

    rows: Ints
    logits: Floats
    floor: PerEventEstimate
    bias_corrected: PerEventEstimate
    in_sample_logits: Floats
    classifier: StackingClassifier
    base_logits: dict[LearnerSpec, Floats]


def make_tasks(
    specs: Sequence[LearnerSpec], folds: Sequence[int], fraction: Fraction = Fraction(1)
) -> list[FitTask]:
    """Make a task for each learner and each fold.

    Parameters
    ----------
    specs, folds, fraction
        The learners, the held-out folds, and the fraction of the training rows.

    Returns
    -------
    list of FitTask
        Ordered by learner, then by fold.
    """
    return [FitTask(spec, fold, fraction) for spec in specs for fold in folds]


class CrossFitter:
    """Fit base learners on the folds of a sample, in parallel, and cache the results.

    Parameters
    ----------
    prepared
        The sample with its features and folds.
    threads
        The number of CPUs to use; all that are allowed if None.
    effort : {"low", "normal", "high"}
        The trade-off between time and accuracy.
    device : {"cpu", "gpu"}
        Where the networks are trained.

    Attributes
    ----------
    process_count : int
        The number of worker processes, or 1 for a small sample.
    """

    def __init__(
        self,
        prepared: PreparedSample,
        threads: int | None,
        effort: Effort = "normal",
        device: Device = "cpu",
    ) -> None:
        if effort not in EFFORT_SETTINGS:
            raise UnknownNameError("`effort`", effort, EFFORT_SETTINGS)
        if device not in ("cpu", "gpu"):
            raise UnknownNameError("`device`", device, ("cpu", "gpu"))
        if device == "gpu":
            get_device(device)  # raises before any work is done
        self.prepared = prepared
        self.effort = EFFORT_SETTINGS[effort]
        self.device = device
        min_row_count = MIN_ROWS_FOR_MULTIPROCESSING
        if prepared.features.particles or prepared.sample.lists:
            min_row_count = MIN_ROWS_FOR_MULTIPROCESSING_WITH_PARTICLES
        max_process_count = MAX_PROCESS_COUNT if prepared.distinct_count >= min_row_count else 1
        self.process_count = min(resolve_thread_count(threads), max_process_count)
        self._training_sets: dict[int, TrainingSet] = {}
        self._results: dict[FitTask, FitResult] = {}

    def prepare_candidates(self, columns: Iterable[int]) -> list[LearnerSpec]:
        """List the learners for some columns, and evict cached models of other feature sets.

        Parameters
        ----------
        columns
            Any column indices. The learners get the spectators too.

        Returns
        -------
        list of LearnerSpec
            The candidates, which are none without a usable column.
        """
        features = self.prepared.features
        if columns := features.resolve_columns(columns):
            columns = features.resolve_columns([*columns, *self.prepared.sample.spectator_columns])
        specs = list_candidates(features, self.prepared.dependences, columns) if columns else []
        specs = [spec._replace(capacity=self.effort.initial_capacity) for spec in specs]
        feature_sets = {spec.feature_set for spec in specs}
        for task in [task for task in self._results if task.spec.feature_set not in feature_sets]:
            del self._results[task]
        return specs

    def run_tasks(self, tasks: Sequence[FitTask]) -> list[FitResult]:
        """Run the tasks whose results are not cached, and log the time of each learner.

        Parameters
        ----------
        tasks
            The fits that are needed.

        Returns
        -------
        list of FitResult
            One result for each task.
        """
        if new_tasks := [task for task in tasks if task not in self._results]:
            seconds = defaultdict(list)
            for task, result in track_progress(self._fit(new_tasks), "fitting", len(new_tasks)):
                self._results[task] = result
                seconds[task.spec].append(result.seconds)
            for spec, times in seconds.items():
                logger.info("Fitted %s: %d × %.3f s", spec, len(times), np.mean(times))
        return [self._results[task] for task in tasks]

    def cross_fit(
        self,
        specs: Sequence[LearnerSpec],
        folds: Sequence[int] = (),
        fraction: Fraction = Fraction(1),
    ) -> OutOfFoldResult:
        """Evaluate a stacked ensemble. The stacking model is cross-fitted too.

        Parameters
        ----------
        specs
            The base learners. Without any, the prediction is constant.
        folds
            Two or more folds to evaluate on; all by default.
        fraction
            The fraction of the training rows that the base learners get.

        Returns
        -------
        OutOfFoldResult
            The predictions, and the information in them.
        """
        prepared = self.prepared
        folds = folds or prepared.folds
        rows = np.flatnonzero(np.isin(prepared.fold_indices, folds))
        logits = np.zeros(len(rows))
        if not specs:
            zero = prepared.make_estimate(logits, rows)
            classifier = StackingClassifier(prepared.sample.encoding, [], [])
            return OutOfFoldResult(rows, logits, zero, zero, logits, classifier, {})

        results = self.run_tasks(make_tasks(specs, folds, fraction))
        results_by_fold = [results[index :: len(folds)] for index in range(len(folds))]
        fold_masks = [prepared.fold_indices[rows] == fold for fold in folds]
        output_count = sum(result.logits.shape[1] for result in results_by_fold[0])
        base_logits = np.empty((len(rows), output_count), np.float32)
        for mask, fold_results in zip(fold_masks, results_by_fold, strict=True):
            base_logits[mask] = np.hstack([result.logits for result in fold_results])
        y = prepared.sample.y[rows]

        def fit_stacking(indices: Ints, warm_start: StackingModel | None) -> StackingModel:
            targets = prepared.get_targets(rows[indices], merged=True)
            return StackingModel.fit(base_logits[indices], *targets, warm_start)

        indices = prepared.subsample_distinct(rows, MAX_STACKING_ROW_COUNT)
        fold_models = []
        with limit_native_threads():
            in_sample_model = fit_stacking(indices, None)
            in_sample_logits = in_sample_model.predict_logits(base_logits)
            for mask, fold_results in zip(fold_masks, results_by_fold, strict=True):
                stacking_model = fit_stacking(indices[~mask[indices]], in_sample_model)
                logits[mask] = stacking_model.predict_logits(base_logits[mask])
                fold_models.append(([result.model for result in fold_results], stacking_model))

        event_count = prepared.effective_size * len(folds) / len(prepared.folds)
        floor = prepared.make_estimate(compute_pointwise_information(logits, y), rows)
        floor = replace(floor, fit_error=np.sqrt(len(specs)) / event_count)
        # Fitting the coefficients biases the in-sample and out-of-fold results by opposite amounts.
        in_sample_terms = compute_pointwise_information(in_sample_logits, y)
        bias_corrected = replace(floor, terms=(floor.terms + in_sample_terms) / 2)
        transforms = [prepared.features.make_transform(spec.feature_set) for spec in specs]
        classifier = StackingClassifier(prepared.sample.encoding, transforms, fold_models)
        ends = np.cumsum([result.logits.shape[1] for result in results_by_fold[0]])
        logits_by_spec = dict(zip(specs, np.hsplit(base_logits, ends[:-1]), strict=True))
        return OutOfFoldResult(
            rows, logits, floor, bias_corrected, in_sample_logits, classifier, logits_by_spec
        )

    def _fit(self, tasks: list[FitTask]) -> Iterator[tuple[FitTask, FitResult]]:
        """Run tasks in the workers. On a GPU, this process meanwhile trains the networks."""
        build_matrix = lru_cache(maxsize=3)(self._build_matrix)  # the usual feature sets

        def prepare_fit(task: FitTask) -> FitArguments:
            return FitArguments(
                task.spec.bind(self.prepared.features),
                build_matrix(task.spec.feature_set, task.fraction),
                self._get_training_set(task),
                np.flatnonzero(self.prepared.fold_indices == task.fold),
                np.random.default_rng((self.prepared.seed, task.fold)),
                self.effort.replica_count,
            )

        gpu_tasks = [
            task for task in tasks if task.spec.learner.is_network and self.device == "gpu"
        ]
        cpu_tasks = [task for task in tasks if task not in gpu_tasks]
        calls = (
            delayed(fit_networks if task.spec.learner.is_network else fit_model)(prepare_fit(task))
            for task in cpu_tasks
        )
        cpu_results = run_parallel(calls, self.process_count)
        for _, group in groupby(gpu_tasks, lambda task: (task.spec, task.fraction)):
            folds = list(group)
            yield from zip(folds, fit_networks(*map(prepare_fit, folds), device="gpu"), strict=True)
        yield from zip(cpu_tasks, chain.from_iterable(cpu_results), strict=True)

    def _build_matrix(self, feature_set: FeatureSet, fraction: Fraction) -> Floats:
        fit_mask = self.prepared.splitter.select_fraction(fraction) if fraction < 1 else None
        return self.prepared.features.build_matrix(feature_set, fit_mask)

    def _get_training_set(self, task: FitTask) -> TrainingSet:
        """Return the training set of a task, with row indices in place of features."""
        prepared = self.prepared
        if task.fold not in self._training_sets:
            rows = np.flatnonzero((prepared.fold_indices != task.fold) & prepared.is_distinct)
            y = prepared.sample.y[rows]
            weights = prepared.merged_weights[rows]
            splitter = prepared.splitter.select_rows(rows)
            if weights.min() < 0:  # the model of the signs must not see the held-out fold either
                all_features = FeatureSet(tuple(prepared.features.usable_columns))
                x = prepared.features.build_matrix(all_features)[rows]
                with limit_native_threads():
                    weights = compute_positive_weights(x, y, weights, splitter)
            weights = balance_weights(y, weights)
            self._training_sets[task.fold] = TrainingSet(rows, y, weights, splitter)
        training = self._training_sets[task.fold]
        if task.fraction == 1:
            return training
        return training.select_rows(training.splitter.select_fraction(task.fraction))
