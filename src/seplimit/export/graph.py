"""The nodes of an ONNX graph, and their serialization."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET_VERSIONS = {"": 18, "ai.onnx.ml": 3}  # ONNX Runtime has read them since 1.14
IR_VERSION = 8

type Shape = tuple[int | None, ...]  # None marks a dynamic axis
type Traced = Any  # a `Tensor`, a `ScalarArray` or a constant, all of which act as NumPy arrays


@dataclass(eq=False, repr=False)
class Node:
    """One output of an operator, or an input of the graph.

    Attributes
    ----------
    op_type, domain
        The operator. An input of the graph has an empty `op_type`.
    inputs
        Nodes, constant arrays, and None for an optional input that is omitted.
    shape, dtype
        Those of the value.
    attributes
        Those of the operator, or the `name` and the `shape` of an input of the graph.
    output_index, output_count
        Which of the operator's outputs this is.
    """

    op_type: str
    inputs: Sequence[Any]
    shape: Shape
    dtype: np.dtype[Any]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    domain: str = ""
    output_index: int = 0
    output_count: int = 1


def apply_operator(
    op_type: str,
    inputs: Sequence[Traced],
    shape: Sequence[int | None],
    dtype: DTypeLike,
    *,
    domain: str = "",
    output_index: int = 0,
    output_count: int = 1,
    **attributes: Any,
) -> Traced:
    """Apply an ONNX operator.

    Parameters
    ----------
    op_type, domain
        The operator.
    inputs
        At least one `Tensor`, and any constants. None omits an optional input.
    shape, dtype
        Those of the result, with None for a dynamic axis.
    output_index, output_count
        The output to return, and how many the operator has.
    **attributes
        The operator's attributes.

    Returns
    -------
    Tensor
        The result.
    """
    node_type = next(type(value) for value in inputs if isinstance(value, Node))
    return node_type(
        op_type, inputs, (*shape,), np.dtype(dtype), attributes, domain, output_index, output_count
    )


def build_model(inputs: Sequence[Node], outputs: Mapping[str, Node]) -> onnx.ModelProto:
    """Serialize what the outputs depend on. Equal nodes and equal constants are stored once.

    Parameters
    ----------
    inputs
        The results of `Tensor.create_input`, in the order of the file. Some may be unused.
    outputs
        The results by name. A dynamic first axis is named like that of the first input.

    Returns
    -------
    onnx.ModelProto
        A model without metadata.
    """
    names = {id(node): node.attributes["name"] for node in inputs}
    prefix = "t"
    while any(name.startswith(prefix) for name in (*names.values(), *outputs)):
        prefix = f"_{prefix}"  # the inputs may have any names
    constants: dict[bytes, onnx.TensorProto] = {}
    operators: dict[bytes, onnx.NodeProto] = {}

    def get_name(value: Any) -> str:
        if value is None or isinstance(value, Node):
            return "" if value is None else names[id(value)]
        tensor = numpy_helper.from_array(np.asarray(value))
        tensor = constants.setdefault(tensor.SerializeToString(), tensor)
        tensor.name = tensor.name or f"{prefix}c{len(constants)}"
        return tensor.name

    for node in _sort_topologically([*outputs.values()]):
        if node.op_type:
            input_names = [*map(get_name, node.inputs)]
            proto = helper.make_node(
                node.op_type, input_names, [], domain=node.domain or None, **node.attributes
            )
            proto = operators.setdefault(proto.SerializeToString(), proto)
            if not proto.output:
                proto.output.extend(
                    f"{prefix}{len(operators)}_{index}" for index in range(node.output_count)
                )
            names[id(node)] = proto.output[node.output_index]

    event_axis = inputs[0].attributes["shape"][0]
    graph = helper.make_graph(
        [
            *operators.values(),
            *(helper.make_node("Identity", [get_name(outputs[name])], [name]) for name in outputs),
        ],
        "seplimit",
        [_describe_value(names[id(node)], node.dtype, node.attributes["shape"]) for node in inputs],
        [
            _describe_value(name, node.dtype, (node.shape[0] or event_axis, *node.shape[1:]))
            for name, node in outputs.items()
        ],
        [*constants.values()],
    )
    domains = {"", *(proto.domain for proto in operators.values())}
    opsets = [helper.make_opsetid(domain, OPSET_VERSIONS[domain]) for domain in sorted(domains)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def _sort_topologically(outputs: Sequence[Node]) -> Iterator[Node]:
    """Yield each node after its inputs. A graph may be deeper than Python's recursion limit."""
    visited = set()
    stack = [(node, False) for node in outputs]
    while stack:
        node, is_expanded = stack.pop()
        if is_expanded:
            yield node
        elif id(node) not in visited:
            visited.add(id(node))
            stack.append((node, True))
            stack += [(value, False) for value in node.inputs if isinstance(value, Node)]


def _describe_value(name: str, dtype: np.dtype[Any], shape: Sequence[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
