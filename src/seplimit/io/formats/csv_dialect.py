"""Detection of the layout of a delimited text file from its first lines.

`csv.Sniffer` detects the delimiter in one data row. The rest follows from the cells: the data
begins at the first row of numbers, and the header is one of the lines above it.
"""

import codecs
import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from seplimit.errors import InputError
from seplimit.io.compression import detect_encoding, open_as_utf8
from seplimit.io.formats import csv_cells
from seplimit.io.formats.csv_cells import is_number, is_word, split_line
from seplimit.io.read_errors import EmptyFileError
from seplimit.io.remote import InputPath

HEAD_BYTES = 1 << 20
HEAD_LINE_COUNT = 200
_DELIMITERS = "\t;|, "  # in order of preference, so that `1,5;2,5` is split at the semicolon
# Quoted text, words, and decimal commas between spaces, which are hidden from the sniffer.
_CELL_CONTENT_PATTERN = re.compile(
    r'"[^"]*"|[^\W\d]\w*([;|][^\W\d]\w*)*|(?<!\S)-?\d+,\d+(?= )|(?<= )-?\d+,\d+(?!\S)'
)
_EMPTY_ROW_PATTERN = re.compile(r'[\s,;|"]*')


@dataclass(frozen=True)
class CsvDialect:
    """The layout of a delimited text file.

    Attributes
    ----------
    delimiter
        The separator of the cells.
    is_padded
        Whether a run of spaces is one separator.
    decimal_mark
        A point or a comma.
    header
        The column names, or None without a header.
    column_types
        `int`, `float` or `str` for each column, as inferred from the first lines.
    title
        The last line above the table, if there is one.
    first_line_number
        The one-based number of the header's line, or else of the first data row.
    data_offset
        The byte offset of the first data row in the decompressed file, once it is in UTF-8.
    encoding
        The name of the file's codec.
    """

    delimiter: str
    is_padded: bool
    decimal_mark: str
    header: list[str] | None
    column_types: list[type]
    title: str | None
    first_line_number: int
    data_offset: int
    encoding: str


class _Line(NamedTuple):
    number: int
    start: int  # byte offsets
    end: int
    text: str


def detect_dialect(path: InputPath) -> CsvDialect:
    """Detect the layout of a text file.

    Parameters
    ----------
    path
        The file, which may be compressed.

    Returns
    -------
    CsvDialect
        The layout.

    Raises
    ------
    EmptyFileError
        If the file has no data rows.
    InputError
        If its first lines are not a table.
    """
    encoding = detect_encoding(path)
    lines = _read_head(path, encoding)
    numeric_lines = [line for line in lines if re.search(r"\d", line.text)] or lines
    delimiter = _sniff_delimiter(numeric_lines[len(numeric_lines) // 2].text)
    is_padded = delimiter == " " and _has_padding(lines)
    rows = [split_line(line.text, delimiter, is_padded=is_padded) for line in lines]
    typical_rows = _select_typical_rows(rows)
    columns = zip(*typical_rows, strict=True)
    is_numeric = [sum(map(is_number, cells)) > sum(map(is_word, cells)) for cells in columns]

    table_start = _find_table_start(lines, rows, is_numeric)
    first_line, first_row = lines[table_start], rows[table_start]
    has_header = _is_header(first_row, is_numeric)
    data_start = table_start + has_header
    if data_start == len(lines):
        raise EmptyFileError(f"{path} has no events")
    header = _align_header(first_line, first_row, typical_rows, path) if has_header else None
    for line, row in zip(lines[data_start:], rows[data_start:], strict=True):
        if problem := csv_cells.diagnose_invalid_row(row, is_numeric, header):
            raise InputError(f"line {line.number} of {path} {problem}")

    data_rows = [row for row in rows[data_start:] if len(row) == len(is_numeric)] or typical_rows
    mark = _detect_decimal_mark([cell for row in data_rows for cell in row], delimiter, path)
    # For columns that are empty so far. Text is converted to numbers only with a decimal point.
    default_type = float if mark == "," else str
    data_columns = zip(*data_rows, strict=True)
    types = [csv_cells.infer_column_type(cells) or default_type for cells in data_columns]
    title = lines[table_start - 1].text.strip() if table_start else None
    offset = first_line.end if has_header else first_line.start
    return CsvDialect(
        delimiter, is_padded, mark, header, types, title, first_line.number, offset, encoding
    )


def _read_head(path: InputPath, encoding: str) -> list[_Line]:
    """Read the first non-empty lines."""
    with open_as_utf8(path, encoding) as stream:
        head = stream.read(HEAD_BYTES)
    is_partial = len(head) == HEAD_BYTES
    offset = len(head) - len(head.removeprefix(codecs.BOM_UTF8))
    raw_lines = head[offset:].splitlines(keepends=True)[: -1 if is_partial else None]
    if is_partial and len(raw_lines) < 2:
        raise InputError(f"{path} is not a table: {HEAD_BYTES:,} bytes have fewer than two lines")
    lines = []
    for number, raw_line in enumerate(raw_lines, 1):
        if b"\0" in raw_line:
            raise InputError(f"line {number} of {path} is not text, and no binary format matches")
        text = raw_line.decode(errors="replace")
        if not _EMPTY_ROW_PATTERN.fullmatch(text):
            lines.append(_Line(number, offset, offset + len(raw_line), text))
        offset += len(raw_line)
        if len(lines) == HEAD_LINE_COUNT:
            break
    if not lines:
        raise EmptyFileError(f"{path} has no events")
    return lines


def _sniff_delimiter(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    masked = re.sub(r"\s*([,;|])\s*", r"\1", _CELL_CONTENT_PATTERN.sub("x", line)).replace("'", "")
    return sniffer.sniff(f"x {masked}", _DELIMITERS).delimiter  # a space, if there is no other


def _select_typical_rows(rows: list[list[str]]) -> list[list[str]]:
    """Select the rows of the most common length in the second half, which is below any title."""
    second_half = rows[len(rows) // 2 :]
    [(width, _)] = Counter(map(len, reversed(second_half))).most_common(1)
    return [row for row in second_half if len(row) == width]


def _has_padding(lines: list[_Line]) -> bool:
    """Distinguish aligned columns from single spaces, where two spaces enclose an empty cell."""
    rows = [split_line(line.text, " ", is_padded=True) for line in lines]
    width = len(_select_typical_rows(rows)[0])
    full_lines = (line for line, row in zip(lines, rows, strict=True) if len(row) == width)
    return any(len(split_line(line.text, " ")) != width for line in full_lines)


def _find_table_start(lines: list[_Line], rows: list[list[str]], is_numeric: list[bool]) -> int:
    """Find the index of the header: of the lines above the numbers, the last with most names."""
    width = len(is_numeric)
    is_comment = [line.text.startswith("#") for line in lines]
    for data_start, row in enumerate(rows):
        cells = list(compress(row, is_numeric))
        has_only_numbers = any(map(is_number, cells)) and not any(map(is_word, cells))
        if has_only_numbers and len(row) == width and not is_comment[data_start]:
            break
    else:
        return 0
    candidates = [index for index in range(data_start) if len(rows[index]) == width]
    if not candidates:  # a line that is not a comment is then a title or an invalid header
        uncommented = [index for index in range(data_start) if not is_comment[index]]
        has_no_header_above = _is_header(rows[data_start], is_numeric) or not uncommented
        return data_start if has_no_header_above else uncommented[-1]

    def rank_candidate(index: int) -> tuple[bool, int, int]:
        words = set(filter(is_word, rows[index]))
        return not any(map(csv_cells.UNIT_PATTERN.fullmatch, words)), len(words), index

    return max(candidates, key=rank_candidate)


def _is_header(row: list[str], is_numeric: list[bool]) -> bool:
    cells = list(filter(None, compress(row, is_numeric)))
    # pandas writes 0, 1, 2, ... as the header of columns without names.
    is_enumeration = len(cells) > 1 and cells == [*map(str, range(len(cells)))]
    return is_enumeration or any(map(is_word, cells)) or not any(is_numeric)


def _align_header(
    line: _Line, names: list[str], rows: list[list[str]], path: InputPath
) -> list[str]:
    """Add or remove an empty last name if only the rows or the header end in a delimiter."""
    width = len(rows[0])
    if len(names) == width - 1 and not any(row[-1] for row in rows):
        return [*names, ""]
    if len(names) == width + 1 and not names[-1]:
        return names[:-1]
    if len(names) != width:
        raise InputError(
            f"the header {line.text.strip()[:60]!r} in line {line.number} of {path} has "
            f"{len(names)} fields, but the rows have {width}; every row needs the same number, "
            "with a comma, semicolon, tab, bar or spaces between them"
        )
    return names


def _detect_decimal_mark(cells: list[str], delimiter: str, path: InputPath) -> str:
    comma_cells = [cell for cell in cells if "," in cell and is_number(cell)]
    if len(comma_cells) <= sum("." in cell and is_number(cell) for cell in cells):
        return "."
    may_be_thousands = all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in comma_cells)
    if delimiter != ";" and may_be_thousands:
        raise InputError(
            f"cannot determine whether the comma in {comma_cells[0]!r} in {path} marks decimals "
            "or thousands; save the numbers with a decimal point and no grouping"
        )
    return ","
