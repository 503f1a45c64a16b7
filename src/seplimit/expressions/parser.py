"""Parsing of expressions into syntax trees."""

from functools import cache

import lark

from seplimit.errors import InputError

MAX_CHARACTERS = 10_000
MAX_NESTING = 150  # evaluation is recursive, and Python allows 1,000 frames
_CONTEXT_CHARACTERS = 30  # shown on each side of an error

Tree = lark.Tree[lark.Token]

# Rules are in order of increasing precedence, as in C. `not` has low precedence, as in Python.
_GRAMMAR = r"""
?conditional: logical_or | logical_or "?" conditional ":" conditional
!?logical_or: logical_and | logical_and (("||" | OR) logical_and)+    -> binary
!?logical_and: logical_not | logical_not (("&&" | AND) logical_not)+  -> binary
?logical_not: bit_or | NOT logical_not                                -> unary
!?bit_or:     bit_and | bit_and ("|" bit_and)+                        -> binary
!?bit_and:    equality | equality ("&" equality)+                     -> binary
!?equality:   relation | relation (("==" | "!=") relation)+           -> binary
!?relation:   shift | shift (("<" | "<=" | ">" | ">=") shift)+        -> comparison_chain
!?shift:      sum | sum (("<<" | ">>") sum)+                          -> binary
!?sum:        product | product (("+" | "-") product)+                -> binary
!?product:    factor | factor (("*" | "/" | "%") factor)+             -> binary
!?factor:     power | ("+" | "-" | "!" | "~") factor                  -> unary
!?power:      atom | atom (("^" | "**") exponent)+                    -> binary
!?exponent:   atom | ("+" | "-") exponent                             -> unary
?atom:        "(" conditional ")"
            | NUMBER                                                  -> number
            | STRING                                                  -> string
            | ITERATION                                               -> iteration
            | NAME "(" (conditional ("," conditional)*)? ")"          -> call
            | (NAME | QUOTED_NAME) (index | MEMBER)*                  -> column
?index:       "[" conditional "]" | slice
!slice:       "[" (NUMBER? ":" NUMBER?)? "]"

OR.2:   /or\b/i
AND.2:  /and\b/i
NOT.2:  /not\b/i
ITERATION.2: /iteration\$/i
NAME:   /@?[^\W\d](?:[\w.$@]|<colons>)*/
MEMBER: /\.[^\W\d][\w.]*/
QUOTED_NAME: /`[^`]+`/
STRING: /"[^"]*"|'[^']*'/
NUMBER: /0x[0-9a-f]{1,16}|([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?/i
%ignore /\s+/
"""


class ExpressionError(InputError):
    """An error at a known position in an expression.

    Parameters
    ----------
    message
        The cause.
    position
        The zero-based character index.
    """

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


def format_position(text: str, position: int, kind: str) -> str:
    """Format a position in an expression as the prefix of an error message.

    Parameters
    ----------
    text
        The expression.
    position
        The zero-based character index.
    kind
        The role of the expression, such as "cut".

    Returns
    -------
    str
        An excerpt with a marker at `position`, and the character's number.
    """
    start = max(0, position - _CONTEXT_CHARACTERS)
    stop = position + _CONTEXT_CHARACTERS
    excerpt = f"{text[start:position]}▸{text[position:stop]}"
    excerpt = "..." * (start > 0) + excerpt + "..." * (stop < len(text))
    return f"in the {kind} {excerpt!r}, at character {position + 1}"


def parse_expression(text: str) -> Tree:
    """Parse an expression.

    Parameters
    ----------
    text
        The expression.

    Returns
    -------
    Tree
        The syntax tree.

    Raises
    ------
    ExpressionError
        If `text` has a syntax error, or exceeds `MAX_CHARACTERS` or `MAX_NESTING`.
    """
    if len(text) > MAX_CHARACTERS:
        raise ExpressionError(f"the length exceeds {MAX_CHARACTERS:,} characters", MAX_CHARACTERS)
    try:
        tree = _build_parser(allow_colon="?" not in text).parse(text.replace("−", "-"))
    except lark.UnexpectedInput as error:
        raise ExpressionError(*_diagnose_syntax_error(error, text)) from None
    nodes = [tree]
    for _ in range(MAX_NESTING):
        nodes = [child for node in nodes for child in node.children if isinstance(child, lark.Tree)]
    if nodes:
        raise ExpressionError(f"the nesting depth exceeds {MAX_NESTING}", get_position(nodes[0]))
    return tree


def get_position(node: Tree | lark.Token) -> int:
    """Get the position of a node in its expression.

    Parameters
    ----------
    node
        A subtree or a token.

    Returns
    -------
    int
        The zero-based character index of the first token.
    """
    while isinstance(node, lark.Tree):
        node = node.children[0]
    return node.start_pos or 0


@cache
def _build_parser(*, allow_colon: bool) -> lark.Lark:
    # ATLAS has names such as AnalysisJetsAuxDyn:pt, but in a?b:c the colon is an operator.
    grammar = _GRAMMAR.replace("<colons>", ":" if allow_colon else "::")
    return lark.Lark(grammar, start="conditional", parser="lalr")


def _diagnose_syntax_error(error: lark.UnexpectedInput, text: str) -> tuple[str, int]:
    """Return the message and the position of a syntax error."""
    token = error.token if isinstance(error, lark.UnexpectedToken) else None
    if token is not None and token.type == "$END":
        is_open = text.count("(") > text.count(")") or text.count("[") > text.count("]")
        return "a bracket is not closed" if is_open else "unexpected end of expression", len(text)
    position = error.pos_in_stream or 0
    unexpected = text[position] if token is None else str(token)[:_CONTEXT_CHARACTERS]
    if unexpected == "=":
        return "write comparisons as ==, !=, <= or >=", position
    if unexpected in "\"'`":
        return "the quotation mark is not closed", position
    return f"unexpected {unexpected!r}; put a name with special characters in backticks", position
