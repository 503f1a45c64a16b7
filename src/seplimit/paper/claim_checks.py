"""The paper's claims, and the test of each on one study. docs/paper.md states the rules."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from seplimit.paper.published_values import (
    BALDI_DEEP,
    BALDI_SHALLOW,
    PAPER,
    PUBLISHED_EVENT_COUNT,
    PUBLISHED_VARIABLE_COUNTS,
    QUANTITY_NAMES,
    ROUNDING_ERROR,
    get_published_values,
)
from seplimit.paper.study_results import StudyResults, format_limit_row
from seplimit.reporting.formatting import format_bits, format_difference, format_interval
from seplimit.stats.bounds import max_auc

type Evidence = tuple[str, dict[str, str]]  # a verdict, and the measurements behind it by heading

AGREES = "agrees"
DISAGREES = "disagrees"
CANNOT_TELL = "cannot tell"
TRACKING_TOLERANCE_BITS = 0.03  # the paper's gap in Table II
REDUNDANCY_TOLERANCE_BITS = 0.01  # what the SUSY high-level variables add in Table III
MAX_ERROR_BITS = TRACKING_TOLERANCE_BITS / 2  # a larger standard error supports no agreement
MAX_INTERVAL_BITS = 4 * MAX_ERROR_BITS  # the same for a 95% interval
SIGNIFICANCE_LEVEL = 0.005  # for each study, so that a whole run rarely has a false positive
MAX_Z_SCORE = 2  # of the difference from a published value, beyond its rounding
# The last step without the redundant variables, and the last step with them.
REDUNDANT_STEPS = {"gaussian_redundant": (3, 5), "susy_all": (8, 18)}
GAUSSIAN_STUDIES = ("gaussian_separation", "gaussian_variables", "gaussian_redundant")


class Claim(NamedTuple):
    """One claim of the paper.

    Attributes
    ----------
    statement
        The claim in words.
    check
        Yields the evidence that one study gives.
    confirmation, refutation
        What the tests found if they agree, and if they disagree.
    is_numeric
        Whether it concerns published numbers., which need the paper's events.
    needs_events
        False if it is judged on published values alone.
    """

    statement: str
    check: Callable[[StudyResults], Iterator[Evidence]]
    confirmation: str
    refutation: str
    is_numeric: bool = False
    needs_events: bool = True


class _PairedDifference:
    """A difference by step, paired over the subsets."""

    def __init__(self, values: pd.DataFrame) -> None:
        from scipy.special import stdtrit  # slow to import, and only one table needs it

        critical_t = stdtrit(values.shape[1] - 1, 1 - SIGNIFICANCE_LEVEL / len(values))
        self.mean = values.mean(axis=1)
        self.error = values.sem(axis=1)
        self.margin = critical_t * self.error  # Bonferroni-corrected for the number of steps

    def format_step(self, step: int) -> str:
        return format_difference(self.mean[step], self.error[step])

    def judge_bound(self, tolerance: float, *, two_sided: bool = False) -> str:
        if ((self.mean.abs() if two_sided else self.mean) - self.margin > tolerance).any():
            return DISAGREES
        return AGREES if self.error.median() <= MAX_ERROR_BITS else CANNOT_TELL


def _compute_gap(study: StudyResults) -> _PairedDifference | None:
    """Return after − before, or None if KSG was not applicable or one subset gives no error."""
    values = (study.pivot_subsets("jsd_after") - study.pivot_subsets("jsd_before")).dropna()
    return _PairedDifference(values) if len(values) and values.shape[1] > 1 else None


def _is_precise(limit: pd.Series) -> bool:
    return bool(limit["converged"] and limit["high"] - limit["low"] <= MAX_INTERVAL_BITS)


def _is_comparable(study: StudyResults) -> bool:
    """Return whether the study has the paper's events and variables."""
    return not study.synthetic and len(study.variables[-1]) == PUBLISHED_VARIABLE_COUNTS[study.name]


def _check_tracking(study: StudyResults) -> Iterator[Evidence]:
    is_relevant = study.name in (*GAUSSIAN_STUDIES, *PUBLISHED_VARIABLE_COUNTS)
    if is_relevant and (gap := _compute_gap(study)):
        verdict = gap.judge_bound(TRACKING_TOLERANCE_BITS, two_sided=True)
        step = gap.mean.abs().idxmax()
        yield verdict, {"worst after − before (bit)": gap.format_step(step)}


def _check_upper_limit(study: StudyResults) -> Iterator[Evidence]:
    if not (gap := _compute_gap(study)):
        return
    verdict = gap.judge_bound(0)
    step = (gap.mean - gap.margin if verdict == DISAGREES else gap.mean).idxmax()
    cells = {
        "highest after − before (bit)": gap.format_step(step),
        "after": format_bits(study.summarize_subsets("jsd_after")["mean"][step]),
        "the limit": format_limit_row(study.limits.iloc[step - 1]) if len(study.limits) else "",
    }
    yield verdict, cells


def _check_redundancy(study: StudyResults) -> Iterator[Evidence]:
    first_step, last_step = REDUNDANT_STEPS.get(study.name, (0, 0))
    if not 0 < last_step <= len(study.labels) or not _compute_gap(study):
        return
    before = study.pivot_subsets("jsd_before")
    gain = _PairedDifference(before.loc[[last_step]] - before.loc[first_step])
    verdict = gain.judge_bound(REDUNDANCY_TOLERANCE_BITS)
    yield verdict, {"estimate": "JSD before", "they add (bit)": gain.format_step(last_step)}
    if len(study.limits):
        first, last = (study.limits.iloc[step - 1] for step in (first_step, last_step))
        verdict = AGREES if _is_precise(first) and _is_precise(last) else CANNOT_TELL
        if last["low"] - first["high"] > REDUNDANCY_TOLERANCE_BITS:
            verdict = DISAGREES if first["converged"] else CANNOT_TELL
        change = f"{last['limit'] - first['limit']:+z.3f}"
        yield verdict, {"estimate": "the limit", "they add (bit)": change}


def _check_undertraining(study: StudyResults) -> Iterator[Evidence]:
    if study.name == "gaussian_undertrained" and (gap := _compute_gap(study)):
        for step, mean in gap.mean.items():
            margin = gap.margin[step]
            verdict = AGREES if mean < -margin else DISAGREES if mean > margin else CANNOT_TELL
            label = study.labels[step - 1]
            yield verdict, {"network": label, "after − before (bit)": gap.format_step(step)}


def _check_paper_values(study: StudyResults) -> Iterator[Evidence]:
    for published in get_published_values(study.name, PAPER):
        values = study.pivot_subsets(published.quantity).iloc[-1]
        mean, error = values.mean(), values.sem()
        if not _is_comparable(study) or np.isnan(error):
            verdict = CANNOT_TELL
        elif abs(mean - published.value) <= ROUNDING_ERROR + MAX_Z_SCORE * error:
            verdict = AGREES if error <= ROUNDING_ERROR else CANNOT_TELL
        else:  # all three quantities increase with the number of events
            verdict = CANNOT_TELL if study.source["events"] < PUBLISHED_EVENT_COUNT else DISAGREES
        cells = {
            "quantity": QUANTITY_NAMES[published.quantity],
            "quoted": f"{published.value:.2f}",
            "this run": "" if np.isnan(error) else format_bits(mean, error),
        }
        yield verdict, cells


def _check_baldi_values(study: StudyResults) -> Iterator[Evidence]:
    """Compare Baldi et al.'s results with the limit, since their networks are not trained here."""
    for published in (row for row in get_published_values(study.name) if row.source != PAPER):
        cells = {
            "quantity": f"{QUANTITY_NAMES[published.quantity]} ({published.source})",
            "quoted": f"{published.value:.2f}",
            "the limit allows": "",
        }
        if not len(study.limits):
            yield CANNOT_TELL, cells
            continue
        limit = study.limits.iloc[-1]
        low, high = map(max_auc if published.quantity == "auc" else float, limit[["low", "high"]])
        min_value = published.value - ROUNDING_ERROR
        if not _is_comparable(study):
            verdict = CANNOT_TELL
        elif min_value > high:
            verdict = DISAGREES if limit["converged"] else CANNOT_TELL
        else:
            verdict = AGREES if min_value <= low or _is_precise(limit) else CANNOT_TELL
        yield verdict, cells | {"the limit allows": format_interval(low, high, limit["converged"])}


def _check_baldi_consistency(study: StudyResults) -> Iterator[Evidence]:
    """Test whether each JSD quoted for Baldi et al. allows the AUC beside it."""
    for source in (BALDI_SHALLOW, BALDI_DEEP):
        values = {row.quantity: row.value for row in get_published_values(study.name, source)}
        if jsd := values.get("jsd_after"):
            auc_bound = max_auc(jsd + ROUNDING_ERROR)
            verdict = AGREES if values["auc"] - ROUNDING_ERROR <= auc_bound else DISAGREES
            cells = {
                "network": source,
                "quoted JSD": f"{jsd:.2f}",
                "highest AUC for it": f"{auc_bound:.3f}",
                "quoted AUC": f"{values['auc']:.2f}",
            }
            yield verdict, cells


CLAIMS = [
    Claim("A well-trained network keeps the JSD: after tracks before.", _check_tracking,
          "The networks' output keeps the JSD of their inputs",
          f"The JSD of the networks' output is more than {TRACKING_TOLERANCE_BITS} bit off"),
    Claim("JSD before is an upper limit: after never exceeds before.", _check_upper_limit,
          "The networks do not exceed the paper's estimate beyond chance",
          "The paper's estimate reads low: the networks exceed it"),
    Claim("Redundant variables add nothing.", _check_redundancy,
          "Functions of the other variables add nothing measurable",
          f"Functions of the other variables add more than {REDUNDANCY_TOLERANCE_BITS} bit"),
    Claim("Undertraining shows, as JSD after below JSD before.", _check_undertraining,
          "Too few nodes or epochs leave a visible gap",
          "A network with too few nodes or epochs still exceeds JSD before"),
    Claim("Tables II and III give the JSD and AUC of HIGGS and SUSY.", _check_paper_values,
          "This run reproduces the published value",
          "This run differs from the published value", is_numeric=True),
    Claim("Baldi et al.'s networks stay under the limit.", _check_baldi_values,
          "Their published result lies within what the limit allows",
          "Their published result lies above the limit", is_numeric=True),
    Claim("Table II's JSDs for Baldi et al. fit their AUCs.", _check_baldi_consistency,
          "The quoted JSD allows the AUC beside it",
          "The quoted JSD is too low for the AUC beside it", needs_events=False),
]  # fmt: skip
