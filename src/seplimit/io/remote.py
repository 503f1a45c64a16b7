"""Files at URLs, which are read through fsspec."""

import io
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self, override

from seplimit.errors import InputError

URL_PATTERN = re.compile(r"[A-Za-z][A-Za-z\d+.-]+://")
TIMEOUT_SECONDS = 60  # without a response, over HTTP
BLOCK_BYTES = 1 << 20
_HTTP_PREFIXES = ("http://", "https://")

type InputPath = Path | RemoteFile


@dataclass(frozen=True)
class RemoteFile:
    """A file at a URL, with the parts of `pathlib.Path` that the readers use.

    Attributes
    ----------
    url
        The address, such as ``root://host//store/events.root``.
    """

    url: str

    @override
    def __str__(self) -> str:
        return self.url

    def __fspath__(self) -> str:
        """Download the file, once, for a library that needs a local path.

        Returns
        -------
        str
            The path of a temporary copy, which is deleted with this object.
        """
        return self._local_copy

    @property
    def name(self) -> str:
        """The last component of the URL's path."""
        return PurePosixPath(self.url.partition("?")[0]).name

    @property
    def stem(self) -> str:
        """The name without its last suffix."""
        return PurePosixPath(self.name).stem

    def resolve(self) -> Self:
        """Return the file itself, since a URL is absolute.

        Returns
        -------
        RemoteFile
            This object.
        """
        return self

    @cached_property
    def supports_ranges(self) -> bool:
        """Whether the server sends parts of the file."""
        with self._translate_errors(), self._open_remote(cache_type="none") as file:
            try:
                file.seek(1)
                file.read(1)
            except ValueError:
                return False
        return True

    def open(self, mode: Literal["rb"], buffering: int = BLOCK_BYTES) -> Any:
        """Open the file, or a temporary copy if the server does not send ranges.

        Parameters
        ----------
        mode
            Only reading of bytes is supported.
        buffering
            The minimum size of a request in bytes.

        Returns
        -------
        binary file object
            A seekable stream.
        """
        if not self.supports_ranges:
            return Path(self).open(mode)
        with self._translate_errors():
            return io.BufferedReader(
                _RangeReader(self, self._open_remote(cache_type="none")), buffering
            )

    @cached_property
    def _local_copy(self) -> str:
        descriptor, name = tempfile.mkstemp(prefix="seplimit-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as copy, self._translate_errors():
            # With a block size of 0, HTTP streams the file in one request.
            options = {"block_size": 0} if self.url.startswith(_HTTP_PREFIXES) else {}
            with self._open_remote(**options) as file:
                shutil.copyfileobj(file, copy, BLOCK_BYTES)
        return name

    def _open_remote(self, **options: Any) -> Any:
        filesystem, path = _connect(self.url)
        return filesystem.open(path, "rb", **options)

    def _translate_errors(self) -> Any:
        return _translate_remote_errors(self.url)


class _RangeReader(io.RawIOBase):
    """An fsspec file as a raw stream whose errors name the URL."""

    def __init__(self, path: RemoteFile, file: Any) -> None:
        self._url = path.url
        self._file = file

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._file.seek(offset, whence)
        return self._file.tell()

    @override
    def readinto(self, buffer: Any, /) -> int:
        with _translate_remote_errors(self._url):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    @override
    def close(self) -> None:
        self._file.close()
        super().close()


def expand_url(url: str) -> list[RemoteFile]:
    """List the files that a URL stands for.

    Parameters
    ----------
    url
        The address of a file, or a pattern with ``*``. Only a pattern contacts the server.

    Returns
    -------
    list of RemoteFile
        The files, sorted by URL.
    """
    if "*" not in url.partition("?")[0]:
        return [RemoteFile(url)]
    with _translate_remote_errors(url):
        filesystem, path = _connect(url)
        matches = sorted(filesystem.glob(path))
    # A match lacks the part of the URL that selects the file system, such as root://host/.
    prefix = url.removesuffix(path) if url.endswith(path) else filesystem.unstrip_protocol("")
    return [RemoteFile(prefix + match) for match in matches]


def _connect(url: str) -> tuple[Any, str]:
    """Return the file system of `url`, and the path in it."""
    import fsspec

    if "::" in url.split("/", 3)[-1]:
        raise InputError(f"cannot read {url}: chained URLs are not supported")
    options = {}
    if url.startswith(_HTTP_PREFIXES):
        fsspec.get_filesystem_class("http")  # its ImportError names the packages
        from aiohttp import ClientTimeout

        # The default limits the whole request, which would abort the download of a large file.
        timeout = ClientTimeout(sock_connect=TIMEOUT_SECONDS, sock_read=TIMEOUT_SECONDS)
        options["client_kwargs"] = {"timeout": timeout}
    return fsspec.url_to_fs(url, **options)


@contextmanager
def _translate_remote_errors(url: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # each file system has its own types
        # fsspec reports every HTTP failure as a missing file, and keeps the reason as the cause.
        cause = error if isinstance(error, ImportError) else error.__cause__ or error
        detail = str(cause).strip().partition("\n")[0] or repr(cause)
        if isinstance(cause, FileNotFoundError):
            detail = "there is no such file"
        raise InputError(f"cannot read {url}: {detail}") from error
