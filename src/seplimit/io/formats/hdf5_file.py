"""Access to the datasets of an HDF5 file, through h5py or PyTables.

h5py reads more types and filters, but has no wheel for every Python, so it is optional. Neither
class unpickles anything, follows a link, or reads a dataset whose values are in other files.
"""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, override

import numpy as np

from seplimit.errors import InputError, format_name_list
from seplimit.io.formats.array_table import Array, ArrayInfo
from seplimit.io.read_errors import translate_read_errors
from seplimit.io.remote import InputPath

INSTALL_HINT = "pip install 'seplimit[hdf5]'"
_PYTABLES_FILTERS = {"deflate", "shuffle", "fletcher32", "szip", "nbit", "scaleoffset"}
_PYTABLES_FILTERS |= {"blosc", "blosc2", "bzip2"}


class Hdf5Contents:
    """The nodes of a file, by their paths without the leading slash.

    Attributes
    ----------
    arrays
        The layout of each dataset.
    groups
        The groups, including the root, whose path is empty.
    skipped
        For each node that is not read, a phrase with the reason.
    has_missing_filter
        Whether a dataset was skipped for its compression.
    """

    def __init__(self) -> None:
        self.arrays: dict[str, ArrayInfo] = {}
        self.groups = [""]
        self.skipped: dict[str, str] = {}
        self.has_missing_filter = False


class Hdf5File(ABC):
    """An open file.

    Parameters
    ----------
    path
        The local path.
    """

    @abstractmethod
    def __init__(self, path: str) -> None: ...

    @abstractmethod
    def list_contents(self) -> Hdf5Contents:
        """List the nodes.

        Returns
        -------
        Hdf5Contents
            The datasets and groups.
        """

    @abstractmethod
    def get_attribute(self, node: str, name: str) -> Any:
        """Get an attribute.

        Parameters
        ----------
        node
            The path of a listed node.
        name
            The name of the attribute.

        Returns
        -------
        object
            The stored value, which may be the bytes of a pickle, or None if there is none.
        """

    @abstractmethod
    def read_rows(self, node: str, rows: slice) -> Array:
        """Read a part of a dataset.

        Parameters
        ----------
        node
            The path of a listed dataset.
        rows
            The range along the first axis.

        Returns
        -------
        ndarray
            The values.
        """

    @abstractmethod
    def close(self) -> None:
        """Close the file."""


class _H5pyFile(Hdf5File):
    def __init__(self, path: str) -> None:
        import h5py

        self._file = h5py.File(path, "r", locking="best-effort")
        self._datasets: dict[str, Any] = {}  # a dataset's chunk cache lasts while it is open

    @override
    def list_contents(self) -> Hdf5Contents:
        import h5py

        contents = Hdf5Contents()
        paths: list[bytes] = []
        self._file.id.links.visit(paths.append)
        for name in map(bytes.decode, paths):
            link = self._file.get(name, getlink=True)
            if isinstance(link, h5py.ExternalLink):
                contents.skipped[name] = _describe_external([link.filename])
            elif not isinstance(link, h5py.HardLink):
                continue
            elif isinstance(node := self._file[name], h5py.Group):
                contents.groups.append(name)
            elif isinstance(node, h5py.Dataset):
                self._add_dataset(contents, name, node)
        return contents

    def _add_dataset(self, contents: Hdf5Contents, name: str, dataset: Any) -> None:
        properties = dataset.id.get_create_plist()
        filters = [properties.get_filter(index) for index in range(properties.get_nfilters())]
        if dataset.is_virtual:
            sources = map(properties.get_virtual_filename, range(properties.get_virtual_count()))
            contents.skipped[name] = _describe_external([*dict.fromkeys(sources)])
        elif dataset.external:
            contents.skipped[name] = _describe_external([part[0] for part in dataset.external])
        elif missing := [code for code, *_ in filters if not _load_filter(code)]:
            contents.skipped[name] = f"needs the filter {missing[0]} ({INSTALL_HINT})"
            contents.has_missing_filter = True
        else:
            try:
                shape = (dataset.shape or ()) + dataset.dtype.shape
                contents.arrays[name] = ArrayInfo(
                    shape, dataset.dtype.base, *(dataset.chunks or ())[:1]
                )
            except TypeError:
                contents.skipped[name] = "has an unsupported type"

    @override
    def get_attribute(self, node: str, name: str) -> Any:
        import h5py

        value = self._file[f"/{node}"].attrs.get(name)
        return "" if isinstance(value, h5py.Empty) else value

    @override
    def read_rows(self, node: str, rows: slice) -> Array:
        from h5py import h5s, h5t

        if node not in self._datasets:
            self._datasets[node] = self._file[node]
        dataset = self._datasets[node]
        stored_type = dataset.id.get_type()
        if dataset.dtype.hasobject or not stored_type.detect_class(h5t.BITFIELD):
            return dataset[rows]
        # PyTables stores Booleans as bit fields, which h5py cannot convert, but can copy.
        start, stop, _ = rows.indices(len(dataset))
        shape = (stop - start, *dataset.shape[1:])
        values = np.empty(shape, dataset.dtype)
        if dataset.dtype.itemsize != stored_type.get_size():
            raise TypeError(f"the type of {node} has no equivalent in NumPy")
        space = dataset.id.get_space()
        space.select_hyperslab((start, *[0] * len(shape[1:])), shape)
        dataset.id.read(h5s.create_simple(shape), space, values, stored_type)
        return values

    @override
    def close(self) -> None:
        self._file.close()


class _PyTablesFile(Hdf5File):
    def __init__(self, path: str) -> None:
        import tables

        with warnings.catch_warnings(action="ignore"):
            self._file = tables.open_file(path, allow_pickle=False, allow_external_data=False)

    @override
    def list_contents(self) -> Hdf5Contents:
        import tables

        contents = Hdf5Contents()
        # PyTables warns of every type that it does not support, and of unusual names.
        with warnings.catch_warnings(action="ignore"):
            for node in sorted(self._file.walk_nodes(), key=lambda n: n._v_pathname.split("/")):
                name = node._v_pathname[1:]
                if isinstance(node, tables.link.ExternalLink):
                    contents.skipped[name] = _describe_external([node.target.rpartition(":")[0]])
                elif isinstance(node, tables.link.Link):
                    continue
                elif isinstance(node, tables.Group):
                    contents.groups += [name] if name else []
                else:
                    self._add_dataset(contents, name, node)
        return contents

    def _add_dataset(self, contents: Hdf5Contents, name: str, leaf: Any) -> None:
        import tables

        filters = tables.utilsextension.get_filters(leaf._v_parent._v_objectid, leaf._v_name)
        if missing := sorted({*(filters or ())} - _PYTABLES_FILTERS):
            contents.skipped[name] = f"needs the filter {missing[0]} ({INSTALL_HINT})"
        elif not isinstance(leaf, tables.Array | tables.Table | tables.VLArray):
            contents.skipped[name] = f"needs h5py ({INSTALL_HINT}), or is stored in other files"
        else:
            dtype = leaf.dtype if isinstance(leaf, tables.Table) else _get_atom_dtype(leaf)
            shape = tuple(map(int, leaf.shape + dtype.shape))
            contents.arrays[name] = ArrayInfo(shape, dtype.base, int((leaf.chunkshape or [1])[0]))

    @override
    def get_attribute(self, node: str, name: str) -> Any:
        with warnings.catch_warnings(action="ignore"):
            attributes = self._file.get_node(f"/{node}")._v_attrs
            return attributes[name] if name in attributes else None

    @override
    def read_rows(self, node: str, rows: slice) -> Array:
        import tables

        with warnings.catch_warnings(action="ignore"):
            leaf = self._file.get_node(f"/{node}")
        start, stop, _ = rows.indices(leaf.nrows)
        if isinstance(leaf, tables.VLArray):  # `read` would try to unpickle the rows
            return np.fromiter(leaf._read_array(start, stop, 1), object)
        leaf._flavor = "numpy"  # the file may ask for Python lists
        return leaf.read(start, stop)

    @override
    def close(self) -> None:
        self._file.close()


def select_backend(path: InputPath) -> tuple[type[Hdf5File], Hdf5Contents]:
    """Choose h5py if it is installed and has the file's filters, and else PyTables.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    backend, contents
        The class for `open_hdf5_file`, and the nodes that it finds.

    Raises
    ------
    InputError
        If neither library is installed.
    """
    candidates = []
    for backend in (_H5pyFile, _PyTablesFile):
        with translate_read_errors(path), suppress(ImportError):
            with closing(backend(os.fspath(path))) as file:
                candidates.append((backend, contents := file.list_contents()))
            if not contents.has_missing_filter:
                break
    if not candidates:
        raise InputError(f"{path} is an HDF5 file, which needs h5py: {INSTALL_HINT}")
    return min(candidates, key=lambda candidate: len(candidate[1].skipped))


@contextmanager
def open_hdf5_file(path: InputPath, backend: type[Hdf5File]) -> Iterator[Hdf5File]:
    """Open a file, and translate the library's errors.

    Parameters
    ----------
    path
        The file.
    backend
        The class from `select_backend`.

    Yields
    ------
    Hdf5File
        The open file.
    """
    with translate_read_errors(path), closing(backend(os.fspath(path))) as file:
        yield file


def _load_filter(code: int) -> bool:
    """Return whether h5py has a filter. hdf5plugin is slow to import, so it is loaded on demand."""
    from h5py import h5z

    if not h5z.filter_avail(code):
        with suppress(ImportError):
            import hdf5plugin  # noqa: F401
    return bool(h5z.filter_avail(code))


def _describe_external(file_names: list[str]) -> str:
    names = format_name_list([*map(repr, file_names)], 3)
    return f"is stored in other files ({names}), which are read only if they are named"


def _get_atom_dtype(leaf: Any) -> np.dtype[Any]:
    import tables

    if isinstance(leaf, tables.VLArray):
        element_type = getattr(leaf.atom, "base", leaf.atom).dtype
        return np.dtype(object, metadata={"vlen": element_type})
    return leaf.atom.dtype
