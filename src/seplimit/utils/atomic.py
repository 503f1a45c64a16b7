"""Atomic file replacement."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    Parameters
    ----------
    path : str or Path
        The destination. The temporary file is in the same directory and has the same suffix.

    Yields
    ------
    Path
        The file to write.

    Raises
    ------
    OSError
        If writing fails. `path` is then unchanged.
    """
    temporary_path = Path(path).with_name(f".part.{Path(path).name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # ENOSPC from write() names no file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        temporary_path.unlink(missing_ok=True)
