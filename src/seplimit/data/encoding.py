"""Parse input columns as numbers or categories, and encode them as floats."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats
from seplimit.data.conversion import TableLike, convert_to_frame
from seplimit.data.list_expansion import ListExpansion, is_list_dtype
from seplimit.data.lists import ListCollection, select_fields
from seplimit.data.precision import Precision, round_values
from seplimit.errors import InputError, UnknownNameError

MAX_CATEGORY_COUNT = 100
MISSING_TOKENS = ("", "na", "n/a", "#n/a", "nan", "-nan", "null", "none")
MISSING_SPELLINGS = sorted({"NaN", "None", *MISSING_TOKENS, *map(str.upper, MISSING_TOKENS)})
# Numbers as spreadsheets display them: 1,5  1'000  (1.5)  1.5-  15%  $15
_DIGITS = "[-+−]?[0-9.,' \u00a0\u202f]*[0-9](?:[eE][-+]?[0-9]+)?"
MALFORMED_NUMBER_PATTERN = rf"{_DIGITS} ?[-−%]?|\({_DIGITS}\)|[$€£]{_DIGITS}"
MALFORMED_NUMBER_HINT = "write numbers plainly, as -1234.5, or exclude the column"


@dataclass(frozen=True)
class Encoding:
    """A fitted transform from a table to floats. Categories become codes, and missing values NaN.

    Attributes
    ----------
    names
        The names of the output columns, or the column indices of a plain array.
    categories
        The categories of each categorical column, by name.
    precisions
        The grids of each column or list field that is rounded, by name.
    expansion
        The transform of the list columns, if there are any.
    """

    names: tuple[Hashable, ...]
    categories: Mapping[Hashable, pd.Index]
    precisions: Mapping[Hashable, tuple[Precision, ...]] = field(default_factory=dict)
    expansion: ListExpansion | None = None

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> tuple[Self, Floats, tuple[ListCollection, ...]]:
        """Learn the encoding of a table.

        Parameters
        ----------
        frame
            The variables, from `convert_to_frame`.

        Returns
        -------
        encoding : Encoding
            The fitted transform.
        x : ndarray of shape (events, columns)
            The encoded table.
        lists : tuple of ListCollection
            The elements of its lists of varying length.
        """
        expansion = ListExpansion.fit(frame)
        frame, lists = expansion.expand(frame, {}) if expansion else (frame, ())
        names = tuple(frame.columns)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
            return cls(names, {}, {}, expansion), np.ascontiguousarray(frame.to_numpy(float)), lists
        columns = []
        categories = {}
        for name, column in frame.items():
            values = parse_column(column)
            if isinstance(values, pd.Categorical):
                categories[name] = values.categories
                values = _convert_codes(values.codes)
            columns.append(values)
        return cls(names, categories, {}, expansion), np.column_stack(columns), lists

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the input columns, among which a list counts once."""
        return tuple(self.expansion.columns_by_variable) if self.expansion else self.names

    def select_columns(self, indices: Sequence[int]) -> Self:
        """Select output columns.

        Parameters
        ----------
        indices
            Indices into `names`.

        Returns
        -------
        Encoding
            The transform to these columns.
        """
        names = tuple(self.names[index] for index in indices)
        expansion = self.expansion and self.expansion.select_columns(names)
        return replace(self, names=names, expansion=expansion)

    def transform(self, x: TableLike) -> Floats:
        """Encode new events, with only the summaries of their lists.

        Parameters
        ----------
        x
            As for `transform_with_lists`.

        Returns
        -------
        ndarray of shape (events, columns)
            The encoded events.
        """
        return self.transform_with_lists(x)[0]

    def transform_with_lists(self, x: TableLike) -> tuple[Floats, tuple[ListCollection, ...]]:
        """Encode new events. An unseen category counts as missing.

        Parameters
        ----------
        x
            The events. Columns are matched by name if both tables have names, else by position.

        Returns
        -------
        x : ndarray of shape (events, columns)
            The encoded events.
        lists : tuple of ListCollection
            The elements of their lists, in the collections of the fit.

        Raises
        ------
        UnknownNameError
            If a named column is absent.
        InputError
            If the column count differs, or a column has another type or shape than in the fit.
        """
        frame = convert_to_frame(x)
        names = tuple(frame.columns)
        variables = self.variables
        if names != variables and not _is_positional(names) and not _is_positional(variables):
            for name in variables:
                if name not in names:
                    raise UnknownNameError("column", name, names, "the new events")
            frame = frame[list(variables)]
        if frame.shape[1] != len(variables):
            raise InputError(
                f"the model was fitted on {len(variables)} variables, not {frame.shape[1]}"
            )
        lists: tuple[ListCollection, ...] = ()
        if self.expansion:
            frame, lists = self.expansion.expand(frame.set_axis(variables, axis=1), self.precisions)
            indices = frame.columns.get_indexer(self.names).tolist()
            frame, lists = frame.iloc[:, indices], select_fields(lists, indices)
        pairs = zip(self.names, frame.items(), strict=True)
        columns = [self._encode_column(name, column) for name, (_, column) in pairs]
        return np.column_stack(columns), lists

    def _encode_column(self, name: Hashable, column: pd.Series) -> Floats:
        if (categories := self.categories.get(name)) is None or is_list_dtype(column.dtype):
            is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
            values = parse_column(column.astype(object) if is_categorical else column)
            if isinstance(values, pd.Categorical):
                raise InputError(f"column {name!r} held numbers in the fit, but now holds text")
            return round_values(values, self.precisions.get(name, ()))
        codes = categories.get_indexer(column)
        text_codes = categories.get_indexer(_strip_text(column))
        return _convert_codes(np.where(codes < 0, text_codes, codes))


def parse_column(column: pd.Series) -> Floats | pd.Categorical:
    """Parse a column as numbers, or else as categories.

    Parameters
    ----------
    column
        A numeric, Boolean, categorical or text column.

    Returns
    -------
    ndarray or Categorical
        The numbers, with NaN for missing values, or the categories.

    Raises
    ------
    InputError
        If the column has another type, mixes numbers with text, or has too many categories.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Categorical(column)
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if is_list_dtype(column.dtype):
        raise InputError(f"column {column.name!r} holds lists; expected one value for each event")
    if column.dtype.kind != "O":
        raise InputError(f"column {column.name!r} holds {column.dtype}, not numbers; exclude it")
    numbers, is_word = _parse_numbers(column)
    if not is_word.any():
        return numbers
    words = _strip_text(column[is_word])
    is_malformed = words.str.fullmatch(MALFORMED_NUMBER_PATTERN)
    if is_malformed.any() or len(np.unique(numbers[~np.isnan(numbers)])) >= words.nunique():
        index = int(is_malformed.to_numpy(bool).argmax())
        raise InputError(
            f"column {column.name!r} holds numbers, but event {np.flatnonzero(is_word)[index] + 1} "
            f"has {words.iloc[index]!r}; {MALFORMED_NUMBER_HINT}"
        )
    if words.nunique() > MAX_CATEGORY_COUNT:
        raise InputError(
            f"column {column.name!r} is text with {words.nunique():,} different values, more than "
            f"the maximum of {MAX_CATEGORY_COUNT} categories; exclude it"
        )
    return pd.Categorical(_strip_text(column).where(is_word | ~np.isnan(numbers)))


def convert_to_floats(column: pd.Series) -> Floats:
    """Encode one column.

    Parameters
    ----------
    column
        As for `parse_column`.

    Returns
    -------
    ndarray
        The numbers or the category codes, with NaN for missing values.
    """
    values = parse_column(column)
    return _convert_codes(values.codes) if isinstance(values, pd.Categorical) else values


def parse_numbers_or_booleans(text: pd.Series) -> tuple[Floats, Bools]:
    """Parse text as numbers, with "true" and "false" as 1 and 0.

    Parameters
    ----------
    text
        A text column.

    Returns
    -------
    numbers : ndarray
        The numbers, with NaN where there is none.
    is_word : ndarray
        Which entries are neither numbers nor missing.
    """
    return _parse_numbers(text.str.strip().str.lower().replace({"true": "1", "false": "0"}))


def find_malformed_numbers(text: pd.Series) -> Bools:
    """Find the entries that denote numbers, but in an ambiguous format such as "1,5".

    Parameters
    ----------
    text
        A text column.

    Returns
    -------
    ndarray
        A mask of these entries.
    """
    looks_numeric = _strip_text(text).str.fullmatch(MALFORMED_NUMBER_PATTERN)
    return looks_numeric.to_numpy(bool, na_value=False) & _parse_numbers(text)[1]


def _parse_numbers(text: pd.Series) -> tuple[Floats, Bools]:
    """Return the numbers, and which entries are neither numbers nor missing."""
    text = _strip_text(text).str.replace("−", "-")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    is_missing = (text.isna() | text.str.lower().isin(MISSING_TOKENS)).to_numpy(bool)
    return numbers, np.isnan(numbers) & ~is_missing


def _strip_text(column: pd.Series) -> pd.Series:
    return column.astype("string").str.strip()


def _convert_codes(codes: Floats) -> Floats:
    return np.where(codes < 0, np.nan, codes)


def _is_positional(names: tuple[Hashable, ...]) -> bool:
    return names == tuple(range(len(names)))
