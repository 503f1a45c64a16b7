"""Upper bounds on the AUC and the accuracy, given a JSD. docs/limit.md derives both."""

from numbers import Real

import numpy as np

from seplimit.errors import InputError

_QUADRATURE_NODES, _QUADRATURE_WEIGHTS = np.polynomial.legendre.leggauss(200)
MAX_ABS_LOGIT = 40  # beyond it the class is certain


def max_accuracy(jsd: float) -> float:
    """Compute the highest balanced accuracy of any classifier, by Fano's inequality.

    Parameters
    ----------
    jsd
        The JSD in bits. An estimate outside [0, 1] is clipped.

    Returns
    -------
    float
        The bound, from 0.5 to 1.

    Raises
    ------
    InputError
        If `jsd` is not a finite number.

    Examples
    --------
    >>> round(max_accuracy(0.531), 3)
    0.9
    """
    from scipy.optimize import brentq  # slow to import, and most figures need no bound

    _check_jsd(jsd)
    if not 0 < jsd < 1:
        return 0.5 if jsd <= 0 else 1.0
    return brentq(lambda accuracy: 1 - _compute_binary_entropy(accuracy) - jsd, 0.5, 1, xtol=1e-12)


def max_auc(jsd: float) -> float:
    """Compute the highest AUC of any classifier.

    Parameters
    ----------
    jsd
        The JSD in bits. An estimate outside [0, 1] is clipped.

    Returns
    -------
    float
        The bound, from 0.5 to 1.

    Raises
    ------
    InputError
        If `jsd` is not a finite number.

    Examples
    --------
    >>> round(max_auc(0.214), 2)
    0.8
    """
    from scipy.optimize import brentq

    _check_jsd(jsd)
    if not 1e-12 < jsd < 1 - 1e-6:
        return 0.5 if jsd < 0.5 else 1.0
    log_slope = brentq(lambda trial: _integrate_linear_logit(np.exp(trial))[0] - jsd, -20, 20)
    return _integrate_linear_logit(np.exp(log_slope))[1]


def _check_jsd(jsd: object) -> None:
    if not isinstance(jsd, Real) or not np.isfinite(float(jsd)):
        raise InputError(f"`jsd={jsd!r}` is invalid; expected a finite number of bits")


def _integrate_linear_logit(slope: float) -> tuple[float, float]:
    """Return the JSD and the AUC if the logit is `slope` times a rank uniform on [-1, 1]."""
    from scipy.special import expit

    max_rank = min(1.0, MAX_ABS_LOGIT / slope)
    ranks = (_QUADRATURE_NODES + 1) * max_rank / 2
    weights = _QUADRATURE_WEIGHTS * max_rank / 2
    error_rates = expit(-slope * ranks)
    jsd = 1 - weights @ _compute_binary_entropy(error_rates)
    return float(jsd), float(1 - 2 * weights @ (ranks * error_rates))


def _compute_binary_entropy(probability: object) -> float:
    from scipy.special import entr

    return (entr(probability) + entr(1 - np.asarray(probability))) / np.log(2)
