"""Edge cases give the true JSD or a clear error in the library, the command and the workflow."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import (
    assert_within_error,
    compute_discrete_jsd,
    compute_gaussian_jsd,
    make_shifted_gaussians,
)
from scipy import stats
from workflow_runner import Workflow

import seplimit
from seplimit.utils.serialization import read_json

EVENT_COUNT = 2000
pytestmark = pytest.mark.xdist_group("inputs")


def make_table(x, y, **columns):
    return pd.DataFrame(x).assign(**columns, label=y.astype(int))


def generate_cases():
    """Yield the name, the synthetic events and the true JSD of each case."""
    rng = np.random.default_rng(1)
    x, y = make_shifted_gaussians(EVENT_COUNT, [1.5])
    plain = make_table(x, y)
    true_jsd = compute_gaussian_jsd(1.5)
    yield "plain", plain, true_jsd
    yield "constant", make_table({"c": np.ones(EVENT_COUNT)}, np.arange(EVENT_COUNT) < 40), 0
    yield "beside_constant", plain.assign(c=7.0), true_jsd
    yield "duplicate_column", plain.assign(copy=x["x1"]), true_jsd
    yield "units", plain.assign(x1=np.exp(3 * x["x1"]) * 1e-12), true_jsd
    yield "sorted", plain.sort_values("label"), true_jsd
    yield "noise", make_table(*make_shifted_gaussians(EVENT_COUNT, [0, 0, 0])), 0
    yield (
        "resampled_noise",
        make_table(*make_shifted_gaussians(500, [0, 0])).sample(
            EVENT_COUNT, replace=True, random_state=0
        ),
        0,
    )

    flag = rng.random(EVENT_COUNT) < np.where(y, 0.8, 0.3)
    for name, dtype in (("boolean", bool), ("integer", int), ("integral_floats", float)):
        yield (
            name,
            make_table({"flag": flag.astype(dtype)}, y),
            compute_discrete_jsd([0.8, 0.2], [0.3, 0.7]),
        )
    for name, missing_value in (("nan", np.nan), ("sentinel", -999)):
        column = np.where(flag, rng.normal(size=EVENT_COUNT), missing_value)
        yield name, make_table({"m": column}, y), compute_discrete_jsd([0.8, 0.2], [0.3, 0.7])

    edges = np.r_[-np.inf, np.arange(0.05, 8, 0.1), np.inf]
    bins = (np.diff(stats.norm.cdf(edges, mean)) for mean in (1.5, 0))
    yield (
        "rounded_and_clipped",
        make_table(x.round(1).clip(lower=0), y),
        compute_discrete_jsd(*bins),
    )

    yield "rare", make_table(*make_shifted_gaussians(5000, [1.5], signal_fraction=0.06)), true_jsd
    yield (
        "very_rare",
        make_table(*make_shifted_gaussians(12_000, [1.5], signal_fraction=0.005)),
        true_jsd,
    )

    wide = rng.normal(0.75, 2, 2 * EVENT_COUNT)  # the classes differ only in their weights
    tiled_y = np.tile(y, 2)
    ratio = stats.norm.pdf(wide, 1.5 * tiled_y) / stats.norm.pdf(wide, 0.75, 2)
    yield (
        "weights",
        make_table({"x1": wide}, tiled_y, weight=ratio * np.where(tiled_y, 1e-3, 50)),
        true_jsd,
    )
    sign = rng.choice([0, 1, -1], 2 * EVENT_COUNT, p=[0.8, 0.1, 0.1])  # the signed events cancel
    mixed = rng.normal(1.5 * np.where(sign, ~tiled_y, tiled_y))
    yield (
        "negative_weights",
        make_table({"x1": mixed}, tiled_y, weight=np.where(sign, sign, 1)),
        true_jsd,
    )


CASES = {name: events for name, events, _ in generate_cases()}
TRUE_JSDS = {name: true_jsd for name, _, true_jsd in generate_cases()}
CASES["wide_and_few"] = make_table(*make_shifted_gaussians(200, [0.3] * 32))
CASES["one_class"] = CASES["plain"].assign(label=1)
CASES["one_event"] = CASES["plain"].assign(label=(np.arange(EVENT_COUNT) == 0) * 1)
CASES["negative_sum"] = CASES["plain"].assign(weight=1 - 2 * CASES["plain"]["label"])
EXPECTED_ERRORS = {
    "one_class": "found 2,000 signal and 0 background events; each class needs at least 10",
    "one_event": "found 1 signal and 1,999 background events; each class needs at least 10",
    "negative_sum": "the signal weights sum to -1000",
}
EXPECTED_SELECTIONS = {"duplicate_column": ["x1"], "noise": []}


@pytest.fixture(scope="module")
def case_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cases")
    for name, events in CASES.items():
        events.to_csv(directory / f"{name}.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def workflow_output(case_directory):
    """Run the workflow once for all cases, and return its output."""
    datasets = {
        name: {"path": f"{name}.csv", "weight": "weight" if "weight" in events else None}
        for name, events in CASES.items()
    }
    studies = {name: {"dataset": name, "select": name in EXPECTED_SELECTIONS} for name in CASES}
    targets = [f"results/cases/studies/{name}/limits/1-1.json" for name in CASES]
    targets += [f"results/cases/tables/select_{name}.json" for name in EXPECTED_SELECTIONS]
    workflow = Workflow(case_directory, {"run": "cases", "datasets": datasets, "studies": studies})
    return workflow.run(*targets, "--keep-going", cores=2, fails=True)


@pytest.fixture(params=["library", "command", "workflow"])
def analyze_case(request, case_directory, run_command, run_failing_command):
    """Return a function that gives the limit or selection of a case, or else its error message."""

    def run_in_library(name, analysis="limit"):
        x = CASES[name].drop(columns=["label", "weight"], errors="ignore")
        function = seplimit.jsd_before if analysis == "limit" else seplimit.select
        try:
            return function(x, CASES[name]["label"], weights=CASES[name].get("weight"))
        except seplimit.InputError as error:
            return str(error)

    def run_in_command(name, analysis="limit"):
        arguments = [analysis, case_directory / f"{name}.csv", "--label=label"]
        arguments += ["--weight=weight"] * ("weight" in CASES[name])
        if name in EXPECTED_ERRORS:
            return run_failing_command(*arguments)
        return SimpleNamespace(**run_command(*arguments))

    def run_in_workflow(name, analysis="limit"):
        lines = request.getfixturevalue("workflow_output").splitlines()
        results = case_directory / "results/cases"
        if name in EXPECTED_ERRORS:
            return next(line for line in lines if f"Error in split {name}:" in line)
        if analysis == "select":
            return SimpleNamespace(**read_json(results / f"tables/select_{name}.json"))
        [row] = read_json(results / f"studies/{name}/limits/1-1.json")["rows"]
        return SimpleNamespace(value=row["limit"], **row)

    runners = {"library": run_in_library, "command": run_in_command, "workflow": run_in_workflow}
    return runners[request.param]


@pytest.mark.parametrize("name", TRUE_JSDS)
def test_limit_matches_true_jsd(analyze_case, name):
    result = analyze_case(name)
    assert_within_error(result, TRUE_JSDS[name])
    assert result.error < (0.08 if "rare" in name else 0.03)


def test_limit_is_invariant_to_redundant_columns_and_dtypes(analyze_case):
    assert (
        len(
            {
                analyze_case(name).value
                for name in ("plain", "beside_constant", "duplicate_column", "units")
            }
        )
        == 1
    )
    assert (
        len({analyze_case(name).value for name in ("boolean", "integer", "integral_floats")}) == 1
    )


def test_small_wide_sample_is_not_converged(analyze_case):
    assert analyze_case("wide_and_few").converged is False


@pytest.mark.parametrize("name", EXPECTED_ERRORS)
def test_error_names_cause(analyze_case, name):
    assert EXPECTED_ERRORS[name] in analyze_case(name)


@pytest.mark.parametrize("name", EXPECTED_SELECTIONS)
def test_selection_omits_duplicates_and_noise(analyze_case, name):
    assert analyze_case(name, "select").selected == EXPECTED_SELECTIONS[name]


@pytest.mark.parametrize("method", ["auto", "ksg"])
def test_limit_is_independent_of_container(method):
    x, y = make_shifted_gaussians(300, [1])
    containers = (x, x, x["x1"], x["x1"].to_numpy(), x.to_numpy(), x["x1"].tolist())
    assert (
        len(
            {
                seplimit.jsd_before(container, y[:, None], method=method).value
                for container in containers
            }
        )
        == 1
    )
    assert seplimit.jsd_before(np.ones(300), np.arange(300) < 10, method=method).value == 0
