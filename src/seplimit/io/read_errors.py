"""The errors that the readers of all formats share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seplimit.errors import InputError
from seplimit.utils.quoting import quote_name


class EmptyFileError(InputError):
    """A valid file without events. It is skipped if other files have events."""


def make_jagged_column_error(kind: str, text: str, column_name: str, table_name: str) -> InputError:
    """Make the error for a list in place of a value, or a list of lists in place of a variable.

    Parameters
    ----------
    kind
        The role of the expression, such as "cut".
    text
        The expression.
    column_name
        The list column in it.
    table_name
        The name of the table.

    Returns
    -------
    InputError
        The error, with suggestions for `kind`.
    """
    name = quote_name(column_name, allow_colon=True)
    problem = "with a list for each event"
    remedy = f"take one element as {name}[0], or a sum as Sum$({name})"
    if kind == "cut":
        remedy = f"take one element as {name}[0], or count elements as Sum$({name} > 0) >= 2"
    elif kind == "label":
        remedy = f"take one element as {name}[0], or N one-hot flags as {name}[:N]"
    elif kind == "variable":
        problem = "with a list of lists for each event"
        remedy = f"take one list as {name}[0], or the first element of each as {name}[][0]"
    return InputError(f"the {kind} {text!r} is jagged in {table_name}, {problem}; {remedy}")


def check_unique_names(names: Sequence[str], path: object) -> None:
    """Check that the column names of a file are unique.

    Parameters
    ----------
    names
        The column names.
    path
        The file, for the error message.

    Raises
    ------
    InputError
        If a name occurs twice.
    """
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has two columns named {duplicates[0]!r}; rename one of them")


@contextmanager
def translate_read_errors(path: object) -> Iterator[None]:
    """Turn a library's exceptions into an error that names the file.

    The libraries raise many types of exception, and the same for corrupt and unsupported files.

    Parameters
    ----------
    path
        The file.

    Yields
    ------
    None
        While the file is read.

    Raises
    ------
    InputError
        For any exception but the following.
    MemoryError
        Unchanged, since the file is not its cause.
    """
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        detail = str(error).strip().partition("\n")[0][:200] or repr(error)
        raise InputError(f"{path} is corrupt or truncated, or unsupported ({detail})") from error
