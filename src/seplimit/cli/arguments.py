"""The rules by which the parser reads arguments, and the types of their values."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, override


class Parser(argparse.ArgumentParser):
    """A parser that reports an error in one line, and rejects a repeated single-valued option.

    Parameters
    ----------
    *args, **kwargs
        As for `argparse.ArgumentParser`.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register("action", None, _StoreOnceAction)

    @override
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"seplimit: error: {message} (see {self.prog} --help)\n")

    @override
    def _parse_optional(self, text: str) -> Any:
        """Accept ``-1<eta<1`` and ``-log(p)`` as values, since only -h has a single dash."""
        # The only use of argparse's private API, which has no public hook for this decision.
        return super()._parse_optional(text) if text == "-h" or text.startswith("--") else None


class _StoreOnceAction(argparse.Action):
    """Store a value. A repeated option extends a list, and is an error otherwise."""

    @override
    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        seen_options = vars(namespace).setdefault("seen_options", set())
        if option and self.dest in seen_options:
            if self.nargs not in ("+", "*"):
                parser.error(f"{option} is given twice, but takes one value")
            values = [*vars(namespace)[self.dest], *values]
        seen_options.add(self.dest)
        setattr(namespace, self.dest, values)


class MappingAction(argparse.Action):
    """Collect repeated KEY=VALUE arguments in a dictionary."""

    @override
    def __call__(self, parser: Any, namespace: Any, text: Any, option: str | None = None) -> None:
        key, _, value = text.rpartition("=")
        mapping = vars(namespace)[self.dest] or {}
        if not key or not value:
            parser.error(f"{option} takes {self.metavar}, not {text!r}")
        if key in mapping:
            parser.error(f"{option} is given twice for {key}")
        setattr(namespace, self.dest, mapping | {key: value})


def parse_path(text: str) -> Path:
    """Parse the path of an output or a model.

    Parameters
    ----------
    text
        The argument.

    Returns
    -------
    Path
        The path, with ``~`` expanded.
    """
    return Path(text).expanduser()


def parse_count(text: str) -> int:
    """Parse a count.

    Parameters
    ----------
    text
        The argument, as 500 or 1e6.

    Returns
    -------
    int
        The count.

    Raises
    ------
    argparse.ArgumentTypeError
        If it is not a positive number.
    """
    with suppress(ValueError):
        if 1 <= float(text) < 1e18:
            return int(float(text))
    raise argparse.ArgumentTypeError(f"expected a positive count such as 500 or 1e6, not {text!r}")


def parse_seed(text: str) -> int:
    """Parse a random seed.

    Parameters
    ----------
    text
        The argument.

    Returns
    -------
    int
        The seed.

    Raises
    ------
    argparse.ArgumentTypeError
        If it is not an unsigned 32-bit integer.
    """
    with suppress(ValueError):
        if 0 <= int(text) < 2**32:
            return int(text)
    raise argparse.ArgumentTypeError(f"expected an integer from 0 to 2**32 - 1, not {text!r}")
