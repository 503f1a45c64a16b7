"""A parser for the plain data in pickles, where pandas keeps column names and text in HDF5.

It reads the opcodes as a data format. It imports nothing and calls nothing that they name.
"""

import pickletools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLE_LENGTHS = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_NUMPY_TYPE_PATTERN = re.compile(r"[biufU][1-9]\d*")


@dataclass(eq=False)
class OpaqueObject:
    """The description of an object that is not plain data.

    Attributes
    ----------
    name
        The name of its class or function, without the module.
    arguments, state
        What the pickle would pass to it.
    """

    name: object
    arguments: Any = None
    state: Any = None


def parse_pickled_data(data: bytes) -> Any:
    """Parse a pickle without executing it.

    Parameters
    ----------
    data
        The pickle, in any protocol.

    Returns
    -------
    object
        Numbers, strings, None, and lists, tuples and dicts of those. A NumPy scalar becomes its
        value and ``pandas.NA`` None. Anything else is an `OpaqueObject`.

    Raises
    ------
    ValueError
        If `data` is malformed.
    """
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def pop_from(start: int) -> list[Any]:
        items = stack[start:]
        del stack[start:]
        return items

    try:
        for opcode, argument, _ in pickletools.genops(data):
            match name := opcode.name:
                case "MEMOIZE":
                    memo[len(memo)] = stack[-1]
                case "BINGET" | "LONG_BINGET" | "GET":
                    stack.append(memo[argument])
                case "BINPUT" | "LONG_BINPUT" | "PUT":
                    memo[argument] = stack[-1]
                case "PROTO" | "FRAME" | "READONLY_BUFFER":
                    pass
                case "GLOBAL":
                    stack.append(_describe_global(str(argument).rpartition(" ")[2]))
                case _ if opcode.arg is not None and not opcode.stack_before:  # a literal
                    stack.append(argument)
                case "NONE" | "NEWTRUE" | "NEWFALSE" | "EMPTY_TUPLE":
                    stack.append(_CONSTANTS[name])
                case "MARK":
                    marks.append(len(stack))
                case "EMPTY_LIST" | "LIST":
                    stack.append(pop_from(marks.pop()) if name == "LIST" else [])
                case "EMPTY_DICT" | "DICT":
                    items = pop_from(marks.pop()) if name == "DICT" else []
                    stack.append(dict(zip(items[::2], items[1::2], strict=True)))
                case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                    start = marks.pop() if name == "TUPLE" else -_TUPLE_LENGTHS[name]
                    stack.append(tuple(pop_from(start)))
                case "APPEND" | "APPENDS":
                    items = pop_from(-1 if name == "APPEND" else marks.pop())
                    stack[-1].extend(items)
                case "SETITEM" | "SETITEMS":
                    items = pop_from(-2 if name == "SETITEM" else marks.pop())
                    stack[-1].update(zip(items[::2], items[1::2], strict=True))
                case "EMPTY_SET" | "FROZENSET" | "ADDITEMS":
                    pop_from(len(stack) if name == "EMPTY_SET" else marks.pop())
                    stack.extend([] if name == "ADDITEMS" else [OpaqueObject("set")])
                case "STACK_GLOBAL":
                    stack.append(_describe_global(pop_from(-2)[1]))
                case "REDUCE" | "NEWOBJ":
                    stack.append(_describe_call(*pop_from(-2)))
                case "BUILD":
                    stack[-2].state = stack[-1]
                    stack.pop()
                case "STOP":
                    return stack.pop()
                case _:
                    break
    except (LookupError, AttributeError, TypeError) as error:
        raise ValueError("malformed pickle") from error
    raise ValueError("unsupported opcode in a pickle")


def convert_vector(item: object) -> object:
    """Convert the description of a NumPy array with one axis of numbers or text to a list.

    Parameters
    ----------
    item
        A part of the result of `parse_pickled_data`.

    Returns
    -------
    object
        The list, or `item` if it is anything else.
    """
    match item:
        case OpaqueObject("_frombuffer", (data, dtype, (_,), *_)) | OpaqueObject(
            "_reconstruct", _, (_, (_,), dtype, _, data)
        ) if (values := _decode_buffer(data, dtype)) is not None:
            return values
    return item


def _describe_global(name: object) -> OpaqueObject | None:
    return None if name == "NA" else OpaqueObject(name)


def _describe_call(function: OpaqueObject, arguments: Any) -> Any:
    match function.name, arguments:
        case "encode", (str(text), "latin1"):  # bytes, in protocols before 3
            return text.encode("latin1")
        case "scalar", (dtype, data):
            if (values := _decode_buffer(data, dtype)) is not None and len(values) == 1:
                return values[0]
    return OpaqueObject(function.name, arguments)


def _decode_buffer(data: object, dtype: object) -> list[Any] | None:
    match data, dtype:
        case bytes() | bytearray() as buffer, OpaqueObject(
            "dtype", (str(code), *_), (_, "<" | "|", *_)
        ):
            if _NUMPY_TYPE_PATTERN.fullmatch(code):
                return np.frombuffer(buffer, f"<{code}").tolist()
    return None
