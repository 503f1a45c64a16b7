"""Resolution of `variables`, `exclude`, `score` and `spectator` against the input files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from seplimit.data.structs import count_list_levels, make_float_list_type
from seplimit.errors import InputError, format_name_list
from seplimit.io.auxiliary_columns import find_auxiliary_columns
from seplimit.io.batch_builder import bind_roles, list_input_columns
from seplimit.io.class_flags import ClassFlags
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.column_names import TMVA_CLASS_ID, TMVA_CLASS_NAME
from seplimit.io.column_patterns import expand_expression, is_product, match_columns
from seplimit.io.input_files import InputFiles
from seplimit.io.options import ReadOptions, to_list
from seplimit.io.preview import read_preview
from seplimit.io.reserved_columns import RESERVED_COLUMNS
from seplimit.io.table_source import TableSource

MAX_SPECTATOR_COUNT = 2


class ColumnSelection:
    """The variables, spectators and scores to read.

    Parameters
    ----------
    options
        The requested and excluded columns, and those with another role.
    inputs
        The input tables.
    memory_limit
        As for `read_preview`.

    Attributes
    ----------
    variables, spectators, scores
        Column names, or the texts of expressions.
    class_scores
        The element of `scores` for each key, if `options.score` is a mapping.
    flags
        The names of the flags of the label, if it has any.
    notes
        Sentences that name the omitted columns.

    Raises
    ------
    InputError
        If a name is unknown or ambiguous, or no variable remains.
    """

    def __init__(self, options: ReadOptions, inputs: InputFiles, memory_limit: float) -> None:
        self._memory_limit = memory_limit
        self._options = options
        self._inputs = inputs
        self._table = table = inputs.representatives[0].table
        self.notes: list[str] = []
        if isinstance(options.score, Mapping):
            scores = [ColumnExpression(entry, table, "score") for entry in options.score.values()]
            self.class_scores = dict(zip(options.score, (s.name for s in scores), strict=True))
        else:
            scores = self._bind_entries(options.score, "score")
            self.class_scores = {}
        self.scores = list(dict.fromkeys(score.name for score in scores))
        self._score_columns = list_input_columns(scores)
        spectators = self._bind_entries(options.spectator, "spectator")
        self.spectators = list(dict.fromkeys(spectator.name for spectator in spectators))
        self._check_spectators()
        # A function of one column holds that column fixed, but a mass does not fix its momenta.
        self._spectator_columns = list_input_columns(
            spectator for spectator in spectators if len(spectator.column_names) == 1
        )
        self._unavailable = {*self.scores, *self.spectators, *RESERVED_COLUMNS}
        self._unavailable.update(self._resolve_excluded())

        roles = [bind_roles(source, options) for source in inputs.representatives]
        role_expressions = [expression for role in roles for expression in role if expression]
        self._label = roles[0].label
        self.flags = self._label.class_names if isinstance(self._label, ClassFlags) else []
        self._role_columns = list_input_columns(role_expressions)
        self._unavailable.update(self.flags)
        self._unavailable.update(expression.name for expression in role_expressions)
        if self._label and self._label.name in (TMVA_CLASS_ID, TMVA_CLASS_NAME):
            self._unavailable.update((TMVA_CLASS_ID, TMVA_CLASS_NAME))

        entries = to_list(options.variables)
        names = self._resolve_entries(entries) if entries else self._select_defaults()
        self.variables = [name for name in dict.fromkeys(names) if name not in self._unavailable]
        if not self.variables:
            details = [*self.notes, "List such a column in `variables`"] if self.notes else []
            message = f"no column of {table.name} is left as a variable."
            raise InputError(" ".join([message, *details]).rstrip("."))

    def _bind_entries(self, option: object, kind: str) -> list[ColumnExpression]:
        entries = self._table.split_entries(to_list(option))
        return [ColumnExpression(entry, self._table, kind) for entry in entries]

    def _check_spectators(self) -> None:
        if len(self.spectators) > MAX_SPECTATOR_COUNT:
            raise InputError(
                f"`spectator` takes at most {MAX_SPECTATOR_COUNT} columns or expressions, "
                f"not {len(self.spectators)} ({format_name_list(self.spectators)})"
            )
        for name in set(self.spectators) & set(self.scores):
            raise InputError(f"{name!r} cannot be both a `spectator` and a `score`")

    def _resolve_excluded(self) -> Iterator[str]:
        """Yield the excluded names, each of which need only occur in one file."""
        for entry in self._table.split_entries(to_list(self._options.exclude)):
            for sources in (self._inputs.representatives, self._inputs):
                names = [name for source in sources for name in match_columns(entry, source.table)]
                if names:
                    break
            yield from names or expand_expression(entry, self._table)

    def _resolve_entries(self, entries: Iterable[object]) -> list[str]:
        """Expand the entries of `variables`. Patterns skip columns that cannot be variables."""
        table = self._table
        names = []
        pattern_matches = []
        for entry in table.split_entries(entries):
            matches = match_columns(entry, table)
            if not matches:
                matches = expand_expression(entry, table)
            elif table.find_column(entry) is None:
                if is_product(entry, table):
                    raise InputError(
                        f"{entry!r} is a product, but also a pattern that matches "
                        f"{format_name_list(matches)}; "
                        f"write ({entry}) for the product, or name the columns"
                    )
                matches = [name for name in matches if name not in self._unavailable]
                pattern_matches += matches
            names += matches
        usable = self._keep_usable(pattern_matches, is_default=False) if pattern_matches else []
        return [name for name in names if name in usable or name not in pattern_matches]

    def _select_defaults(self) -> list[str]:
        table = self._table
        names = [name for name in table.column_names if name not in self._unavailable]
        names = self._omit(names, self._role_columns, "part of the label, weight or group")
        names = self._omit(names, self._score_columns, "part of a score")
        names = self._keep_usable(names, is_default=True)
        names = self._omit(names, self._spectator_columns, "part of a spectator")
        if not (scalars := list(filter(table.is_scalar, names))):
            return names

        scores = [name for name in self._score_columns if table.is_scalar(name)]
        preview = read_preview(self._inputs, self._options, scalars + scores, self._memory_limit)
        label_columns = list_input_columns([self._label])
        columns_by_reason = find_auxiliary_columns(preview, table, label_columns, scores)
        for reason, columns in columns_by_reason.items():
            names = self._omit(names, columns, reason)
        return names

    def _keep_usable(self, names: list[str], *, is_default: bool) -> list[str]:
        """Keep the scalars that every file has, and for a pattern the lists of numbers too."""
        missing: dict[str, None] = {}
        columns_by_reason = defaultdict[str, set[str]](set)
        assigned = {*self._unavailable, *self._role_columns}
        for source in self._inputs:
            for name in names:
                if (column := source.table.find_column(name)) is None:
                    missing[name] = None
                elif reason := _explain_omission(source.table, column, is_default=is_default):
                    columns_by_reason[reason].add(name)
            for name in source.table.column_names if is_default else ():
                if self._table.find_column(name) is None and name not in assigned:
                    missing[name] = None
        for reason, columns in columns_by_reason.items():
            names = self._omit(names, columns, reason)
        self._omit(list(missing), missing, "not every file has them")  # also other files' columns
        return [name for name in names if name not in missing]

    def _omit(self, names: list[str], rejected: Iterable[str], reason: str) -> list[str]:
        """Remove `rejected` from `names`, with a note."""
        rejected = set(rejected)
        if omitted := [name for name in names if name in rejected]:
            self.notes.append(f"Left out, as {reason}: {format_name_list(omitted)}.")
        return [name for name in names if name not in rejected]


def _explain_omission(table: TableSource, name: str, *, is_default: bool) -> str | None:
    """Return why the default variables or a pattern skip a column of this type, if they do."""
    if table.is_scalar(name) or (is_default and name in table.default_lists):
        return None
    if (data_type := table.get_type(name)) is None or make_float_list_type(data_type) is None:
        return "neither numbers nor one word per event"
    if is_default:
        return "jagged (to use whole lists, give their names or a pattern in `variables`)"
    is_nested = count_list_levels(data_type) > 1
    return "lists of lists, which a pattern does not match" if is_nested else None
