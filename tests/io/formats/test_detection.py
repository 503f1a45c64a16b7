"""Detection of formats and compressions, and errors for corrupt files."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from compression import zstd

import numpy as np
import pytest
import uproot
from helpers import make_shifted_gaussians

from seplimit import InputError, read_events

X, Y = make_shifted_gaussians(300, [1, 2])
X = X.round(5)
TABLE = X.assign(label=Y.astype(int))
CSV_TEXT = TABLE.to_csv(index=False)


def assert_events_match(events):
    np.testing.assert_array_equal(events.x, X)
    np.testing.assert_array_equal(events.y, Y)


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="events.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_formats_read_identically(write_file, tmp_path):
    TABLE.to_parquet(tmp_path / "events.parquet")
    with uproot.recreate(tmp_path / "events.root") as file:
        file.mktree("tree", {name: column.to_numpy() for name, column in TABLE.items()})
    with zipfile.ZipFile(tmp_path / "events.zip", "w") as archive:
        archive.write(
            write_file(gzip.compress(CSV_TEXT.encode()), "events.csv.gz"), "events.csv.gz"
        )
    for suffix in ("parquet", "root", "root:tree", "csv.gz", "zip"):
        assert_events_match(read_events(tmp_path / f"events.{suffix}", label="label"))


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, bytes]
)
def test_format_is_detected_by_magic_number(write_file, compress):
    assert_events_match(
        read_events(write_file(compress(CSV_TEXT.encode()), "events.parquet"), label="label")
    )
    assert_events_match(read_events(write_file(TABLE.to_parquet(), "events.csv.gz"), label="label"))


@pytest.mark.parametrize("name", ["events.csv.gz", "events.parquet", "events.zip"])
def test_truncated_file_is_rejected(write_file, name):
    file = write_file("", name)
    TABLE.to_parquet(file) if "parquet" in name else TABLE.to_csv(file, index=False)
    with pytest.raises(InputError, match=f"{name} is corrupt or truncated"):
        read_events(write_file(file.read_bytes()[:-200], name), label="label")


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, zstd.compress])
def test_corrupt_compressed_file_is_named(write_file, compress):
    content = compress(CSV_TEXT.encode())
    for corrupt in (content[:-200], content[:12] + bytes(50) + content[62:]):
        with pytest.raises(InputError, match=r"events\.csv is corrupt or truncated"):
            read_events(write_file(corrupt), label="label")


def test_tar_archive_is_named(write_file, tmp_path):
    with tarfile.open(tmp_path / "events.tgz", "w:gz") as archive:
        archive.add(write_file(CSV_TEXT))
    with pytest.raises(InputError, match=r"events\.tgz is a tar archive; extract"):
        read_events(tmp_path / "events.tgz", label="label")


def test_unsupported_zip_method_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "events.zip", "w") as archive:
        archive.writestr("events.csv", CSV_TEXT)
        archive.getinfo("events.csv").compress_type = 9  # Deflate64
    with pytest.raises(InputError, match=r"cannot decompress .*events\.zip .*not supported"):
        read_events(tmp_path / "events.zip", label="label")
