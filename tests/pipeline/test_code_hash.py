"""The files that each rule's code hash covers."""

import ast

import pytest
from helpers import REPOSITORY_ROOT

from seplimit.pipeline.code_hash import CODE_PATHS, PACKAGE_DIRECTORY, list_code_files

# No result depends on these.
UNHASHED_MODULES = {"_typing", "errors", "version"} | {
    f"utils/{name}" for name in ("atomic", "parallel", "process", "progress", "serialization")
}


def get_module_names(paths):
    return {path.relative_to(PACKAGE_DIRECTORY).with_suffix("").as_posix() for path in paths}


def find_imported_files(path, visited):
    """Add the package's files that `path` imports, directly or not, to `visited`."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("seplimit."):
            parent = PACKAGE_DIRECTORY.joinpath(*node.module.split(".")[1:])
            candidates = [parent.with_suffix(".py"), parent / "__init__.py"]
            candidates += [parent / f"{alias.name}.py" for alias in node.names]
            for candidate in candidates:
                if candidate.is_file() and candidate not in visited:
                    visited.add(candidate)
                    find_imported_files(candidate, visited)
    return visited


@pytest.mark.parametrize("stage", sorted(CODE_PATHS.keys() - {"download", "generator"}))
def test_hash_covers_all_imports(stage):
    imported = find_imported_files(REPOSITORY_ROOT / f"scripts/{stage}.py", set())
    hashed = list_code_files(stage) + (list_code_files("generator") if stage == "convert" else [])
    assert imported
    assert get_module_names(imported) - get_module_names(hashed) - UNHASHED_MODULES == set()


def test_hash_covers_data_files_and_templates():
    assert PACKAGE_DIRECTORY / "synthetic/higgs.json" in list_code_files("generator")
    assert PACKAGE_DIRECTORY / "reporting/templates/run.html" in list_code_files("page")


@pytest.mark.parametrize("stage", ["convert", "generator", "split", "ksg", "timing", "networks"])
def test_paper_stages_exclude_ensemble_and_presentation(stage):
    names = get_module_names(list_code_files(stage))
    assert not [name for name in names if name.startswith(("estimators/ens", "reporting", "paper"))]


def test_stale_path_is_an_error(monkeypatch):
    monkeypatch.setitem(CODE_PATHS, "ksg", "data renamed_package")
    with pytest.raises(FileNotFoundError, match="renamed_package"):
        list_code_files("ksg")
