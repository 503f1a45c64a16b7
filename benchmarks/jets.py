"""The limit on Pythia jets, whose constituents are lists, against gluon jets.

    python benchmarks/jets.py [W top quark] [--against CHECKOUT] [--jets COUNT]

The jets come from pythia_jets.parquet in the directory that SEPLIMIT_UCI names. Without that file,
`pythia8mc` generates them once, into resources/. The other checkout receives the leading 64
constituents as zero-padded columns, since it may not accept lists.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    CHECKOUT,
    find_uci_file,
    format_convergence,
    format_interval,
    make_parser,
    print_header,
    print_row,
    time_analysis,
)
from structured import pad_lists

from seplimit.utils.atomic import write_atomically

SIGNAL_LABELS = ("W", "top", "quark")
LIST_NAMES = ["part_pt", "part_deta", "part_dphi"]
JET_COUNT = 3_000
PADDED_LENGTH = 64


def read_jets(jet_count):
    generated_path = CHECKOUT / f"resources/pythia_jets_{jet_count}.parquet"
    path = find_uci_file("pythia_jets.parquet") or generated_path
    if not path.exists():
        from pythia_jets import generate_jets

        path.parent.mkdir(exist_ok=True)
        with write_atomically(path) as temporary_path:
            pd.DataFrame(generate_jets(jet_count)).to_parquet(temporary_path)
    return pd.read_parquet(path, dtype_backend="pyarrow").groupby("label").head(jet_count)


def pad_constituents(jets):
    fields = np.nan_to_num(pad_lists(jets, *LIST_NAMES, min_length=PADDED_LENGTH))
    return pd.DataFrame(
        {
            f"{name}_{index}": values[:, index]
            for index in range(PADDED_LENGTH)
            for name, values in zip(LIST_NAMES, fields, strict=True)
        }
    )


def print_limit(title, limit, *cells):
    print_row(
        title, f"{limit['events']:,}", f"{limit['floor']:.3f}", format_interval(limit),
        format_convergence(limit), f"{limit['seconds']:.0f}", *cells,
    )  # fmt: skip


def main(labels, against, jet_count):
    all_jets = read_jets(jet_count)
    print_header(
        "against gluon", "jets", "floor", "interval", "converged", "seconds",
        *(["this checkout's ratio"] if against else []),
    )  # fmt: skip
    for label in labels or SIGNAL_LABELS:
        jets = all_jets[all_jets["label"].isin([label, "gluon"])]
        y = (jets["label"] == label).to_numpy(bool)
        groups = jets["event"].to_numpy(int)
        limit = time_analysis(CHECKOUT, "limit", jets[LIST_NAMES], y, groups=groups)
        print_limit(label, limit)
        if against:
            other = time_analysis(against, "limit", pad_constituents(jets), y, groups=groups)
            ratio = limit["seconds"] / other["seconds"]
            print_limit(f"{label}, padded, other checkout", other, f"{ratio:.2f}")


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("labels", nargs="*", choices=SIGNAL_LABELS)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument(
        "--jets", dest="jet_count", type=int, default=JET_COUNT, help="the number for each label"
    )
    main(**vars(parser.parse_args()))
