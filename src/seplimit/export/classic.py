"""The base learners that are not networks, as tensor operations on normal scores."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from seplimit._typing import Floats
from seplimit.export.graph import Traced, apply_operator
from seplimit.learners.base import Model
from seplimit.learners.contingency_table import ContingencyTableModel
from seplimit.learners.cosine_series import FREQUENCY_COUNTS, CosineSeriesModel
from seplimit.learners.gaussian import GaussianModel
from seplimit.learners.gaussian_mixture import MixtureModel
from seplimit.learners.gradient_boosting import BinnedTreesModel, bin_normal_scores
from seplimit.learners.nearest_neighbors import NeighborsModel
from seplimit.learners.oblivious_trees import DEPTH, ObliviousTrees
from seplimit.utils.arrays import look_up

MAX_TREE_NODE_COUNT = 60_000  # about 2 MB; the later trees of a longer sequence add little
MAX_ABS_SCORE = 16  # beyond any normal score
BISECTION_STEP_COUNT = 64
# The grid on which nearest neighbors are tabulated.
GRID_POINTS_PER_EVENT = 2
MAX_GRID_POINT_COUNT = 100_000
MAX_GRID_AXIS_SIZE = 256


def trace_classic_model(model: Model, x: Traced) -> list[Traced]:
    """Compute the logits of a model that is not a network.

    Parameters
    ----------
    model
        A fitted base learner.
    x : tensor of shape (events, features)
        Its normal scores.

    Returns
    -------
    list of tensors of shape (events, outputs)
        Its outputs in order, in blocks that share no computation.

    Raises
    ------
    TypeError
        If the model is of an unknown type.
    """
    match model:
        case GaussianModel():
            return [_trace_quadratic_form(x, *form) for form in model.compute_quadratic_forms()]
        case MixtureModel(class_mixtures=None):
            return [x[:, [0, 0]] * 0]
        case MixtureModel():
            return [_trace_mixtures(x, np.array(model.class_mixtures))]
        case BinnedTreesModel():
            edges = _find_upper_bin_edges(model.bin_count)
            if isinstance(trees := model.trees, ObliviousTrees):
                return [_trace_oblivious_trees(x, trees, edges)]
            return [_trace_tree_ensemble(x, trees.ensemble, edges)]
        case CosineSeriesModel():
            return [_trace_cosine_series(x, model.coefficients)]
        case ContingencyTableModel():
            return [model.predict_logits(x)[:, None]]
        case NeighborsModel():
            return [_trace_neighbors(x, model)]
    raise TypeError(f"a model of type {type(model)} cannot be exported")


def _trace_quadratic_form(x: Traced, *form: Floats) -> Traced:
    matrix, vector, constant = (np.asarray(array, np.float32) for array in form)
    if not matrix.any():
        return x @ vector[:, None] + constant
    is_diagonal = np.count_nonzero(matrix) == np.count_nonzero(np.diag(matrix))
    factors = (x * np.diag(matrix) if is_diagonal else x @ matrix) + vector
    return (factors * x).sum(axis=1, keepdims=True) + constant


def _trace_mixtures(x: Traced, parameters: Floats) -> Traced:
    """Evaluate `parameters` of shape (classes, outputs, components, terms)."""
    extended = np.pad(x, [(0, 0), (1, 0)], constant_values=1)
    first, second = np.triu_indices(extended.shape[1])
    exponents = (extended[:, first] * extended[:, second]) @ parameters.reshape(-1, len(first)).T
    exponents = exponents.reshape(-1, 4, parameters.shape[2])
    log_densities = apply_operator(
        "ReduceLogSumExp", [exponents, [2]], (None, 4), np.float32, keepdims=0
    )
    return log_densities[:, :2] - log_densities[:, 2:]


def _find_upper_bin_edges(bin_count: int) -> Floats:
    """Find the highest score in each bin by bisection, since a point mass may lie on an edge."""
    low = np.full(bin_count, -MAX_ABS_SCORE, np.float32)
    high = -low
    for _ in range(BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        is_inside = bin_normal_scores(middle, bin_count) <= np.arange(bin_count)
        low, high = np.where(is_inside, middle, low), np.where(is_inside, high, middle)
    return low


def _trace_oblivious_trees(x: Traced, trees: ObliviousTrees, edges: Floats) -> Traced:
    is_upper = x[:, trees.splits[..., 0]] > edges[trees.splits[..., 1]]
    leaves = is_upper.astype(np.float32) @ 2 ** np.arange(DEPTH, dtype=np.float32)
    indices = leaves.astype(np.int64) + 2**DEPTH * np.arange(len(trees.splits))
    return look_up(indices, trees.leaf_values.astype(np.float32).ravel()).sum(axis=1, keepdims=True)


def _trace_tree_ensemble(x: Traced, ensemble: Any, edges: Floats) -> Traced:
    """Convert a `HistGradientBoostingClassifier`, which has no public access to its trees."""
    trees = [predictor.nodes for [predictor] in ensemble._predictors]
    trees = trees[: np.searchsorted(np.cumsum([*map(len, trees)]), MAX_TREE_NODE_COUNT)]
    nodes = np.concatenate(trees)
    tree_ids = np.repeat(np.arange(len(trees)), [*map(len, trees)])
    node_ids = np.concatenate([np.arange(len(tree)) for tree in trees])
    is_leaf = nodes["is_leaf"].astype(bool)
    return apply_operator(
        "TreeEnsembleRegressor", [x], (None, 1), np.float32, domain="ai.onnx.ml",
        n_targets=1,
        base_values=ensemble._baseline_prediction.ravel().tolist(),
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes["feature_idx"].tolist(),
        nodes_values=edges[nodes["num_threshold"].astype(int)].tolist(),
        nodes_truenodeids=nodes["left"].tolist(),
        nodes_falsenodeids=nodes["right"].tolist(),
        target_treeids=tree_ids[is_leaf].tolist(),
        target_nodeids=node_ids[is_leaf].tolist(),
        target_ids=[0] * int(is_leaf.sum()),
        target_weights=nodes["value"][is_leaf].tolist(),
    )  # fmt: skip


def _trace_ranks(x: Traced) -> Traced:
    """Apply the Gaussian distribution function."""
    return (1 + apply_operator("Erf", [x * 0.5**0.5], x.shape, np.float32)) / 2


def _trace_cosine_series(x: Traced, coefficients: Floats) -> Traced:
    feature_count = x.shape[1]
    frequencies = np.arange(FREQUENCY_COUNTS[feature_count], dtype=np.float32)
    cosines = np.cos(_trace_ranks(x)[..., None] * (np.pi * frequencies))
    cosines = cosines * np.where(frequencies, 2**0.5, 1).astype(np.float32)
    # Sum over the frequencies of one feature at a time, from the last.
    sums = cosines[:, -1] @ coefficients.reshape(-1, len(frequencies)).T
    for feature in reversed(range(feature_count - 1)):
        sums = sums.reshape(-1, sums.shape[1] // len(frequencies), len(frequencies))
        sums = (sums @ cosines[:, feature][..., None])[..., 0]
    return np.hstack([2 * sums, np.sign(sums[:, -1:])])


def _trace_neighbors(x: Traced, model: NeighborsModel) -> Traced:
    """Distill into a grid in the ranks, since the model itself consists of the training events."""
    feature_count = x.shape[1]
    point_count = min(MAX_GRID_POINT_COUNT, GRID_POINTS_PER_EVENT * len(model.y))
    size = int(np.clip(point_count ** (1 / feature_count), 2, MAX_GRID_AXIS_SIZE))
    shape = (size,) * feature_count
    points = np.indices(shape).reshape(feature_count, -1).T
    table = model.predict_logits(ndtri((points + 0.5) / size)).T.astype(np.float32)

    # Multilinear interpolation between the corners of a cell.
    positions = (_trace_ranks(x) * size - 0.5).clip(0, size - 1)[:, None]
    cells = np.floor(positions).clip(0, size - 2)
    corners = cells + np.indices((2,) * feature_count, np.float32).reshape(feature_count, -1).T
    weights = np.multiply.reduce(1 - np.abs(positions - corners), axis=2, keepdims=True)
    strides = size ** np.arange(feature_count, dtype=np.float32)[::-1]
    return (weights * look_up((corners @ strides).astype(np.int64), table)).sum(axis=1)
