"""Numba intrinsics for a vector of doubles that a kernel keeps in SIMD registers.

As in `simd`, the docstrings describe the values that a kernel passes and receives.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from seplimit.estimators.ksg.simd import emit_broadcast

VECTOR_SIZE = 32  # doubles, which fill half of the AVX2 registers
LLVM_VECTOR = ir.VectorType(ir.DoubleType(), VECTOR_SIZE)


class _VectorType(types.Type):
    """The Numba type of the vector."""


VECTOR = _VectorType("DoubleVector")
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, LLVM_VECTOR)
)


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Load a vector from a two-dimensional, row-major array.

    Parameters
    ----------
    array, row, column
        The array, and the index of the first element.

    Returns
    -------
    vector
        The next `VECTOR_SIZE` elements.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, array, *arguments), align=1)

    return VECTOR(array, types.intp, types.intp), codegen


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    """Store a vector in a two-dimensional, row-major array.

    Parameters
    ----------
    array, row, column
        The array, and the index of the first element.
    values
        The vector.

    Returns
    -------
    None
        The array is modified in place.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _emit_pointer(context, builder, array, *arguments[:3]), align=1)

    return types.none(array, types.intp, types.intp, VECTOR), codegen


@intrinsic
def abs_difference(_: Any, values: Any, center: Any) -> Any:
    """Compute the distance of each element from a scalar.

    Parameters
    ----------
    values, center
        The vector and the scalar.

    Returns
    -------
    vector
        The absolute differences.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        differences = builder.fsub(arguments[0], emit_broadcast(builder, arguments[1], VECTOR_SIZE))
        return _emit_call(builder, "fabs", [differences])

    return VECTOR(VECTOR, types.float64), codegen


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """Compute the elementwise minimum in one instruction.

    A comparison followed by a store would compile to a masked store, which is many times slower on
    AMD processors.

    Parameters
    ----------
    a, b
        Two vectors or two scalars, without NaN.

    Returns
    -------
    vector or float
        The minimum.
    """
    return a(a, b), _make_codegen("minnum")


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Compute the elementwise maximum in one instruction.

    Parameters
    ----------
    a, b
        Two vectors or two scalars, without NaN.

    Returns
    -------
    vector or float
        The maximum.
    """
    return a(a, b), _make_codegen("maxnum")


@intrinsic
def less_than(_: Any, values: Any, threshold: Any) -> Any:
    """Compare each element with a scalar.

    Parameters
    ----------
    values, threshold
        The vector and the scalar.

    Returns
    -------
    int
        A mask in which bit i is set if element i is below the threshold.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        thresholds = emit_broadcast(builder, arguments[1], VECTOR_SIZE)
        is_below = builder.fcmp_ordered("<", arguments[0], thresholds)
        return builder.zext(builder.bitcast(is_below, ir.IntType(VECTOR_SIZE)), ir.IntType(64))

    return types.int64(VECTOR, types.float64), codegen


def _make_codegen(name: str) -> Any:
    return lambda context, builder, signature, arguments: _emit_call(builder, name, arguments)


def _emit_call(builder: Any, name: str, arguments: Any) -> Any:
    """Emit a call of an LLVM intrinsic on doubles."""
    llvm_type = arguments[0].type
    suffix = f"v{VECTOR_SIZE}f64" if llvm_type == LLVM_VECTOR else "f64"
    signature = ir.FunctionType(llvm_type, [llvm_type] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments, fastmath=["nnan", "nsz"])


def _emit_pointer(context: Any, builder: Any, array_type: Any, array: Any, *index: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, LLVM_VECTOR.as_pointer())
