"""The expression language, against ROOT, a scalar reference implementation and fuzzed input."""

import csv
import math
import operator

import numpy as np
import pyarrow as pa
import pytest
from helpers import REPOSITORY_ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from seplimit import InputError, read_events
from seplimit.errors import UnknownNameError
from seplimit.expressions.parser import MAX_CHARACTERS, MAX_NESTING
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.table_source import ENTRY_COLUMN, TableSource

ROOT_INPUTS = REPOSITORY_ROOT.parent / "shared" / "inputs"
NAN = math.nan
COLUMNS = {
    "x": [-1.5, 0.0, 2.5, NAN],
    "n": [0, 1, 2, 3],
    "id": pa.array([2**53 + 1, 2**53, 2**63 + 1, 7], pa.uint64()),
    "flag": [True, False, True, False],
    "pt": [[], [50.0], [40.0, 10.0], [30.0, 20.0, 5.0]],
    "eta": [[1.0], [], [-2.0, 0.5, 3.0], [0.0, 1.0, -1.0]],
    "near": [[], [0, -1], [1], [2, 0, 9]],
    "hits": [[], [[1, 2]], [[3], []], [[4], [5, 6], [7]]],
    "kind": ["ee", "mumu", None, " ee"],
    "x2+x3": [1.0, 2.0, 3.0, 4.0],
    "Jets:m": [[1.0], [2.0], [], []],
}


def bind_expression(text, columns, kind):
    batch = pa.table(columns)
    types = {field.name: field.type for field in batch.schema}
    expression = ColumnExpression(
        text, TableSource("events", list(columns), column_types=types), kind
    )
    return expression, batch.append_column(ENTRY_COLUMN, [np.arange(len(batch))])


def evaluate_text(text, columns=COLUMNS, kind="weight"):
    expression, batch = bind_expression(text, columns, kind)
    return expression.evaluate(batch).to_pylist()


def evaluate_keys(text, columns=COLUMNS):
    expression, batch = bind_expression(text, columns, "group")
    return expression.evaluate_keys(batch).to_pylist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n/2", [0, 0.5, 1, 1.5]),
        ("(n-3)%2", [-1, 0, -1, 0]),
        ("-n^2 + 2^n^2 + 2**-1", [1.5, 3.5, 12.5, 55.5]),
        ("!n==1", [1, 0, 0, 0]),
        ("not n==1 AND flag", [1, 0, 1, 0]),
        ("n&2==2", [0, 1, 0, 1]),
        ("~flag + (~n) + (n<<2) + (n>>1)", [-1, 3, 6, 10]),
        ("-1 < x < 3 < n+2", [0, 0, 1, 0]),
        ("n ? n>1 ? 5 : 6 : 7", [7, 6, 5, 5]),
        ("x != 0", [1, 0, 1, 0]),
        ("!(x < 9) + TMath::IsNaN(x) + isnan(pt[0])", [1, 0, 0, 2]),
        ("1/n + sqrt(-4) + log(0) + acos(2)", [2, 3, 2.5, 7 / 3]),
        ("TMath::Sqrt(x)^0", [NAN, 1, 1, NAN]),
        ("n%0", [NAN] * 4),
        ("log(exp(800)) + (exp(-701) > 0) + isinf(TMath::Exp(800)) + 0*n", [701] * 4),
        ("Sum$(pt * (Iteration$ < 2)) + Iteration$", [0, 50, 50, 50]),
        ("MaxIf$(Iteration$, pt > 15)", [0, 0, 0, 1]),
        ("Sum$(Sum$(Iteration$ + 0*eta) * (Iteration$ + 0*pt))", [0, 0, 3, 9]),
        ("fmin(x, 1) + fmax(pt[1], 15)", [13.5, 15, 16, 21]),
        ("n > 1 ? n : nan", [NAN, NAN, 2, 3]),
        ("std::max(x, n) * TMath::Pi() / pi", [0, 1, 2.5, NAN]),
        ("pt[1]", [NAN, NAN, 10, 20]),
        ("pt[n-1]", [NAN, 50, 10, 5]),
        ("n > 1 ? pt[1] : -1", [-1, -1, 10, 20]),
        ("Alt$(pt[1] + eta[0], n)", [0, 1, 8, 20]),
        ("Sum$(pt) + Max$(eta) + Min$(pt)", [1, 100, 63, 61]),
        ("Sum$(pt*eta)", [0, 0, -75, 15]),
        ("Sum$(eta + Alt$(pt, 100))", [101, 0, 151.5, 55]),
        ("Sum$(pt > Sum$(pt)/n) + Sum$(pt[1:])", [0, 0, 11, 27]),
        ("MaxIf$(pt, eta > 0)", [0, 0, 10, 20]),
        ("Length$(eta) + pt.size() + Length$(pt[2])", [1, 1, 5, 7]),
        ("Sum$(pt[near])", [0, 50, 10, 35]),
        ("hits[1][0]", [NAN, NAN, NAN, 5]),
        ("Sum$(hits) + 100*Sum$(hits[][1])", [0, 203, 3, 622]),
        ("kind == 'ee'", [1, 0, 0, 1]),
        ('"ee" != kind', [0, 1, 0, 0]),
        ("x2+x3", [1, 2, 3, 4]),
        ("`x2+x3` + `pt[0]` + `n*2`*N", [NAN, 54, 51, 52]),
        ("Sum$(Jets:m) + Entry$", [1, 3, 2, 3]),
        ("id%2 + 2*(id == 9007199254740993) + 4*(id > 9223372036854775808)", [3, 0, 5, 1]),
        ("(id - 9007199254740992 == 1) + (id & 0xff)", [2, 0, 1, 7]),
    ],
)
def test_expression_values(text, expected):
    np.testing.assert_allclose(evaluate_text(text), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log(p/(1-p))", [-math.inf, -math.log(3), 0, math.inf]),
        ("-log10(1/p - 1)", [-math.inf, -math.log10(3), 0, math.inf]),
        ("log(p) - log(1-p)", [-math.inf, -math.log(3), 0, math.inf]),
        ("2 * `p/(1-p)`", [0, 2 / 3, 2, math.inf]),
        ("sqrt(2*p - 1)", [NAN, NAN, 0, 1]),
        ("arccos(4*p - 1)", [math.pi, math.pi / 2, 0, NAN]),
        ("p/p", [NAN, 1, 1, 1]),
    ],
)
def test_score_uses_ieee_limits(text, expected):
    np.testing.assert_allclose(
        evaluate_text(text, {"p": [0, 0.25, 0.5, 1]}, kind="score"), expected
    )


def test_group_keys_are_exact():
    assert evaluate_keys("id") == [str(value) for value in COLUMNS["id"].to_pylist()]
    assert evaluate_keys("n*10000000000000000+1")[3] == "30000000000000001"
    assert evaluate_keys("x*2") == ["-3", "0", "5", None]


@pytest.mark.skipif(not ROOT_INPUTS.exists(), reason="needs a file that ROOT wrote and counted")
def test_cuts_match_root():
    with (ROOT_INPUTS / "cuts.tsv").open() as file:
        expected = {row["cut"]: int(row["passes"]) for row in csv.DictReader(file, delimiter="\t")}
    actual = {
        cut: len(read_events(ROOT_INPUTS / "cuts.root", label="label", cut=cut).y)
        for cut in expected
    }
    assert actual == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x > > 1", r"'x > ▸> 1', at character 5: unexpected '>'"),
        ("abs(x", "character 6: a bracket is not closed"),
        ("n + flog > 1", r"unknown column 'flog'.*character 5; did you mean 'flag'"),
        ("n + sqr(x)", r"character 5: unknown function 'sqr'; did you mean 'sqrt'"),
        ("max(x)", "takes 2 arguments"),
        ("n + x[0]", "character 5: only a list can be indexed"),
        ("pt[-1]", "count from 0"),
        ("pt * 2", r"jagged.*pt\[0\].*Sum\$\(pt\)"),
        ("Sum$(hits * pt)", "list of lists"),
        ("kind + 1", "'ee' is text"),
        ("x.to_csv('events.csv')", "unknown function"),
        ("__import__('os').system('true')", "unexpected"),
        ("x" + "+1" * MAX_CHARACTERS, "length exceeds"),
        ("-" * (MAX_NESTING + 1) + "x", "nesting depth exceeds"),
    ],
    ids=range(14),
)
def test_error_reports_position(text, message):
    with pytest.raises(InputError, match=message):
        evaluate_text(text)


def test_expression_at_size_limits():
    depth = MAX_NESTING - 1
    term_count = MAX_CHARACTERS // 2 - 1
    assert evaluate_text("abs(" * depth + "n" + ")" * depth) == [0, 1, 2, 3]
    assert evaluate_text("near[" * depth + "0" + "]" * depth)[1] == 0
    assert evaluate_text("n" + "+1" * term_count)[0] == term_count


# The reference represents an expression as its text, its precedence and a function of one event.
def propagate_nan(function):
    return lambda *values: NAN if any(v != v for v in values) else function(*values)


def truncate_operands(function):
    return propagate_nan(lambda a, b: function(int(a), int(b)))


def is_true(value):
    return value == value and value != 0


def compute_remainder(a, b):
    return NAN if b == 0 else (abs(a) % abs(b)) * (1 if a >= 0 else -1)


OPERATOR_LEVELS = [
    {"||": lambda a, b: is_true(a) or is_true(b)},
    {"&&": lambda a, b: is_true(a) and is_true(b)},
    {"|": truncate_operands(operator.or_)},
    {"&": truncate_operands(operator.and_)},
    {"==": operator.eq, "!=": lambda a, b: a == a and b == b and a != b},
    {"<": operator.lt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {
        "*": operator.mul,
        "/": propagate_nan(lambda a, b: a / b if b else 0),
        "%": truncate_operands(compute_remainder),
    },
]
RELATION_LEVEL = 5
ATOM_LEVEL = len(OPERATOR_LEVELS)
WRAPPERS = {
    "abs({})": abs,
    "!({})": lambda a: not is_true(a),
    "(-({}))": operator.neg,
    "Alt$({}, 7)": lambda a: a if a == a else 7,
    "min({}, 2)": propagate_nan(lambda a: min(a, 2)),
}


def get_element(values, index):
    return values[index] if 0 <= index < len(values) else NAN


ATOMS = st.sampled_from(
    [
        *[(name, ATOM_LEVEL, operator.itemgetter(name)) for name in ("x", "n", "flag")],
        *[(str(number), ATOM_LEVEL, lambda _, number=number: number) for number in (0, 1, 3, 0.5)],
        ("pt[1]", ATOM_LEVEL, lambda event: get_element(event["pt"], 1)),
        ("pt[n]", ATOM_LEVEL, lambda event: get_element(event["pt"], event["n"])),
        ("Length$(pt)", ATOM_LEVEL, lambda event: len(event["pt"])),
        ("Max$(pt)", ATOM_LEVEL, lambda event: max(event["pt"], default=0)),
        ("Min$(eta[:2])", ATOM_LEVEL, lambda event: min(event["eta"][:2], default=0)),
        (
            "Sum$(pt*eta)",
            ATOM_LEVEL,
            lambda event: sum(map(operator.mul, event["pt"], event["eta"], strict=False)),
        ),
    ]
)


@st.composite
def draw_compound_expression(draw, subexpressions):
    def draw_operand(level):
        text, precedence, function = draw(subexpressions)
        return (text if precedence >= level else f"({text})"), function

    form = draw(st.sampled_from(["binary", "binary", "binary", "wrapped", "choice", "count"]))
    if form == "binary":
        level = draw(st.integers(0, len(OPERATOR_LEVELS) - 1))
        symbol, apply = draw(st.sampled_from(list(OPERATOR_LEVELS[level].items())))
        a, f = draw_operand(level + (level == RELATION_LEVEL))  # a<b<c would be a chain
        b, g = draw_operand(level + 1)
        return f"{a}{symbol}{b}", level, lambda event: apply(f(event), g(event))
    a, f = draw_operand(ATOM_LEVEL if form == "count" else 0)
    if form == "wrapped":
        template, apply = draw(st.sampled_from(list(WRAPPERS.items())))
        return template.format(a), ATOM_LEVEL, lambda event: apply(f(event))
    if form == "count":
        return f"Sum$(pt>{a})", ATOM_LEVEL, lambda event: sum(pt > f(event) for pt in event["pt"])
    b, g = draw_operand(-1)
    c, h = draw_operand(-1)
    return f"{a}?{b}:{c}", -1, lambda event: g(event) if is_true(f(event)) else h(event)


QUARTERS = st.integers(-12, 12).map(lambda n: n / 4)  # sums of these are exact in any order
EVENT = st.fixed_dictionaries(
    {
        "x": QUARTERS | st.just(NAN),
        "n": st.integers(-2, 4),
        "flag": st.booleans(),
        "pt": st.lists(QUARTERS, max_size=3),
        "eta": st.lists(QUARTERS, max_size=3),
    }
)


@settings(max_examples=400)
@given(
    st.recursive(ATOMS, draw_compound_expression, max_leaves=10),
    st.lists(EVENT, min_size=1, max_size=4),
)
def test_values_match_scalar_reference(expression, events):
    text, _, function = expression
    types = {"pt": pa.list_(pa.float32()), "eta": pa.large_list(pa.float64())}
    columns = {k: pa.array([event[k] for event in events], types.get(k)) for k in events[0]}
    expected = [float(function(event)) for event in events]
    np.testing.assert_array_equal(evaluate_text(f"({text})", columns), expected, text)


@given(st.integers(0, 2**64 - 1), st.integers(1, 2**62), st.sampled_from([*"%&|-", ">>"]))
def test_64_bit_integers_are_exact(a, b, symbol):
    b = b % 64 if symbol == ">>" else b
    apply = {"%": operator.mod, "&": operator.and_, "|": operator.or_, "-": operator.sub}
    columns = {"a": pa.array([a, None], pa.uint64()), "b": [b, b]}
    expected = apply.get(symbol, operator.rshift)(a, b)
    assert evaluate_keys(f"a{symbol}b", columns) == [str(expected), None]


SYMBOLS = (
    "( ) [ ] [0] [:2] , ? : + - * / % ^ ! ~ < == & && | << >> ` ' 1 1e999 99999999999999999999"
)
KEYWORDS = "Sum$( Alt$( Max$( Length$( MinIf$( max( int( pi not .a 'ee'"
TOKENS = [*COLUMNS, *SYMBOLS.split(), *KEYWORDS.split()]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(TOKENS), max_size=7).map("".join) | st.text(max_size=12))
def test_fuzzed_text_evaluates_or_raises_input_error(text):
    try:
        assert len(evaluate_text(text)) == 4
    except InputError as error:
        assert "\n" not in str(error)


def test_unknown_column_in_expression_keeps_error_type():
    with pytest.raises(UnknownNameError, match="unknown column 'flog'"):
        evaluate_text("n + flog")
