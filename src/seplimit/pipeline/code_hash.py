"""Hash the code that a rule runs, since Snakemake does not notice edits to imported modules."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
HASH_DIGITS = 12  # short enough to compare by eye

# Whole packages err toward a rerun. Error messages, progress bars, process handling and
# presentation are omitted from the measuring rules, so that an edit to them retrains nothing.
_STORING = "pipeline/event_store.py pipeline/stored_columns.py"
_READING = f"data expressions io utils/batching.py utils/quoting.py {_STORING}"
_MEASURING = f"{_READING} stats pipeline/jobs/common.py"
_NETWORKS = "learners/paper_mlp preprocessing"
_ENSEMBLE = "estimators/ensemble kinematics learners preprocessing utils/arrays.py"
_ANALYSIS = f"{_MEASURING} {_ENSEMBLE} estimators discriminants method_names.py reporting analysis"
_PRESENTATION = f"{_ANALYSIS} synthetic pipeline paper"
_CONVERSION = f"{_READING} pipeline/dataset.py pipeline/config_section.py pipeline/ingestion.py"
CODE_PATHS = {
    "download": "",  # no edit repeats a download
    "convert": _CONVERSION,
    "generator": f"synthetic stats {_NETWORKS}",  # added to "convert" for synthetic events
    "split": _READING,
    "ksg": f"{_MEASURING} estimators/ksg pipeline/jobs/ksg.py",
    "timing": f"{_MEASURING} estimators/ksg pipeline/jobs/timing.py",
    "networks": f"{_MEASURING} {_NETWORKS} pipeline/jobs/networks.py",
    "limits": f"{_MEASURING} {_ENSEMBLE} pipeline/jobs/limits.py",
    "growth": f"{_MEASURING} {_ENSEMBLE} estimators/ksg pipeline/jobs",
    "discriminants": (
        f"{_MEASURING} learners preprocessing discriminants method_names.py synthetic "
        "pipeline/jobs/discriminants.py"
    ),
    "question": f"{_ANALYSIS} export pipeline/analysis_input.py",
    **dict.fromkeys(("figure", "table", "summary", "page"), _PRESENTATION),
}


def list_code_files(stage: str) -> list[Path]:
    """List the package's files that the results of a stage depend on.

    Parameters
    ----------
    stage
        A key of `CODE_PATHS`.

    Returns
    -------
    list of Path
        The modules, data files and templates, sorted.
    """
    files: set[Path] = set()
    for name in CODE_PATHS[stage].split():
        path = (PACKAGE_DIRECTORY / name).resolve(strict=True)  # a stale name is an error
        files.update(path.rglob("[!.]*.*") if path.is_dir() else [path])
    return sorted(file for file in files if file.parent.name != "__pycache__")


@cache
def compute_code_hash(stage: str) -> str:
    """Hash the package's files that the results of a stage depend on.

    Parameters
    ----------
    stage
        A key of `CODE_PATHS`.

    Returns
    -------
    str
        The first digits of their SHA-256 checksum.
    """
    contents = b"".join(file.read_bytes() for file in list_code_files(stage))
    return hashlib.sha256(contents).hexdigest()[:HASH_DIGITS]
