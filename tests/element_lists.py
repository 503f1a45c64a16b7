"""Synthetic lists of elements, for the tests of the set learners."""

import numpy as np
import pandas as pd
import pyarrow as pa

from seplimit.data.sample import Sample


def make_list_frame(lengths, **fields):
    """Return a table with one column of lists for each flat array of `fields`."""
    offsets = np.append(0, np.cumsum(lengths)).astype(np.int64)
    arrays = {name: pa.LargeListArray.from_arrays(offsets, fields[name]) for name in fields}
    return pa.table(arrays).to_pandas(types_mapper=pd.ArrowDtype)


def make_padded_frame(lengths, slot_count, template="{name}[{slot}]", padding=0.0, **fields):
    """Return the same lists in `slot_count` columns for each field."""
    columns = {}
    for name, values in fields.items():
        padded = np.full((len(lengths), slot_count), padding)
        padded[np.arange(slot_count) < lengths[:, None]] = values
        columns |= {template.format(name=name, slot=i): padded[:, i] for i in range(slot_count)}
    return pd.DataFrame(columns)


def draw_constituents(lengths, seed=0):
    """Return the pT and the relative coordinates of the constituents of jets, unsorted."""
    rng = np.random.default_rng(seed)
    count = np.sum(lengths)
    deta, dphi = rng.normal(0, 0.15, (2, count))
    return {"pt": rng.lognormal(1, 1, count), "deta": deta, "dphi": dphi}


def make_unlabeled_sample(frame):
    """Return a sample with alternating labels, for code that ignores them."""
    return Sample.from_arrays(frame, np.arange(len(frame)) % 2)
