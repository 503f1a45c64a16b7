"""The JSD of a classifier's score."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from seplimit.data.conversion import TableLike
from seplimit.data.sample import Sample
from seplimit.data.spectators import SpectatorLike
from seplimit.errors import InputError
from seplimit.reporting.formatting import format_bits, format_notes
from seplimit.stats.jsd import estimate_score_jsd
from seplimit.stats.roc import compute_dense_ranks


@dataclass(frozen=True, repr=False)
class Divergence:
    """The JSD of one score.

    Attributes
    ----------
    value, error
        The JSD in bits, and its standard error. Noise can take it slightly outside [0, 1].
    notes
        A sentence on each change made to the input.
    signal_without_background
        With a spectator, the fraction of the signal that was left out for lack of background.
    """

    value: float
    error: float
    notes: list[str] = field(default_factory=list, compare=False)
    signal_without_background: float | None = None

    def __repr__(self) -> str:
        """Format the result for the terminal."""
        headline = f"JSD {format_bits(self.value, self.error)} bit"
        return "\n".join([headline, *format_notes(self.notes)])


def jsd_after(
    scores: TableLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    spectator: SpectatorLike = None,
) -> Divergence:
    """Estimate the Jensen-Shannon divergence between the classes in one score.

    Parameters
    ----------
    scores : array of shape (events,) or (events, 1)
        A classifier's output on events that it was not trained on. Only its ranks matter.
    y, weights, groups, signal_label, background_label
        As for :func:`seplimit.jsd_before`.
    spectator : array of shape (events,), or a list or dict of two, optional
        Quantities to hold fixed, which may also be named columns of `scores`. Only the score's
        order among events with the same spectators matters then.

    Returns
    -------
    Divergence
        The JSD in bits, with its error.

    Raises
    ------
    InputError
        If `scores` has several columns, or the events are invalid.

    Examples
    --------
    A tag that is right for nine events in ten holds 0.531 bit:

    >>> y = [1] * 1000 + [0] * 1000
    >>> jsd_after([1] * 900 + [0] * 1000 + [1] * 100, y)
    JSD 0.530 ± 0.021 bit
    """
    sample = Sample.from_arrays(
        scores, y, weights, groups, signal_label, background_label, spectator=spectator
    )
    if (column_count := len(sample.names) - len(sample.spectators)) != 1:
        raise InputError(f"`scores` has {column_count} columns; expected 1")
    sample = sample.group_duplicates()
    values = sample.x[:, sample.variable_columns[0][0]]
    if sample.spectators:
        from seplimit.analysis.conditional_score import measure_conditional_score
        from seplimit.preprocessing.spectator_weights import reweight_background

        source = sample
        sample, rows = reweight_background(source, seed=0)
        jsd = measure_conditional_score(values, source, sample, rows, seed=0)[1]
    else:
        jsd = estimate_score_jsd(values, sample.y, sample.balanced_weights, sample.groups)
    notes = [*sample.notes, *["The score is constant."] * (not compute_dense_ranks(values).any())]
    return Divergence(jsd.value, jsd.error, notes, sample.signal_without_background)
