"""A lazy array with dynamic axes, on which NumPy code builds an ONNX graph."""

from collections.abc import Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import DTypeLike

from seplimit._typing import Floats
from seplimit.export.array_protocol import TracedArray
from seplimit.export.elementwise import apply_ufunc, reduce_axes
from seplimit.export.graph import Node, Traced
from seplimit.export.tensor_functions import (
    TENSOR_FUNCTIONS,
    index_tensor,
    multiply_matrices,
    take_indices,
)
from seplimit.utils.arrays import look_up


class Tensor(TracedArray, Node):
    """A value in an ONNX graph. Each NumPy operation on it adds about one node.

    Operations on constants alone are computed by NumPy, so they add none. A tensor is immutable:
    ``a += b`` rebinds `a`. Its `shape` has None for each dynamic axis.
    """

    FUNCTIONS = TENSOR_FUNCTIONS

    @classmethod
    def create_input(cls, name: str, shape: Sequence[int | str], dtype: DTypeLike) -> Self:
        """Create an input of the graph.

        Parameters
        ----------
        name
            Its name in the file.
        shape
            The size of each axis, or its name if it is dynamic.
        dtype
            Its type.

        Returns
        -------
        Tensor
            The input.
        """
        sizes = tuple(None if isinstance(size, str) else size for size in shape)
        return cls("", (), sizes, np.dtype(dtype), {"name": name, "shape": (*shape,)})

    @override
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Traced:
        if method == "reduce":
            return reduce_axes(ufunc, *inputs, **options)
        [target] = options.pop("out", [None])
        if method != "__call__" or options or isinstance(target, np.ndarray):
            return NotImplemented
        result = multiply_matrices(*inputs) if ufunc is np.matmul else apply_ufunc(ufunc, *inputs)
        return result if target is None else result.astype(target.dtype)

    def __getitem__(self, key: Any) -> Traced:
        """Select like `index_tensor`."""
        return index_tensor(self, key)


@look_up.register
def _look_up(indices: Tensor, table: Floats) -> Traced:
    return take_indices(table, indices, 0)
