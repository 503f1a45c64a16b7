"""`select` as a scikit-learn feature selector."""

from typing import Any, Self, override

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from seplimit._typing import Bools
from seplimit.analysis.selection import Selection, select
from seplimit.data.list_expansion import is_list_dtype
from seplimit.data.sample import Sample
from seplimit.discriminants.validation import check_binary_labels, validate_features
from seplimit.errors import InputError, InsufficientEventsError, check_seed
from seplimit.estimators.ensemble.effort import Effort
from seplimit.learners.base import Device
from seplimit.utils.parallel import resolve_thread_count


class JSDSelector(SelectorMixin, BaseEstimator):
    """Keep the smallest set of features that holds the information about a binary target.

    A column of lists is one feature. A table that has one is transformed to a data frame.

    Parameters
    ----------
    threads, seed, effort, device
        As for :func:`seplimit.jsd_before`.

    Attributes
    ----------
    selection_ : Selection or None
        The reason why each feature was kept or dropped. None if a class has too few events for a
        selection; all features are then kept.

    Examples
    --------
    >>> y = np.arange(1000) % 2
    >>> x = np.random.default_rng(0).normal(np.outer(y, [0, 2, 0]))
    >>> JSDSelector().fit(x, y).get_support().tolist()
    [False, True, False]
    """

    selection_: Selection | None

    def __init__(
        self,
        threads: int | None = None,
        seed: int = 0,
        *,
        effort: Effort = "normal",
        device: Device = "cpu",
    ) -> None:
        self.threads = threads
        self.seed = seed
        self.effort = effort
        self.device = device

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, weights: Any = None
    ) -> Self:
        """Select the features.

        Parameters
        ----------
        X, y
            The features and the labels, in any form that :func:`seplimit.select` takes.
        sample_weight : array of shape (events,), optional
            Event weights. They are not repeat counts.
        groups : array of shape (events,), optional
            Equal for rows that belong together.
        weights : array of shape (events,), optional
            `sample_weight` under the name that :func:`seplimit.select` uses.

        Returns
        -------
        JSDSelector
            The fitted selector.

        Raises
        ------
        InputError
            If the events or a parameter are invalid.
        """
        if weights is not None and sample_weight is not None:
            raise InputError("pass either `sample_weight` or `weights`, not both")
        weights = sample_weight if weights is None else weights
        check_seed(self.seed)
        threads = resolve_thread_count(self.threads)
        validate_data(self, validate_features(X, ensure_2d=True), y, skip_check_array=True)
        check_binary_labels(y)
        try:
            self.selection_ = select(
                X,
                y,
                weights=weights,
                groups=groups,
                effort=self.effort,
                device=self.device,
                threads=threads,
                seed=self.seed,
            )
        except InsufficientEventsError:
            Sample.from_arrays(X, y, weights, min_class_size=1)  # raises if a class has no weight
            self.selection_ = None
        return self

    @override
    def transform(self, X: Any) -> Any:
        frame = validate_features(X, ensure_2d=True)
        if not any(map(is_list_dtype, frame.dtypes)):
            return super().transform(frame)
        support = self.get_support()
        return validate_data(self, frame, reset=False, skip_check_array=True).loc[:, support]

    @override
    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        if self.selection_ is None:
            return np.ones(self.n_features_in_, bool)
        return np.array([row["selected"] for row in self.selection_.rows])

    @override
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
