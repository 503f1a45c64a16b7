"""Totals of each input file, and notes on uneven weights and on inconsistent category names."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from seplimit._typing import Floats
from seplimit.data.encoding import MAX_CATEGORY_COUNT
from seplimit.data.labels import match_labels
from seplimit.data.weights import compute_effective_size_from_sums
from seplimit.io.options import FileRole, ReadOptions
from seplimit.io.reserved_columns import FILE_COLUMN, LABEL_COLUMN, RESERVED_COLUMNS, WEIGHT_COLUMN

LARGEST_WEIGHT_COUNT = 10  # a note gives their fraction of the total weight
MIN_EFFECTIVE_FRACTION = 0.1  # a class whose effective count is lower gets a note
MAX_LISTED_FILE_COUNT = 6
CLASS_ROLES = ("signal", "background")


@dataclass
class SourceSummary:
    """The totals of one file.

    Attributes
    ----------
    file, role
        Its name, and "signal", "background", "labelled" or "unlabelled".
    read, kept
        The number of events before and after the cut, the label selection and sampling.
    sum_of_weights, weight_norm
        Σw and √Σw² of the kept events. Unlike Σw², the norm cannot overflow.
    effective_count
        (Σw)² / Σw², the number of unweighted events with the same statistical precision.
    """

    file: str
    role: FileRole
    read: int = 0
    kept: int = 0
    sum_of_weights: float = 0.0
    weight_norm: float = 0.0
    effective_count: float = 0.0

    def _add_totals(self, event_count: int, weight_sum: float, weight_norm: float) -> None:
        self.kept += event_count
        self.sum_of_weights += weight_sum
        self.weight_norm = math.hypot(self.weight_norm, weight_norm)
        if self.weight_norm:
            size = compute_effective_size_from_sums(self.sum_of_weights / self.weight_norm, 1.0)
            self.effective_count = float(f"{size:.14g}")  # 300, not 299.99…

    def _add_weights(self, weights: Floats) -> None:
        unit = float(np.abs(weights).max(initial=0)) or 1.0
        norm = unit * math.sqrt(np.square(weights / unit).sum())
        self._add_totals(len(weights), float(weights.sum()), norm)


class StreamSummary:
    """An accumulator of statistics over the batches of a stream.

    Parameters
    ----------
    options
        The options that the stream is read with.
    """

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._first_role = options.list_files()[0][1]
        self._sources: dict[tuple[str, FileRole], SourceSummary] = {}
        self._class_totals: dict[str, SourceSummary] = {}  # of the absolute weights
        self._largest_weights = defaultdict[str, Floats](lambda: np.zeros(LARGEST_WEIGHT_COUNT))
        self._categories = defaultdict[str, dict[str, None]](dict)

    @property
    def sources(self) -> list[SourceSummary]:
        """The totals of each file."""
        return list(self._sources.values())

    @property
    def notes(self) -> list[str]:
        """Sentences on similar category names and on dominant weights."""
        return [*self._describe_similar_categories(), *self._describe_dominant_weights()]

    def add_read_count(self, file: str, role: FileRole, event_count: int) -> None:
        """Record a file that has been read to its end.

        Parameters
        ----------
        file, role
            The file's name and role.
        event_count
            Its number of events before any selection.
        """
        self._get_source(file, role).read += event_count

    def add_kept_events(self, events: pa.Table, *, is_weighted: bool) -> None:
        """Record a batch of the stream.

        Parameters
        ----------
        events
            Events of one file.
        is_weighted
            False if all weights are 1.
        """
        if not len(events):
            return
        self._collect_categories(events)
        role = self._first_role
        if role == "signal":
            role = "signal" if events[LABEL_COLUMN][0].as_py() else "background"
        source = self._get_source(events[FILE_COLUMN][0].as_py(), role)
        if not is_weighted:
            source._add_totals(len(events), len(events), math.sqrt(len(events)))
        else:
            source._add_weights(weights := events[WEIGHT_COLUMN].to_numpy())
            for name, class_weights in self._split_by_class(events, np.abs(weights), role).items():
                totals = self._class_totals.setdefault(name, SourceSummary(name, role))
                totals._add_weights(class_weights[class_weights > 0])
                candidates = np.concatenate([self._largest_weights[name], class_weights])
                candidates.partition(-LARGEST_WEIGHT_COUNT)
                self._largest_weights[name] = candidates[-LARGEST_WEIGHT_COUNT:]

    def _get_source(self, file: str, role: FileRole) -> SourceSummary:
        return self._sources.setdefault((file, role), SourceSummary(file, role))

    def _collect_categories(self, events: pa.Table) -> None:
        for name, column in zip(events.column_names, events.columns, strict=True):
            is_text_variable = column.type == pa.string() and name not in RESERVED_COLUMNS
            if is_text_variable and len(self._categories[name]) <= MAX_CATEGORY_COUNT:
                words = column.unique().drop_null()[: MAX_CATEGORY_COUNT + 1].to_pylist()
                self._categories[name] |= dict.fromkeys(word.strip() for word in words)

    def _split_by_class(
        self, events: pa.Table, weights: Floats, role: FileRole
    ) -> dict[str, Floats]:
        if role in CLASS_ROLES:
            return {f"the {role}": weights}
        labels = events[LABEL_COLUMN].to_pandas()
        if self._options.signal_label is not None:
            y = match_labels(labels, [self._options.signal_label])
            return {"the signal": weights[y], "the background": weights[~y]}
        codes, values = labels.factorize()
        return {
            f"the class {label:{'g' if isinstance(label, float) else ''}}": weights[codes == code]
            for code, label in enumerate(values[:MAX_CATEGORY_COUNT])
        }

    def _describe_similar_categories(self) -> Iterator[str]:
        """Report names that differ only in case. They are not merged, since b is not B."""
        for name, categories in self._categories.items():
            first_spellings: dict[str, str] = {}
            for category in categories:
                key = unicodedata.normalize("NFKC", category).casefold().rstrip(".")
                if (first := first_spellings.setdefault(key, category)) != category:
                    yield f"In {name!r}, {first!r} and {category!r} count as two categories."
                    break

    def _describe_dominant_weights(self) -> Iterator[str]:
        for name, totals in self._class_totals.items():
            largest = self._largest_weights[name]
            if totals.kept > 2 * LARGEST_WEIGHT_COUNT and (
                totals.effective_count < MIN_EFFECTIVE_FRACTION * totals.kept
                or (largest.max() / totals.weight_norm) ** 2 > 0.5  # half of the variance
            ):
                yield (
                    f"A few weights dominate {name}: its {totals.kept:,} events have an effective "
                    f"count of {totals.effective_count:,.0f}, and the heaviest {len(largest)} "
                    f"carry {largest.sum() / totals.sum_of_weights:.0%} of the weight."
                )


def format_sources(sources: Sequence[SourceSummary]) -> list[str]:
    """Format the totals of the input files.

    Parameters
    ----------
    sources
        The files' totals.

    Returns
    -------
    list of str
        A line for each file, or for each role if there are more than `MAX_LISTED_FILE_COUNT`.
    """
    if len(sources) > MAX_LISTED_FILE_COUNT:
        roles = dict.fromkeys(source.role for source in sources)
        sources = [_merge_sources(sources, role) for role in roles]
    return [
        f"{source.file}{f' ({source.role})' if source.role in CLASS_ROLES else ''}: "
        f"kept {source.kept:,} of {source.read:,} events, "
        f"sum of weights {source.sum_of_weights:,.7g}, "
        f"effective count {source.effective_count:,.0f}"
        for source in sources
    ]


def _merge_sources(sources: Sequence[SourceSummary], role: FileRole) -> SourceSummary:
    sources = [source for source in sources if source.role == role]
    name = f"{len(sources):,} files" if len(sources) > 1 else sources[0].file
    total = SourceSummary(name, role, sum(source.read for source in sources))
    for source in sources:
        total._add_totals(source.kept, source.sum_of_weights, source.weight_norm)
    return total
