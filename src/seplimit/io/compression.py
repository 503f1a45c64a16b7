"""Transparent decompression and decoding of files, and prefetching of their blocks."""

import bz2
import codecs
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from isal import igzip, isal_zlib

from seplimit.errors import InputError
from seplimit.io.remote import InputPath

DECOMPRESSION_ERRORS: Any = (
    *(EOFError, igzip.BadGzipFile, isal_zlib.error),
    *(zlib.error, zipfile.BadZipFile, lzma.LZMAError, zstd.ZstdError),
)
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's "CSV UTF-8", "Unicode Text" and "CSV"
_ENCODING_SAMPLE_BYTES = 1 << 20
_ZIP_MAGIC = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": igzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,  # a frame, or a skippable frame
}


@contextmanager
def open_decompressed(path: InputPath) -> Iterator[Any]:
    """Open a file that may be compressed, in a zip archive, or both.

    Parameters
    ----------
    path
        The file. Its compression is detected by its magic number.

    Yields
    ------
    binary file object
        The decompressed content.

    Raises
    ------
    InputError
        If the compressed data is corrupt or truncated.
    OSError
        If the operating system cannot read the file.
    """
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            if stream.peek(len(_ZIP_MAGIC)).startswith(_ZIP_MAGIC):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(_open_only_member(archive, path))
            for magic, open_stream in _DECOMPRESSORS.items():
                if re.match(magic, stream.peek(len(magic))):
                    stream = stack.enter_context(open_stream(stream))
                    break
            yield stream
    except (*DECOMPRESSION_ERRORS, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # bz2 reports corrupt data without an errno
            raise
        raise InputError(f"{path} is corrupt or truncated ({error})") from error


def detect_encoding(path: InputPath) -> str:
    """Detect the encoding of a text file.

    Parameters
    ----------
    path
        The file, which may be compressed.

    Returns
    -------
    str
        One of `ENCODINGS`.

    Raises
    ------
    InputError
        If the first bytes are valid in none of them.
    """
    from charset_normalizer import from_bytes

    with open_decompressed(path) as stream:
        head = stream.read(_ENCODING_SAMPLE_BYTES)
    if len(head) == _ENCODING_SAMPLE_BYTES:  # it may end within a character
        head = head[: len(head.rstrip(bytes(range(128, 256)))) // 2 * 2]
    # A table is not prose, so no threshold applies, and the matches are not ranked by language.
    matches = from_bytes(
        head, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    names = {name for match in matches for name in match.could_be_from_charset}
    if not names:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it in UTF-8")
    return min(names, key=ENCODINGS.index)


@contextmanager
def open_as_utf8(path: InputPath, encoding: str) -> Iterator[Any]:
    """Open a text file that may be compressed, and convert it to UTF-8.

    Parameters
    ----------
    path
        The file.
    encoding
        The result of `detect_encoding`.

    Yields
    ------
    binary file object
        The text in UTF-8.

    Raises
    ------
    InputError
        If a later part is invalid in `encoding`.
    """
    try:
        with open_decompressed(path) as stream:
            yield stream if encoding == "utf_8" else _Utf8Recoder(stream, encoding)
    except UnicodeError as error:
        raise InputError(f"{path} is corrupt or truncated ({error})") from error


class _Utf8Recoder:
    """A stream whose `read` counts the bytes in UTF-8, unlike that of `codecs.EncodedFile`."""

    def __init__(self, stream: Any, encoding: str) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._pending = b""

    def read(self, size: int) -> bytes:
        while len(self._pending) < size:
            block = self._stream.read(size)
            self._pending += self._decoder.decode(block, final=not block).encode()
            if not block:
                break
        data, self._pending = self._pending[:size], self._pending[size:]
        return data


@contextmanager
def prefetch_items[Item](items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """Produce the next item of an iterator in a thread while the current one is in use.

    Parameters
    ----------
    items
        An iterator that does not yield None.

    Yields
    ------
    Iterator
        The same items in the same order.
    """

    def iterate() -> Iterator[Item]:
        future = executor.submit(next, items, None)
        while (item := future.result()) is not None:
            future = executor.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as executor:
        yield iterate()


def _open_only_member(archive: zipfile.ZipFile, path: InputPath) -> Any:
    names = [name for name in archive.namelist() if not re.search("/$|__MACOSX", name)]
    if {"[Content_Types].xml", "mimetype"} & {*names}:
        raise InputError(f"{path} is a spreadsheet; save the events as CSV, Parquet or a ROOT tree")
    if len(names) != 1:
        raise InputError(f"{path} contains {len(names)} files, not 1; extract the file of events")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # encryption, or an unsupported method such as Deflate64
        raise InputError(f"cannot decompress {path} ({error}); extract it first") from error
