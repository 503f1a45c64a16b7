"""Quoting of names and values in the expression language."""

import re
from collections.abc import Hashable
from typing import SupportsFloat


def quote_name(name: Hashable, *, allow_colon: bool = False) -> str:
    """Quote the name of a variable for use as an operand.

    Parameters
    ----------
    name
        A column name or an expression.
    allow_colon
        Whether a name with a colon stays unquoted, which is valid in an expression without ``?``.

    Returns
    -------
    str
        An identifier unchanged, and any other name in backticks. An expression that itself
        contains backticks is put in parentheses.
    """
    text = str(name)
    pattern = r"[^\W\d][\w.:]*" if allow_colon else r"[^\W\d][\w.]*"
    if re.fullmatch(pattern, text) and text.lower() not in ("and", "or", "not"):
        return text
    return f"({text})" if "`" in text else f"`{text}`"


def format_literal(value: object) -> str:
    """Write a value as a constant of the expression language.

    Parameters
    ----------
    value
        A number, a Boolean or text.

    Returns
    -------
    str
        For example ``2``, ``0.5`` or ``"ee"``.
    """
    if isinstance(value, SupportsFloat) and not isinstance(value, str):
        return repr(float(value)).removesuffix(".0")
    return f"'{value}'" if '"' in str(value) else f'"{value}"'
