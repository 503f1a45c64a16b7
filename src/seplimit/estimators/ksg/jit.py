"""Numba decorators with an optional disk cache, which an edit to this package invalidates."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# Numba checks only the file of a kernel, so it would miss an edit to an inlined function.
SOURCE_FILES = sorted(Path(__file__).parent.glob("*.py"))
SOURCE_HASH = hashlib.sha256(b"".join(map(Path.read_bytes, SOURCE_FILES))).hexdigest()

jit_inline = njit(forceinline=True, error_model="numpy", _nrt=False)


def jit_cached(*, allocates: bool) -> Callable[[Callable[..., Any]], Any]:
    """Make a decorator that compiles a kernel, which then runs without the GIL.

    Parameters
    ----------
    allocates
        Whether the kernel creates arrays. If not, it is compiled without reference counting.

    Returns
    -------
    callable
        The decorator.
    """

    def compile_kernel(kernel: Callable[..., Any]) -> Any:
        kernel.__qualname__ += f"_{SOURCE_HASH[:12]}"  # Numba names the cache files after it
        options = {"nogil": True, "error_model": "numpy", "_nrt": allocates}
        try:
            return njit(kernel, cache=True, **options)
        except RuntimeError:  # no cache directory is writable
            return njit(kernel, **options)

    return compile_kernel
