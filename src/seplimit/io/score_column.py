"""Files with one score for each input entry, which join the input row by row."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from seplimit._typing import Floats
from seplimit.utils.atomic import write_atomically

SCORE_FORMATS = (".root", ".parquet", ".csv", ".csv.gz")
SCORE_COLUMN = "seplimit"
TREE_NAME = "scores"


def write_score_column(path: str | Path, batches: Iterable[Floats]) -> None:
    """Write the float32 column `SCORE_COLUMN`, atomically and one batch at a time.

    Parameters
    ----------
    path
        The destination, which ends in one of `SCORE_FORMATS`. A ROOT file gets the TTree
        `TREE_NAME`, since older versions of ROOT accept no RNTuple as a friend.
    batches
        The scores. An undefined one is NaN, not null, so that no line of a CSV file is empty.
    """
    suffix = Path(path).suffix.lower()
    arrays = (batch.astype(np.float32) for batch in batches if len(batch))
    with write_atomically(path) as temporary_path:
        if suffix == ".root":
            import uproot

            with temporary_path.open("w+b") as stream, uproot.recreate(stream) as file:
                tree = file.mktree(TREE_NAME, {SCORE_COLUMN: np.float32}, title="Made by seplimit")
                for array in arrays:
                    tree.extend({SCORE_COLUMN: array})
            return
        from pyarrow import csv, parquet

        schema = pa.schema({SCORE_COLUMN: pa.float32()})
        with (
            pa.output_stream(temporary_path, "gzip" if suffix == ".gz" else None) as sink,
            parquet.ParquetWriter(sink, schema, use_dictionary=False)
            if suffix == ".parquet"
            else csv.CSVWriter(sink, schema) as writer,
        ):
            for array in arrays:
                writer.write_table(pa.table([array], schema=schema))
