"""Downloads from a faulty server on loopback, and the cache."""

import gzip
import hashlib
import zlib
from compression import zstd

import numpy as np
import pytest
from server import Resource, Server

from seplimit import InputError
from seplimit.io import download
from seplimit.pipeline.dataset import DatasetConfig
from seplimit.pipeline.ingestion import convert_dataset

TEXT = "".join(f"{i % 2},{x}\n" for i, x in enumerate(np.random.default_rng(0).random(100_000)))
GZIP_BODY = gzip.compress(TEXT.encode(), 1)
SHA256 = hashlib.sha256(GZIP_BODY).hexdigest()
PLAIN_BODY = TEXT.encode()[:40_000].rpartition(b"\n")[0] + b"\n"


@pytest.fixture
def fetch_file(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "RETRY_DELAY_SECONDS", 0)

    def fetch(*urls, sha256=SHA256, row_count=None):
        return download.fetch_file(urls, sha256, row_count, tmp_path)

    return fetch


@pytest.mark.parametrize("supports_ranges", [True, False])
@pytest.mark.parametrize("sends_length", [True, False])
def test_truncated_download_resumes(server, fetch_file, supports_ranges, sends_length):
    url = server.url(
        "/a.csv.gz",
        GZIP_BODY,
        supports_ranges=supports_ranges,
        sends_length=sends_length,
        truncate_at=[300_000, 700_000],
    )
    assert fetch_file(url).read_bytes() == GZIP_BODY
    assert len(server.requests) == 3 and server.requests[-1][1]


@pytest.mark.parametrize("header", ["ETag", "Last-Modified", "Via"])
@pytest.mark.parametrize("honors_if_range", [True, False])
def test_changed_file_is_not_spliced(server, fetch_file, header, honors_if_range):
    """Only the first and last bytes change. Via is not a validator."""
    new_body = b"1" + TEXT.encode()[1:-2] + b"00\n"
    new_version = Resource(new_body, headers={header: '"2"'}, honors_if_range=honors_if_range)
    options = {"truncate_at": [600_000], "headers": {header: '"1"'}, "next_version": new_version}
    url = server.url("/a.csv", TEXT.encode(), **options)
    assert fetch_file(url, sha256=None).read_bytes() == new_body


@pytest.mark.parametrize(
    "old_body", [GZIP_BODY[::-1], b"other" + GZIP_BODY[5:]], ids=["all", "start"]
)
def test_stale_partial_file_is_replaced(server, fetch_file, old_body):
    url = server.url("/a.bin", old_body, truncate_at=[600_000], next_version=Resource(GZIP_BODY))
    assert fetch_file(url).read_bytes() == GZIP_BODY


def test_wrong_content_range_is_rejected(server, fetch_file):
    body = b"0,0\n" * 225_000
    url = server.url("/a.csv", body, truncate_at=[600_000], range_offset=8, headers={"ETag": '"1"'})
    assert fetch_file(url, sha256=None).read_bytes() == body


def test_repeated_disconnects_without_ranges_are_retried(server, fetch_file):
    url = server.url("/a.csv.gz", GZIP_BODY, supports_ranges=False, truncate_at=[300_000] * 6)
    assert fetch_file(url).read_bytes() == GZIP_BODY


def test_http_error_keeps_partial_file(server, fetch_file):
    url = server.url("/a.csv.gz", GZIP_BODY, truncate_at=[800_000], error_statuses={2: 403, 3: 403})
    with pytest.raises(InputError, match="HTTP 403"):
        fetch_file(url)
    assert fetch_file(url).read_bytes() == GZIP_BODY
    assert server.sent_byte_count < 1.3 * len(GZIP_BODY)


def test_retry_after_is_honored(server, fetch_file, monkeypatch):
    delays = []
    monkeypatch.setattr(download.time, "sleep", delays.append)
    options = {"error_statuses": {1: 503, 2: 429}, "headers": {"Retry-After": "7"}}
    fetch_file(server.url("/a.csv.gz", GZIP_BODY, **options))
    assert delays == [7, 7]
    options = {"error_statuses": {4: 503}, "headers": {"Retry-After": "3600"}}
    with pytest.raises(InputError, match="again in 60 minutes"):
        fetch_file(server.url("/b.csv.gz", GZIP_BODY, **options))


@pytest.mark.parametrize(
    ("name", "encoding", "body", "expected"),
    [
        ("a.csv", "gzip", GZIP_BODY, TEXT.encode()),
        ("a.csv", "deflate", zlib.compress(TEXT.encode(), 1), TEXT.encode()),
        ("a.csv.gz", "gzip", GZIP_BODY, GZIP_BODY),
        ("a.csv.gz", "gzip", gzip.compress(GZIP_BODY, 1), GZIP_BODY),
    ],
    ids=range(4),
)
def test_content_encoding_is_decoded(server, fetch_file, name, encoding, body, expected):
    headers = {"Content-Encoding": encoding, "ETag": '"1"'}
    url = server.url(f"/{name}", body, headers=headers, truncate_at=[600_000], sends_length=False)
    assert fetch_file(url, sha256=None).read_bytes() == expected


def test_cached_file_is_reused(server, fetch_file):
    url = server.url("/a.csv.gz", GZIP_BODY)
    assert fetch_file(url) == fetch_file(url) == fetch_file(url, sha256=None, row_count=10)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (None, "HTTP 404"),
        (b"<!DOCTYPE html><p>We have moved", "HTML page"),
        (gzip.compress(b"0,1\n"), "checksum"),
        (GZIP_BODY[:500_000], "truncated"),
        (GZIP_BODY[:9000] + bytes(100) + GZIP_BODY[9100:], "corrupt"),
    ],
    ids=range(5),
)
def test_invalid_response_falls_back_to_mirror(server, fetch_file, body, message):
    bad_url = server.url("/a.csv.gz", body, supports_ranges=False)
    with pytest.raises(InputError, match=f"{bad_url}: .*{message}"):
        fetch_file(bad_url)
    assert fetch_file(bad_url, server.url("/mirror/a.csv.gz", GZIP_BODY)).read_bytes() == GZIP_BODY


def test_connection_error_names_both_remedies(fetch_file):
    with Server() as stopped_server:
        url = stopped_server.url("/a.csv.gz")
    with pytest.raises(InputError, match=f"{url}: no connection.*path.*make demo"):
        fetch_file(url)


def test_download_stops_at_row_count(server, fetch_file):
    url = server.url("/a.csv.gz", GZIP_BODY * 50)
    path = fetch_file(url, sha256=None, row_count=1000)
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    assert lines[:1000] == TEXT.splitlines()[:1000]
    assert server.sent_byte_count < 25 * len(GZIP_BODY)
    longer_head = gzip.decompress(fetch_file(url, sha256=None, row_count=5000).read_bytes())
    assert longer_head.count(b"\n") >= 5000


def test_short_download_is_rejected(server, fetch_file, tmp_path):
    url = server.url("/a.csv.gz", GZIP_BODY)
    dataset = DatasetConfig(urls=[url], columns=["label", "x"], events=100_001)
    with pytest.raises(InputError, match=r"a\.csv\.gz has 100,000 events"):
        convert_dataset(dataset, tmp_path / "events.parquet", download_path=fetch_file(url))
    assert not list(tmp_path.glob("*.parquet"))


def list_cached_files(directory):
    return [*directory.glob("*/whole-*"), *directory.glob("*/first-*")]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        *[(status, PLAIN_BODY, f"HTTP {status}") for status in (201, 202, 206, 300)],
        (204, b"", "HTTP 204"),
        (200, b"", "is empty"),
        (200, b"\n\n", "has no events"),
        (200, b"\xef\xbb\xbf\r\n<!DOCTYPE html>\n<p>Log in", "HTML page"),
        (200, b"<!-- portal -->\n<html>", "HTML page"),
        (200, b"<?xml version='1.0'?>\n<Error>", "HTML page"),
        (200, "<html>\n<p>Log in".encode("utf-16"), "the response"),
        (200, b'{"error": "quota"}', "is JSON"),
        (200, b"Too many users.\nPlease try again later.\n", "the response"),
    ],
    ids=range(13),
)
def test_response_without_data_is_not_cached(server, fetch_file, tmp_path, status, body, message):
    url = server.url("/a.csv", body, status=status)
    with pytest.raises(InputError, match=message):
        fetch_file(url, sha256=None)
    assert not list_cached_files(tmp_path)
    assert fetch_file(server.url("/a.csv", PLAIN_BODY), sha256=None).read_bytes() == PLAIN_BODY


@pytest.mark.parametrize(
    "content", [b"", b"Accepted", b"\xef\xbb\xbf<html>", PLAIN_BODY + b"1"], ids=len
)
def test_unparsable_cached_file_is_fetched_again(server, fetch_file, tmp_path, content):
    url = server.url("/a.csv", PLAIN_BODY)
    path = fetch_file(url, sha256=None)
    path.unlink()
    path.with_name(f"whole-{hashlib.sha256(content).hexdigest()}-a.csv").write_bytes(content)
    assert download.find_cached_file([url], None, None, tmp_path) is None
    assert fetch_file(url, sha256=None).read_bytes() == PLAIN_BODY
    assert list_cached_files(tmp_path) == [path]
    assert download.find_cached_file([url], None, None, tmp_path) == path


def test_modified_cached_file_is_fetched_again(server, fetch_file):
    url = server.url("/a.csv.gz", GZIP_BODY)
    fetch_file(url).write_bytes(gzip.compress(PLAIN_BODY))
    assert fetch_file(url).read_bytes() == GZIP_BODY


def test_late_parse_error_evicts_cached_file(server, fetch_file, tmp_path, monkeypatch):
    monkeypatch.setattr("seplimit.io.formats.csv.BLOCK_BYTES", 10_000)
    table = download.open_download(
        fetch_file(server.url("/a.csv", PLAIN_BODY + b"1"), sha256=None), None
    )
    with pytest.raises(InputError, match=r"has 1 fields.*download the file again"):
        list(table.read_batches(table.column_names))
    assert not list_cached_files(tmp_path)


def test_wrong_column_count_keeps_cached_file(server, fetch_file):
    path = fetch_file(server.url("/a.csv", PLAIN_BODY), sha256=None)
    with pytest.raises(InputError, match="has 2 columns, not 3"):
        download.open_download(path, ["label", "x", "z"])
    assert path.exists()


def test_weak_etag_restarts_download(server, fetch_file):
    headers = {"ETag": 'W/"1"', "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
    url = server.url("/a.csv", TEXT.encode(), truncate_at=[600_000], headers=headers)
    assert fetch_file(url, sha256=None).read_text() == TEXT
    assert server.requests == [("/a.csv", None)] * 2


def test_redirect_loop_is_not_retried(server, fetch_file):
    url = server.url("/a.csv", b"", status=302, headers={"Location": "/a.csv"})
    with pytest.raises(InputError, match="redirects"):
        fetch_file(url)
    assert len(server.requests) == 11


@pytest.mark.parametrize(
    ("name", "body", "headers"),
    [
        ("a.csv.gz", gzip.compress(PLAIN_BODY) + bytes(600_000), {}),
        (
            "a.csv.gz",
            gzip.compress(PLAIN_BODY[:999]) + bytes(9) + gzip.compress(PLAIN_BODY[999:]),
            {},
        ),
        ("a.csv.zst", zstd.compress(PLAIN_BODY), {}),
        ("a.csv.zst", zstd.compress(PLAIN_BODY), {"Content-Encoding": "zstd"}),
    ],
    ids=["padded gzip", "padded members", "zstd", "zstd encoding"],
)
def test_compressed_download_is_read(server, fetch_file, name, body, headers):
    path = fetch_file(server.url(f"/{name}", body, headers=headers), sha256=None)
    batches = download.open_download(path, ["label", "x"]).read_batches(["x"])
    expected = [float(line.split(b",")[1]) for line in PLAIN_BODY.splitlines()]
    assert [value for batch in batches for value in batch["x"].to_pylist()] == expected
