"""Time `read_events` against each format's own library, for the same columns of synthetic files.

The ROOT files are laid out as NanoAOD, Delphes and PHYSLITE are. The plain loop only reads.
`read_events` also applies a cut and computes variables, as does the Awkward loop.
The other formats have 24 columns, of which the label and six variables are read.

    python benchmarks/reading.py [EVENTS] [--only root|other]
"""

import argparse
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import uproot
from common import print_header, print_row

import seplimit
from seplimit.io.formats.detection import open_tables

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("events", nargs="?", type=float, default=1e6, help="in each file")
parser.add_argument("--only", choices=["root", "other"])
ARGUMENTS = parser.parse_args()
EVENT_COUNT = int(ARGUMENTS.events)
FLAT_NAMES = [f"x{index}" for index in range(23)]
SELECTED_NAMES = [*FLAT_NAMES[::4], "y"]
BLOSC = {"complib": "blosc", "complevel": 5}
CLUSTER_SIZE = 20_000
UNUSED_BRANCH_COUNT = 40
ROUND_COUNT = 5
# Each layout's names for the jets' count, pT, η and tag, the missing momentum, and the weight.
NANOAOD = "nJet Jet_pt Jet_eta Jet_btag MET_pt genWeight"
DELPHES = "Jet_size Jet.PT Jet.Eta Jet.BTag MissingET.MET[0] Event.Weight[0]"
PHYSLITE = "nJets Jets:pt Jets:eta Jets:btag MET:met[0] EventInfo:mcEventWeights[0]"
LAYOUTS = {
    "NanoAOD, TTree, LZMA": (NANOAOD, uproot.LZMA(1)),
    "NanoAOD, TTree, zlib": (NANOAOD, uproot.ZLIB(1)),
    "NanoAOD, TTree, LZ4": (NANOAOD, uproot.LZ4(1)),
    "Delphes, TTree, zlib": (DELPHES, uproot.ZLIB(1)),
    "PHYSLITE, RNTuple, Zstandard": (PHYSLITE, uproot.ZSTD(5)),
}


def draw_cluster(names, rng):
    def to_float32(values):
        return values.astype(np.float32)

    counts = rng.poisson(5, CLUSTER_SIZE).astype(np.int32)
    jets = [draw(size=counts.sum()) for draw in (rng.exponential, rng.normal, rng.uniform)]
    columns = [counts, *(ak.unflatten(to_float32(values), counts) for values in jets)]
    for name in names[4:]:
        values = to_float32(rng.exponential(size=CLUSTER_SIZE))
        columns.append(ak.unflatten(values, 1) if name.endswith("[0]") else values)
    unused = {f"HLT_{index}": np.zeros(CLUSTER_SIZE, bool) for index in range(UNUSED_BRANCH_COUNT)}
    return dict(zip(list_branches(names), columns, strict=True)) | unused


def list_branches(names):
    return [name.removesuffix("[0]") for name in names]


def write_file(path, layout, names, compression):
    rng = np.random.default_rng(0)
    event_count = EVENT_COUNT // 5 if "LZMA" in layout else EVENT_COUNT  # LZMA is ten times as slow
    with uproot.recreate(path, compression=compression) as file:
        create_tree = file.mkrntuple if "RNTuple" in layout else file.mktree
        tree = create_tree("Events", draw_cluster(names, rng))
        for _ in range(event_count // CLUSTER_SIZE - 1):
            tree.extend(draw_cluster(names, rng))


def read_with_uproot(path, names):
    for _ in range(2):
        for _ in uproot.iterate({path: "Events"}, filter_name=list_branches(names)):
            pass


def read_with_awkward(path, names):
    """Select the same events and variables with Awkward."""
    count, pt, eta, tag, met, weight = list_branches(names)
    batches = []
    for _ in range(2):
        for batch in uproot.iterate({path: "Events"}, filter_name=list_branches(names)):
            batch = batch[(batch[count] >= 4) & (ak.sum(batch[tag] > 0.7, axis=1) >= 2)]
            columns = [batch[name] for name in (pt, eta, met, weight)]
            columns = [column if column.ndim == 1 else column[:, 0] for column in columns]
            columns[2] = columns[2] / ak.sum(batch[pt], axis=1)
            batches.append(np.column_stack([column.to_numpy() for column in columns]))
    return np.concatenate(batches)


def read_with_seplimit(path, names, event_count=None):
    count, pt, eta, tag, met, weight = names
    seplimit.read_events(
        signal=path,
        background=path,
        weight=weight,
        cut=f"{count}>=4 && Sum$({tag}>0.7)>=2",
        variables=[f"{pt}[0]", f"{eta}[0]", f"{met}/Sum$({pt})"],
        events=event_count,
    )


def measure_seconds(function, *arguments):
    """Return the wall time and the CPU time of a call."""
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    function(*arguments)
    return time.perf_counter() - wall_start, time.process_time() - cpu_start


def measure_peak_megabytes(function, *arguments):
    """Return the peak of NumPy's and Python's memory during a call."""
    tracemalloc.start()
    function(*arguments)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / 1e6


def report_root_layouts():
    print(f"Two files of {EVENT_COUNT:,} synthetic events (LZMA: a fifth); best of {ROUND_COUNT}.")
    print_header(
        "layout", "plain loop", "`read_events`", "of CPU time", "by hand", "memory for a sample"
    )
    for layout, (name_list, compression) in LAYOUTS.items():
        with TemporaryDirectory() as directory:
            path = str(Path(directory, "events.root"))
            names = name_list.split()
            write_file(path, layout, names, compression)
            readers = (read_with_uproot, read_with_seplimit, read_with_awkward)
            timings = [
                [measure_seconds(reader, path, names) for reader in readers]
                for _ in range(ROUND_COUNT)
            ]
            uproot_seconds, seplimit_seconds, awkward_seconds = np.min(timings, axis=0)
            ratios = (
                f"{ratio:.2f}×"
                for ratio in (
                    *(seplimit_seconds / uproot_seconds),
                    awkward_seconds[0] / uproot_seconds[0],
                )
            )
            print_row(
                layout,
                f"{uproot_seconds[0]:.2f} s",
                *ratios,
                f"{measure_peak_megabytes(read_with_seplimit, path, names, 10_000):.0f} MB",
            )


def write_datasets(path, datasets, compression):
    with h5py.File(path, "w") as file:
        for name in datasets:
            file.create_dataset(name, data=datasets[name], compression=compression)


def read_datasets(path):
    with h5py.File(path) as file:
        return {name: file[name][:] for name in SELECTED_NAMES}


def read_compound(path):
    with h5py.File(path) as file:
        return file["jets"].fields(SELECTED_NAMES)[:]


def read_archive(path):
    with np.load(path) as archive:
        return {name: archive[name] for name in SELECTED_NAMES}


def write_stream(path, frame):
    table = pa.Table.from_pandas(frame)
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(str(path), table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=CLUSTER_SIZE)


def read_stream(path):
    indices = [[*FLAT_NAMES, "y"].index(name) for name in SELECTED_NAMES]
    options = pa.ipc.IpcReadOptions(included_fields=indices)
    return pa.ipc.open_stream(str(path), options=options).read_pandas()


# The suffix, the writer and the library's own reader.
OTHER_FORMATS = {
    "HDF5, datasets, gzip (h5py)": (
        "h5",
        lambda path, frame: write_datasets(path, frame, "gzip"),
        read_datasets,
    ),
    "HDF5, compound, LZF (h5py)": (
        "h5",
        lambda path, frame: write_datasets(path, {"jets": frame.to_records(index=False)}, "lzf"),
        read_compound,
    ),
    "HDF5, pandas table, Blosc (`read_hdf`)": (
        "h5",
        lambda path, frame: frame.to_hdf(path, key="df", format="table", index=False, **BLOSC),
        lambda path: pd.read_hdf(path, columns=SELECTED_NAMES),
    ),
    "HDF5, pandas fixed, Blosc (`read_hdf`)": (
        "h5",
        lambda path, frame: frame.to_hdf(path, key="df", **BLOSC),
        lambda path: pd.read_hdf(path)[SELECTED_NAMES],
    ),
    "`.npz`, compressed (`np.load`)": (
        "npz",
        lambda path, frame: np.savez_compressed(path, **frame),
        read_archive,
    ),
    "`.npz`, uncompressed (`np.load`)": (
        "npz",
        lambda path, frame: np.savez(path, **frame),
        read_archive,
    ),
    "Feather, LZ4 (`read_feather`)": (
        "feather",
        lambda path, frame: frame.to_feather(path),
        lambda path: pd.read_feather(path, columns=SELECTED_NAMES),
    ),
    "Arrow stream, Zstandard (`read_pandas`)": ("arrows", write_stream, read_stream),
    "Parquet, Snappy (`read_parquet`)": (
        "parquet",
        lambda path, frame: frame.to_parquet(path),
        lambda path: pd.read_parquet(path, columns=SELECTED_NAMES),
    ),
}


def read_columns(path):
    [table] = open_tables(path)
    return list(table.read_batches(SELECTED_NAMES))


def read_as_frame(read, path):
    """Convert the library's result, whose variables are float32, to `Events.x` and `Events.y`."""
    columns = read(path)
    x = pd.DataFrame({name: columns[name] for name in SELECTED_NAMES[:-1]}, copy=False)
    return x.astype(float), np.asarray(columns["y"]) == 1


def read_flat_events(path):
    return seplimit.read_events(path, label="y", variables=SELECTED_NAMES[:-1])


def report_other_formats():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(EVENT_COUNT, len(FLAT_NAMES))), columns=FLAT_NAMES)
    frame = frame.round(3).astype(np.float32).assign(y=rng.integers(2, size=EVENT_COUNT))
    print(f"CPU time for {EVENT_COUNT:,} synthetic events; best of {ROUND_COUNT}.")
    print_header(
        "format (library)", "library", "reading the columns", "`read_events`", "against a frame"
    )
    for name, (suffix, write, read) in OTHER_FORMATS.items():
        with TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
            write(path := Path(directory, f"events.{suffix}"), frame)
            readers = (read, partial(read_as_frame, read), read_columns, read_flat_events)
            timings = [[measure_seconds(f, path)[1] for f in readers] for _ in range(ROUND_COUNT)]
            library_seconds, frame_seconds, column_seconds, event_seconds = np.min(timings, axis=0)
            ratios = [
                column_seconds / library_seconds,
                event_seconds / library_seconds,
                event_seconds / frame_seconds,
            ]
            print_row(name, f"{library_seconds:.3f} s", *(f"{ratio:.2f}×" for ratio in ratios))


if ARGUMENTS.only != "other":
    report_root_layouts()
if ARGUMENTS.only != "root":
    report_other_formats()
