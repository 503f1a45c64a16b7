"""The tables of an audit."""

from seplimit.analysis.audit.tables import (
    build_background_sections,
    build_sculpting_sections,
    format_yield_table,
)


def test_background_table_merges_smallest_shares():
    common = {"classifier": "file", "fixed": "signal", "at": 0.5, "rejection": None}
    rows = [common | {"file": f"{index}.root", "share": index / 45} for index in range(10)]
    [section] = build_background_sections([row | {"by": "file"} for row in rows], best="file")
    assert section.rows[0] == {"file": "9.root", "file ": "none passes", "its share": "20%"}
    assert section.rows[8:] == [{"file": "2 more", "file ": "", "its share": "2%"}]


def test_background_table_omits_rejection_of_one_event():
    common = {"by": "label", "classifier": "bdt", "fixed": "signal", "at": 0.5, "share": 0.5}
    rows = [
        common | {"file": "top", "rejection": 3068, "rejection_error": 3067},
        common | {"file": "qcd", "rejection": 100, "rejection_error": 20},
    ]
    [section] = build_background_sections(rows, best="bdt")
    cells = {row["label"]: row["bdt"] for row in section.rows}
    assert cells == {"top": "too few pass", "qcd": "100 ± 20"}


def test_sculpting_table_keeps_columns_of_unmeasured_points():
    common = {"spectator": "mass", "fixed": "signal", "jsd": 0.1, "error": 0.01}
    keys = [("bdt", 0.5), ("seplimit", 0.5), ("seplimit", 0.1)]
    [section] = build_sculpting_sections([common | {"classifier": c, "at": at} for c, at in keys])
    assert [*section.rows[0]] == [*section.rows[1]] == ["efficiency", "bdt", "seplimit"]
    assert [*section.rows[1].values()] == ["10% signal", "too few pass", "0.100 ± 0.010"]


def test_yield_table_merges_many_files():
    common = {
        "sample": "background",
        "events": 2,
        "sum_of_weights": 4,
        "sum_of_squared_weights": 10,
    }
    [row] = format_yield_table([common | {"file": f"{index}.root"} for index in range(20)])
    assert list(row.values()) == ["background", "20 files", "40", "80", "32"]
