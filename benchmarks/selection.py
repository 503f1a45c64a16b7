"""`select` against scikit-learn's `mutual_info_classif` ranking: python benchmarks/selection.py.

The ranking keeps as many variables as `select`. Both sets are then measured by the floor that a
classifier reaches on held-out events.
"""

import time

import numpy as np
import problems
from common import generate_uci_sets, print_header, print_row
from sklearn.feature_selection import mutual_info_classif

import seplimit

SUFFICIENT_VARIABLE_COUNTS = {  # the size of the smallest set that has the whole JSD
    "shift + 18 noise": 2,
    "shift + 3 functions": 2,
    "XOR + 20 noise": 2,
    "8×8 board + 3 noise": 2,
    "parity of 4 bits + 8": 4,
}


def compare_selections(name, x, y, sufficient_count=""):
    is_training = np.random.default_rng(1).permutation(len(y)) < 0.7 * len(y)
    start = time.perf_counter()
    selected = seplimit.select(x[is_training], y[is_training]).selected
    seconds = time.perf_counter() - start
    ranking = np.argsort(-mutual_info_classif(x[is_training], y[is_training], random_state=0))
    floors = [
        f"{seplimit.jsd_before(x[~is_training][:, columns], y[~is_training]).floor:z.3f}"
        for columns in (selected, ranking[: len(selected)])
    ]
    print_row(name, sufficient_count, f"{len(selected)} of {x.shape[1]}", *floors, f"{seconds:.0f}")


if __name__ == "__main__":
    print_header("problem", "needed", "kept", "`select` (bit)", "ranking (bit)", "seconds")
    for name, sufficient_count in SUFFICIENT_VARIABLE_COUNTS.items():
        compare_selections(name, *problems.draw_events(name, 14_000, 2017), sufficient_count)
    for name, x, y in generate_uci_sets():
        if x.shape[1] > 7:
            compare_selections(name, x, y)
