"""The scikit-learn interface that all discriminants share."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, override

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from seplimit._typing import Floats
from seplimit.data.conversion import TableLike
from seplimit.data.encoding import Encoding
from seplimit.data.sample import Sample
from seplimit.discriminants.validation import (
    check_binary_labels,
    get_class_labels,
    validate_features,
)
from seplimit.errors import InputError, check_seed
from seplimit.learners.base import TrainingSet

MIN_CLASS_SIZE = 2  # one event for training and one for validation
MIN_EVENT_COUNT = 8  # the smallest valid `max_events`
MAX_ABS_VALUE = 1e29  # far below the float32 maximum, so that thresholds stay finite
NEGATIVE_WEIGHTS_NOTE = (
    "These models cannot take negative weights. They train on locally averaged, positive weights "
    "that describe the same distributions."
)


class Discriminant(ClassifierMixin, BaseEstimator, ABC):
    """A binary classifier that approximates D(x) = p(x|s) / (p(x|s) + p(x|b)).

    The classes have equal weight, whatever their sizes.

    Parameters
    ----------
    max_events
        The maximum number of training events; `DEFAULT_MAX_EVENTS` by default. The majority class
        is reduced first.
    seed
        Seeds all random choices.

    Attributes
    ----------
    classes_ : array of shape (2,)
        The sorted labels. As everywhere in scikit-learn, high scores favor the second.
    events_ : int
        The number of training events, with duplicates counted once.
    n_features_in_ : int
        The number of variables.
    feature_names_in_ : array of shape (variables,)
        The column names. Defined only if all are strings.
    """

    DEFAULT_MAX_EVENTS: ClassVar[int] = 1_000_000
    REQUIRES_TENSORFLOW: ClassVar[bool] = False

    def __init__(self, max_events: int | None = None, seed: int = 0) -> None:
        self.max_events = max_events
        self.seed = seed

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the classifier.

        Parameters
        ----------
        X : table of shape (events, variables)
            The features. NaN means "undefined".
        y : array of shape (events,)
            The labels, with two distinct values.
        sample_weight : array of shape (events,), optional
            Event weights. Negative weights are averaged locally, with a warning.

        Returns
        -------
        Discriminant
            The fitted classifier.

        Raises
        ------
        InputError
            If the events or a parameter are invalid.

        Examples
        --------
        >>> from seplimit.discriminants import Fisher
        >>> y = np.arange(2000) % 2
        >>> model = Fisher().fit(np.random.default_rng(0).normal(2 * y), y)
        >>> model.predict_proba([-1.0, 1.0, 3.0])[:, 1].round(1).tolist()
        [0.0, 0.5, 1.0]
        """
        check_seed(self.seed)
        if self.max_events is not None and self.max_events < MIN_EVENT_COUNT:
            raise InputError(f"`max_events` must be >= {MIN_EVENT_COUNT}, got {self.max_events}")
        validate_features(X)
        check_binary_labels(y)
        sample = Sample.from_arrays(X, y, sample_weight, min_class_size=MIN_CLASS_SIZE)
        sample = sample.group_duplicates(strict=False)
        if sample.weights is not None and sample.weights.min() < 0:
            warnings.warn(NEGATIVE_WEIGHTS_NOTE, stacklevel=2)
        training = TrainingSet.from_arrays(
            sample.x, sample.y, sample.weights, sample.groups, self.seed
        )
        return self.fit_encoded(training, sample.encoding, get_class_labels(sample, y))

    def fit_encoded(
        self, training: TrainingSet, encoding: Encoding, labels: tuple[Any, Any]
    ) -> Self:
        """Train on events that are already validated and encoded.

        Parameters
        ----------
        training
            The events.
        encoding
            The encoding of `training.x`, to apply to new events.
        labels
            The labels of background and signal.

        Returns
        -------
        Discriminant
            The fitted classifier.

        Raises
        ------
        InputError
            If most values of a column exceed the range that trees and cuts can represent.
        """
        is_too_large = np.isfinite(training.x) & (np.abs(training.x) > MAX_ABS_VALUE)
        if (is_out_of_range := is_too_large.mean(axis=0) > 0.5).any():
            name = encoding.names[is_out_of_range.argmax()]
            raise InputError(f"most values of column {name!r} exceed {MAX_ABS_VALUE}; rescale it")
        self.encoding_ = encoding
        self.n_features_in_ = len(encoding.variables)
        if all(isinstance(name, str) for name in encoding.variables):
            self.feature_names_in_ = np.array(encoding.variables, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.classes_ = np.sort(labels)
        self._signal_sign = 1 if self.classes_[1] == labels[1] else -1
        rng = np.random.default_rng(self.seed)
        training = training.subsample(self.max_events or self.DEFAULT_MAX_EVENTS)
        self.events_ = len(training.y)
        self._fit(training.select_rows(rng.permutation(self.events_)), rng)
        return self

    @abstractmethod
    def predict_logits(self, x: Floats) -> Floats:
        """Evaluate the model on encoded events.

        Parameters
        ----------
        x : array of shape (events, variables)
            The encoded features.

        Returns
        -------
        array of shape (events,)
            The logarithm of p(x|s) / p(x|b).
        """

    def decision_function(self, X: TableLike) -> Floats:
        """Compute the log-likelihood ratio of the second class to the first.

        Parameters
        ----------
        X : table of shape (events, variables)
            The features.

        Returns
        -------
        array of shape (events,)
            The scores.
        """
        return self.predict_logits(self._encode(X)) * self._signal_sign

    def predict_proba(self, X: TableLike) -> Floats:
        """Compute the class probabilities for equal priors.

        Parameters
        ----------
        X : table of shape (events, variables)
            The features.

        Returns
        -------
        array of shape (events, 2)
            One column for each of `classes_`. The column of signal is D(x).
        """
        probabilities = expit(self.decision_function(X))
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: TableLike) -> Any:
        """Predict the class with the higher likelihood.

        Parameters
        ----------
        X : table of shape (events, variables)
            The features.

        Returns
        -------
        array of shape (events,)
            Values of `classes_`.
        """
        is_second_class = self.decision_function(X) > 0
        return self.classes_[is_second_class.astype(int)]

    @override
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    @abstractmethod
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        """Fit to shuffled events with positive, balanced weights."""

    def _encode(self, X: TableLike) -> Floats:
        check_is_fitted(self)
        frame = validate_features(X)
        # Named columns are matched by name, so there may be more than the model uses.
        if isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Reshape your data to "
                f"(events, {self.n_features_in_})"
            )
        return self.encoding_.transform(frame)

    def _get_feature_names(self) -> list[str]:
        names = enumerate(self.encoding_.names)
        return [name if isinstance(name, str) else f"x{index}" for index, name in names]
