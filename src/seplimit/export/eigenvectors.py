"""The eigenvectors of small covariance matrices, for which ONNX has no operator."""

import numpy as np

from seplimit.export.graph import Traced, apply_operator

# Projected on an eigenvector, it gives that vector. No symmetry makes one orthogonal to it.
GENERIC_VECTOR = np.sqrt([[2.0], [3.0], [5.0]])
SQUARING_COUNTS = (7, 7)  # between normalizations; they resolve eigenvalues that differ by 0.1%
RIDGE = 1e-13  # relative to the trace; gives a singular matrix eigenvectors
TINY = 1e-37  # ONNX Runtime drops a term that is zero in single precision


def decompose_symmetric(matrices: Traced) -> tuple[Traced, Traced]:
    """Compute `np.linalg.eigh`, up to the signs of the eigenvectors.

    Parameters
    ----------
    matrices : float64 tensor of shape (events, size, size)
        Positive semidefinite matrices, of size 1, 2 or 3.

    Returns
    -------
    values : tensor of shape (events, size)
        The eigenvalues, in increasing order.
    vectors : tensor of the shape of `matrices`
        The eigenvectors, as columns. Those of equal eigenvalues may be zero.
    """
    size = matrices.shape[1]
    identity, start = np.eye(size), GENERIC_VECTOR[:size]
    if size == 1:
        return matrices[:, 0], np.ones_like(matrices)
    if size == 2:
        return _decompose_plane(matrices)

    # A high power of a matrix projects on its leading eigenvector, which is then deflated.
    shifted = matrices + (RIDGE * _compute_trace(matrices) + TINY) * identity
    complement, columns = identity, []
    for _ in range(size - 1):
        power = complement @ shifted @ complement
        for squaring_count in SQUARING_COUNTS:
            power = power / _compute_trace(power)
            for _ in range(squaring_count):
                power = power @ power
        columns.append(_normalize(complement @ power @ start / _compute_trace(power)))
        complement = complement - columns[-1] * columns[-1].mT
    vectors = np.concatenate([_normalize(complement @ start[::-1]), *columns[::-1]], axis=2)
    return (vectors * (matrices @ vectors)).sum(axis=1), vectors


def _decompose_plane(matrices: Traced) -> tuple[Traced, Traced]:
    """Use that T ± r projects on an eigenvector, where the traceless part T has eigenvalues ±r."""
    # The linear maps are tabulated on the four basis matrices, so that each is one product.
    basis = np.eye(4).reshape(4, 2, 2)
    means = _compute_trace(basis) / 2
    traceless = basis - means * np.eye(2)
    signs, start = np.array([-1.0, 1.0]), GENERIC_VECTOR[:2]
    linear_terms = np.concatenate([means.repeat(2, axis=2), traceless @ start * signs], axis=1)
    flat = matrices.reshape(-1, 4)
    radius = np.sqrt(np.square(flat @ traceless[:, 0]).sum(axis=1, keepdims=True))
    results = flat @ linear_terms.reshape(4, 6) + radius * np.append(signs, start.repeat(2))
    return results[:, :2], _normalize(results[:, 2:].reshape(-1, 2, 2))


def _compute_trace(matrices: Traced) -> Traced:
    return (matrices * np.eye(matrices.shape[1])).sum(axis=(1, 2), keepdims=True)


def _normalize(columns: Traced) -> Traced:
    return apply_operator("LpNormalization", [columns], columns.shape, columns.dtype, axis=1)
