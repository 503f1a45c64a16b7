"""The run page, rendered from synthetic measurements of the studies that `only` selects."""

import pytest
from run_pages import (
    FIRST_STEP_NOTE,
    KSG_NOTE,
    LIMIT_NOTE,
    VARIABLE_NOTE,
    add_local_study,
    load_default_config,
    render_placeholder_run,
)

from seplimit.paper.claim_checks import CLAIMS
from seplimit.pipeline.outputs import COMPARISON_CAPTION


@pytest.fixture
def render_page(tmp_path):
    def render(only, **local_study):
        config = load_default_config()
        for name in ("higgs", "susy"):
            config["datasets"][name] = {"generator": f"{name}_stand_in", "events": 1000}
        add_local_study(config, tmp_path, **local_study)
        return render_placeholder_run(tmp_path, config | {"only": only})

    return render


@pytest.mark.parametrize(
    ("only", "present", "absent"),
    [
        (["local"], "Your studies", "The paper's"),
        (["susy_low"], "Table III.", "Table II."),
        (["higgs_high"], "Table II.", "Table III."),
        (["higgs_low"], "never exceeds", "Table II."),
        (["gaussian_undertrained"], "Undertraining shows", "Your studies"),
        (["hzz"], "The lecture's example", "The paper's claims"),
    ],
)
def test_page_shows_selected_studies_only(render_page, only, present, absent):
    html = render_page(only)
    assert present in html
    assert absent not in html


def test_page_shows_each_note_once_as_text(render_page):
    html = render_page(["local"])
    for note in ("&lt;b&gt;a&lt;/b&gt;", LIMIT_NOTE, FIRST_STEP_NOTE, VARIABLE_NOTE, KSG_NOTE):
        assert html.count(note) == 1


def test_page_refers_to_csv_for_notes_of_earlier_steps(render_page):
    html = render_page(["local"], prefixes=True)
    assert html.count(LIMIT_NOTE) == 1
    assert FIRST_STEP_NOTE not in html
    assert "earlier steps are in limits.csv" in html


def test_page_has_every_claim_and_each_caption_once(render_page):
    html = render_page(["higgs_high"]).replace("&#39;", "'")
    assert [html.count(claim.statement) for claim in CLAIMS] == [1] * len(CLAIMS)
    assert html.count(f"{COMPARISON_CAPTION}\n") + html.count(f"{COMPARISON_CAPTION}<") == 1


def test_surrogate_warning_stays_beside_local_events(render_page):
    html = render_page(["higgs_low", "local"])
    assert "What stands in for HIGGS is not the UCI simulations" in html
    assert "CC BY" not in html
