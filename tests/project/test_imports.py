"""The import graph is layered and acyclic, counting deferred and type-only imports."""

import ast
from graphlib import TopologicalSorter

from helpers import REPOSITORY_ROOT

PACKAGE_ROOT = REPOSITORY_ROOT / "src" / "seplimit"
LAYERS = [
    "version", "method_names", "_typing", "errors", "utils", "data", "stats", "expressions", "io",
    "kinematics", "preprocessing", "learners", "estimators", "export", "discriminants",
    "synthetic", "reporting", "analysis", "pipeline", "paper", "cli",
]  # fmt: skip
SYNTAX_TREES = {
    ".".join(path.relative_to(PACKAGE_ROOT.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(path.read_bytes())
    for path in PACKAGE_ROOT.rglob("*.py")
}


def iterate_imported_modules(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "relative imports are not resolved"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in SYNTAX_TREES else node.module


IMPORT_GRAPH = {
    module: set(iterate_imported_modules(tree)) & set(SYNTAX_TREES)
    for module, tree in SYNTAX_TREES.items()
}


def get_layer_index(module):
    return len(LAYERS) if module == "seplimit" else LAYERS.index(module.split(".")[1])


def test_import_graph_is_acyclic():
    assert "seplimit.analysis.limit.run" in IMPORT_GRAPH["seplimit"]
    assert len(list(TopologicalSorter(IMPORT_GRAPH).static_order())) == len(SYNTAX_TREES)


def test_packages_import_only_earlier_layers():
    violations = {
        (module, dependency)
        for module, dependencies in IMPORT_GRAPH.items()
        for dependency in dependencies
        if get_layer_index(dependency) > get_layer_index(module)
    }
    assert violations == set()


def test_no_module_is_imported_by_string():
    """Such an import would be missing from the graph."""
    importers = {
        module
        for module, tree in SYNTAX_TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and ast.unparse(node.func).endswith(("import_module", "__import__", "resolve_name"))
    }
    assert importers == set()
