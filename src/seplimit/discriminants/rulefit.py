"""RuleFit, after Friedman and Popescu, Ann. Appl. Stat. 2, 916 (2008)."""

import warnings
from collections.abc import Iterator
from typing import Any, override

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from seplimit._typing import Floats
from seplimit.discriminants.base import Discriminant
from seplimit.discriminants.hyperrectangles import Hyperrectangles
from seplimit.discriminants.trees import make_finite
from seplimit.learners.base import TrainingSet
from seplimit.preprocessing.robust_scaling import RobustScaler
from seplimit.utils.batching import split_into_batches

L1_PENALTY = 0.04  # divided by the square root of the effective sample size
LINEAR_TERM_SCALE = 0.4  # a typical rule's standard deviation, so that the penalty is comparable
NEWTON_STEP_COUNT = 4  # more steps gain no AUC
MIN_HESSIAN = 0.01  # damps the steps where the classes are nearly separable


class RuleFit(Discriminant):
    """A sparse logistic model of the variables, and of rules from the nodes of boosted trees.

    Attributes
    ----------
    rules_ : DataFrame
        The rules in use, by decreasing importance, with their coefficient and support.
    """

    DEFAULT_MAX_EVENTS = 30_000

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        x = make_finite(training.x)
        ensemble = GradientBoostingRegressor(
            n_estimators=60,
            max_leaf_nodes=5,
            max_depth=None,
            min_samples_leaf=max(round(2 * training.rows_per_group), len(x) // 500),
            subsample=0.3,
            max_features=min(1.0, 2 / np.sqrt(x.shape[1])),
            random_state=self.seed % 2**32,
        ).fit(x, training.y, training.weights * training.effective_size)
        boxes = [box for tree in ensemble.estimators_[:, 0] for box in _iterate_boxes(tree.tree_)]
        self.boxes_ = Hyperrectangles(*np.unique(boxes, axis=0).swapaxes(0, 1))
        self.scaler_ = RobustScaler.fit(training.x)
        self.model_ = _fit_logistic_lasso(self._build_design_matrix(training.x), training)

        rules = pd.DataFrame({"rule": self.boxes_.format_cuts(self._get_feature_names())})
        support = np.clip([training.weights @ mask for mask in self.boxes_.contain(x)], 0, 1)
        rules = rules.assign(coefficient=self.model_.coef_[: len(rules)], support=support)
        rules["importance"] = rules["coefficient"].abs() * np.sqrt(support * (1 - support))
        rules = rules[rules["coefficient"] != 0]
        self.rules_ = rules.sort_values("importance", ascending=False, ignore_index=True)

    def _build_design_matrix(self, x: Floats) -> Floats:
        linear_terms = LINEAR_TERM_SCALE * self.scaler_.transform(x).T
        return np.vstack([self.boxes_.contain(make_finite(x)), linear_terms], dtype=np.float32).T

    @override
    def predict_logits(self, x: Floats) -> Floats:
        designs = map(self._build_design_matrix, split_into_batches(x))
        return np.concatenate([self.model_.predict(design) for design in designs])


def _fit_logistic_lasso(design: Floats, training: TrainingSet) -> Lasso:
    """Fit by Newton's method, with a weighted lasso as each step. The model predicts logits."""
    lasso = Lasso(precompute=True, warm_start=True, tol=1e-3)  # a smaller tolerance gains no AUC
    penalty = L1_PENALTY / np.sqrt(training.effective_size)
    logits = np.zeros(len(design))
    for _ in range(NEWTON_STEP_COUNT):
        p = expit(logits)
        hessians = np.maximum(p * (1 - p), MIN_HESSIAN)
        weights = training.weights * hessians
        targets = logits + (training.y - p) / hessians
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            lasso.set_params(alpha=penalty / weights.sum()).fit(design, targets, weights)
        logits = lasso.predict(design)
    return lasso


def _iterate_boxes(tree: Any) -> Iterator[Floats]:
    """Yield the lower and upper corner of each node of a scikit-learn tree."""
    stack = [(0, np.repeat([[-np.inf], [np.inf]], tree.n_features, axis=1))]
    while stack:
        node, box = stack.pop()
        yield box
        if tree.children_left[node] >= 0:
            for corner, child in enumerate((tree.children_right[node], tree.children_left[node])):
                child_box = box.copy()
                child_box[corner, tree.feature[node]] = tree.threshold[node]
                stack.append((child, child_box))
