"""Tables in each output format."""

import json

import pandas as pd

from seplimit.reporting.sections import Finding, Section
from seplimit.reporting.tables import ReportTable

ROWS = [{"name": "=1+1", "value": -0.25}, {"name": "η&m_{jj}", "value": 1.5}]


def test_table_escapes_text_but_not_numbers(tmp_path):
    paths = {suffix: tmp_path / f"table.{suffix}" for suffix in ("csv", "md", "tex")}
    ReportTable(pd.DataFrame(ROWS), ROWS).write("Caption", **paths)
    assert paths["csv"].read_text() == "name,value\n'=1+1,-0.25\nη&m_{jj},1.5\n"
    assert r"| η\&m\_{jj} | 1.5 |" in paths["md"].read_text()
    assert r"$\eta$\&m\_\{jj\} & 1.5 \\" in paths["tex"].read_text()


def test_table_dict_holds_unescaped_text():
    table = ReportTable(pd.DataFrame(ROWS), ROWS[1:], ["a | b"])
    expected = {"rows": [{"name": "η&m_{jj}", "value": "1.5"}], "notes": ["a | b"]}
    assert json.loads(json.dumps(table.to_dict())).items() >= expected.items()


def test_summary_and_sections_are_written_without_main_table(tmp_path):
    paths = {suffix: tmp_path / f"table.{suffix}" for suffix in ("csv", "md", "tex")}
    sections = [Section("Regions", findings=[Finding("Most", "a_1 < 2")]), Section("Yields", ROWS)]
    ReportTable(pd.DataFrame(), [], summary=["Done."], sections=sections).write("Title", **paths)
    expected = "Title\n\nDone.\n\nRegions\n\nMost: a_1 \\< 2\n\nYields\n\n| name | value |\n"
    assert paths["md"].read_text().startswith(expected)
    assert paths["tex"].read_text().count(r"\begin{tabular}") == 1
