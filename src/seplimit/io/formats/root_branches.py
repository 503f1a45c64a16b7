"""Conversion of the branches of a TTree and the fields of an RNTuple to Arrow columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import pyarrow as pa
import uproot

from seplimit.data.structs import FieldPath, extract_leaf, iterate_leaves
from seplimit.io.table_source import TableSource

type _Batch = dict[int, pa.Array]  # keyed by the `id` of each branch
type _LeafTypes = Sequence[tuple[FieldPath, pa.DataType | None]]

MAX_BATCH_BYTES = 1 << 26  # uncompressed, of the branches that are read
MAX_BATCH_ROWS = 1 << 18  # with more, the arrays of an expression exceed the CPU cache
_UNSUPPORTED: _LeafTypes = [((), None)]
_leaf_type_cache: dict[str, _LeafTypes] = {}  # a thousand branches have about a dozen types


class _Leaf(NamedTuple):
    branch: Any  # a TBranch, or the name of a top-level RNTuple field
    path: FieldPath  # within the branch
    type: pa.DataType | None


def open_ttree(tree: Any, table_name: str) -> TableSource:
    """Open a TTree.

    As in ``TTree::Draw``, a sub-branch has its short name unless another branch shares it.

    Parameters
    ----------
    tree
        The uproot object.
    table_name
        The name in messages.

    Returns
    -------
    TableSource
        The table, with the full names of sub-branches as aliases.
    """
    name_counts = Counter(branch.name for _, branch in _walk_branches(tree))
    branches = {key: branch for key, branch in _walk_branches(tree) if not branch.branches}
    leaves: dict[str, _Leaf] = {}
    aliases: dict[str, str] = {}
    for key, branch in branches.items():
        for path, leaf_type in _get_branch_leaves(branch):
            # The name of an array may include its size, as Delphes's Jet.Tau[5] does.
            is_array = leaf_type is not None and pa.types.is_nested(leaf_type)
            components = [part.partition("[")[0] if is_array else part for part in key]
            full_name = _join_branch_names(components)
            prefix = components[-1].rstrip(".") if name_counts[branch.name] == 1 else full_name
            name = ".".join([prefix, *path])
            leaves[name] = _Leaf(branch, path, leaf_type)
            aliases |= {".".join([alias, *path]): name for alias in (full_name, "/".join(key))}

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        selected = {id(leaves[name].branch): leaves[name].branch for name in names}
        for arrays in _read_branches(tree, list(selected.values()), name_counts):
            columns = [extract_leaf(arrays[id(leaves[n].branch)], leaves[n].path) for n in names]
            yield pa.table(columns, names=list(names))

    types = {name: leaf.type for name, leaf in leaves.items()}
    weight = float(tree.member("fWeight"))
    row_count = tree.num_entries
    return TableSource(table_name, [*leaves], read_batches, types, aliases, (), weight, row_count)


def open_rntuple(ntuple: Any, table_name: str) -> TableSource:
    """Open an RNTuple.

    Parameters
    ----------
    ntuple
        The uproot object.
    table_name
        The name in messages.

    Returns
    -------
    TableSource
        The table.
    """
    leaves = {
        ".".join([name, *path]): _Leaf(name, path, leaf_type)
        for name, form in _get_field_forms(ntuple).items()
        if not name.startswith("_collection")  # the importer's storage behind NanoAOD's names
        for path, leaf_type in _get_form_leaves(form)
    }

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        fields = {leaves[name].branch for name in names}
        # A tuple is read as a whole, since a subset of its members would be renumbered.
        paths = {leaves[n].branch if any(map(str.isdigit, leaves[n].path)) else n for n in names}
        filters = {"filter_field": lambda field: field.path in paths}
        for start, stop in _group_clusters(ntuple, len(names)):
            with use_isal_decompression():
                records = ntuple.arrays(entry_start=start, entry_stop=stop, **filters)
            arrays = {field: _convert_to_arrow(records[field]) for field in fields}
            columns = [extract_leaf(arrays[leaves[n].branch], leaves[n].path) for n in names]
            table = pa.table(columns, names=list(names))
            for offset in range(0, len(table), MAX_BATCH_ROWS):
                yield table.slice(offset, MAX_BATCH_ROWS)

    types = {name: leaf.type for name, leaf in leaves.items()}
    return TableSource(table_name, [*leaves], read_batches, types, row_count=ntuple.num_entries)


@contextmanager
def use_isal_decompression() -> Iterator[None]:
    """Make uproot decompress zlib data with ISA-L, which cuts its reading time by a third.

    uproot documents ``uproot.ZLIB.library``, but only a private object's setting affects
    decompression. The setting is global, so it is restored on exit.

    Yields
    ------
    None
        While ISA-L is in use.
    """
    decompressor = uproot.compression._decompress_ZLIB
    previous_library = decompressor.library
    decompressor.library = "isal"
    try:
        yield
    finally:
        decompressor.library = previous_library


def _walk_branches(parent: Any, prefix: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    for branch in parent.branches:
        yield (key := (*prefix, branch.name)), branch
        yield from _walk_branches(branch, key)


def _join_branch_names(components: Sequence[str]) -> str:
    """Join first/pt to ``first.pt``, and Jet/Jet.PT to ``Jet.PT``."""
    name = ""
    for component in (component.rstrip(".") for component in components):
        name = component if not name or component.startswith(f"{name}.") else f"{name}.{component}"
    return name


def _get_branch_leaves(branch: Any) -> _LeafTypes:
    try:
        interpretation = branch.interpretation
        if isinstance(interpretation, uproot.AsDtype) and interpretation.to_dtype.kind in "biuf":
            return [((), pa.from_numpy_dtype(interpretation.to_dtype))]  # the fast, common case
        if type(interpretation) is uproot.AsDtype:  # uproot has no form for arrays in a leaf list
            return _get_form_leaves(ak.from_numpy(np.zeros(0, interpretation.to_dtype)).layout.form)
        return _get_form_leaves(interpretation.awkward_form(branch.file))
    except Exception:  # uproot raises many types of error for an unsupported branch
        return _UNSUPPORTED


def _get_form_leaves(form: Any) -> _LeafTypes:
    if form is None:
        return _UNSUPPORTED
    if (key := str(form.type)) not in _leaf_type_cache:
        try:
            arrow_type = _convert_to_arrow(form.length_zero_array()).type
            _leaf_type_cache[key] = list(iterate_leaves(arrow_type))
        except TypeError, ValueError, NotImplementedError:
            _leaf_type_cache[key] = _UNSUPPORTED
    return _leaf_type_cache[key]


def _get_field_forms(ntuple: Any) -> dict[str, Any]:
    """Get the Awkward form of each top-level field, or None if uproot does not support it."""

    def get_forms(**filters: Any) -> dict[str, Any]:
        form, _ = ntuple.to_akform(**filters)
        return dict(zip(form.fields, form.contents, strict=True))

    with suppress(NotImplementedError):
        return get_forms()
    forms = dict.fromkeys(field.name for field in ntuple.fields)
    for name in forms:
        with suppress(NotImplementedError):
            forms |= get_forms(filter_field=lambda field, name=name: field.path == name)
    return forms


def _read_branches(tree: Any, branches: list[Any], name_counts: Counter[str]) -> Iterator[_Batch]:
    row_bytes = sum(branch.member("fTotBytes") for branch in branches) / max(1, tree.num_entries)
    step = int(min(MAX_BATCH_ROWS, 1 + MAX_BATCH_BYTES / (row_bytes + 8 * len(branches))))
    # `iterate` decompresses each basket once, but confuses branches that have the same name.
    ambiguous_branches = [branch for branch in branches if name_counts[branch.name] > 1]
    ids = {branch.name: id(branch) for branch in branches if name_counts[branch.name] == 1}
    batches = tree.iterate(filter_branch=lambda b: b.name in ids, step_size=step, how=dict)
    for start in range(0, tree.num_entries, step):
        with use_isal_decompression():
            arrays = {ids[name]: array for name, array in next(batches).items()} if ids else {}
            for branch in ambiguous_branches:
                arrays[id(branch)] = branch.array(entry_start=start, entry_stop=start + step)
        yield {key: _convert_to_arrow(array) for key, array in arrays.items()}


def _group_clusters(ntuple: Any, column_count: int) -> Iterator[tuple[int, int]]:
    """Yield entry ranges of whole clusters, since uproot cannot read part of a cluster."""
    min_row_count = min(MAX_BATCH_ROWS // 2, MAX_BATCH_BYTES // (64 * column_count))
    start = stop = 0
    for cluster in ntuple.cluster_summaries:
        stop += cluster.num_entries
        if stop - start >= min_row_count or start < stop == ntuple.num_entries:
            yield start, stop
            start = stop


def _convert_to_arrow(array: Any) -> pa.Array:
    return ak.to_arrow(array, extensionarray=False)
