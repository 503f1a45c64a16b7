"""What saving a model reports. The command imports this module before it reads any event."""

from dataclasses import asdict, dataclass
from typing import Any, override

from seplimit.errors import InputError


@dataclass(frozen=True)
class ModelSummary:
    """A saved model, and what it reaches.

    Attributes
    ----------
    path, size_bytes
        The file and its size.
    reached, error
        The information in its output on `events`, and the standard error, in bits.
    events
        The number of held-out events on which that was measured.
    floor
        What the whole ensemble reached in cross-validation, for comparison.
    learners
        The base learners that it holds.
    notes
        A sentence on each way in which it differs from the ensemble.
    """

    path: str
    size_bytes: int
    reached: float
    error: float
    events: int
    floor: float
    learners: list[str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Convert the summary to plain values.

        Returns
        -------
        dict
            The attributes by name.
        """
        return asdict(self)

    @override
    def __str__(self) -> str:
        line = (
            f"Saved {self.path} ({self.size_bytes / 1000:,.0f} kB). It reaches "
            f"{max(0, self.reached):.3f} ± {self.error:.3f} bit on {self.events:,} events that it "
            f"did not train on; the whole classifier reached {max(0, self.floor):.3f}."
        )
        return "\n".join([line, *self.notes])


def check_method_has_model(method: str | None) -> None:
    """Validate that an estimator has a classifier to save.

    Parameters
    ----------
    method
        As for :func:`seplimit.jsd_before`, or None for the default.

    Raises
    ------
    InputError
        If it has none.
    """
    if method == "ksg":
        raise InputError("`method=ksg` trains no classifier, so it has none for `save_model`")
