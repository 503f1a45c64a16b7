"""The outputs that the results of all analyses share."""

import json
from functools import partial

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from matplotlib import pyplot

from seplimit import audit, compare, jsd_before, scan, select


@pytest.mark.parametrize(
    ("analysis", "get_value"),
    [
        (jsd_before, lambda result: result.value),
        (partial(jsd_before, method="ksg"), lambda result: result.value),
        (scan, lambda result: result.rows[-1]["value"]),
        (select, lambda result: result.reached),
        (partial(audit, score="η"), lambda result: result.before.value),
        (partial(compare, methods=["rgs"]), lambda result: result.rows[0]["jsd_after"]),
    ],
    ids=["limit", "ksg", "scan", "select", "audit", "compare"],
)
def test_result_has_text_frame_json_html_and_plot(analysis, get_value):
    x, y = make_shifted_gaussians(300, [2, 1])
    result = analysis(x.set_axis([r"$\bad{$", "η"], axis=1), y)
    value = get_value(result)
    html = result._repr_html_()
    assert f"{value:.3f}" in str(result)
    assert f"{value:.3f}" in html and "<svg" in html and "<html" not in html
    assert str(value) in json.dumps(result.to_dict(), allow_nan=False)
    assert len(result.to_frame())
    axes = result.plot()
    axes.figure.canvas.draw()
    assert axes.has_data()
    pyplot.close(axes.figure)


@pytest.mark.parametrize("analysis", [jsd_before, scan, select])
def test_notes_name_dropped_columns(analysis):
    x, y = make_shifted_gaussians(100, [2])
    assert analysis(x.assign(run=7, scaled=-2 * x["x1"]), y).notes == [
        "Left out as constant: 'run'.",
        "Left out as a monotonic function of another column: 'scaled' (of 'x1').",
    ]


def test_limit_names_leaking_columns():
    x, y = make_shifted_gaussians(600, [2])
    x, y = x.iloc[np.argsort(y)], np.sort(y)
    limit = jsd_before(x.assign(event=range(600), truth=y, w=np.where(y, 0.1, 3)), y)
    assert limit.giveaways == ("event", "truth", "w")
    assert "'event'" in limit.warnings()[0]
