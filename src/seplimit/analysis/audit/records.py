"""The rows of an audit's tables, as its JSON has them, and the numbers behind a verdict."""

from typing import Literal, NamedTuple, TypedDict

from seplimit._typing import Floats
from seplimit.stats.working_points import ClassName, WorkingPoint

Verdict = Literal["at_limit", "room_left", "needs_events", "above_limit", "cannot_tell"]
type VerdictRule = Literal[
    "above_interval",
    "jsd_lead",
    "not_monotonic",
    "working_point_lead",
    "uncertain_lead",
    "too_few_events",
    "uncertain_jsd_lead",
    "not_converged",
    "within_tolerance",
    "uncertain_gap",
]

STACK_NAME = "seplimit"  # of the limit's own classifier, beside the user's scores
MIN_EFFICIENCY = 1e-12  # a smaller one is a rounding error where no event passes


class WorkingPointLead(NamedTuple):
    """The stack's lead over a score at a working point.

    Attributes
    ----------
    z_score
        The difference of the two efficiencies, in paired errors.
    point
        The working point.
    score_efficiency, stack_efficiency
        The efficiencies for the class that `point` does not fix.
    """

    z_score: float
    point: WorkingPoint
    score_efficiency: float
    stack_efficiency: float


class VerdictResult(NamedTuple):
    """A verdict, with the rule and the numbers that decided it.

    Attributes
    ----------
    verdict, rule
        The verdict, and the rule that gave it.
    bits, error
        The quantity that the rule tested, and its standard error: the score's JSD for
        "above_interval", the stack's lead for "jsd_lead", the JSD that cuts cannot use for
        "not_monotonic", and the gain from twice the events for "not_converged".
    threshold
        The interval's top for "above_interval", and the tolerance for "within_tolerance", in bits.
    lead
        The stack's most significant lead at a working point, if it entered the verdict.
    event_factor
        For "cannot_tell", the multiple of the events that would decide it.
    excess_bits
        How far the score is above the estimated limit, or 0 if that is not significant.
    shortfall_bits
        How far the stack is below the score, or 0 if that is not significant or the limit has
        converged.
    """

    verdict: Verdict
    rule: VerdictRule
    bits: float = 0.0
    error: float = 0.0
    threshold: float = 0.0
    lead: WorkingPointLead | None = None
    event_factor: float = 0.0
    excess_bits: float = 0.0
    shortfall_bits: float = 0.0


class ClassifierRow(TypedDict):
    """The overall metrics of a score or the stack.

    Attributes
    ----------
    classifier, verdict
        Its name and verdict. The stack has no verdict.
    jsd, jsd_error
        Its JSD in bits.
    against_best, against_best_error
        Its JSD minus that of the best score, with the paired error.
    auc, auc_error
        The area under its ROC curve.
    flipped
        Whether low values mean signal, so that it is cut from below.
    """

    classifier: str
    verdict: Verdict | None
    jsd: float
    jsd_error: float
    against_best: float
    against_best_error: float
    auc: float
    auc_error: float
    flipped: bool


class WorkingPointRow(TypedDict):
    """The metrics of a classifier at a working point.

    Attributes
    ----------
    classifier, fixed
        Its name, and the class whose efficiency is fixed.
    signal_efficiency, background_efficiency, error
        Both efficiencies, and the error of the one that is not fixed.
    against_best, against_best_error
        That efficiency minus the best score's, with the paired error.
    ratio, ratio_error
        Its rejection, or its signal efficiency, over the best score's, with the paired error.
    rejection, rejection_error
        The inverse of the background efficiency. None if no background passes.
    background_events
        The effective sample size of the background that passes.
    """

    classifier: str
    fixed: ClassName
    signal_efficiency: float
    background_efficiency: float
    error: float
    against_best: float
    against_best_error: float
    ratio: float | None
    ratio_error: float | None
    rejection: float | None
    rejection_error: float | None
    background_events: float


class BackgroundRow(TypedDict):
    """One background, after the cut that a working point sets on all the events.

    Attributes
    ----------
    by, file
        Whether the background is a file or a label, and the name of that file or label.
    classifier
        Its name.
    fixed, at
        The working point's class and efficiency.
    share
        Its fraction of all the background that passes.
    efficiency, error
        The fraction of this background that passes.
    rejection, rejection_error
        Its inverse. None if no event passes.
    """

    by: Literal["file", "label"]
    file: str
    classifier: str
    fixed: ClassName
    at: float
    share: float
    efficiency: float
    error: float
    rejection: float | None
    rejection_error: float | None


class YieldRow(TypedDict):
    """The events of one class in one file.

    Attributes
    ----------
    sample, file
        The class, and the file if the events' files are known, or the label if that is finer.
    events
        The number of rows.
    sum_of_weights, sum_of_squared_weights
        The yield and its variance, in which a group counts as one event.
    effective_count
        The effective sample size.
    """

    sample: ClassName
    file: str | None
    events: int
    sum_of_weights: float
    sum_of_squared_weights: float
    effective_count: float


class SculptingRow(TypedDict):
    """How a classifier's cut shapes the background, which is not reweighted here.

    Attributes
    ----------
    classifier, spectator
        Their names.
    fixed, at
        The working point's class and efficiency.
    background_efficiency
        The fraction of the background that passes.
    jsd, error
        The JSD between the spectra of the passing and the failing background, in bits.
    """

    classifier: str
    spectator: str
    fixed: ClassName
    at: float
    background_efficiency: float
    jsd: float
    error: float


class Spectrum(NamedTuple):
    """The background's histograms in one spectator, at one working point.

    Attributes
    ----------
    spectator, point
        The spectator's name, and the working point.
    edges
        The edges of the first bins, which are equally wide. Empty for a discrete spectator.
    labels
        The value in each further bin: a level, a category, a code such as -999, or "undefined".
    before : array of shape (2, bins)
        The fraction of all the background in each bin, and its error.
    after
        By classifier, the same for the background that passes.
    """

    spectator: str
    point: WorkingPoint
    edges: Floats
    labels: tuple[str, ...]
    before: Floats
    after: dict[str, Floats]


class Region(TypedDict):
    """A region of the variables in which a score loses.

    Attributes
    ----------
    cut, description
        The region as an expression, and with each formula in words.
    share
        Its fraction of the stack's gain over the score.
    share_of_events
        Its fraction of the events, with balanced classes.
    gain, gain_error
        The stack's gain over the score in the region, in bits.
    """

    cut: str
    description: str
    share: float
    share_of_events: float
    gain: float
    gain_error: float


class Suggestion(TypedDict):
    """A feature to add to a classifier's inputs.

    Attributes
    ----------
    expression, description
        The feature as an expression, and in words.
    gain, gain_error
        The bits that it adds to the score and the suggestions before it.
    """

    expression: str
    description: str
    gain: float
    gain_error: float
