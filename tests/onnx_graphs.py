"""Run traced functions in ONNX Runtime."""

import numpy as np
import onnx
import pytest

from seplimit.export.graph import build_model
from seplimit.export.tensor import Tensor


def trace_function(function, *arrays, dynamic_axes=None):
    """Return the model of `function`. `dynamic_axes` counts each array's leading dynamic axes."""
    inputs = []
    for index, (array, count) in enumerate(
        zip(arrays, dynamic_axes or [1] * len(arrays), strict=True)
    ):
        shape = ("events", f"slots_{index}")[:count] + array.shape[count:]
        inputs.append(Tensor.create_input(f"input_{index}", shape, array.dtype))
    model = build_model(inputs, {"output": function(*inputs)})
    onnx.checker.check_model(model, full_check=True)
    return model


def compile_model(model):
    """Return a function of the model's inputs."""
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [value.name for value in model.graph.input]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))[0]


def pad_collection(collection):
    """Return float32 values with junk in the padding, and the lengths."""
    lengths = collection.lengths.astype(np.int64)
    values = np.full((len(lengths), lengths.max(), len(collection.names)), 7, np.float32)
    values[np.arange(values.shape[1]) < lengths[:, None]] = collection.values
    return values, lengths
