"""Atomic JSON and NumPy files, whose read errors name the file."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seplimit.errors import InputError
from seplimit.utils.atomic import write_atomically


@contextmanager
def translate_read_errors(path: str | Path) -> Iterator[None]:
    """Report a failure to read an intermediate file with its remedy.

    Parameters
    ----------
    path
        The file that the block reads.

    Yields
    ------
    None

    Raises
    ------
    InputError
        If the block fails to read or parse.
    """
    try:
        yield
    except InputError:
        raise
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged; delete it and run again ({error})") from error


def write_json(path: str | Path, content: Any) -> None:
    """Write a JSON file atomically.

    Parameters
    ----------
    path
        The destination.
    content
        The value. NumPy arrays and scalars become lists and numbers.
    """
    text = json.dumps(content, ensure_ascii=False, default=lambda array: array.tolist())
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text + "\n", encoding="utf-8")


def read_json(path: str | Path) -> Any:
    """Read a JSON file.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    Any
        Its value.
    """
    with translate_read_errors(path):
        return json.loads(Path(path).read_bytes())


def write_arrays(path: str | Path, arrays: Mapping[str, Any]) -> None:
    """Write an `.npz` file atomically.

    Parameters
    ----------
    path
        The destination.
    arrays
        The arrays by name.
    """
    with write_atomically(path) as temporary_path:
        np.savez(temporary_path, **arrays)


def read_arrays(path: str | Path) -> dict[str, Any]:
    """Read an `.npz` file.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    dict
        The arrays by name.
    """
    with translate_read_errors(path), Path(path).open("rb") as file:
        return dict(np.load(file))


def compute_sha256(path: Path) -> str:
    """Compute the SHA-256 checksum of a file.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    str
        The checksum in hexadecimal.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
