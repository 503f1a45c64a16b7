"""Measure the yields and the background rejections by file and by label."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from seplimit._typing import Floats
from seplimit.analysis.audit.metrics import ClassifierMetrics, compute_rejection
from seplimit.analysis.audit.records import BackgroundRow, YieldRow
from seplimit.data.sample import Sample
from seplimit.data.weights import compute_effective_size_from_sums
from seplimit.stats.working_points import ClassName, WorkingPoint

CLASS_NAMES: tuple[ClassName, ...] = ("signal", "background")


def build_background_rows(
    sample: Sample,
    files: pd.Series | None,
    labels: pd.Series | None,
    points: Sequence[WorkingPoint],
    classifiers: Sequence[ClassifierMetrics],
) -> list[BackgroundRow]:
    """Measure the rejection of each background file, and of each background label.

    Parameters
    ----------
    sample
        The events of both classes.
    files, labels
        The file and the label of each event, if they are known.
    points, classifiers
        The working points, and the classifiers whose cuts they set.

    Returns
    -------
    list of BackgroundRow
        Labels have no rows if they divide the background just as the files do.
    """
    by_file, by_label = (FileMetrics(sample, names, "background") for names in (files, labels))
    rows = list(by_file.build_rejection_rows(points, classifiers, "file"))
    if not np.array_equal(by_file.file_indices, by_label.file_indices):
        rows += by_label.build_rejection_rows(points, classifiers, "label")
    return rows


def build_yield_rows(
    sample: Sample, files: pd.Series | None, labels: pd.Series | None
) -> list[YieldRow]:
    """Sum the events of each class by file, or by label where the class has more labels.

    Parameters
    ----------
    sample, files, labels
        As for `build_background_rows`.

    Returns
    -------
    list of YieldRow
        Each event is in one row.
    """
    rows: list[YieldRow] = []
    for class_name in CLASS_NAMES:
        choices = (FileMetrics(sample, names, class_name) for names in (files, labels))
        rows += max(choices, key=lambda choice: choice.file_indices.max()).build_yield_rows()
    return rows


class FileMetrics:
    """The events of one class, by file or by label.

    Parameters
    ----------
    sample
        The events of both classes.
    files
        The file or the label of each event, or None to treat the class as one file.
    class_name
        The class.

    Attributes
    ----------
    file_indices : array of shape (events of the class,)
        The files, numbered in the order of their first events.
    """

    def __init__(self, sample: Sample, files: pd.Series | None, class_name: ClassName) -> None:
        self._class_name = class_name
        self._mask = mask = sample.y == (class_name == "signal")
        class_files = np.zeros(mask.sum()) if files is None else files[mask]
        self.file_indices, names = pd.factorize(class_files, use_na_sentinel=False)
        self._names = None if files is None else list(map(str, names))
        self._weights = np.ones(mask.sum()) if sample.weights is None else sample.weights[mask]
        self._yields = np.bincount(self.file_indices, self._weights)
        # A group that spans several files is one independent unit in each of them.
        groups = np.flatnonzero(mask) if sample.groups is None else sample.groups[mask]
        keys = groups.astype(np.int64) * len(names) + self.file_indices
        self._unit_indices, unique_keys = pd.factorize(keys)
        self._unit_files = unique_keys % len(names)

    def build_yield_rows(self) -> Iterator[YieldRow]:
        """Build the records of the yields.

        Yields
        ------
        YieldRow
            One for each file.
        """
        sums = zip(self._yields.tolist(), self._sum_squares(self._weights).tolist(), strict=True)
        event_counts = np.bincount(self.file_indices)
        for index, (total, variance) in enumerate(sums):
            yield YieldRow(
                sample=self._class_name,
                file=self._names[index] if self._names else None,
                events=int(event_counts[index]),
                sum_of_weights=total,
                sum_of_squared_weights=variance,
                effective_count=compute_effective_size_from_sums(total, variance),
            )

    def build_rejection_rows(
        self,
        points: Sequence[WorkingPoint],
        classifiers: Sequence[ClassifierMetrics],
        by: Literal["file", "label"],
    ) -> Iterator[BackgroundRow]:
        """Build the records of the rejections, if the class has several files.

        Parameters
        ----------
        points, classifiers
            The working points, and the classifiers whose cuts they set.
        by
            What the `files` are.

        Yields
        ------
        BackgroundRow
            One for each point, classifier and file with a non-zero yield.
        """
        if not self._names or len(self._names) == 1:
            return
        for point, classifier in product(points, classifiers):
            passes = classifier.ranking.compute_pass_fractions(point)[self._mask]
            passing_yields = np.bincount(self.file_indices, self._weights * passes)
            efficiencies = passing_yields / np.where(self._yields, self._yields, np.inf)
            residuals = passes - efficiencies[self.file_indices]
            variances = self._sum_squares(self._weights * residuals)
            for index in np.flatnonzero(self._yields):
                efficiency = float(efficiencies[index])
                error = float(np.sqrt(variances[index]) / abs(self._yields[index]))
                rejection, rejection_error = compute_rejection(efficiency, error)
                yield BackgroundRow(
                    by=by,
                    file=self._names[index],
                    classifier=classifier.name,
                    fixed=point.fixed,
                    at=point.efficiency,
                    share=float(passing_yields[index] / (passing_yields.sum() or 1.0)),
                    efficiency=efficiency,
                    error=error,
                    rejection=rejection,
                    rejection_error=rejection_error,
                )

    def _sum_squares(self, values: Floats) -> Floats:
        """Sum `values` within each group, and the squares of those sums within each file."""
        return np.bincount(self._unit_files, np.bincount(self._unit_indices, values) ** 2)
