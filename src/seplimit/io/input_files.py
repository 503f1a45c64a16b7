"""The input tables of one read, each with its role and its weight factor."""

import fnmatch
import math
from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.io.classes import name_file_classes
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.formats.detection import open_tables
from seplimit.io.friends import FriendFiles
from seplimit.io.options import FileRole, ReadOptions, to_list
from seplimit.io.paths import FileLocation, resolve_paths
from seplimit.io.read_errors import EmptyFileError
from seplimit.io.table_source import ENTRY_COLUMN, TableSource

# A NanoAOD tree takes half a second to open, and megabytes to keep open.
MAX_CACHED_FILE_COUNT = 16


class InputTable(NamedTuple):
    """An open table and how to interpret it.

    Attributes
    ----------
    table
        Its columns.
    role
        "signal", "background", "labelled" or "unlabelled".
    weight_factor
        Its `scale` times the weight of its tree.
    class_name
        The name of the specification that it came from, which is its class if it has no label.
    """

    table: TableSource
    role: FileRole
    weight_factor: float
    class_name: str


class InputFiles:
    """An iterable of the input tables, which opens files on demand and skips the empty ones.

    Parameters
    ----------
    options
        The files and their scales.
    table
        An open table to use in place of the files.

    Attributes
    ----------
    representatives
        The tables of the first non-empty file of each specification. Until a pattern's other
        files are read, they are assumed to have the same columns.
    class_by_spec
        The class name of each specification, as it was written.
    has_files
        False if `table` was given.

    Raises
    ------
    EmptyFileError
        If the signal, the background or the whole input has no events.
    InputError
        If `scale` or `friend` is invalid.
    """

    def __init__(self, options: ReadOptions, table: TableSource | None = None) -> None:
        self._options = options
        self._notes: list[str] = []
        self._empty_file_errors: dict[str, InputError] = {}
        self._cached_tables = {0: [table]} if table else {}
        self._locations: list[tuple[FileLocation, FileRole]] = (
            [(FileLocation(table.name, Path(table.name)), options.list_files()[0][1])]
            if table
            else self._resolve_locations()
        )
        locations = [location for location, _ in self._locations]
        self.class_by_spec = name_file_classes(locations)
        self._column_names = to_list(options.columns) or None
        self._friends = FriendFiles(
            to_list(options.friend), len(locations), self._open_file, self._column_names
        )
        self._patterns = {file.spec for file, _ in self._locations if not file.is_explicit}
        self._scales = dict(starmap(_parse_scale, (options.scale or {}).items()))
        self.has_files = table is None
        self.representatives = list(self._open_inputs(first_only=True))
        roles = {role for _, role in self._locations}
        if roles - {source.role for source in self.representatives}:
            if len(self._empty_file_errors) == 1:
                raise next(iter(self._empty_file_errors.values()))
            raise EmptyFileError(f"{format_name_list([*self._empty_file_errors])} have no events")
        self._check_scale_keys()

    def __iter__(self) -> Iterator[InputTable]:
        """Iterate over every non-empty table.

        Returns
        -------
        iterator of InputTable
            The tables, in the order of the specifications.
        """
        return self._open_inputs(first_only=False)

    @property
    def notes(self) -> list[str]:
        """Sentences on the files that were skipped."""
        empty_files = format_name_list([*self._empty_file_errors])
        notes = [f"Skipped, as they have no events: {empty_files}."] if empty_files else []
        return self._notes + notes

    def _resolve_locations(self) -> list[tuple[FileLocation, FileRole]]:
        """Expand the specifications. A pattern or directory skips files that are already listed."""
        specs = self._options.list_files()
        matches = [(location, role) for spec, role in specs for location in resolve_paths(spec)]
        classes = [file.spec if role == "unlabelled" else role for file, role in matches]
        pairs = list(zip(matches, classes, strict=True))
        explicit_classes = {file.key: name for (file, _), name in pairs if file.is_explicit}
        class_by_key = dict(explicit_classes)
        locations = []
        overridden = []
        for (location, role), name in pairs:
            if location.is_explicit or location.key not in class_by_key:
                locations.append((location, role))
                class_by_key.setdefault(location.key, name)
            elif (first_name := class_by_key[location.key]) != name:
                if location.key not in explicit_classes:
                    raise InputError(f"{location.path} is matched as both {first_name} and {name}")
                overridden.append(f"{location.path} as {first_name}")
        if names := format_name_list(overridden):
            self._notes.append(f"Took only {names}, though a pattern matches it too.")
        return locations

    def _open_inputs(self, *, first_only: bool) -> Iterator[InputTable]:
        seen_specs = set()
        for index, (location, role) in enumerate(self._locations):
            if not first_only or (location.spec, role) not in seen_specs:
                for table in self._open_tables(index):
                    seen_specs.add((location.spec, role))
                    weight_factor = self._get_scale(location, table) * table.weight
                    yield InputTable(table, role, weight_factor, self.class_by_spec[location.spec])

    def _open_tables(self, index: int) -> list[TableSource]:
        if index in self._cached_tables:
            return self._cached_tables[index]
        tables = self._friends.join_friends(index, self._open_file(index))
        if len(self._cached_tables) < MAX_CACHED_FILE_COUNT:
            self._cached_tables[index] = tables
        return tables

    def _open_file(self, index: int) -> list[TableSource]:
        location, role = self._locations[index]
        try:
            tables = open_tables(
                location.path,
                location.table_name,
                partition_directories=location.partition_directories,
                column_names=self._column_names,
                has_label=role == "labelled" and not to_list(self._options.friend),
            )
        except EmptyFileError as error:
            self._empty_file_errors[str(location.path)] = error
            tables = []
        for table in tables:
            if table.row_count == 0:
                self._empty_file_errors[table.name] = EmptyFileError(f"{table.name} has no events")
        return [table for table in tables if table.row_count != 0]

    def _get_scale(self, location: FileLocation, table: TableSource) -> float:
        """Return the scale of `table`. An input pattern scales only the files that it added."""
        keys = [
            key
            for key in self._scales
            if (key == location.spec or key not in self._patterns)
            and _matches_any(key, [*location.aliases, table.name])
        ]
        if len(keys) > 1:
            raise InputError(f"{table.name} has two scales, {keys[0]!r} and {keys[1]!r}; give one")
        return self._scales[keys[0]] if keys else 1.0

    def _check_scale_keys(self) -> None:
        names = [alias for location, _ in self._locations for alias in location.aliases]
        names += [source.table.name for source in self.representatives]
        for key in self._scales:
            if not _matches_any(key, chain(names, (source.table.name for source in self))):
                hint = UnknownNameError("file", key, dict.fromkeys(names)).hint
                raise InputError(f"the `scale` for {key!r} matches no file; {hint}")


def _matches_any(pattern: str, names: Iterable[str]) -> bool:
    """Return whether `pattern` is the same path as one of `names`, or matches one as a glob."""
    path = Path(pattern).expanduser()
    return any(
        Path(name).absolute() == path.absolute() or fnmatch.fnmatchcase(str(Path(name)), str(path))
        for name in names
    )


def _parse_scale(key: object, value: object) -> tuple[str, float]:
    """Parse an item of `scale`: a number, or arithmetic such as ``831.76 * 139e3 / 2.1e7``."""
    try:
        factor = float(str(value))
    except ValueError:
        expression = ColumnExpression(value, TableSource("a scale", []), "scale")
        factor = float(expression.evaluate_numbers(pa.table({ENTRY_COLUMN: [0]}))[0])
    if not math.isfinite(factor):
        raise InputError(f"the `scale` for {key!r} is {value!r}, not a number")
    return str(key), factor
