"""Word an audit's findings: its verdict's reason, its advice and its sculpting."""

import math
from collections.abc import Mapping, Sequence

from seplimit.analysis.audit import records
from seplimit.analysis.audit.records import MIN_EFFICIENCY, STACK_NAME
from seplimit.estimators.ensemble.effort import Effort
from seplimit.reporting.formatting import (
    MIN_DISPLAYED_BITS,
    format_bits,
    format_difference,
    format_percentage,
)
from seplimit.reporting.sections import Finding, Section
from seplimit.stats.significance import SignificanceResult

GAIN_MIN_Z_SCORE = 2
SCULPTING_MIN_Z_SCORE = 3
MIN_RELEVANT_SCULPTING_BITS = 0.01
EXCESS_CAUSES = (
    "was trained on these events, has a leak, uses variables that are not in the list, "
    "or was trained on far more events than these"
)
NO_REGION_NOTE = (
    "No region was found: the loss is spread over the events, or they are too few to locate it. "
    "Improve the classifier as a whole, not on a part of the events."
)
NO_SUGGESTION_NOTE = (
    "No variable was found that closes the gap by itself. Train a more flexible classifier on "
    f"the same variables, or for longer, or save and use the classifier of {STACK_NAME}."
)


def format_reason(
    result: records.VerdictResult,
    event_count: int,
    effort: Effort = "normal",
    *,
    has_lists: bool = False,
) -> str:
    """Explain a verdict.

    Parameters
    ----------
    result
        The verdict and its numbers.
    event_count
        The number of events in the audit.
    effort, has_lists
        The limit's effort, and whether a variable is a whole list. They select the remedies.

    Returns
    -------
    str
        Sentences without an initial capital or a final period.
    """
    bits = format_bits(result.bits)
    measurement = format_bits(result.bits, result.error)
    lead = _format_lead(result.lead) if result.lead else ""
    outlook = (
        f"the limit still rises, and twice the events would gain about {bits} bit"
        if result.bits > MIN_DISPLAYED_BITS
        else "the limit has not converged, though its learning curve promises under 0.001 bit "
        "for twice the events"
    )
    is_stack_beaten = bool(result.shortfall_bits)
    reason = {
        "above_interval": f"the score holds {bits} bit, and the interval for its variables ends "
        f"at {result.threshold:.3f}" + ("" if is_stack_beaten else f": it {EXCESS_CAUSES}"),
        "jsd_lead": f"a classifier reached {measurement} bit more{lead and f', and {lead}'}",
        "not_monotonic": f"a cut on the score leaves {measurement} bit of it unused, since signal "
        "is not at one end of it",
        "working_point_lead": f"a classifier {lead}",
        "uncertain_lead": f"a classifier {lead}, but that could be chance",
        "too_few_events": "these are too few events to show what learners could find",
        "uncertain_jsd_lead": "whether a learner beats the score is too uncertain",
        "not_converged": outlook
        if is_stack_beaten
        else f"no learner beats the score, so tuning on these events is spent; {outlook}",
        "within_tolerance": "no learner beats the score, so further gains need new variables, "
        "unless structure has escaped every learner",
        "uncertain_gap": "the gap is too uncertain",
    }[result.rule]
    if result.verdict == "cannot_tell":
        factor = max(2, math.ceil(result.event_factor))
        required_count = _format_significant_digits(factor * event_count, 2)
        reason += f"; about {required_count} events, {factor:,} times these, would settle it"
    if is_stack_beaten:
        remedies = {
            "pass lists of particles, tracks or hits whole in `variables`": not has_lists,
            "try `effort=high`": effort != "high",
            "use more events": True,
        }
        return (
            f"our learners may have missed something: the score holds {result.shortfall_bits:.3f} "
            f"bit more than they reached, and the limit has not converged. To find out, "
            f"{', or '.join(remedy for remedy, applies in remedies.items() if applies)}. "
            f"{reason[0].upper()}{reason[1:]}. If the score stays ahead, it {EXCESS_CAUSES}"
        )
    if result.excess_bits:
        reason += (
            f". The score is {result.excess_bits:.3f} bit above the estimate: make sure that it "
            "was not trained on these events"
        )
    return reason


def _format_lead(lead: records.WorkingPointLead) -> str:
    _, point, score_efficiency, stack_efficiency = lead
    if point.fixed == "background":
        return (
            f"keeps {stack_efficiency:.1%} of the signal at a background efficiency of "
            f"{point.efficiency:g}, where the score keeps {score_efficiency:.1%}"
        )
    stack_rate = f"1 in {_format_significant_digits(1 / stack_efficiency, 3)}"
    return (
        f"passes {stack_rate if stack_efficiency > MIN_EFFICIENCY else 'no'} background events at "
        f"{100 * point.efficiency:g}% signal efficiency, where the score passes "
        f"1 in {_format_significant_digits(1 / score_efficiency, 3)}"
    )


def _format_significant_digits(number: float, digit_count: int) -> str:
    return f"{float(f'{number:.{digit_count}g}'):,.12g}"


def format_missing_gain(
    working_points: Sequence[records.WorkingPointRow],
    significance: Mapping[str, SignificanceResult],
    best: str,
) -> str:
    """Say where the stack does not measurably beat the best score.

    Parameters
    ----------
    working_points, significance, best
        The attributes of an `Audit`.

    Returns
    -------
    str
        A clause to append to a sentence. Empty if the stack gains in both.
    """
    has_gain = {
        "at the working points": any(
            row["against_best"] * (-1 if row["fixed"] == "signal" else 1)
            > GAIN_MIN_Z_SCORE * row["against_best_error"]
            for row in working_points
            if row["classifier"] == STACK_NAME
        )
    }
    if significance:
        stack, score = significance[STACK_NAME], significance[best]
        # Both come from the same events, so their errors do not add in quadrature.
        error = max(stack["error"], score["error"])
        has_gain["in significance"] = stack["z"] - score["z"] > GAIN_MIN_Z_SCORE * error
    criteria = " or ".join(name for name in has_gain if not has_gain[name])
    return criteria and f", but with no measurable gain {criteria}"


def build_advice_sections(
    regions: Sequence[records.Region],
    suggestions: Sequence[records.Suggestion],
    advice_for: str | None,
    best: str,
) -> list[Section]:
    """List the regions and suggestions, or say why there are none and what to do instead.

    Parameters
    ----------
    regions, suggestions, advice_for, best
        The attributes of an `Audit`.

    Returns
    -------
    list of Section
        One for each kind of advice, or a single one if no score has room left.
    """
    if advice_for is None:
        note = "No region or variable was searched for, since no score was shown to have room left."
        return [Section("Advice", notes=[note])]
    region_findings = [
        Finding(
            f"{region['share']:.0%} of the gap in {format_percentage(region['share_of_events'])} "
            "of the events"
            + (f": {region['description']}" if region["description"] != region["cut"] else ":"),
            region["cut"],
        )
        for region in regions
    ]
    suggestion_findings = [
        Finding(
            f"{format_difference(row['gain'], row['gain_error'])} bit: {row['description']}",
            row["expression"],
        )
        for row in suggestions
    ]
    region_notes = [] if regions else [NO_REGION_NOTE]
    if advice_for != best:
        region_notes.append(f"The advice is for {advice_for}, the best score that has room left.")
    suggestion_notes = [] if suggestions else [NO_SUGGESTION_NOTE]
    if len(suggestions) > 1:
        suggestion_notes.append("Each gain is on top of those before it.")
    return [
        Section(f"Where {advice_for} loses", findings=region_findings, notes=region_notes),
        Section(
            f"Variables to add to {advice_for}",
            findings=suggestion_findings,
            notes=suggestion_notes,
        ),
    ]


def format_sculpting_lines(sculpting: Sequence[records.SculptingRow]) -> list[str]:
    """Name the user's scores whose cuts significantly change a spectator's spectrum.

    Parameters
    ----------
    sculpting
        The attribute of an `Audit`.

    Returns
    -------
    list of str
        A sentence for each spectator that a score sculpts.
    """
    worst_bits: dict[str, dict[str, float]] = {}
    for row in sorted(sculpting, key=lambda row: row["jsd"]):
        threshold = max(MIN_RELEVANT_SCULPTING_BITS, SCULPTING_MIN_Z_SCORE * row["error"])
        if row["classifier"] != STACK_NAME and row["jsd"] > threshold:
            worst_bits.setdefault(row["spectator"], {})[row["classifier"]] = row["jsd"]
    return [
        f"The background's spectrum of {spectator} is sculpted by a cut on "
        + ", or on ".join(f"{name} (up to {format_bits(bits)} bit)" for name, bits in jsds.items())
        + "."
        for spectator, jsds in worst_bits.items()
    ]
