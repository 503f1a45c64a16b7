"""One attempt to download a file over HTTP, which resumes a partial file if that is safe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import requests
from isal import isal_zlib
from requests import Response

from seplimit.io.formats.detection import MARKUP_PATTERN
from seplimit.utils.progress import make_progress_bar

CHUNK_BYTES = 1 << 18
OVERLAP_BYTES = 1 << 14  # requested again on resuming, to verify that the file is unchanged
TIMEOUT_SECONDS = (5, 20)  # to connect, and between received bytes
MAX_REDIRECTS = 10
_RETRYABLE_CLIENT_ERRORS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_OR_ZLIB_WBITS = 47


class PermanentDownloadError(Exception):
    """A failure that a retry of the same URL would not fix."""


class GzipDecoder:
    """An incremental decoder of concatenated gzip members, which verifies their checksums.

    Attributes
    ----------
    is_complete
        Whether the input so far ends at the end of a member.
    """

    def __init__(self) -> None:
        self.is_complete = False
        self._decompressor = isal_zlib.decompressobj(_GZIP_OR_ZLIB_WBITS)

    def decode(self, chunk: bytes) -> bytes:
        """Decompress the next chunk.

        Parameters
        ----------
        chunk
            Compressed bytes. Zero bytes after a member are padding, and are skipped.

        Returns
        -------
        bytes
            The decompressed bytes.
        """
        blocks = []
        while chunk := chunk.lstrip(b"\0") if self.is_complete else chunk:
            if self.is_complete:
                self._decompressor = isal_zlib.decompressobj(_GZIP_OR_ZLIB_WBITS)
            blocks.append(self._decompressor.decompress(chunk))
            self.is_complete = self._decompressor.eof
            chunk = self._decompressor.unused_data
        return b"".join(blocks)

    def check_complete(self) -> None:
        """Check that the input is not truncated.

        Raises
        ------
        EOFError
            If the input ends inside a member.
        """
        if not self.is_complete:
            raise EOFError("the file is truncated")


@dataclass
class HttpTransfer:
    """One download attempt. Iteration yields the file's bytes from its start.

    Attributes
    ----------
    url
        The URL of the file.
    partial_path
        The file that stores the received bytes between attempts.
    is_gzip
        Whether the file itself is gzip-compressed.
    has_sha256
        Whether a checksum is known. Like gzip's own, it would detect a splice of two versions.
    received_byte_count
        The bytes that this attempt has received.
    is_resumed
        Whether this attempt continued the partial file.
    """

    url: str
    partial_path: Path
    is_gzip: bool
    has_sha256: bool
    received_byte_count: int = 0
    is_resumed: bool = False

    @property
    def _validator_path(self) -> Path:
        return self.partial_path.with_suffix(".version")

    def __iter__(self) -> Iterator[bytes]:
        """Download the file.

        Yields
        ------
        bytes
            Each chunk, after it has been written to `partial_path`.

        Raises
        ------
        PermanentDownloadError
            If the response is not the file, and a retry would not change that.
        """
        self.partial_path.touch()
        self._validator_path.touch()
        start = self.partial_path.stat().st_size - OVERLAP_BYTES
        validator = self._validator_path.read_text()
        with self.partial_path.open("r+b") as file:
            if start > 0 and (validator or self.is_gzip or self.has_sha256):
                headers = {"If-Range": validator} if validator else {}
                with self._send_request(headers | {"Range": f"bytes={start}-"}) as response:
                    if response.status_code == HTTPStatus.OK:
                        yield from self._restart_download(response, file)
                        return
                    if _is_continuation(response, file, start, validator):
                        self.is_resumed = True
                        file.seek(0)
                        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
                        yield from _write_chunks(self._receive_chunks(response), file)
                        return
            with self._send_request({}) as response:
                if response.status_code != HTTPStatus.OK:
                    raise PermanentDownloadError(f"HTTP {response.status_code} {response.reason}")
                yield from self._restart_download(response, file)

    def delete_partial_file(self) -> None:
        """Delete the received bytes and their validator."""
        self.partial_path.unlink(missing_ok=True)
        self._validator_path.unlink(missing_ok=True)

    def _send_request(self, headers: dict[str, str]) -> Response:
        with requests.Session() as session:
            session.max_redirects = MAX_REDIRECTS
            session.headers.update(headers | {"Accept-Encoding": "identity"})
            try:
                response = session.get(self.url, stream=True, timeout=TIMEOUT_SECONDS)
            except (requests.TooManyRedirects, ValueError) as error:  # ValueError: an invalid URL
                raise PermanentDownloadError(str(error).rstrip(".")) from error
        if response.status_code >= 500 or response.status_code in _RETRYABLE_CLIENT_ERRORS:
            response.close()
            response.raise_for_status()
        return response

    def _restart_download(self, response: Response, file: BinaryIO) -> Iterator[bytes]:
        chunks = self._receive_chunks(response)
        head = next(chunks, b"")
        if not head:
            raise PermanentDownloadError("the response is empty")
        chunks = chain([head], chunks)
        if self._needs_decoding(response, head):
            head = GzipDecoder().decode(head)
            chunks = _decode_chunks(chunks)
        if re.match(MARKUP_PATTERN, head):
            raise PermanentDownloadError("the server sent an HTML page, not the file")
        file.seek(0)
        file.truncate()
        self._validator_path.write_text(_get_validator(response))
        yield from _write_chunks(chunks, file)

    def _needs_decoding(self, response: Response, head: bytes) -> bool:
        encoding = response.headers.get("Content-Encoding", "identity").lower()
        if encoding in ("identity", "zstd"):  # Zstandard is decompressed when the file is read
            return False
        if encoding not in ("gzip", "x-gzip", "deflate"):
            raise PermanentDownloadError(f"unsupported Content-Encoding {encoding!r}")
        # Some servers declare the compression of a .gz file as its encoding, which must be kept.
        return not self.is_gzip or GzipDecoder().decode(head).startswith(_GZIP_MAGIC)

    def _receive_chunks(self, response: Response) -> Iterator[bytes]:
        total = response.raw.length_remaining
        with make_progress_bar(self.url, total, unit="B", unit_scale=True) as bar:
            for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
                bar.update(len(chunk))
                self.received_byte_count += len(chunk)
                yield chunk


def _is_continuation(response: Response, file: BinaryIO, start: int, validator: str) -> bool:
    """Test whether the response is the rest of the same file. This consumes the overlap."""
    byte_range, _, length = response.headers.get("Content-Range", "").partition("/")
    file.seek(start)
    return (
        response.status_code == HTTPStatus.PARTIAL_CONTENT
        and length.isdigit()
        and byte_range == f"bytes {start}-{int(length) - 1}"
        and validator in ("", _get_validator(response) or validator)
        and response.raw.read(OVERLAP_BYTES, decode_content=False) == file.read(OVERLAP_BYTES)
    )


def _get_validator(response: Response) -> str:
    """Get the value for If-Range: a strong ETag, or a date if there is no ETag at all."""
    etag = response.headers.get("ETag")
    if etag is None:
        return response.headers.get("Last-Modified", "")
    return etag if etag.startswith('"') else ""


def _decode_chunks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    decoder = GzipDecoder()
    yield from map(decoder.decode, chunks)
    decoder.check_complete()


def _write_chunks(chunks: Iterator[bytes], file: BinaryIO) -> Iterator[bytes]:
    for chunk in chunks:
        file.write(chunk)
        file.flush()
        yield chunk
