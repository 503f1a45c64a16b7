"""Resolve the studies' variables and scores against their dataset, before any job runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pyarrow.compute as pc

from seplimit.analysis.matrix.class_scores import parse_class_scores
from seplimit.data.structs import LIST_TYPES
from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.io.event_stream import EventStream
from seplimit.io.options import ReadOptions
from seplimit.io.reserved_columns import LABEL_COLUMN
from seplimit.io.table_source import TableSource
from seplimit.pipeline.analysis_input import StudyInputs
from seplimit.pipeline.config import StudyConfig
from seplimit.pipeline.dataset import DatasetConfig
from seplimit.pipeline.ingestion import open_dataset


class VariableResolver:
    """The columns to store for one dataset, and the inputs of its studies.

    An expression of the dataset's variables is evaluated when a job loads it, so a new study
    converts nothing again. Anything else in the source, such as a list or one of its elements, is
    stored as an extra column.

    Parameters
    ----------
    name, dataset
        The dataset's name and config.
    studies
        All studies by name. Those of other datasets are ignored.

    Attributes
    ----------
    dataset : DatasetConfig
        The dataset. If its files have no default variable, it gets those of its studies.
    columns : list of str
        The dataset's variables. Empty if only the download can tell.
    extra_columns : list of str
        The other columns that its studies need.
    stored_scores : list of str
        The stored expressions that must be evaluated as scores.
    sample_download : bool
        Whether to download the whole file, since a significance needs its yields.
    inputs : dict
        The `StudyInputs` by study.
    list_sizes : dict
        For each variable that is a list, its mean number of values in the first events.
    """

    def __init__(self, name: str, dataset: DatasetConfig, studies: Mapping[str, StudyConfig]):
        self.dataset = dataset
        studies = {key: study for key, study in studies.items() if study.dataset == name}
        with _prefix_errors(f"datasets.{name}"):
            has_names = dataset.columns or not dataset.urls
            stream = self._open_source([*studies.values()]) if has_names else None
        self.columns = stream.variables if stream else []
        types = dict(stream.list_types) if stream else {}
        self._table = TableSource(
            f"the dataset {name}", [*self.columns, LABEL_COLUMN], column_types=types
        )
        self._list_names = [*types]
        self.extra_columns: list[str] = []
        self.sample_download = any(study.significance for study in studies.values())
        self.sample_download &= bool(dataset.urls)

        scores = {}
        class_scores = {}
        for key, study in studies.items():
            with _prefix_errors(f"studies.{key}.score"):
                class_scores[key] = self._resolve_class_scores(study.score) if study.matrix else {}
                scores[key] = [*class_scores[key].values()] or self._resolve_entries(study.score)
        all_scores = sorted(set().union(*scores.values()))
        stored = [*self.dataset.variables, *self.extra_columns]
        self.stored_scores = [s for s in all_scores if s in stored and not s.isidentifier()]
        defaults, notes = self._select_defaults(all_scores)

        self.inputs: dict[str, StudyInputs] = {}
        for key, study in studies.items():
            with _prefix_errors(f"studies.{key}"):
                spectators = self._resolve_entries(study.spectator)
                for column in set(spectators) & set(scores[key]):
                    raise InputError(f"{column!r} cannot be both a `spectator` and a `score`")
                if study.diff and self.dataset.label is False and len(dataset.path) != 2:
                    raise InputError(
                        f"`diff` needs two entries in `path`, not {len(dataset.path)}; or give "
                        "the dataset a `label` column, or `signal` and `background` files"
                    )
                names = self._resolve_entries(study.variables) or defaults
                if not (names := [name for name in names if name not in scores[key] + spectators]):
                    raise InputError("there are no default variables; list its `variables`")
            self.inputs[key] = StudyInputs(
                names, scores[key], spectators, class_scores[key], [] if study.variables else notes
            )
        self.extra_columns = sorted(set(self.extra_columns) - set(self.columns))
        with _prefix_errors(f"datasets.{name}"):
            self.list_sizes = self._measure_lists() if self._list_names else {}

    def count_values(self, names: Sequence[str]) -> int:
        """Estimate the number of values that some variables have in one event.

        Parameters
        ----------
        names
            Variables of the dataset or of its studies.

        Returns
        -------
        int
            One for each plain variable, and the mean size of each list.
        """
        return sum(self.list_sizes.get(name, 1) for name in names)

    def _open_source(self, studies: Sequence[StudyConfig]) -> EventStream:
        """Open the dataset. A file may hold only lists, which are no default variables."""
        try:
            return open_dataset(self.dataset)
        except InputError as error:
            lacks_label = isinstance(error, UnknownNameError) and error.name == "label"
            may_lack_label = all(study.diff or study.matrix for study in studies)
            if lacks_label and may_lack_label and self.dataset.label is None:
                self.dataset = self.dataset.model_copy(update={"label": False})
                return self._open_source(studies)
            if self.dataset.variables or not all(study.variables for study in studies):
                raise
        entries = dict.fromkeys(entry for study in studies for entry in study.variables)
        self.dataset = self.dataset.model_copy(update={"variables": [*entries]})
        return open_dataset(self.dataset)  # raises any error that had another cause

    def _measure_lists(self) -> dict[str, int]:
        stream = open_dataset(self.dataset, variables=self._list_names, events=None, cut=None)
        batch = next(batch for batch in stream if len(batch))  # the stream raises if there is none
        sizes = {}
        for name in self._list_names:
            values = batch[name]
            while isinstance(values.type, LIST_TYPES):
                values = pc.list_flatten(values)
            sizes[name] = 1 + len(values) // len(batch)
        return sizes

    def _resolve_entries(self, entries: Sequence[str]) -> list[str]:
        if not self.columns:
            return list(entries)
        names = []
        for entry in self._table.split_entries(entries):
            try:
                options = ReadOptions(self._table.name, label=LABEL_COLUMN, variables=[entry])
                stream = EventStream(options, self._table)
            except InputError:
                stream = open_dataset(self.dataset, variables=[entry])
                self.extra_columns += stream.variables
            entry_names = stream.variables
            if self._is_pattern_of_defaults(entry):  # it matches the source's lists too
                stream = open_dataset(self.dataset, variables=[entry])
                self.extra_columns += stream.list_types
                entry_names = [*entry_names, *stream.list_types]
            names += entry_names
            self._list_names += stream.list_types.keys() - self._list_names
        return list(dict.fromkeys(names))

    def _resolve_class_scores(self, entries: Sequence[str]) -> dict[str, str]:
        scores = {}
        for label, entry in parse_class_scores(entries).items():
            scores[label], *others = self._resolve_entries([entry])
            if others:
                raise InputError(f"{entry!r} matches several columns; give one for each class")
        return scores

    def _is_pattern_of_defaults(self, entry: str) -> bool:
        is_pattern = self._table.find_column(entry) is None and self._table.match_columns(entry)
        return bool(is_pattern and self.dataset.path_specs and not self.dataset.variables)

    def _select_defaults(self, scores: Sequence[str]) -> tuple[list[str], list[str]]:
        """Omit every study's scores, and the columns that the reader omits with them."""
        if not scores or not self.columns:
            return self.columns, []
        related = self._list_reader_defaults(()) - self._list_reader_defaults(scores)
        names = [name for name in self.columns if name not in scores]
        omitted = format_name_list([name for name in names if name in related])
        notes = [f"Left out, as a score's inputs or related outputs: {omitted}."]
        return [name for name in names if name not in related], notes if omitted else []

    def _list_reader_defaults(self, scores: Sequence[str]) -> set[str]:
        with suppress(InputError):  # no column may be left
            return set(open_dataset(self.dataset, variables=None, score=scores).variables)
        return set()


@contextmanager
def _prefix_errors(key_path: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{key_path}: {error}") from None
