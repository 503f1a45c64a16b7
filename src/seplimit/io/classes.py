"""The names and the order of the classes of one read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from seplimit.data.encoding import MISSING_TOKENS
from seplimit.data.labels import encode_classes, normalize_label
from seplimit.errors import InputError, UnknownNameError
from seplimit.io.paths import FileLocation


def name_file_classes(locations: Iterable[FileLocation]) -> dict[str, str]:
    """Name the class that each file specification stands for.

    Parameters
    ----------
    locations
        The input files.

    Returns
    -------
    dict
        The name by specification. It is the first of these that tells all of them apart: the
        file's name without suffixes, its tree, its directory, and the specification itself.
    """
    candidates = {}
    for location in locations:
        path = PurePath(location.spec.removesuffix(f":{location.table_name}"))
        stems = [re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name), path.stem]
        candidates[location.spec] = [*stems, location.table_name, path.parent.name, location.spec]
    for names in zip(*candidates.values(), strict=True):
        keys = {normalize_label(name) for name in names if name and re.search(r"\w", name)}
        if len(keys - {*MISSING_TOKENS}) == len(names):
            return dict(zip(candidates, names, strict=True))
    return {spec: f"{spec} ({number})" for number, spec in enumerate(candidates, 1)}


def order_classes(labels: pd.Series, order: Sequence[object] = ()) -> pd.Categorical:
    """Convert the labels of a stream to classes.

    Parameters
    ----------
    labels
        Each event's label.
    order
        Labels to put first, in any spelling. The others are sorted.

    Returns
    -------
    Categorical
        The classes that occur. If all are whole numbers, they are integers.
    """
    classes = encode_classes(labels)
    names = classes.categories
    if names.dtype.kind == "f" and ((names % 1 == 0) & (abs(names) < 2**53)).all():
        classes = classes.rename_categories(names.astype(int))
    indices = {key: index for index, key in enumerate(dict.fromkeys(map(normalize_label, order)))}
    if not indices:
        return classes
    ordered = sorted(
        classes.categories, key=lambda c: indices.get(normalize_label(c), len(indices))
    )
    return classes.reorder_categories(ordered)


def resolve_class_scores(
    scores: Mapping[Any, str], labels: Iterable[object], file_classes: Mapping[str, str]
) -> dict[str, str]:
    """Match the keys of a mapping `score` with the classes.

    Parameters
    ----------
    scores
        The column by key. A key is a label in any spelling, a flag's name with or without the
        prefix, as ``H`` for ``label_H``, or a key of `file_classes`.
    labels
        The labels that occur.
    file_classes
        The result of `name_file_classes`.

    Returns
    -------
    dict
        The column by normalized label.

    Raises
    ------
    UnknownNameError
        If a key is no class.
    InputError
        If two keys are the same class.
    """
    names = {normalize_label(label): label for label in labels}
    short_names = {re.sub(r"^([^_]*_|is)", "", name): name for name in names}
    aliases = short_names if len(short_names) == len(names) else {}
    aliases |= {normalize_label(spec): normalize_label(name) for spec, name in file_classes.items()}
    aliases |= {name: name for name in names}
    columns: dict[str, str] = {}
    for key, column in scores.items():
        if (name := aliases.get(normalize_label(key))) is None:
            valid_names = [label if isinstance(label, str) else n for n, label in names.items()]
            raise UnknownNameError("class", key, valid_names, "`score`")
        if name in columns:
            raise InputError(f"`score` has two columns for the class {key!r}; give one")
        columns[name] = column
    return columns
