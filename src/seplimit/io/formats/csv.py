"""The reader of delimited text, which passes blocks of lines to Arrow's CSV parser.

Arrow receives only buffers that it allocated, and no Python file or callback. Its threads would
need the GIL to release those, and acquiring the GIL during interpreter shutdown aborts the process.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from seplimit.data.encoding import MALFORMED_NUMBER_HINT, MISSING_SPELLINGS, MISSING_TOKENS
from seplimit.errors import InputError
from seplimit.io.compression import open_as_utf8, prefetch_items
from seplimit.io.formats.csv_cells import diagnose_invalid_row, is_number, split_line
from seplimit.io.formats.csv_dialect import CsvDialect, detect_dialect
from seplimit.io.read_errors import check_unique_names
from seplimit.io.remote import InputPath
from seplimit.io.table_source import FormatOptions, TableSource

BLOCK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 24
# A spreadsheet leaves a few empty rows among the events. If they exceed both limits, they are
# events whose values are all missing, as pandas writes them.
MAX_EMPTY_ROW_COUNT = 10
MAX_EMPTY_ROW_FRACTION = 0.01
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}
_EMPTY_ROW_BYTES = b' \t\r\n,;|"'
_UNNAMED_PATTERN = re.compile(r"Unnamed: \d+(\.\d+)?")  # pandas' name for a column without one


def open_csv(path: InputPath, options: FormatOptions) -> list[TableSource]:
    """Open a delimited text file.

    Parameters
    ----------
    path
        The file, which may be compressed.
    options
        Its `column_names` and `has_label` apply.

    Returns
    -------
    list of TableSource
        One table.

    Raises
    ------
    InputError
        If the first lines are malformed, or `column_names` has the wrong length.
    """
    dialect = detect_dialect(path)
    column_count = len(dialect.column_types)
    names = dialect.header or list(options.column_names or map(str, range(column_count)))
    if len(names) != column_count:
        raise InputError(f"{path} has {column_count} columns, not {len(names)} as in `columns`")
    names = [
        name or f"Unnamed: {index}" + ".1" * (f"Unnamed: {index}" in names)
        for index, name in enumerate(names)
    ]
    check_unique_names(names, path)
    types = dict(zip(names, map(_ARROW_TYPES.get, dialect.column_types), strict=True))
    notes = [f"Read {path} as Windows-1252 text."] if dialect.encoding == "cp1252" else []
    if dialect.title:
        notes.append(
            f"Read {dialect.title[:60]!r} in {path} as a title, and line "
            f"{dialect.first_line_number} as the {'header' if dialect.header else 'first event'}."
        )

    def read_batches(selection: Sequence[str]) -> Iterator[pa.Table]:
        selected_types = {name: types[name] for name in selection}
        parser = _BlockParser(path, dialect, names, selected_types, options.has_label)
        with open_as_utf8(path, dialect.encoding) as stream:
            stream.read(dialect.data_offset)
            with prefetch_items(iter(partial(stream.read, BLOCK_BYTES), b"")) as blocks:
                try:
                    yield from map(parser.parse_block, _align_to_lines(blocks, path))
                except InputError:
                    for _ in blocks:  # raises if corrupt compression is the root cause
                        pass
                    raise
        if count := parser.skipped_row_count:
            notes.append(f"Skipped {count:,} empty rows of {path}.")
        if count := parser.missing_row_count:
            notes.append(f"Read {count:,} empty rows of {path} as events with undefined values.")

    has_trailing_delimiter = dialect.header is not None and not dialect.header[-1]
    columns = names[:-1] if has_trailing_delimiter else names
    index = list(filter(_UNNAMED_PATTERN.fullmatch, columns))
    return [TableSource(str(path), columns, read_batches, types, index_columns=index, notes=notes)]


@dataclass
class _BlockParser:
    """Parses a well-formed block in one Arrow call, and any other block line by line."""

    path: InputPath
    dialect: CsvDialect
    names: list[str]
    types: dict[str, pa.DataType]  # of the selected columns
    has_label: bool
    parsed_byte_count: int = 0
    skipped_row_count: int = 0
    missing_row_count: int = 0

    def parse_block(self, block: bytes) -> pa.Table:
        batch = None
        if not self.dialect.is_padded:
            with suppress(pa.ArrowInvalid):
                batch = self._parse_with_arrow(block, self.types)
        if batch is None or _has_null_row(batch):
            batch = self._parse_block_by_line(block.splitlines())
        self.parsed_byte_count += len(block)
        for index, field in enumerate(batch.schema):
            if field.type == pa.string():
                batch = batch.set_column(index, field, pc.utf8_trim_whitespace(batch[index]))
        return batch

    def _parse_with_arrow(self, block: bytes, types: dict[str, pa.DataType]) -> pa.Table:
        buffer = pa.allocate_buffer(len(block))
        memoryview(buffer).cast("B")[:] = block
        return csv.read_csv(
            pa.BufferReader(buffer),
            csv.ReadOptions(column_names=self.names, block_size=len(block) + 1, use_threads=False),
            csv.ParseOptions(delimiter=self.dialect.delimiter),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=MISSING_SPELLINGS,
                strings_can_be_null=True,
                decimal_point=self.dialect.decimal_mark,
            ),
        )

    def _parse_block_by_line(self, lines: list[bytes]) -> pa.Table:
        rows = {index: lines[index] for index in self._find_event_lines(lines)}
        if not rows:
            return pa.schema(self.types).empty_table()
        if self.dialect.is_padded:
            rows = {index: b" ".join(row.split()) for index, row in rows.items()}
        block = b"\n".join(rows.values())
        with suppress(pa.ArrowInvalid):
            return self._parse_with_arrow(block, self.types)
        try:
            strings = self._parse_with_arrow(block, dict.fromkeys(self.types, pa.string()))
        except pa.ArrowInvalid as error:
            self._raise_row_error(error, rows)
        columns = {}
        for name, data_type in self.types.items():
            column = strings[name]
            if data_type != pa.string():
                column = self._parse_numbers(column, data_type)
            if column is None:
                self._raise_cell_error(name, strings[name].to_pylist(), rows)
            columns[name] = column
            self.types[name] = column.type  # a column inferred as integer may have fractions
        return pa.table(columns)

    def _find_event_lines(self, lines: list[bytes]) -> list[int]:
        nonempty = [index for index, line in enumerate(lines) if line.strip(_EMPTY_ROW_BYTES)]
        delimiter = self.dialect.delimiter.encode()
        empty = [
            index
            for index, line in enumerate(lines)
            if not line.strip(_EMPTY_ROW_BYTES) and line.strip()
            if line.count(delimiter) == len(self.names) - 1
        ]
        interior_count = sum(nonempty[0] < i < nonempty[-1] for i in empty) if nonempty else 0
        max_count = max(MAX_EMPTY_ROW_COUNT, MAX_EMPTY_ROW_FRACTION * len(nonempty))
        if not self.has_label and interior_count > max_count:
            self.missing_row_count += len(empty)
            return sorted(nonempty + empty)
        self.skipped_row_count += len(empty)
        return nonempty

    def _parse_numbers(self, cells: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray | None:
        """Parse forms of numbers that Arrow rejects. Return None if a cell is not a number."""
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_TOKENS)), None, cells)
        cells = pc.utf8_ltrim(pc.replace_substring(cells, "−", "-"), "+")
        if self.dialect.decimal_mark == ",":  # a point is then invalid
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        for target in [dtype] if dtype == pa.float64() else [pa.int64(), pa.uint64(), pa.float64()]:
            with suppress(pa.ArrowInvalid):
                return cells.cast(target)
        return None

    def _raise_row_error(self, error: Exception, rows: dict[int, bytes]) -> NoReturn:
        # Arrow gives the row only in its message, or to a Python callback, which is unsafe here.
        if match := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", str(error)):
            index = list(rows)[int(match[1]) - 1]
            excerpt = rows[index].decode(errors="replace")[:60]
            self._raise_at_line(rows, index, f"has {match[3]} fields, not {match[2]}: {excerpt!r}")
        raise InputError(f"{self.path} is not a table in UTF-8 text ({str(error)[:200]})")

    def _raise_cell_error(self, name: str, cells: list[Any], rows: dict[int, bytes]) -> NoReturn:
        invalid_mark = "." if self.dialect.decimal_mark == "," else ","
        for index, cell in zip(rows, cells, strict=False):
            cell = (cell or "").strip()
            if cell.lower() not in MISSING_TOKENS and (invalid_mark in cell or not is_number(cell)):
                problem = f"has {cell[:60]!r} in the numeric column {name!r}"
                self._raise_at_line(rows, index, f"{problem}; {MALFORMED_NUMBER_HINT}")
        raise InputError(f"the numeric column {name!r} of {self.path} contains text")

    def _raise_at_line(self, rows: dict[int, bytes], index: int, problem: str) -> NoReturn:
        dialect = self.dialect
        text = rows[index].decode(errors="replace")
        row = split_line(text, dialect.delimiter, is_padded=dialect.is_padded)
        is_numeric = [column_type is not str for column_type in dialect.column_types]
        problem = diagnose_invalid_row(row, is_numeric, dialect.header) or problem
        byte_count = dialect.data_offset + self.parsed_byte_count
        line_count = _count_lines(self.path, dialect.encoding, byte_count)
        raise InputError(f"line {line_count + index + 1} of {self.path} {problem}")


def _count_lines(path: InputPath, encoding: str, byte_count: int) -> int:
    """Count the lines in the first bytes. Only errors need this, so reading does not count."""
    line_count = 0
    with open_as_utf8(path, encoding) as stream:
        while block := stream.read(min(byte_count, BLOCK_BYTES)):
            line_count += block.count(b"\n") or block.count(b"\r")
            byte_count -= len(block)
    return line_count


def _align_to_lines(blocks: Iterable[bytes], path: InputPath) -> Iterator[bytes]:
    """Move the boundaries between blocks to line ends."""
    remainder = b""
    for block in blocks:
        end = (block.rfind(b"\n") + 1) or (block.rfind(b"\r") + 1)
        if end:
            yield remainder + memoryview(block)[:end]
        remainder = block[end:] if end else remainder + block
        if len(remainder) > MAX_LINE_BYTES:
            raise InputError(f"{path} has a line of more than {MAX_LINE_BYTES:,} bytes")
    if remainder:
        yield remainder


def _has_null_row(batch: pa.Table) -> bool:
    """Test whether a row is null in all selected columns, so that its line may be empty."""
    if not all(column.null_count for column in batch.columns):
        return False
    return bool(np.any(reduce(pc.and_, map(pc.is_null, batch.columns))))
