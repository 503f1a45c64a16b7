"""Kernels that inspect, copy and scale the input in one pass each."""

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.estimators.ksg.jit import jit_cached
from seplimit.estimators.ksg.simd import uint
from seplimit.estimators.ksg.simd_vectors import maximum, minimum

MAGNITUDE_MASK = uint(2**63 - 1)  # of a double; as integers, magnitudes keep their order
HASH_MULTIPLIER = uint(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2⁶⁴ over the golden ratio
ROWS_PER_FILTER_WORD = 8  # about a tenth of the rows then share a bit by chance
MAX_EXPONENT = 700.0  # its exponential is still finite
# Adding this rounds a double to an integer n, and leaves the exponent of 2ⁿ in its lowest bits.
ROUNDING_OFFSET = 1.5 * 2**52 + 1023
LOG2_E = np.log2(np.e)
# ln 2 in two parts, of which the first has so few bits that its multiples are exact.
LN_2_HIGH = 6.93147180369123816490e-01
LN_2_LOW = 1.90821492927058770002e-10


def inspect_rows(x: Floats) -> tuple[float, bool]:
    """Find the largest magnitude, and test for duplicate rows.

    Parameters
    ----------
    x : array of shape (events, variables)
        Any numbers.

    Returns
    -------
    max_abs : float
        The largest magnitude, or NaN if a value is NaN.
    may_have_duplicates : bool
        False if all rows differ in the magnitudes of their values.
    """
    hashes = np.empty(len(x), uint)
    bit_filter = np.zeros((len(x) // ROWS_PER_FILTER_WORD + 1, 2), uint)
    max_bits, candidate_count = _hash_rows(_as_read_only(x, float).view(uint), hashes, bit_filter)
    candidates = np.sort(hashes[:candidate_count])
    return float(uint(max_bits).view(float)), bool((candidates[1:] == candidates[:-1]).any())


def drop_class_rows(x: Floats, y: Bools, label: bool, ranks: Ints) -> tuple[Floats, Bools]:
    """Copy the events without some of one class.

    Parameters
    ----------
    x, y
        The features and the labels.
    label
        The class to drop events from.
    ranks
        The distinct indices of those events among the events of their class.

    Returns
    -------
    tuple of arrays
        The remaining rows of `x`, in column-major order, and of `y`.
    """
    is_dropped = np.zeros(len(y), bool)
    is_dropped[ranks] = True
    kept_y = np.empty(len(y) - len(ranks), bool)
    columns = np.empty((x.shape[1], len(kept_y)))
    _copy_rows(_as_read_only(x, float), _as_read_only(y, bool), label, is_dropped, columns, kept_y)
    return columns.T, kept_y


@jit_cached(allocates=False)
def apply_sigmoid(values: Floats, scale: float) -> None:
    """Apply the logistic function in place. Without AVX-512, NumPy's `exp` is not vectorized.

    Parameters
    ----------
    values : array of shape (events,)
        Finite numbers.
    scale
        The divisor of the values.
    """
    for i in range(len(values)):
        z = minimum(maximum(-values[i] / scale, -MAX_EXPONENT), MAX_EXPONENT)
        shifted = np.float64(z * LOG2_E + ROUNDING_OFFSET)
        power_of_two = np.int64(shifted.view(np.int64) << 52).view(np.float64)
        exponent = shifted - ROUNDING_OFFSET
        r = z - exponent * LN_2_HIGH - exponent * LN_2_LOW
        # exp(r) = (even + odd) / (even - odd), the Padé approximant of order 6, to within 1e-18.
        square = r * r
        even = 1 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665280)))
        odd = r * (1 / 2 + square * (1 / 66 + square * (1 / 15840)))
        values[i] = (even - odd) / (even - odd + power_of_two * (even + odd))


def _as_read_only(array: Floats, dtype: type) -> Floats:
    """Return one type of array, since Numba compiles a kernel again for each layout and flag."""
    view: Floats = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@jit_cached(allocates=False)
def _hash_rows(bits: Ints, hashes: Ints, bit_filter: Ints) -> tuple[int, int]:
    """Return the largest magnitude, and the count of leading `hashes` that may be repeated."""
    # Each hash selects one bit of two words: whether it was seen, and whether it was seen again.
    word_count = uint(len(bit_filter))
    max_bits = uint(0)
    for i in range(len(bits)):
        row_hash = uint(0)
        for j in range(bits.shape[1]):
            magnitude = bits[i, j] & MAGNITUDE_MASK
            max_bits = magnitude if magnitude > max_bits else max_bits
            row_hash = (row_hash ^ magnitude) * HASH_MULTIPLIER
            row_hash ^= row_hash >> uint(32)
        hashes[i] = row_hash
        word = (row_hash >> uint(32)) * word_count >> uint(32)
        bit = uint(1) << (row_hash & uint(63))
        bit_filter[word, 1] |= bit_filter[word, 0] & bit
        bit_filter[word, 0] |= bit
    count = uint(0)
    for i in range(len(bits)):
        row_hash = hashes[count] = hashes[i]
        word = (row_hash >> uint(32)) * word_count >> uint(32)
        count += bit_filter[word, 1] >> (row_hash & uint(63)) & uint(1)
    return int(max_bits), int(count)


@jit_cached(allocates=False)
def _copy_rows(
    x: Floats, y: Bools, label: bool, is_dropped: Bools, columns: Floats, kept_y: Bools
) -> None:
    rank = count = uint(0)
    for i in range(len(y)):
        if count == len(kept_y):
            break
        for j in range(len(columns)):
            columns[j, count] = x[i, j]
        kept_y[count] = y[i]
        has_label = uint(y[i] == label)
        count += uint(1) - (has_label & uint(is_dropped[rank]))  # a branch would be unpredictable
        rank += has_label
