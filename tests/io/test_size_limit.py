"""A read that cannot fit in memory is refused early, with the remedy."""

import gzip
import resource

import pytest

from seplimit import InputError, read_events
from seplimit.io import reader
from seplimit.io.formats import csv
from seplimit.io.size_limit import check_read_size, get_memory_limit


@pytest.mark.parametrize(
    "rows", [b"1.5,0\n2.5,1\n" * 50_000, b"0,0\n" * 99_999 + b"1,1\n"], ids=len
)
def test_refusal_precedes_end_of_file(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(reader, "get_memory_limit", lambda: 1e6)
    monkeypatch.setattr(csv, "BLOCK_BYTES", 1 << 14)
    path = tmp_path / "events.csv.gz"
    path.write_bytes(gzip.compress(b"x,y\n" + rows))
    with pytest.raises(InputError, match=r"at least 1?\d,\d{3} events, .* `events=1000000`"):
        read_events(path, label="y")
    assert len(read_events(path, label="y", variables="x", signal_label=0, events=50).x) == 50


def test_failed_allocation_names_events(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "concatenate_batches", lambda _: bytearray(1 << 62))
    (tmp_path / "events.csv").write_text("x,y\n1.5,0\n")
    with pytest.raises(InputError, match=r"do not fit in memory; .* `events="):
        read_events(tmp_path / "events.csv", label="y")


def test_event_count_has_maximum():
    with pytest.raises(InputError, match=r"200,000,000 events exceed .* `events="):
        check_read_size(200_000_000)


def test_memory_limit_follows_ulimit(monkeypatch):
    assert get_memory_limit() > 1e8
    monkeypatch.setattr(resource, "getrlimit", lambda _: (10**8, -1))
    assert get_memory_limit() == 1e8
