"""Exceptions for invalid input, and helpers for their messages."""

import difflib
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import override

MAX_HINT_NAME_COUNT = 12


class InputError(ValueError):
    """Invalid input. The message is one line and names the cause."""


class InsufficientEventsError(InputError):
    """A class is absent, or has too few events for an estimate."""


class UnknownNameError(InputError):
    """A name that does not exist. The message suggests the most similar valid name.

    Parameters
    ----------
    kind
        What the name denotes, such as "column".
    name
        The requested name.
    valid_names
        The names that exist.
    location
        Where the name was looked up, such as a file name.

    Attributes
    ----------
    hint
        The most similar valid name as a question, or else a list of valid names.
    """

    def __init__(
        self, kind: str, name: object, valid_names: Iterable[object], location: str = ""
    ) -> None:
        names = [*map(str, valid_names)]
        super().__init__(kind, name, names, location)  # pickle rebuilds it from these arguments
        self.kind = kind
        self.name = name
        self.location = location
        by_lowercase = {valid_name.lower(): valid_name for valid_name in names}
        if matches := difflib.get_close_matches(str(name).lower(), by_lowercase, n=1, cutoff=0.5):
            self.hint = f"did you mean {by_lowercase[matches[0]]!r}?"
        else:
            self.hint = f"there are: {format_name_list([*map(repr, names)], MAX_HINT_NAME_COUNT)}"

    @override
    def __str__(self) -> str:
        location = f" in {self.location}" if self.location else ""
        return f"unknown {self.kind} {self.name!r}{location}; {self.hint}"


def format_name_list(names: Sequence[str], max_count: int = 8) -> str:
    """Join names with commas, truncating a long list.

    Parameters
    ----------
    names
        The names, already quoted if needed.
    max_count
        The number of names to show at most.

    Returns
    -------
    str
        Text such as "a, b and 3 more".
    """
    omitted_count = len(names) - max_count
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(names[:max_count]) + suffix


def check_seed(seed: object) -> None:
    """Validate a random seed.

    Parameters
    ----------
    seed
        The value to validate.

    Raises
    ------
    InputError
        If `seed` is not a non-negative integer.
    """
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"`seed={seed!r}` is invalid; expected a non-negative integer")
