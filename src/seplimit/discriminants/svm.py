"""The support vector machine."""

from fractions import Fraction
from typing import override

import numpy as np
from sklearn.svm import SVC

from seplimit._typing import Floats
from seplimit.discriminants.base import Discriminant
from seplimit.discriminants.kernels import compute_kernel_sums, fit_platt_scaling
from seplimit.learners.base import TrainingSet
from seplimit.preprocessing.robust_scaling import RobustScaler

BANDWIDTH_FACTORS = (0.15, 0.35, 0.7, 1.2)  # times the square root of the number of variables
MAX_SEARCH_EVENTS = 3000  # training events for each candidate bandwidth
VALIDATION_FRACTION = Fraction(1, 5)
MARGIN_TOLERANCE = 0.1  # a smaller one gains no AUC
CACHE_SIZE_MB = 20  # most rows of the kernel matrix are used once, so a larger cache is slower


class SupportVectors(Discriminant):
    """A Gaussian-kernel SVM. Validation events select the bandwidth and calibrate the margins."""

    DEFAULT_MAX_EVENTS = 15_000

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        self.scaler_ = RobustScaler.fit(training.x)
        scaled = training.replace_features(self.scaler_.transform(training.x))
        training, validation = scaled.split(VALIDATION_FRACTION)

        def fit_and_score(bandwidth_factor: float, subset: TrainingSet) -> float:
            self.bandwidth_ = bandwidth_factor * np.sqrt(subset.x.shape[1])
            gamma = 0.5 / self.bandwidth_**2
            self.model_ = SVC(gamma=gamma, tol=MARGIN_TOLERANCE, cache_size=CACHE_SIZE_MB)
            group_count = len(subset.y) / subset.rows_per_group
            self.model_.fit(subset.x, subset.y, subset.weights * group_count)
            margins = self._compute_margins(validation.x)
            self.calibration_ = fit_platt_scaling(margins, validation)
            return validation.compute_information(self.calibration_(margins))

        subset = training.subsample(min(MAX_SEARCH_EVENTS, len(training.y) // 2))
        best_factor = max(BANDWIDTH_FACTORS, key=lambda factor: fit_and_score(factor, subset))
        fit_and_score(best_factor, training)

    def _compute_margins(self, x: Floats) -> Floats:
        centers = self.model_.support_vectors_
        return compute_kernel_sums(x, centers, self.model_.dual_coef_[0], self.bandwidth_)

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.calibration_(self._compute_margins(self.scaler_.transform(x)))
