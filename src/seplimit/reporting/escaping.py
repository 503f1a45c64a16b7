"""Escape users' text for each output format."""

import re

# Each word is a character, followed by the name of its LaTeX command.
_TEXT_SYMBOLS = r"\backslash ~asciitilde ^asciicircum <less >greater |bar"
_MATH_SYMBOLS = (
    "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma "
    "ΦPhi ΨPsi ΩOmega ℓell ±pm ×times →to"
)
_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{symbol[0]: f"$\\{symbol[1:]}$" for symbol in _MATH_SYMBOLS.split()},
    **{symbol[0]: f"\\text{symbol[1:]}{{}}" for symbol in _TEXT_SYMBOLS.split()},
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
}


def escape_control_characters(text: object) -> str:
    """Replace line breaks and other control characters by spaces.

    Parameters
    ----------
    text
        Any value, which is converted with `str`.

    Returns
    -------
    str
        One line.
    """
    return re.sub(r"[\x00-\x1f\x7f]+", " ", str(text))


def escape_latex(text: object) -> str:
    """Escape text for LaTeX.

    Parameters
    ----------
    text
        Any value, which is converted with `str`.

    Returns
    -------
    str
        One line that needs no LaTeX package.
    """
    return escape_control_characters(text).translate(str.maketrans(_LATEX_ESCAPES))


def escape_markdown(text: object) -> str:
    """Escape text for Markdown.

    Parameters
    ----------
    text
        Any value, which is converted with `str`.

    Returns
    -------
    str
        One line. An underscore inside a word needs no escape, and has none.
    """
    pattern = r"([\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_]))"
    return re.sub(pattern, r"\\\1", escape_control_characters(text))


def escape_spreadsheet(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula.

    Parameters
    ----------
    cell
        The value of a cell.

    Returns
    -------
    object
        The escaped text, or any other value unchanged.
    """
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def escape_matplotlib(text: object) -> str:
    """Escape text so that Matplotlib does not parse it as mathematics.

    Parameters
    ----------
    text
        Any value, which is converted with `str`.

    Returns
    -------
    str
        One line.
    """
    return escape_control_characters(text).replace("$", r"\$")
