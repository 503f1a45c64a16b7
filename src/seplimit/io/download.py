"""A download cache that all runs share.

Each list of URLs has a directory. A complete file in it is named ``whole-<sha256>-<name>``, and
the first lines of a gzip file are named ``first-<line count>-<name>``.
"""

import hashlib
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pyarrow as pa
import requests
import urllib3
from filelock import FileLock
from isal import igzip

from seplimit.errors import InputError
from seplimit.io.compression import DECOMPRESSION_ERRORS
from seplimit.io.formats.detection import open_tables
from seplimit.io.http_transfer import GzipDecoder, HttpTransfer, PermanentDownloadError
from seplimit.io.table_source import TableSource

logger = logging.getLogger(__name__)

MAX_EMPTY_ATTEMPTS = 3  # consecutive attempts that receive no bytes, before the next URL is tried
MAX_STALLED_ATTEMPTS = 12  # likewise, of attempts that get no further, as without range requests
RETRY_DELAY_SECONDS = 1.0
MAX_RETRY_DELAY_SECONDS = 300  # if Retry-After exceeds it, the next URL is tried
EXTRA_LINE_COUNT = 20  # for a header and a title
_LINES_PER_WRITE = 1000  # writing single lines is slow


class _ChecksumError(Exception):
    """A complete file whose sha256 differs from the expected one."""


class _CacheEntry:
    """The cache directory of a list of URLs, and the requirements on its file."""

    def __init__(self, urls: Sequence[str], sha256: str | None, row_count: int | None, root: Path):
        self.directory = root / _hash_urls(*urls)
        self.name = PurePosixPath(urlsplit(urls[0]).path).name or "events.csv"
        self.sha256 = sha256
        self.is_gzip = self.name.endswith(".gz")
        may_stop_early = self.is_gzip and not sha256
        self.line_limit = row_count + EXTRA_LINE_COUNT if row_count and may_stop_early else 0

    def list_files(self) -> list[Path]:
        heads = self.directory.glob("first-*") if self.line_limit else ()
        long_heads = [path for path in heads if int(path.name.split("-")[1]) >= self.line_limit]
        return sorted([*self.directory.glob(f"whole-{self.sha256 or '*'}-*"), *long_heads])


def fetch_file(
    urls: Sequence[str], sha256: str | None, row_count: int | None, cache_directory: Path
) -> Path:
    """Download a file unless a valid copy is cached.

    A file is valid if it matches `sha256` or, without one, if its first rows parse.
    A cached file that is invalid or has been modified is deleted and downloaded again.

    Parameters
    ----------
    urls
        Mirrors of one file, which are tried in order.
    sha256
        The expected checksum.
    row_count
        The rows that are needed. Without `sha256`, a gzip file is downloaded only that far.
    cache_directory
        The root of the cache.

    Returns
    -------
    Path
        The cached file.

    Raises
    ------
    InputError
        If no URL gives a valid file.
    """
    entry = _CacheEntry(urls, sha256, row_count, cache_directory)
    entry.directory.mkdir(parents=True, exist_ok=True)
    failures = []
    with FileLock(entry.directory / "lock"):
        for path in entry.list_files():
            if _is_unmodified(path) and (sha256 or not _find_parse_error(path)):
                return path
            logger.info("Deleting the invalid cached file %s", path)
            path.unlink()
        for url in urls:
            try:
                path = _download_with_retries(url, entry)
                if sha256 or not (message := _find_parse_error(path)):
                    return path
                path.unlink()
                failures.append(f"{url}: {message.replace(str(path), 'the response')}")
            except PermanentDownloadError as error:
                failures.append(f"{url}: {error}")
    raise InputError(
        f"cannot download {'; '.join(failures)}. Set datasets.<name>.path to a local copy, "
        "or run `make demo`, which needs no network"
    )


def find_cached_file(
    urls: Sequence[str], sha256: str | None, row_count: int | None, cache_directory: Path
) -> Path | None:
    """Look up a file in the cache, without network access or writes.

    Parameters
    ----------
    urls, sha256, row_count, cache_directory
        As in `fetch_file`.

    Returns
    -------
    Path or None
        The cached file, or None if it is absent or its first rows fail to parse.
    """
    paths = _CacheEntry(urls, sha256, row_count, cache_directory).list_files()
    return next((path for path in paths if sha256 or not _find_parse_error(path)), None)


def open_download(path: Path, column_names: Sequence[str] | None) -> TableSource:
    """Open a cached file. A parse error, now or during reading, evicts it from the cache.

    Parameters
    ----------
    path
        The cached file.
    column_names
        The names of the columns, if the file has no header.

    Returns
    -------
    TableSource
        The table.
    """
    with _evict_on_error(path):
        open_tables(path)
    [table] = open_tables(path, column_names=column_names)  # a wrong count evicts nothing

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        with _evict_on_error(path):
            yield from table.read_batches(names)

    return replace(table, read_batches=read_batches)


@contextmanager
def _evict_on_error(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        with suppress(OSError):  # a read-only cache must not mask the parse error
            path.unlink()
        raise InputError(f"{error}. The next run will download the file again") from error


def _hash_urls(*urls: str) -> str:
    return hashlib.sha256("\n".join(urls).encode()).hexdigest()[:12]


def _is_unmodified(path: Path) -> bool:
    """Compare a complete file with the checksum in its name."""
    prefix, checksum, _ = path.name.split("-", 2)
    with path.open("rb") as file:
        return prefix != "whole" or hashlib.file_digest(file, "sha256").hexdigest() == checksum


def _find_parse_error(path: Path) -> str | None:
    """Parse the first rows, which distinguishes a table from an error page."""
    try:
        [table] = open_tables(path)
        # Two batches, since an unterminated last line of a small file is a separate batch.
        list(islice(table.read_batches([*filter(table.is_scalar, table.column_names)][:1]), 2))
    except InputError as error:
        return str(error)
    return f"{path} has fewer than two columns" if len(table.column_names) < 2 else None


def _download_with_retries(url: str, entry: _CacheEntry) -> Path:
    partial_path = entry.directory / f"{_hash_urls(url)}.part"
    empty_count = stalled_count = max_size = 0
    while True:
        transfer = HttpTransfer(url, partial_path, entry.is_gzip, has_sha256=bool(entry.sha256))
        try:
            path = _receive_file(transfer, entry)
            transfer.delete_partial_file()
            return path
        except (requests.RequestException, urllib3.exceptions.HTTPError, EOFError) as error:
            size = partial_path.stat().st_size
            empty_count = 0 if transfer.received_byte_count else empty_count + 1
            stalled_count = 0 if size > max_size else stalled_count + 1
            max_size = max(max_size, size)
            if empty_count == MAX_EMPTY_ATTEMPTS or stalled_count == MAX_STALLED_ATTEMPTS:
                has_response = isinstance(error, EOFError | requests.HTTPError)
                reason = error if has_response else f"no connection ({type(error).__name__})"
                raise PermanentDownloadError(reason) from error
            time.sleep(max(RETRY_DELAY_SECONDS * (1 + empty_count), _get_retry_after(error)))
        except (_ChecksumError, *DECOMPRESSION_ERRORS) as error:
            transfer.delete_partial_file()
            if not transfer.is_resumed:  # otherwise the earlier bytes may be the cause
                raise PermanentDownloadError(f"the file is corrupt ({error})") from error
            max_size = 0


def _get_retry_after(error: Exception) -> float:
    """Get the Retry-After header of an HTTP error in seconds, or 0."""
    seconds = 0.0
    if isinstance(error, requests.HTTPError) and error.response is not None:
        with suppress(urllib3.exceptions.InvalidHeader):
            seconds = urllib3.Retry().get_retry_after(error.response.raw) or 0.0
    if seconds > MAX_RETRY_DELAY_SECONDS:
        raise PermanentDownloadError(f"the server asks to try again in {seconds / 60:.0f} minutes")
    return seconds


def _receive_file(transfer: HttpTransfer, entry: _CacheEntry) -> Path:
    hasher = hashlib.sha256()
    decoder = GzipDecoder()
    line_count = 0
    for chunk in transfer:
        hasher.update(chunk)
        if entry.is_gzip:
            line_count += decoder.decode(chunk).count(b"\n")
            if line_count > entry.line_limit > 0:
                return _write_head(transfer.partial_path, entry)
    if entry.is_gzip:
        decoder.check_complete()
    checksum = hasher.hexdigest()
    if entry.sha256 and checksum != entry.sha256:
        raise _ChecksumError(f"its sha256 checksum is {checksum}, not {entry.sha256}")
    return transfer.partial_path.replace(entry.directory / f"whole-{checksum}-{entry.name}")


def _write_head(partial_path: Path, entry: _CacheEntry) -> Path:
    """Write the first lines as a complete gzip file, whose checksum detects later corruption."""
    temporary_path = partial_path.with_suffix(".head")
    with igzip.open(partial_path) as source, igzip.open(temporary_path, "wb", 1) as head:
        for lines in batched(islice(source, entry.line_limit), _LINES_PER_WRITE, strict=False):
            head.write(b"".join(lines))
    return temporary_path.replace(entry.directory / f"first-{entry.line_limit}-{entry.name}")
