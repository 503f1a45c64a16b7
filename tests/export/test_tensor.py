"""A traced function gives NumPy's values, types and shapes in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_graphs import compile_model, trace_function

from seplimit.export.graph import build_model
from seplimit.export.tensor import Tensor
from seplimit.utils.arrays import look_up

SPECIAL_VALUES = np.array([np.nan, -np.inf, -2.5, -1, 0, 0.5, 1, 3, np.inf], np.float32)
FINITE_VALUES = np.random.default_rng(0).normal(size=(5, 4, 3)).astype(np.float32)


def assert_matches_numpy(function, *arrays):
    traced = []
    model = trace_function(lambda *inputs: traced.append(function(*inputs)) or traced[0], *arrays)
    with np.errstate(all="ignore"):
        expected = function(*arrays)
    np.testing.assert_allclose(compile_model(model)(*arrays), expected, 1e-5, 1e-6, strict=True)
    assert all(
        map(lambda size, true: size in (None, true), traced[0].shape, expected.shape, strict=True)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "function",
    [
        np.fmin, np.fmax, np.maximum, np.copysign, np.not_equal,
        lambda a, b: np.fmax(0.5, a) + np.fmin(b, 0),
        lambda a, b: np.arctan2(a, np.nan_to_num(b, nan=2).clip(-9, 9)),
        lambda a, b: np.isfinite(a) & ~np.isnan(b) | np.isin(b, [0, 3]) ^ np.isinf(a),
        lambda a, b: np.where(a > b, a > 0, b > 0),
        lambda a, b: np.select([a > 2, b > 0, a < 0], [a, b, 7], np.nan),
        lambda a, b: a**8 + b**3 - np.cosh(b) * np.float64(2),
        lambda a, b: np.fmin.reduce(np.stack([a, b]), axis=0),
    ],
)  # fmt: skip
def test_elementwise_functions_on_special_values(function, dtype):
    assert_matches_numpy(
        function, *np.reshape(np.meshgrid(*[SPECIAL_VALUES.astype(dtype)] * 2), (2, -1))
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, None, 1::2, -1],
        lambda x: x[..., np.array([[2, 0], [1, 1]])],
        lambda x: x[:, :1][:, 0] + x[:, None][:, 0, 0],
        lambda x: np.concatenate([x, 2 * x, x], axis=1)[:, 4:8],
        lambda x: np.concatenate([x, 2 * x, x], axis=1)[:, 3:7],
        lambda x: np.moveaxis(x.T.astype(float), -1, 0).mT.reshape(-1, 12),
        lambda x: np.pad(x, [(0, 0), (1, 0), (0, 2)], constant_values=3),
        lambda x: np.take_along_axis(x, np.argsort(x[..., :1], axis=1), axis=1),
        lambda x: look_up(x.argmax(axis=2), np.arange(6.0).reshape(3, 2)),
        lambda x: np.cumsum(x > 0, axis=1) + (x > 0).any(axis=1, keepdims=True),
        lambda x: x.mean(axis=(1, 2)) + x[:, 0] @ np.ones(3) + (x @ np.arange(3.0)).max(axis=1),
        lambda x: np.einsum("eij,eik->ejk", x, x),
    ],
)
def test_layout_functions_and_reductions(function):
    assert_matches_numpy(function, FINITE_VALUES)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_eigenvectors_diagonalize_singular_matrices_too(size):
    points = np.random.default_rng(size).normal(size=(40, 4, size))
    points *= np.arange(4)[:, None] < np.arange(40)[:, None, None] % 5  # ranks from 0
    matrices = points.mT @ points

    def decompose(matrices):
        values, vectors = np.linalg.eigh(matrices)
        return np.concatenate([values[:, None], vectors], axis=1)

    results = compile_model(trace_function(decompose, matrices))(matrices)
    values, vectors = results[:, 0], results[:, 1:]
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrices), atol=1e-11)
    np.testing.assert_allclose(vectors * values[:, None] @ vectors.mT, matrices, atol=1e-9)


def test_model_stores_equal_nodes_once_and_no_unused_node():
    x = Tensor.create_input("t1_0", ("events",), np.float32)  # the name of a first node
    np.exp(x)
    model = build_model([x], {"y": np.log(x + 2) * np.log(x + 2)})
    assert [node.op_type for node in model.graph.node] == ["Add", "Log", "Mul", "Identity"]
    assert len(model.graph.initializer) == 1
    np.testing.assert_allclose(compile_model(model)(np.zeros(1, "f")), np.log(2) ** 2, 1e-6)


@pytest.mark.parametrize("function", [np.array, bool, len, np.median, np.log10])
def test_unsupported_operation_raises(function):
    with pytest.raises(TypeError):
        function(Tensor.create_input("x", ("events",), np.float32))


def test_double_precision_products_are_not_fused(tmp_path):
    """ONNX Runtime 1.24 fuses them too, but has FusedMatMul in single precision only."""
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    for dtype, is_fused in ((np.float32, True), (np.float64, False)):
        model = trace_function(lambda x: x.mT @ (2 * x) / 3, FINITE_VALUES.astype(dtype))
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        nodes = onnx.load(options.optimized_model_filepath).graph.node
        assert any(node.op_type == "FusedMatMul" for node in nodes) == is_fused
