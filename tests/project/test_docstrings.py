"""Public functions and classes document their parameters, results and errors."""

import ast
import doctest
import re
from importlib import import_module

import pytest
from helpers import REPOSITORY_ROOT

import seplimit

SOURCE_ROOT = REPOSITORY_ROOT / "src"
SOURCES = {
    ".".join(path.relative_to(SOURCE_ROOT).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in sorted(SOURCE_ROOT.rglob("*.py"))
}
EXEMPT_DECORATORS = {"override", "overload", "property", "cached_property"}


def iterate_public_definitions(parent):
    for node in parent.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            yield node
            if isinstance(node, ast.ClassDef):
                yield from iterate_public_definitions(node)


def get_parameter_names(node):
    if isinstance(node, ast.FunctionDef):
        names = [child.arg for child in ast.walk(node.args) if isinstance(child, ast.arg)]
        return [name for name in names if name not in ("self", "cls")]
    names = []
    for child in node.body:
        if isinstance(child, ast.FunctionDef) and child.name == "__init__":
            names += get_parameter_names(child)
        elif isinstance(child, ast.AnnAssign) and "ClassVar" not in ast.unparse(child.annotation):
            names.append(child.target.id)
    return names


def find_undocumented_parts(node):
    """Complement ruff, which accepts a docstring that has no sections at all."""
    docstring = ast.get_docstring(node) or ""
    entries = re.findall(r"^\**(\w+(?:, \**\w+)*)(?: :.*)?$", docstring, re.MULTILINE)
    documented = set(re.findall(r"\w+", " ".join(entries)))
    missing = [name for name in get_parameter_names(node) if name[0] != "_"]
    if isinstance(node, ast.FunctionDef):
        has_result = ast.unparse(node.returns) not in ("None", "NoReturn", "Never")
        missing += ["Returns"] * (has_result and "Yields" not in documented)
        missing += ["Raises"] * any(isinstance(child, ast.Raise) for child in ast.walk(node))
    return [name for name in missing if name not in documented]


def test_public_definitions_are_documented():
    undocumented = [
        f"{module}.{node.name}: {', '.join(parts)}"
        for module, source in SOURCES.items()
        for node in iterate_public_definitions(ast.parse(source))
        if not EXEMPT_DECORATORS & set(map(ast.unparse, node.decorator_list))
        and (parts := find_undocumented_parts(node))
    ]
    assert not undocumented, "\n".join(undocumented)


@pytest.mark.parametrize("module", [name for name, source in SOURCES.items() if ">>>" in source])
def test_docstring_examples_pass(module):
    failed_count, attempted_count = doctest.testmod(import_module(module))
    assert attempted_count and not failed_count


def test_exported_functions_have_examples():
    exports = [getattr(seplimit, name) for name in seplimit.__all__]
    functions = [export for export in exports if callable(export) and not isinstance(export, type)]
    assert [function.__name__ for function in functions if ">>>" not in function.__doc__] == []
