"""Compile scalar formulas to a few tensor operations.

A node costs ONNX Runtime about a microsecond, whatever its size. So the scalars that share an
operation are computed by one node, on a tensor of shape (scalars, events), and the scalars that no
output needs are not computed at all.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from seplimit._typing import Ints
from seplimit.export.graph import Traced
from seplimit.export.scalar_array import ASSOCIATIVE_OPERATIONS, Scalar, ScalarArray, ScalarTrace
from seplimit.utils.arrays import look_up

UNUSED = -1  # in place of a scalar's index, for a row whose value is never read
MAX_UNUSED_ROWS = 64  # computing so many costs about as much as a node that drops them


def vectorize(function: Callable[..., Any], *inputs: Traced) -> Traced:
    """Trace a function of a batch of events on one event, and apply it to all.

    Parameters
    ----------
    function
        It maps arrays to an array or a list of them, with the events on the first axis. It may
        use static shapes, item assignment and Python loops, but must treat each event by itself.
    *inputs : tensors of shape (events, columns)
        Its arguments. The first has at least one column.

    Returns
    -------
    Tensor or list of Tensor
        Its result.
    """
    trace = ScalarTrace()
    emitter = _Emitter(trace)
    arguments = []
    for number, tensor in enumerate(inputs):
        keys = [(number, column) for column in range(tensor.shape[1])]
        indices = [trace.add_scalar(Scalar(None, (), tensor.dtype, key)) for key in keys]
        emitter.store_block(indices, tensor.T)
        arguments.append(ScalarArray(trace, np.array([indices], np.intp), tensor.dtype))
    result = function(*arguments)
    outputs = [trace.convert(out)[0] for out in (result if isinstance(result, list) else [result])]
    roots = [index for output in outputs for index in output.indices.ravel().tolist()]
    for group in _schedule_groups(trace.scalars, roots):
        emitter.emit_group(group)
    tensors = [np.moveaxis(emitter.gather_tensor(output.indices), -1, 0) for output in outputs]
    return tensors if isinstance(result, list) else tensors[0]


def _describe_operation(scalars: Sequence[Scalar], index: int) -> Hashable:
    """Return a key that is equal for the scalars that one node can compute."""
    operation, operands, dtype, _ = scalars[index]
    if operation in ASSOCIATIVE_OPERATIONS and len(operands) > 2:
        return operation, dtype
    return operation, dtype, *((scalars[i].dtype, scalars[i].value is None) for i in operands)


def _schedule_groups(scalars: Sequence[Scalar], roots: Sequence[int]) -> list[list[int]]:
    """Return groups of scalars whose operands are in earlier groups."""
    # List scheduling from the outputs backward. It prefers an operation that no other scalar will
    # need, and then the longest path from the inputs.
    depths: list[int] = []
    for scalar in scalars:
        depths.append(max((depths[index] + 1 for index in scalar.operands), default=0))
    use_counts = Counter(roots)
    for index in reversed(range(len(scalars))):
        if index in use_counts:
            use_counts.update(scalars[index].operands)
    keys = {index: _describe_operation(scalars, index) for index in use_counts if depths[index]}
    remaining_counts = Counter(keys.values())
    ready = defaultdict[Hashable, list[int]](list)

    def release_scalars(indices: Iterable[int]) -> None:
        for index in indices:
            use_counts[index] -= 1
            if not use_counts[index] and index in keys:
                ready[keys[index]].append(index)

    def get_priority(key: Hashable) -> tuple[bool, int]:
        return len(ready[key]) == remaining_counts[key], max(depths[i] for i in ready[key])

    groups = []
    release_scalars(roots)
    while ready:
        key = max(ready, key=get_priority)
        groups.append(ready.pop(key))
        remaining_counts[key] -= len(groups[-1])
        release_scalars(operand for index in groups[-1] for operand in scalars[index].operands)
    return groups[::-1]


class _Emitter:
    """Holds the computed scalars as the rows of blocks: tensors of shape (rows, events)."""

    def __init__(self, trace: ScalarTrace) -> None:
        self._trace = trace
        self._blocks: list[Traced] = []
        self._locations: dict[int, tuple[int, int]] = {}  # the block and the row of each scalar
        self._concatenations: list[list[int]] = []  # of blocks, which later operands may reuse

    def store_block(self, indices: Iterable[int], block: Traced) -> None:
        self._locations |= {index: (len(self._blocks), row) for row, index in enumerate(indices)}
        self._locations.pop(UNUSED, None)
        self._blocks.append(block)

    def emit_group(self, group: list[int]) -> None:
        """Compute scalars that have the same operation."""
        scalars = self._trace.scalars
        group.sort(key=lambda i: [self._locations.get(j, (0, 0)) for j in scalars[i].operands])
        members = [scalars[index] for index in group]
        operation, operands, dtype, _ = members[0]
        if operation in ASSOCIATIVE_OPERATIONS and len(operands) > 2:
            zero = int(self._trace.convert(0, dtype).indices)
            indices = np.empty((max(len(m.operands) for m in members), len(members)), np.intp)
            for column, member in zip(indices.T, members, strict=True):
                column[:] = zero if operation is np.add else member.operands[0]  # has no effect
                column[: len(member.operands)] = member.operands
            block = operation.reduce(self.gather_tensor(indices), axis=0)
        elif operation is look_up:
            numbers, rows = np.unique([m.argument for m in members], return_inverse=True)
            tables = [self._trace.tables[number] for number in numbers]
            starts = np.cumsum([0, *map(len, tables)])[rows, None]
            cells = self.gather_tensor(np.array([member.operands[0] for member in members]))
            block = look_up(cells + starts, np.concatenate(tables))
        else:
            aligned = self._align_rows(np.array([(i, *scalars[i].operands) for i in group]).T)
            group, arguments = aligned[0].tolist(), map(self._gather_operand, aligned[1:])
            block = operation(*arguments, *[dtype] * (operation is np.astype))
        self.store_block(group, block)

    def gather_tensor(self, indices: Ints) -> Traced:
        """Return a tensor of shape (*indices.shape, events), even if all scalars are constants."""
        numbers, rows = self._find_rows(indices.ravel())
        self._concatenations.append(numbers)
        dtype = self._trace.scalars[indices.max()].dtype
        source = np.concatenate([self._blocks[number] for number in numbers], dtype=dtype)
        is_unused = indices.ravel() == UNUSED
        is_constant = (rows == UNUSED) & ~is_unused
        rows = np.where(is_unused, np.arange(len(rows)) % len(source), rows)
        if not is_constant.any():
            return source[rows.reshape(indices.shape)]
        # Each constant is added to a row of zeros.
        tensor = np.pad(source, [(0, 1), (0, 0)])[rows.reshape(indices.shape)]
        constants = np.array([self._trace.scalars[i].value or 0 for i in indices.flat], dtype)
        return tensor + constants.reshape(*indices.shape, 1) if constants.any() else tensor

    def _gather_operand(self, indices: Ints) -> Traced:
        """Return a tensor, or an array that broadcasts if the scalars are constants."""
        scalars = self._trace.scalars
        if scalars[indices.max()].value is None:
            return self.gather_tensor(indices)
        indices = np.where(indices == UNUSED, indices.max(), indices)
        constants = np.array([scalars[index].value for index in indices])
        return constants[0] if (indices == indices[0]).all() else constants[:, None]

    def _align_rows(self, indices: Ints) -> Ints:
        """Spread results (the first row) and operands so that one operand needs no gathering."""
        layouts = []
        for operand in indices[1:]:
            numbers, rows = self._find_rows(operand)
            size = sum(len(self._blocks[number]) for number in numbers)
            if (
                rows.min() >= 0
                and len({*rows}) == len(rows)
                and size <= len(rows) + MAX_UNUSED_ROWS
            ):
                layouts.append((size, rows.tolist()))
        if not layouts:
            return indices
        size, positions = min(layouts)
        aligned = np.full((len(indices), size), UNUSED)
        aligned[:, positions] = indices
        return aligned

    def _find_rows(self, indices: Ints) -> tuple[list[int], Ints]:
        """Return blocks, and each scalar's row in their concatenation, or -1 for a constant."""
        locations = [self._locations.get(index) for index in indices.tolist()]
        numbers = sorted({location[0] for location in locations if location}) or [0]
        if len(numbers) > 1:
            supersets = (other for other in self._concatenations if {*numbers} <= {*other})
            numbers = min(supersets, key=len, default=numbers)
        sizes = [len(self._blocks[number]) for number in numbers]
        starts = dict(zip(numbers, np.cumsum(sizes) - sizes, strict=True))
        return numbers, np.array([starts[loc[0]] + loc[1] if loc else UNUSED for loc in locations])
