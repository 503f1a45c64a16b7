"""The interfaces of base learners: a learner fits a training set and returns a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, Protocol, Self

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.splitting import Splitter
from seplimit.data.weights import balance_weights, compute_effective_size
from seplimit.preprocessing.merging import merge_duplicates
from seplimit.preprocessing.negative_weights import compute_positive_weights
from seplimit.stats.paired_estimate import compute_pointwise_information

VALIDATION_FRACTION = Fraction(1, 7)

type Device = Literal["cpu", "gpu"]
type Transform = Callable[[Floats], Floats]  # events to features; fitted without labels or weights
type Learner = Callable[[TrainingSet, np.random.Generator], Model]


class Model(Protocol):
    """A fitted base learner."""

    def predict_logits(self, x: Floats, /) -> Floats:
        """Predict the logarithm of p(x|signal) / p(x|background).

        Parameters
        ----------
        x : array of shape (rows, features)
            Events, with the features of the training set.

        Returns
        -------
        array of shape (rows,) or (outputs, rows)
            The logits. A model may offer several outputs for stacking.
        """


@dataclass(frozen=True)
class TrainingSet:
    """The input of a learner.

    Attributes
    ----------
    x : array of shape (rows, features)
        Feature values.
    y : array of shape (rows,)
        True for signal.
    weights : array of shape (rows,)
        Non-negative weights that sum to 1/2 in each class.
    splitter
        Draws subsets that keep groups whole.
    """

    x: Floats
    y: Bools
    weights: Floats
    splitter: Splitter

    @classmethod
    def from_arrays(
        cls, x: Floats, y: Bools, weights: Floats | None, groups: Ints | None, seed: int
    ) -> Self:
        """Build a training set, merging the duplicates within each group.

        Parameters
        ----------
        x : array of shape (rows, features)
            Feature values.
        y, weights, groups : arrays of shape (rows,)
            Signal mask, optional weights, which may be negative, and optional group numbers.
        seed
            Seed of the splitter.

        Returns
        -------
        TrainingSet
            The distinct rows, with positive, balanced weights.
        """
        splitter = Splitter.from_labels(y, groups, np.random.default_rng(seed))
        is_distinct, weights = merge_duplicates(x, y, balance_weights(y, weights), groups)
        if not is_distinct.all():
            x, y, weights = (array[is_distinct] for array in (x, y, weights))
            splitter = splitter.select_rows(is_distinct)
        return cls(x, y, compute_positive_weights(x, y, weights, splitter), splitter)

    @property
    def effective_size(self) -> float:
        """The number of independent, unweighted events that give the same precision."""
        return compute_effective_size(self.weights, self.splitter.groups)

    @property
    def rows_per_group(self) -> float:
        """The factor that converts a minimum size from events to rows."""
        return len(self.y) / np.count_nonzero(np.bincount(self.splitter.groups))

    def replace_features(self, x: Floats) -> Self:
        """Replace the features.

        Parameters
        ----------
        x : array of shape (rows, features)
            Other features of the same rows.

        Returns
        -------
        TrainingSet
            A copy with the same labels, weights and groups.
        """
        return replace(self, x=x)

    def select_rows(self, indices: Ints | Bools) -> Self:
        """Select rows.

        Parameters
        ----------
        indices
            Row indices or a mask.

        Returns
        -------
        TrainingSet
            Those rows, with rebalanced weights.
        """
        y = self.y[indices]
        weights = balance_weights(y, self.weights[indices])
        return type(self)(self.x[indices], y, weights, self.splitter.select_rows(indices))

    def subsample(self, max_row_count: int) -> Self:
        """Limit the number of rows, reducing the majority class first.

        Parameters
        ----------
        max_row_count
            The largest number of rows to keep.

        Returns
        -------
        TrainingSet
            A subsample of whole groups, or this set if it is small enough.
        """
        if len(self.y) <= max_row_count:
            return self
        return self.select_rows(self.splitter.subsample_indices(max_row_count))

    def split(self, validation_fraction: Fraction = VALIDATION_FRACTION) -> tuple[Self, Self]:
        """Split off a validation set for early stopping, model selection or calibration.

        Parameters
        ----------
        validation_fraction
            The fraction of the groups to hold out.

        Returns
        -------
        train, validation : TrainingSet
            The two parts.
        """
        is_validation = self.splitter.select_fraction(validation_fraction)
        return self.select_rows(~is_validation), self.select_rows(is_validation)

    def compute_information(self, logits: Floats) -> float:
        """Compute the cross-entropy that predictions save over a constant prediction.

        Parameters
        ----------
        logits : array of shape (rows,)
            Predictions for these rows.

        Returns
        -------
        float
            The weighted mean, in bits.
        """
        return float(self.weights @ compute_pointwise_information(logits, self.y))
