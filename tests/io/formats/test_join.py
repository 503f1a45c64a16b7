"""Row-by-row joins, and the friends and aliases of a TTree."""

from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seplimit import InputError
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.formats.join import join_tables
from seplimit.io.formats.root_links import (
    add_aliases,
    align_by_index,
    find_index_keys,
    locate_friend,
)
from seplimit.io.remote import RemoteFile
from seplimit.io.table_source import ENTRY_COLUMN, TableSource


def make_table(name, columns, batch_size=2, row_count=None):
    def read_batches(names):
        for batch in pa.table(columns).select(names).to_batches(batch_size):
            yield pa.table(batch)

    return TableSource(name, list(columns), read_batches, row_count=row_count)


def read_columns(table, *names):
    return pa.concat_tables(table.read_batches(list(map(table.resolve_column, names)))).to_pydict()


@given(st.integers(1, 9), st.integers(1, 9))
def test_join_is_independent_of_batch_sizes(main_size, friend_size):
    main = make_table("main", {"a": range(8)}, main_size)
    table = join_tables(main, make_table("friend", {"b": range(10, 18)}, friend_size), "f")
    assert read_columns(table, "a", "f.b") == {"a": [*range(8)], "b": [*range(10, 18)]}


def test_main_table_shadows_friend():
    table = join_tables(make_table("main", {"a": [1]}), make_table("friend", {"a": [2]}), "f")
    assert table.column_names == ["a"]
    assert read_columns(table, "a", "f.a") == {"a": [1], "f.a": [2]}


@pytest.mark.parametrize("names", ["ab", "b"])
@pytest.mark.parametrize("length", [2, 9])
@pytest.mark.parametrize("is_known", [False, True])
def test_unequal_lengths_are_rejected(names, length, is_known):
    main = make_table("main", {"a": range(4)}, row_count=4)
    friend = make_table("other", {"b": range(length)}, row_count=length if is_known else None)
    with pytest.raises(InputError, match=f"main has 4 rows, but its friend other has {length};"):
        read_columns(join_tables(main, friend, "f"), *names)


def test_indexed_friend_is_matched_by_keys():
    main = make_table("main", {"run": [1, 1, 2], "event": [5, 6, 5]})
    friend = make_table("friend", {"run": [2, 1], "event": [5, 5], "bdt": [0.2, 0.1]})
    table = join_tables(main, align_by_index(main, friend, ["run", "event"]), "f")
    assert read_columns(table, "bdt") == {"bdt": [0.1, None, 0.2]}


def test_index_keys_are_parsed():
    record = b"\xff\xff\xff\xffTTreeIndex\0@\0\0\x20\0\x02@\0\0\x02\0\x01\x03run\x05event"
    assert find_index_keys(record) == ["run", "event"]
    assert find_index_keys(b"a branch named TTreeIndex\0") == []


def test_aliases_name_branches_records_and_expressions():
    aliases = {"mu": "Muon", "pt2": "mu.pt*2", "pt4": "pt2*2", "x": "Muon.pt", "loop": "loop+1"}
    table = add_aliases(make_table("main", {"Muon.pt": [3.0], "x": [1.0]}), aliases)
    batch = pa.table({"Muon.pt": [3.0], "x": [1.0], ENTRY_COLUMN: [0]})
    assert ColumnExpression("pt4+x", table, "variable").evaluate(batch).to_pylist() == [13]
    assert ColumnExpression("pt4", table, "score").column_names == ["Muon.pt"]
    with pytest.raises(InputError, match="'loop'"):
        ColumnExpression("loop", table, "variable")


def test_friend_is_found_beside_its_tree(tmp_path):
    (tmp_path / "friend.root").touch()
    for name in ("friend.root", "/moved/friend.root"):
        assert locate_friend(name, tmp_path / "main.root") == tmp_path / "friend.root"
        remote_friend = locate_friend(name, RemoteFile("http://127.0.0.1/a/main.root"))
        assert remote_friend == RemoteFile("http://127.0.0.1/a/friend.root")
    with pytest.raises(InputError, match="is on another server"):
        locate_friend("http://127.0.0.1/friend.root", Path("main.root"))
