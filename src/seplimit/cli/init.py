"""`seplimit init`: copy the workflow's files out of the installed package, or update a copy."""

import hashlib
import json
from itertools import count
from pathlib import Path

from seplimit.errors import InputError
from seplimit.utils.atomic import write_atomically
from seplimit.version import __version__

TOP_LEVEL_NAMES = ("Snakefile", "config", "envs", "scripts", "workflow")
PACKAGE_DIRECTORY = Path(__file__).parents[1]
MANIFEST_NAME = ".seplimit.json"  # each file's checksum as written, which reveals a user's edits
FALLBACK_MANIFEST_PATH = Path(__file__).with_name("written_by_0.1.0.json")  # 0.1.0 wrote none
CHECKSUM_DIGITS = 16  # enough against accidental collisions


def write_workflow(directory: Path) -> str:
    """Write the workflow into a directory, without overwriting anything.

    Parameters
    ----------
    directory
        The destination. It is created if necessary.

    Returns
    -------
    str
        The next steps for the user.

    Raises
    ------
    InputError
        If one of the workflow's top-level names exists there.
    """
    if existing_names := [name for name in TOP_LEVEL_NAMES if (directory / name).exists()]:
        raise InputError(
            f"{directory} already has {', '.join(existing_names)}; choose another directory, "
            "or update this one with --update"
        )
    templates = _read_templates()
    for name, content in templates.items():
        _write_file(directory / name, content)
    _write_manifest(directory, templates)
    return (
        f"Wrote a workflow into {directory}. It needs seplimit's `workflow` extra. There, run\n"
        "  snakemake --cores all --configfile config/demo.yaml\n"
        "for the synthetic demo, and see config/README.md for your own data."
    )


def update_workflow(directory: Path) -> str:
    """Update all of a workflow's files but its config.

    An edited file is kept. It is renamed if the installed version changes that file too.

    Parameters
    ----------
    directory
        A directory that `write_workflow` of any version wrote.

    Returns
    -------
    str
        A summary, with a line for each edited file.

    Raises
    ------
    InputError
        If `directory` holds no workflow, or is a checkout.
    """
    if not any((directory / n).exists() for n in (MANIFEST_NAME, "workflow/rules/common.smk")):
        raise InputError(f"{directory} is not a directory that `seplimit init` wrote")
    if (directory / "src" / PACKAGE_DIRECTORY.name).is_dir():
        raise InputError(f"{directory} is a checkout of seplimit; update it with git")
    templates = _read_templates()
    checksums = _read_manifest(directory)
    lines = []
    updated_count = 0
    for name in sorted({*templates, *checksums}):
        path = directory / name
        template = templates.get(name)
        content = path.read_bytes() if path.is_file() else None
        if content == template or (name.startswith("config/") and name.endswith(".yaml")):
            continue
        if content is not None and _compute_checksum(content) != checksums.get(name):
            if template is None or _compute_checksum(template) == checksums.get(name):
                remark = ", which the workflow no longer uses" if template is None else ""
                lines.append(f"Kept your edited {name}{remark}.")
                continue
            backup_name = path.rename(_find_backup_path(path)).name
            lines.append(f"Your edited {name} is now {backup_name}; carry your changes over.")
        if template is None:
            path.unlink()
        else:
            _write_file(path, template)
        updated_count += 1
    _write_manifest(directory, templates)
    summary = f"Updated {updated_count} files" if updated_count else "No file needed an update"
    return "\n".join([f"{summary}: {directory} now matches seplimit {__version__}.", *lines])


def _read_templates() -> dict[str, bytes]:
    """Read the workflow's files from the wheel, or else from the checkout."""
    wheel_root = PACKAGE_DIRECTORY / "template"
    root = wheel_root if wheel_root.is_dir() else PACKAGE_DIRECTORY.parents[1]
    paths = (path for name in TOP_LEVEL_NAMES for path in [root / name, *(root / name).rglob("*")])
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    }


def _write_file(path: Path, content: bytes) -> None:
    """Write the content only, since the installed file's mode may be read-only."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def _find_backup_path(path: Path) -> Path:
    names = (f"{path.name}.yours{number if number > 1 else ''}" for number in count(1))
    return next(candidate for candidate in map(path.with_name, names) if not candidate.exists())


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:CHECKSUM_DIGITS]


def _write_manifest(directory: Path, templates: dict[str, bytes]) -> None:
    checksums = {name: _compute_checksum(templates[name]) for name in sorted(templates)}
    _write_file(directory / MANIFEST_NAME, json.dumps(checksums, indent=1).encode() + b"\n")


def _read_manifest(directory: Path) -> dict[str, str]:
    path = directory / MANIFEST_NAME
    try:
        return dict(json.loads((path if path.exists() else FALLBACK_MANIFEST_PATH).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged; delete it and run again ({error})") from None
