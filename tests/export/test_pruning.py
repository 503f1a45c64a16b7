import numpy as np
import pytest

from seplimit.data.weights import balance_weights
from seplimit.export.pruning import MAX_NODE_COUNT, MAX_SIZE_BYTES, GraphCost, prune_blocks


def prune_gaussians(shifts, costs):
    """Prune the exact logits of independent Gaussians, whose costs add up."""
    y = np.arange(20_000) % 2 == 1
    rng = np.random.default_rng(0)
    logits = [shift * rng.normal(shift * (y - 0.5))[:, None] for shift in shifts]

    def compute_cost(blocks):
        return GraphCost(*np.sum([costs[block] for block in blocks], axis=0))

    return prune_blocks(logits, (y, balance_weights(y, None), None), compute_cost)


def test_graph_within_budget_loses_only_unused_blocks():
    blocks, model = prune_gaussians([1, 0, 0.1], [(10, 10)] * 3)
    assert blocks == (0, 2)
    assert len(model.coefficients) == 2 * len(blocks) + 2


@pytest.mark.parametrize("cost", [(2 * MAX_NODE_COUNT, 0), (0, 2 * MAX_SIZE_BYTES)])
def test_expensive_block_that_adds_little_is_dropped(cost):
    assert prune_gaussians([1, 0.12, 0.1], [(10, 10), cost, (10, 10)])[0] == (0, 2)


def test_expensive_block_that_adds_much_is_kept():
    assert prune_gaussians([1, 0.5], [(10, 10), (2 * MAX_NODE_COUNT, 0)])[0] == (0, 1)
