"""Estimate the limit of separability: the JSD between the classes in the input variables."""

from dataclasses import replace
from typing import Literal

from numpy.typing import ArrayLike

from seplimit.analysis.limit.result import Limit
from seplimit.data.conversion import TableLike
from seplimit.data.sample import Sample
from seplimit.data.spectators import SpectatorLike
from seplimit.errors import InputError, UnknownNameError
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ksg import validate_k
from seplimit.estimators.ksg.estimator import estimate_ksg
from seplimit.utils.parallel import resolve_thread_count


def jsd_before(
    x: TableLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    signal_label: object = None,
    background_label: object = None,
    spectator: SpectatorLike = None,
    method: Literal["auto", "ksg"] = "auto",
    k: int = 1,
    effort: Effort = "normal",
    device: Literal["cpu", "gpu"] = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> Limit:
    """Estimate the Jensen-Shannon divergence between the classes, which bounds any classifier.

    Parameters
    ----------
    x : table of shape (events, variables), or one column
        A NumPy, pandas, polars, Arrow or Awkward table, or a dict of arrays, with numbers,
        booleans or categories. NaN means "undefined", which is information too. A column may
        hold a list of numbers in each event, such as the momenta of a jet's constituents.
    y : array of shape (events,)
        The labels. The two classes get equal total weight, whatever their counts.
    weights : array of shape (events,), optional
        Event weights, which may be negative.
    groups : array of shape (events,), optional
        Equal for rows that belong together, such as the candidates of one collision.
    signal_label, background_label : optional
        With more than two labels: that of signal, and one or more of background (by default
        all the others).
    spectator : column of `x`, array of shape (events,), or a list or dict of two, optional
        Quantities to hold fixed, such as a mass. The result is the JSD at fixed spectators,
        averaged over the signal's spectrum, and its `classifier` is decorrelated from them.
    method : {"auto", "ksg"}
        "auto" stacks base learners on out-of-fold predictions. "ksg" is the estimator of Carrara
        and Ernst [1]_, which takes no weights or missing values.
    k
        The neighbor that "ksg" measures to, from 1 (as in the authors' code) to 32.
    effort : {"low", "normal", "high"}
        The trade-off of "auto" between time and accuracy: "low" trains fewer and smaller
        networks, and "high" larger ones.
    device : {"cpu", "gpu"}
        Where "auto" trains its networks. "gpu" needs the extra ``seplimit[gpu]``.
    threads
        The number of CPUs to use; all that are allowed by default. The result is the same for any.
    seed
        Seed of all random draws.

    Returns
    -------
    Limit
        The estimate in bits, with its interval.

    Raises
    ------
    InputError
        If the events or a parameter are invalid.
    UnknownNameError
        If `method` is unknown. This is an `InputError`.

    References
    ----------
    .. [1] N. Carrara and J. Ernst, "On the Upper Limit of Separability", arXiv:1708.09449.

    Examples
    --------
    Two Gaussians whose means are two standard deviations apart have a JSD of 0.486 bit:

    >>> import numpy as np
    >>> y = np.arange(2000) % 2
    >>> limit = jsd_before(np.random.default_rng(0).normal(2 * y), y)
    >>> limit.low < 0.486 < limit.high
    True
    >>> limit.classifier.predict_proba([-1.0, 1.0, 3.0])[:, 1].round(1).tolist()
    [0.0, 0.5, 1.0]
    """
    if method not in ("auto", "ksg"):
        raise UnknownNameError("method", method, ("auto", "ksg"))
    validate_k(k)
    thread_count = resolve_thread_count(threads)
    sample = Sample.from_arrays(
        x, y, weights, groups, signal_label, background_label, spectator=spectator
    )
    if method == "ksg":
        if sample.spectators:
            raise InputError("`spectator` needs weights, which `method='ksg'` does not take")
        notes = [*sample.notes, *sample.describe_summaries("KSG")]
        return Limit(*estimate_ksg(sample, k, seed, thread_count), notes=notes)

    # Imported here, since KSG needs none of them.
    from seplimit.estimators.ensemble.cross_fitting import CrossFitter
    from seplimit.estimators.ensemble.decorrelated_stack import decorrelate_classifier
    from seplimit.estimators.ensemble.extrapolation import estimate_limit
    from seplimit.estimators.ensemble.prepared_sample import PreparedSample

    prepared = PreparedSample(sample.group_duplicates(), seed)
    estimate = estimate_limit(CrossFitter(prepared, thread_count, effort, device))
    classifier = decorrelate_classifier(estimate.out_of_fold, prepared)
    return replace(Limit.from_estimate(estimate, prepared), classifier=classifier)
