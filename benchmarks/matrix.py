"""The matrix of the four kinds of Pythia jets, against its six limits one by one.

    python benchmarks/matrix.py

jets.py says where the jets come from. A first limit fills the compilation cache, and is not timed.
"""

from itertools import combinations

from common import print_header, print_row, time_call
from jets import JET_COUNT, LIST_NAMES, read_jets

import seplimit


def estimate_pair(jets, labels):
    jets = jets[jets["label"].isin(labels)]
    y = jets["label"] == labels[0]
    return seplimit.jsd_before(jets[LIST_NAMES], y.astype(bool), groups=jets["event"])


def main():
    jets = read_jets(JET_COUNT)
    labels = sorted(jets["label"].unique(), key=str.lower)
    pairs = list(combinations(labels, 2))
    estimate_pair(jets, pairs[0])
    scores = {label: jets[name] for label in labels if (name := f"score_{label}") in jets}
    arguments = jets[LIST_NAMES], jets["label"], scores or None
    matrix, seconds = time_call(seplimit.compute_jsd_matrix, *arguments, groups=jets["event"])
    limits, pair_seconds = time_call(lambda: [estimate_pair(jets, pair) for pair in pairs])
    print(matrix)
    difference = max(
        abs(row["value"] - limit.value) for row, limit in zip(matrix.rows, limits, strict=True)
    )
    print_header("matrix (s)", "one by one (s)", "ratio", "largest difference (bit)")
    print_row(
        f"{seconds:.0f}",
        f"{pair_seconds:.0f}",
        f"{seconds / pair_seconds:.2f}",
        f"{difference:.4f}",
    )


if __name__ == "__main__":
    main()
