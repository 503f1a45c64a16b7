"""Drop the base learners that add the least for their latency and size."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.estimators.ensemble.stacking import StackingModel
from seplimit.stats.paired_estimate import compute_pointwise_information

# For one event, ONNX Runtime takes about a microsecond for each node.
MAX_NODE_COUNT = 250
MAX_SIZE_BYTES = 4_500_000
MAX_LOSS_FRACTION = 0.03  # of the information; beyond it the model stays slow or large
EXCESS_PENALTY = 0.25  # so that 10% of a budget is worth 2.5% of the information
MIN_BITS = 0.001  # stands for the information where the classes hardly differ

type Blocks = tuple[int, ...]  # indices of blocks of base logits


class GraphCost(NamedTuple):
    """The cost of a graph.

    Attributes
    ----------
    node_count, size_bytes
        Its number of operators, which sets the latency, and its serialized size.
    """

    node_count: int
    size_bytes: int

    @property
    def excess(self) -> float:
        """The sum of the fractions by which it exceeds the two budgets."""
        fractions = self.node_count / MAX_NODE_COUNT, self.size_bytes / MAX_SIZE_BYTES
        return sum(max(0.0, fraction - 1) for fraction in fractions)


def prune_blocks(
    base_logits: Sequence[Floats],
    targets: tuple[Bools, Floats, Ints | None],
    compute_cost: Callable[[Blocks], GraphCost],
) -> tuple[Blocks, StackingModel]:
    """Eliminate blocks of base logits greedily, while the graph exceeds its budgets.

    Parameters
    ----------
    base_logits : arrays of shape (rows, outputs)
        The out-of-fold logits of each block; at least one.
    targets
        The classes, weights and groups of those rows.
    compute_cost
        Returns the cost of the graph that holds some blocks.

    Returns
    -------
    blocks : tuple of int
        The remaining blocks; at least one.
    model : StackingModel
        Their combination.
    """
    y, weights, _ = targets
    compute_excess = cache(lambda blocks: compute_cost(blocks).excess)

    @cache
    def fit_stacking(blocks: Blocks) -> tuple[StackingModel, float]:
        inputs = np.hstack([base_logits[block] for block in blocks])
        model = StackingModel.fit(inputs, *targets)
        terms = compute_pointwise_information(model.predict_logits(inputs), y)
        return model, float(weights @ terms)

    blocks = tuple(range(len(base_logits)))
    model, full_information = fit_stacking(blocks)
    owners = np.repeat(blocks, [logits.shape[1] for logits in base_logits])
    is_used = model.coefficients[:-2].reshape(-1, len(owners)).any(axis=0)
    blocks = tuple(np.unique(owners[is_used]).tolist()) or blocks[-1:]

    def compute_objective(blocks: Blocks) -> float:
        loss = (full_information - fit_stacking(blocks)[1]) / max(full_information, MIN_BITS)
        return (
            np.inf if loss > MAX_LOSS_FRACTION else loss + EXCESS_PENALTY * compute_excess(blocks)
        )

    while len(blocks) > 1 and compute_excess(blocks):
        subsets = [blocks[:index] + blocks[index + 1 :] for index in range(len(blocks))]
        if (best := min(blocks, *subsets, key=compute_objective)) == blocks:
            break
        blocks = best
    return blocks, fit_stacking(blocks)[0]
