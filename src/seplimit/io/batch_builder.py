"""Computation of the label, weight, group, variables and scores from the columns of one table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seplimit._typing import Bools, Floats
from seplimit.data.encoding import MALFORMED_NUMBER_HINT, find_malformed_numbers
from seplimit.data.labels import SIGNAL_LABELS, match_labels
from seplimit.errors import InputError, UnknownNameError
from seplimit.io.class_flags import ClassFlags, bind_label
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.column_names import TMVA_CLASS_ID, TMVA_CLASS_NAME
from seplimit.io.input_files import InputTable
from seplimit.io.options import ReadOptions, to_list
from seplimit.io.reserved_columns import (
    ENTRY_COLUMN,
    FILE_COLUMN,
    GROUP_COLUMN,
    LABEL_COLUMN,
    WEIGHT_COLUMN,
)


class RoleExpressions(NamedTuple):
    """The expressions of one table that are not variables.

    Attributes
    ----------
    label, weight, signal_weight, background_weight, group
        The option of that name, or None if it does not apply to the table.
    """

    label: ColumnExpression | ClassFlags | None
    weight: ColumnExpression | None
    signal_weight: ColumnExpression | None
    background_weight: ColumnExpression | None
    group: ColumnExpression | None

    @property
    def weights(self) -> list[ColumnExpression]:
        """The weight factors that apply."""
        return list(filter(None, (self.weight, self.signal_weight, self.background_weight)))


def bind_roles(source: InputTable, options: ReadOptions) -> RoleExpressions:
    """Resolve the label, weights and group in one table.

    Parameters
    ----------
    source
        The table and its role.
    options
        The expressions.

    Returns
    -------
    RoleExpressions
        The bound expressions.

    Raises
    ------
    UnknownNameError
        If a column does not exist.
    InputError
        If an expression is invalid, or the signal class of a TMVA tree is ambiguous.
    """
    table = source.table

    def bind(text: object, kind: str) -> ColumnExpression | None:
        return None if text is None else ColumnExpression(text, table, kind)

    try:
        weight = bind(options.weight, "weight")
    except UnknownNameError as error:
        if source.role in ("labelled", "unlabelled"):
            raise
        other_class = "signal" if source.role == "background" else "background"
        raise InputError(
            f"{str(error).rstrip('?')}; "
            f"if only the {other_class} has weights, use `{other_class}_weight`"
        ) from None
    label = options.label
    if table.find_column(label) == TMVA_CLASS_ID and options.signal_label is None:
        if TMVA_CLASS_NAME not in table.column_names:
            raise InputError(
                f"in TMVA's trees {TMVA_CLASS_ID} 0 is usually signal; "
                "name the signal label with `signal_label`"
            )
        label = TMVA_CLASS_NAME
    return RoleExpressions(
        bind_label(label, table),
        weight,
        bind(None if source.role == "background" else options.signal_weight, "weight"),
        bind(None if source.role == "signal" else options.background_weight, "weight"),
        bind(options.group, "group"),
    )


def list_input_columns(expressions: Iterable[ColumnExpression | ClassFlags | None]) -> list[str]:
    """List the columns that expressions read.

    Parameters
    ----------
    expressions
        The expressions; None is skipped.

    Returns
    -------
    list of str
        Distinct names, in order of first use.
    """
    names = (name for expression in filter(None, expressions) for name in expression.column_names)
    return list(dict.fromkeys(names))


class BatchBuilder:
    """A converter from the consecutive batches of one table to batches of events.

    Parameters
    ----------
    options
        The label, weights, group and cut.
    variables, scores
        The names or expressions of the output columns.
    source
        The table.
    spectators
        Further output columns, which go before the scores.
    keep_float32
        Whether output columns may be float32, for a consumer that copies them to float64 anyway.

    Attributes
    ----------
    input_columns
        The columns to read.
    list_types
        The type of each variable that is a list.
    has_weights
        Whether any weight applies to this table.
    read_count, passed_count
        The number of events so far, before and after the cut.
    unflagged_count
        The number of events so far that passed the cut, but have no flag of the label set.
    seen_labels
        The labels so far, if `options` selects some of them.

    Raises
    ------
    InputError
        If an expression is invalid for this table.
    """

    def __init__(
        self,
        options: ReadOptions,
        variables: Sequence[str],
        scores: Sequence[str],
        source: InputTable,
        spectators: Sequence[str] = (),
        *,
        keep_float32: bool = False,
    ) -> None:
        table = source.table
        self._source = source
        self._keep_float32 = keep_float32
        self._unit_weights = np.ones(0)
        self._signal_label = options.signal_label
        self._selected_labels = options.selected_labels
        self._roles = bind_roles(source, options)
        cut = (options.cut or "").strip()
        self._cut = ColumnExpression(cut, table, "cut") if cut else None
        names_by_kind = {"variable": variables, "spectator": spectators, "score": scores}
        self._outputs = {
            name: ColumnExpression(name, table, kind)
            for kind, names in names_by_kind.items()
            for name in names
        }
        self.list_types = {
            name: output.list_type
            for name, output in self._outputs.items()
            if output.list_type is not None
        }
        expressions = [*self._outputs.values(), *self._roles]
        self._columns_after_cut = [*list_input_columns(expressions), ENTRY_COLUMN]
        self.input_columns = list_input_columns([*expressions, self._cut])
        self.has_weights = source.weight_factor != 1 or bool(self._roles.weights)
        self.read_count = 0
        self.passed_count = 0
        self.unflagged_count = 0
        self.seen_labels = set[object]()

    def build_batch(self, batch: pa.Table) -> pa.Table:
        """Convert the next batch.

        Parameters
        ----------
        batch
            Rows of the table, with `input_columns`.

        Returns
        -------
        pyarrow.Table
            The variables, scores and reserved columns of the events that pass the cut and have a
            selected label.

        Raises
        ------
        InputError
            If an event has no label or group, a non-finite weight or a malformed number.
        """
        roles = self._roles
        batch = batch.append_column(
            ENTRY_COLUMN, [np.arange(self.read_count, self.read_count + len(batch))]
        )
        self.read_count += len(batch)
        if self._cut:
            passing_indices = np.flatnonzero(self._cut.evaluate_mask(batch))
            batch = batch.select(self._columns_after_cut).take(passing_indices)
        self.passed_count += len(batch)
        if roles.label:
            labels = roles.label.evaluate(batch)
        elif self._source.role == "unlabelled":
            labels = pa.repeat(self._source.class_name, len(batch))
        else:
            labels = pa.array(np.full(len(batch), self._source.role == "signal", float))
        if roles.label and pc.any(null_mask := labels.is_null(nan_is_null=True)).as_py():
            is_missing = np.asarray(null_mask)
            if not isinstance(roles.label, ClassFlags):
                self._raise_for_first(batch, is_missing, "has no label")
            self.unflagged_count += int(is_missing.sum())
            batch = batch.filter(~is_missing)
            labels = labels.drop_null()
        if self._selected_labels:
            self.seen_labels.update(labels.unique().to_pylist())
            is_selected = match_labels(labels.to_pandas(), self._selected_labels)
            batch = batch.filter(is_selected)
            labels = labels.filter(is_selected)

        columns = {
            name: _parse_booleans(output.evaluate(batch, keep_float32=self._keep_float32))
            for name, output in self._outputs.items()
        }
        columns[LABEL_COLUMN] = labels
        columns[WEIGHT_COLUMN] = self._compute_weights(batch, labels)
        if roles.group:
            columns[GROUP_COLUMN] = roles.group.evaluate_keys(batch)
        file_codes = np.zeros(len(batch), np.int32)
        columns[FILE_COLUMN] = pa.DictionaryArray.from_arrays(
            file_codes, [self._source.table.name], safe=False
        )
        columns[ENTRY_COLUMN] = batch[ENTRY_COLUMN]
        events = pa.table(columns)
        self._check_values(events)
        return events

    def _compute_weights(self, batch: pa.Table, labels: pa.Array) -> Floats:
        roles = self._roles
        if not self.has_weights:  # the batches share one array
            if len(self._unit_weights) < len(batch):
                self._unit_weights = np.ones(len(batch))
            return self._unit_weights[: len(batch)]
        weights = np.full(len(batch), self._source.weight_factor)
        if roles.weight:
            weights *= roles.weight.evaluate_numbers(batch)
        if roles.signal_weight or roles.background_weight:
            signal_labels = to_list(self._signal_label if roles.label else None) or SIGNAL_LABELS
            y = match_labels(labels.to_pandas(), signal_labels)
            for expression, is_class in ((roles.signal_weight, y), (roles.background_weight, ~y)):
                if expression:
                    weights *= np.where(is_class, expression.evaluate_numbers(batch), 1.0)
        return weights

    def _check_values(self, events: pa.Table) -> None:
        if (
            self.has_weights
            and not (is_finite := np.isfinite(events[WEIGHT_COLUMN].to_numpy())).all()
        ):
            product = " * ".join(expression.name for expression in self._roles.weights)
            problem = f"has a weight {product!r} that is not a number"
            self._raise_for_first(events, ~is_finite, problem)
        if self._roles.group and events[GROUP_COLUMN].null_count:
            is_missing = np.asarray(events[GROUP_COLUMN].is_null())
            self._raise_for_first(events, is_missing, "has no group")
        for name in self._outputs:
            if events[name].type == pa.string():
                words = events[name].unique().drop_null().to_pandas()
                for word in words[find_malformed_numbers(words)][:1]:
                    has_word = (events[name].to_pandas() == word).to_numpy(bool, na_value=False)
                    problem = f"has {word!r} in column {name!r}; {MALFORMED_NUMBER_HINT}"
                    self._raise_for_first(events, has_word, problem)

    def _raise_for_first(self, events: pa.Table, is_invalid: Bools, problem: str) -> NoReturn:
        event_number = events[ENTRY_COLUMN][int(is_invalid.argmax())].as_py() + 1
        raise InputError(f"{self._source.table.name}: event {event_number} {problem}")


def _parse_booleans(values: pa.Array) -> pa.Array:
    """Convert a text column of true and false to 1 and 0, as other formats store flags."""
    if values.type != pa.string():
        return values
    words = {word.lower() for word in values.unique().drop_null()[:10].to_pylist()}
    is_boolean = words and words <= {"true", "false"}
    return values.cast(pa.bool_()).cast(pa.float64()) if is_boolean else values
