"""The limit, scores and audits at fixed spectators."""

import json

import numpy as np
import pytest
from helpers import assert_within_error, compute_discrete_jsd, compute_gaussian_jsd
from scipy import stats
from spectator import draw_events

import seplimit
from seplimit import InputError
from seplimit.analysis.audit.holdout import SearchValidationSplit
from seplimit.analysis.audit.sculpting import measure_sculpting
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.stats.binning import assign_bins, compute_bin_edges
from seplimit.stats.working_points import WorkingPoint

EVENT_COUNT = 4000


@pytest.fixture(scope="module")
def events():
    return draw_events("separation that varies with the mass", 0, EVENT_COUNT)


@pytest.fixture(scope="module")
def audit(events):
    """Audit an exact score, and a worse one that uses the mass. `scaled * scale` is the mass."""
    x = events.x
    rng = np.random.default_rng(1)
    scale = rng.uniform(1, 5, EVENT_COUNT)
    blurred = rng.normal(events.log_ratio, 2) - np.abs(x["mass"] - 90) / 5
    table = x.drop(columns="proxy").assign(scaled=rng.normal(x["mass"], 1) / scale, scale=scale)
    return seplimit.audit(
        table, events.y, {"exact": events.log_ratio, "blurred": blurred.to_numpy()},
        spectator="mass", background_efficiency=0.1, signal_efficiency=0.8, threads=1,
    )  # fmt: skip


@pytest.mark.parametrize(
    "case",
    ["a 1 GeV peak", "separation that varies with the mass", "a pure proxy", "two spectators",
     "a discrete spectator", "a partly undefined mass", "a blinded window", "negative weights"],
)  # fmt: skip
def test_score_jsd_matches_exact_conditional_jsd(case):
    x, y, options, _, expected = draw_events(case, 0, EVENT_COUNT)
    assert_within_error(seplimit.jsd_after(x.drop(columns="proxy"), y, **options), expected)


def test_reference_jsd_matches_quadrature():
    assert draw_events("a 10 GeV peak", 0).jsd == pytest.approx(compute_gaussian_jsd(1.2), abs=1e-4)


def test_spectator_as_score_has_no_information(events):
    mass = events.x["mass"].to_numpy()
    assert seplimit.jsd_after(mass, events.y).value > 0.3
    assert abs(seplimit.jsd_after(mass, events.y, spectator=mass).value) < 0.01


def test_proxy_and_signal_beyond_background_give_no_limit():
    rng = np.random.default_rng(0)
    y = np.arange(EVENT_COUNT) % 2 == 1
    mass = np.where(y, rng.uniform(0, 1.25, EVENT_COUNT), rng.beta(1, 1, EVENT_COUNT) ** 2)
    limit = seplimit.jsd_before(rng.normal(mass, 0.02), y, spectator=mass, threads=1)
    assert limit.value < 0.005
    assert limit.signal_without_background == pytest.approx(0.2, abs=0.03)
    assert limit.classifier.decision_function([0.5], spectator=np.array([0.5])).shape == (1,)
    with pytest.raises(InputError, match="needs 'spectator' too"):
        limit.classifier.decision_function([0.5])


def test_audit_matches_exact_conditional_jsd(audit, events):
    assert_within_error(audit.before, events.jsd)
    assert_within_error(audit.after, events.jsd)
    assert (audit.best, audit.spectators) == ("exact", ("mass",))
    assert audit.verdict not in {"room_left", "above_limit"}


def test_advice_is_for_score_with_room_and_avoids_proxies(audit):
    assert audit.advice_for == "blurred"
    assert audit.suggestions[0]["expression"] == "a"
    advice = [row["expression"] for row in audit.suggestions] + [
        row["cut"] for row in audit.regions
    ]
    assert not any("mass" in text or "scaled*scale" in text for text in advice)


def test_product_that_rebuilds_spectator_is_a_proxy(events):
    x = events.x.assign(log_mass=np.log(events.x["mass"]))[["a", "log_mass", "mass"]]
    prepared = PreparedSample(Sample.from_arrays(x, events.y, spectator="mass"), 0)
    split = SearchValidationSplit(prepared, events.log_ratio[prepared.source_rows])
    assert split.columns == [0]
    mass = prepared.sample.x[split.indices[split.search], 2]
    noise = np.random.default_rng(0).normal(size=len(mass))
    for values, expected in ((mass**2 * (1 + 0.05 * noise), True), (mass + 30 * noise, False)):
        bins = assign_bins(values, compute_bin_edges(values))
        assert split.is_proxy(bins, is_variable=False) is expected


def test_classifier_is_flat_in_held_out_and_new_events(audit, events):
    new = draw_events("separation that varies with the mass", 1, 20_000)
    scale = np.random.default_rng(2).uniform(1, 5, len(new.y))
    new_logits = audit.before.classifier.decision_function(
        new.x.assign(scaled=new.x["mass"] / scale, scale=scale)
    )
    for draw, logits in ((events, audit.held_out), (new, new_logits)):
        mass, logits = draw.x["mass"][~draw.y], logits[~draw.y]
        passes = logits > np.quantile(logits, 0.8)
        bins = np.searchsorted([65, 80, 100, 130], mass)
        # The map has seen 2,000 events, so each bin's efficiency has an error of about 0.02.
        np.testing.assert_allclose(np.bincount(bins, passes) / np.bincount(bins), 0.2, atol=0.06)


def test_sculpting_is_reported_for_each_classifier_and_point(audit):
    rows = {(row["classifier"], row["fixed"]): row for row in audit.sculpting}
    assert len(rows) == len(audit.sculpting) == 6
    assert rows["blurred", "background"]["background_efficiency"] == 0.1
    assert rows["blurred", "background"]["jsd"] > 0.1
    assert all(rows["seplimit", fixed]["jsd"] < 0.01 for fixed in ("signal", "background"))
    assert json.loads(json.dumps(audit.to_dict()))["sculpting"] == audit.sculpting
    for spectrum in audit.spectra:
        sums = [histogram[0].sum() for histogram in (spectrum.before, *spectrum.after.values())]
        assert sums == pytest.approx([1] * 4)


def test_sculpting_matches_exact_jsd():
    rng = np.random.default_rng(0)
    jets = rng.integers(2, size=20_000)
    scores = rng.normal(jets)
    sample = Sample.from_arrays(scores, np.arange(20_000) < 100, spectator={"jets": jets})
    [row], [spectrum] = measure_sculpting({"s": scores}, sample, [WorkingPoint("background", 0.5)])
    efficiencies = stats.norm.sf([0.5, -0.5])
    assert abs(row["jsd"] - compute_discrete_jsd(efficiencies, 1 - efficiencies)) < 3 * row["error"]
    assert spectrum.labels == ("0", "1")


def test_ksg_rejects_spectator(events):
    with pytest.raises(InputError, match="`spectator` needs weights"):
        seplimit.jsd_before(events.x, events.y, spectator="mass", method="ksg")
