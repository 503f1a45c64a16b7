"""Format numbers and tables for display."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from unicodedata import east_asian_width

from seplimit.reporting.escaping import escape_control_characters

type TableRow = Mapping[str, object]

MIN_DISPLAYED_BITS = 0.0005  # a smaller value is displayed as 0.000


def format_bits(value: float, error: float | None = None) -> str:
    """Format a JSD with three decimals.

    Parameters
    ----------
    value
        The JSD in bits, which is clipped to [0, 1].
    error
        Its standard error.

    Returns
    -------
    str
        For example "0.161 ± 0.004".
    """
    return f"{min(max(0.0, value), 1):.3f}" + ("" if error is None else _format_error(error))


def format_difference(value: float, error: float) -> str:
    """Format a difference of JSDs with its sign.

    Parameters
    ----------
    value, error
        The difference and its standard error, in bits.

    Returns
    -------
    str
        For example "+0.012 ± 0.004".
    """
    return f"{value:+z.3f}{_format_error(error)}"


def _format_error(error: float) -> str:
    """Round a small error up, so that only an exact value shows an error of zero."""
    return f" ± {max(error, 0.001) if error else 0:.3f}"


def is_top_open(high: float, converged: bool) -> bool:
    """Test whether a limit's interval has no upper end.

    Parameters
    ----------
    high, converged
        The top of the interval in bits, and whether the limit has converged.

    Returns
    -------
    bool
        False for a converged limit whose interval merely includes perfect separation.
    """
    return high >= 1 and not converged


def format_interval(low: float, high: float, converged: bool) -> str:
    """Format a limit's 95% interval.

    Parameters
    ----------
    low, high, converged
        Its ends in bits, and whether the limit has converged.

    Returns
    -------
    str
        "0.150 to 0.170", or "0.150 or more" if it has no upper end.
    """
    top = "or more" if is_top_open(high, converged) else f"to {format_bits(high)}"
    return f"{format_bits(low)} {top}"


def format_limit(
    value: float, low: float, high: float, converged: bool, *, error: float | None = None
) -> str:
    """Format a limit with its 95% interval, for a cell or a legend.

    Parameters
    ----------
    value, low, high, converged
        The estimate and its interval in bits, and whether it has converged.
    error
        The standard error of `value`.

    Returns
    -------
    str
        For example "0.161 (0.150 to 0.170)".
    """
    return f"{format_bits(value, error)} ({format_interval(low, high, converged)})"


def format_headline(subject: str, reached: float, max_gain: float | None) -> str:
    """Format the two numbers that lead a limit or an audit.

    Parameters
    ----------
    subject
        The classifier.
    reached, max_gain
        Its JSD, and the most that can be left or None if that has no bound, in bits.

    Returns
    -------
    str
        A sentence without a final period.
    """
    clause = "these events set no upper bound on what is left"
    if max_gain is not None:
        clause = f"at most {format_bits(max(max_gain, 0.001 * (reached < 0.999)))} bit is left"
    return f"{subject} reached {format_bits(reached)} bit, and {clause}"


def format_measurement(value: float, error: float = 0.0) -> str:
    """Round a value and its error to the error's first digit, or two if that is a 1 or a 2.

    Parameters
    ----------
    value, error
        The value and its standard error. An exact value keeps at least three digits.

    Returns
    -------
    str
        For example "73 ± 9", "9.3 ± 0.4" or "1,250".
    """
    if error <= 1e-12 * abs(value):  # zero, apart from floating-point noise
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    decimal_count = max(0, -int(f"{error / 3:e}".partition("e")[2]))
    return f"{value:,.{decimal_count}f} ± {error:,.{decimal_count}f}"


def format_percentage(fraction: float) -> str:
    """Format a fraction as a percentage with two significant digits.

    Parameters
    ----------
    fraction
        A number from 0 to 1.

    Returns
    -------
    str
        For example "21%" or "8.2%".
    """
    return f"{fraction:.0%}" if fraction >= 0.095 else f"{100 * fraction:.2g}%"


def format_leak_warning(columns: Sequence[Hashable]) -> str:
    """Format the warning about columns that leak the label.

    Parameters
    ----------
    columns
        The names of the columns.

    Returns
    -------
    str
        One line without a final period.
    """
    return (
        f"{', '.join(map(repr, columns))} alone separates the classes: "
        "exclude it if it is an event number, a weight or a copy of the label"
    )


def format_notes(notes: Sequence[str]) -> list[str]:
    """Format a result's notes for the terminal.

    Parameters
    ----------
    notes
        Whole sentences.

    Returns
    -------
    list of str
        One line for each note.
    """
    return [f"Note: {escape_control_characters(note)}" for note in notes]


def format_text_table(rows: Sequence[TableRow]) -> list[str]:
    """Align a table for the terminal.

    Parameters
    ----------
    rows
        The cells by heading.

    Returns
    -------
    list of str
        The headings and then one line for each row, or nothing if there is no row.
    """
    lines = [*rows[:1], *(row.values() for row in rows)]
    cells = [list(map(escape_control_characters, line)) for line in lines]
    widths = [max(map(compute_display_width, column)) for column in zip(*cells, strict=True)]

    def pad_cell(cell: str, width: int) -> str:
        return cell + " " * (width - compute_display_width(cell))

    return ["  ".join(map(pad_cell, line, widths, strict=True)).rstrip() for line in cells]


def compute_display_width(text: str) -> int:
    """Count the terminal columns of a text.

    Parameters
    ----------
    text
        One line.

    Returns
    -------
    int
        Its length, with Chinese and other wide characters counted twice.
    """
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


def shorten_names(names: Iterable[object], max_length: int) -> list[str]:
    """Replace the middle of each long name by an ellipsis, unless that makes two names equal.

    Parameters
    ----------
    names
        Any values, which are converted with `str`.
    max_length
        The number of characters above which a name is shortened.

    Returns
    -------
    list of str
        The names in their order.
    """
    count = (max_length - 1) // 2
    texts = list(map(str, names))
    short = {
        text: text if len(text) <= max_length else f"{text[:count]}…{text[-count:]}"
        for text in texts
    }
    return [short[text] if [*short.values()].count(short[text]) == 1 else text for text in texts]
