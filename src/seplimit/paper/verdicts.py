"""One verdict on each claim of the paper, from the evidence of all its studies."""

import pandas as pd

from seplimit.paper.claim_checks import AGREES, CANNOT_TELL, CLAIMS, DISAGREES, Claim
from seplimit.paper.study_results import StudyResults
from seplimit.reporting.sections import Section
from seplimit.reporting.tables import ReportTable

DISPLAYED_COLUMNS = ["claim", "verdict", "measured"]
VERDICT_ORDER = (DISAGREES, AGREES, CANNOT_TELL)
DEFINITIONS_NOTE = (
    "JSD before is the paper's KSG estimate, and JSD after that of the networks' output. "
    "Errors are standard errors over the subsets; the limit has its 95% interval."
)
GAUSSIAN_TITLES = {
    "separation": "moving apart",
    "variables": "independent",
    "redundant": "redundant",
    "undertrained": "two widths",
}
UCI_VARIABLE_SETS = {"low": "low-level", "high": "high-level", "all": "all variables"}

type Test = tuple[StudyResults, str, dict[str, str]]  # a study, and its `Evidence`


def build_verdict_table(*studies: StudyResults) -> ReportTable:
    """Judge each claim of the paper.

    Parameters
    ----------
    *studies
        The paper's studies in this run.

    Returns
    -------
    ReportTable
        A row for each claim, with a sentence on what was measured, and a section with its tests.
    """
    records = []
    sections = []
    for claim in CLAIMS:
        tests = [(study, *evidence) for study in studies for evidence in claim.check(study)]
        # One counterexample refutes a claim, so the decisive tests come first.
        tests.sort(key=lambda test: (VERDICT_ORDER.index(test[1]), test[0].synthetic))
        rows = [
            {"sample": _name_study(study, claim), **cells, "verdict": verdict}
            for study, verdict, cells in tests
        ]
        sections.append(Section(claim.statement, rows))
        origins = (study.origin if claim.needs_events else "quoted values" for study, *_ in tests)
        record = {
            "claim": claim.statement,
            "verdict": tests[0][1] if tests else CANNOT_TELL,
            "measured": _summarize_tests(claim, tests),
            "study": ", ".join(dict.fromkeys(study.name for study, *_ in tests)),
            "events": "; ".join(dict.fromkeys(origins)),
            "tests": " | ".join("; ".join(map(": ".join, row.items())) for row in rows),
        }
        records.append(record)
    values = pd.DataFrame(records)
    displayed_rows = values[DISPLAYED_COLUMNS].to_dict("records")
    return ReportTable(values, displayed_rows, [DEFINITIONS_NOTE], sections=sections)


def _name_study(study: StudyResults, claim: Claim) -> str:
    sample, _, variant = study.name.partition("_")
    if sample == "gaussian":
        return f"synthetic Gaussians, {GAUSSIAN_TITLES[variant]}"
    is_surrogate = study.synthetic and claim.needs_events
    return f"{'synthetic ' * is_surrogate}{sample.upper()}, {UCI_VARIABLE_SETS[variant]}"


def _summarize_tests(claim: Claim, tests: list[Test]) -> str:
    """Return one sentence on the tests, of which the first is decisive."""
    verdicts = [verdict for _, verdict, _ in tests]
    if not tests:
        return "No study in this run tests it."
    if verdicts[0] != CANNOT_TELL:
        finding = claim.confirmation if verdicts[0] == AGREES else claim.refutation
        count = f"{verdicts.count(verdicts[0])} of {len(tests)} test{'s' * (len(tests) > 1)}"
        is_incomplete = verdicts[0] == AGREES and CANNOT_TELL in verdicts
        return f"{finding} in {count}{'; the rest cannot tell' * is_incomplete}."
    if not claim.is_numeric:
        return "The errors are too large to decide."
    if all(study.synthetic for study, *_ in tests):
        return "Published numbers cannot be judged on synthetic events."
    return "Deciding it takes the paper's variables and about as many events, 5,000,000."
