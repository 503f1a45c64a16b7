"""What the base class gives every result."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import make_shifted_gaussians

import seplimit

SIGNATURE_SCRIPT = """
import inspect, sys, seplimit
for name in ("Audit", "Limit", "Scan", "Selection", "Comparison"):
    for _, method in inspect.getmembers(getattr(seplimit, name), inspect.isfunction):
        inspect.signature(method)
print(inspect.signature(seplimit.Audit.plot), "matplotlib" in sys.modules)
"""


def test_signatures_do_not_need_matplotlib():
    output = subprocess.check_output([sys.executable, "-c", SIGNATURE_SCRIPT], text=True)
    assert output.endswith("-> Axes False\n")


def test_note_appears_once_in_each_format():
    x, y = make_shifted_gaussians(200, [1, 1])
    x["x1"] = np.where(y, x["x1"].round(1), x["x1"])
    for result in (seplimit.jsd_before(x, y), seplimit.audit(x, y, "x2")):
        [note] = result.to_dict()["notes"]
        assert "x1" in note
        assert str(result).count(note) == 1
        assert result._repr_html_().replace("&#39;", "'").count(note) == 1
    assert seplimit.jsd_after(x["x1"], y).notes == [note]


@pytest.mark.parametrize(
    ("high", "ending"),
    [(0.457, "at most 0.117 bit is left."), (1.0, "no upper bound on what is left.")],
)
def test_limit_leads_with_reached_and_left(high, ending):
    limit = seplimit.Limit(0.359, 0.004, 1000, low=0.321, high=high, floor=0.34, converged=False)
    headline, estimate, *_ = str(limit).splitlines()
    assert headline.startswith("A classifier reached 0.340 bit, and ")
    assert headline.endswith(ending)
    assert headline == limit.to_dict()["summary"]
    assert "0.359 ± 0.004 bit (95% interval: 0.321 " in estimate
