"""Detection of columns that are not analysis inputs, from their names and a preview of values.

A model would learn from an event number which file is longer, from a weight which process was
simulated, and from the label's sibling flags the label itself.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from seplimit._typing import Floats
from seplimit.data.labels import SIGNAL_LABELS, match_labels
from seplimit.io import column_names
from seplimit.io.column_names import TMVA_CLASS_ID, TMVA_CLASS_NAME, normalize_name
from seplimit.io.preview import WORD_CODE_PREFIX
from seplimit.io.table_source import TableSource

MIN_ROW_COUNT = 20  # fewer values may form a pattern by chance
MIN_UNSORTED_IDENTIFIER_COUNT = 100
MIN_DATASET_NUMBER = 1000  # a smaller constant integer may be a multiplicity
MIN_SIBLING_FLAG_RATE = 0.05
PROBABILITY_SUM_TOLERANCE = 0.03  # allows for rounding to two decimals


def find_auxiliary_columns(
    preview: pd.DataFrame,
    table: TableSource,
    label_columns: Sequence[str],
    score_columns: Sequence[str],
) -> dict[str, list[str]]:
    """Find the columns that an analysis could not use as inputs.

    Parameters
    ----------
    preview
        The result of `read_preview`, for the candidate variables and the scalar `score_columns`.
    table
        The first input table.
    label_columns, score_columns
        The columns that the label and the scores are computed from.

    Returns
    -------
    dict
        The columns by category. The first category that lists a column is the most specific.
    """
    codes = preview.loc[:, preview.columns.str.startswith(WORD_CODE_PREFIX)]
    preview = preview.drop(columns=codes.columns)
    codes = codes.rename(columns=lambda name: name.removeprefix(WORD_CODE_PREFIX))
    outputs = _find_tmva_outputs(table.column_names) + _find_score_siblings(preview, score_columns)
    preview = preview.drop(columns=[*outputs, *score_columns], errors="ignore")
    weights = [name for name in preview if _is_weight(preview[name])]
    preview = preview.drop(columns=weights)
    identifiers = [name for name in preview if _is_identifier(preview[name], table)]
    counters = _find_counters(preview, is_labelled=bool(label_columns))
    if set(preview) - {*identifiers, *counters}:  # values alone never remove the last variable
        identifiers += counters
    preview = preview.drop(columns=identifiers)
    siblings = _find_label_siblings(preview, label_columns)
    preview = preview.drop(columns=siblings)
    constants = _find_sample_constants(preview) + _find_sample_constants(codes)
    return {
        "classifier outputs": outputs,
        "weights": weights,
        "row numbers or identifiers": identifiers,
        "other encodings of the class": siblings,
        "constant within each file and class": constants if set(preview) - {*constants} else [],
    }


def _find_tmva_outputs(names: list[str]) -> list[str]:
    """Return the methods' outputs, which follow the variables and ``weight`` in a TMVA tree."""
    is_tmva_tree = names[:2] == [TMVA_CLASS_ID, TMVA_CLASS_NAME] and "weight" in names[3:]
    return names[names.index("weight") + 1 :] if is_tmva_tree else []


def _find_score_siblings(preview: pd.DataFrame, score_columns: Sequence[str]) -> list[str]:
    """Return the other outputs of the multiclass classifiers that wrote `score_columns`."""
    siblings = []
    for column in preview.columns.intersection(score_columns):
        if prefix := column_names.SCORE_PREFIX.match(normalize_name(column)):
            siblings += [name for name in preview if normalize_name(name).startswith(prefix[0])]
        is_flag = np.isin(preview, (0, 1)).all(axis=0)
        probabilities = preview.loc[:, ((preview >= 0) & (preview <= 1)).all() & ~is_flag]
        if column in probabilities:
            target = 1 - probabilities.pop(column).to_numpy()
            siblings += _find_summands(probabilities, target, PROBABILITY_SUM_TOLERANCE)
    return siblings


def _is_weight(column: pd.Series) -> bool:
    """Return whether `column` is an event weight. Its values decide if the name is ambiguous."""
    if column.name in ("w", "wt"):
        return (column > 0).mean() > 0.7 and not _is_integral(column)
    name = normalize_name(column.name)
    is_named = column_names.WEIGHT.fullmatch(name) and not column_names.NOT_EVENT_WEIGHT.fullmatch(
        name
    )
    if is_named and not column_names.KINEMATIC_SUFFIX.fullmatch(name):
        return True
    may_be_factor = bool(is_named or column_names.SCALE_FACTOR.fullmatch(name))
    return may_be_factor and not _is_integral(column) and 0.5 < column.median() < 1.5


def _is_identifier(column: pd.Series, table: TableSource) -> bool:
    """Return whether `column` is an index, or integers or text with an identifier's name."""
    name = normalize_name(column.name)
    if column.name == "nCandidate":  # an index in LHCb's ntuples, but possibly a count elsewhere
        return "totCandidates" in table.column_names
    if column_names.ROW_INDEX.fullmatch(name) or column.name == "...1":  # readr's unnamed index
        # Repeated numbers may be PDG IDs. Text is NaN, and so has no distinct values.
        is_named = column.iloc[:MIN_ROW_COUNT].nunique() in (0, MIN_ROW_COUNT)
    else:
        is_belle2_metadata = re.fullmatch(r"__\w+__", column.name)
        is_named = bool(is_belle2_metadata or column_names.IDENTIFIER.fullmatch(name))
    return column.name in table.index_columns or (is_named and _is_integral(column))


def _find_counters(preview: pd.DataFrame, *, is_labelled: bool) -> list[str]:
    """Return the columns whose values look like serial numbers in every file and class."""
    names = [name for name in preview if _is_integral(preview[name]) and not _is_count(name)]
    partitions = _split_partitions(preview[names]) if names else []
    return [
        name
        for name in (names if partitions else ())
        if all(_is_serial(partition[name].to_numpy()) for _, partition in partitions)
        # A counter that is independent of a label column is harmless, and may be a variable.
        and (not is_labelled or _may_depend_on_label(preview[name]))
    ]


def _find_label_siblings(preview: pd.DataFrame, label_columns: Sequence[str]) -> list[str]:
    """Return the truth labels, and the other flags of a one-hot encoding of the class."""
    siblings = [
        name
        for name in preview
        if column_names.TRUTH_LABEL.fullmatch(normalize_name(name)) and _is_integral(preview[name])
    ]
    flags = preview.loc[:, np.isin(preview, (0, 1)).all(axis=0)]
    labels = preview.index.get_level_values("label")
    for label in () if flags.empty else labels.unique():
        is_class = np.asarray(labels == label)
        if min(is_class.sum(), (~is_class).sum()) < MIN_ROW_COUNT:
            continue
        exclusive = flags.loc[~is_class, ~flags[is_class].any()]
        siblings += _find_summands(exclusive, np.ones(len(exclusive)), tolerance=0)
        # Flags that are named like the label need not cover the whole background.
        if match_labels(pd.Series([label]), SIGNAL_LABELS).all():
            frequent = exclusive.columns[exclusive.mean() > MIN_SIBLING_FLAG_RATE]
            siblings += [name for name in frequent for c in label_columns if _share_affix(name, c)]
    return siblings


def _find_sample_constants(preview: pd.DataFrame) -> list[str]:
    """Return label copies, dataset names and cross-section weights, whose sign may vary."""
    partitions = _split_partitions(preview.abs())
    is_constant = np.ones(preview.shape[1], bool)
    for _, partition in partitions:
        is_constant &= (partition.to_numpy() == partition.to_numpy()[0]).all(axis=0)
    constants = []
    for name in preview.columns[is_constant]:
        values_by_label = defaultdict(set)
        for label, partition in partitions:  # six digits, so that float32 equals float64
            values_by_label[label].add(float(f"{partition[name].iloc[0]:.6g}"))
        values = set[float]().union(*values_by_label.values())
        is_small_integer = all(value % 1 == 0 and value < MIN_DATASET_NUMBER for value in values)
        is_class_index = values <= {0, 1} or len(values) == len(values_by_label) > 2
        is_multiplicity = _is_count(name) or (is_small_integer and not is_class_index)
        if not is_multiplicity and any(subset != values for subset in values_by_label.values()):
            constants.append(name)
    return constants


def _find_summands(candidates: pd.DataFrame, target: Floats, tolerance: float) -> list[str]:
    """Return the subset of `candidates` that sums to `target` in every row, if there is one."""
    if len(candidates) < max(MIN_ROW_COUNT, 2 * candidates.shape[1]) or candidates.empty:
        return []
    # Identical columns would share one coefficient, so each is fitted once.
    distinct, inverse = np.unique(candidates.to_numpy(), axis=1, return_inverse=True)
    is_summand = np.linalg.lstsq(distinct, target)[0] > 0.5
    is_exact = np.abs(distinct[:, is_summand].sum(axis=1) - target).max() <= tolerance
    return list(candidates.columns[is_summand[inverse]]) if is_exact else []


def _is_count(name: str) -> bool:
    return column_names.COUNT.fullmatch(normalize_name(name)) is not None


def _share_affix(name: str, other_name: str) -> bool:
    tokens = normalize_name(name).split("_")
    other_tokens = normalize_name(other_name).split("_")
    return tokens[0] == other_tokens[0] or tokens[-1] == other_tokens[-1]


def _split_partitions(preview: pd.DataFrame) -> list[tuple[object, pd.DataFrame]]:
    """Return the label and the rows of each large enough pair of label and file."""
    groups = preview.groupby(level=["label", "file"], sort=False)
    return [(label, rows) for (label, _), rows in groups if len(rows) >= MIN_ROW_COUNT]


def _is_integral(column: pd.Series) -> bool:
    """Return whether no value has a fractional part, which holds for text (NaN) too."""
    values = column.to_numpy()
    return not (np.floor(values) < values).any()


def _is_serial(values: Floats) -> bool:
    """Return whether integers increase, or else are distinct and uniform, as after a shuffle."""
    if not (np.abs(values) < 2.0**64).all():  # every larger float is integral
        return False
    steps = np.diff(values)
    serials = values[np.r_[True, steps != 0]]  # the candidates of one event share a number
    if len(serials) < max(MIN_ROW_COUNT, 0.3 * len(values)):
        return False
    if (steps < 0).mean() < 0.05:  # merged files start again from a low number
        return True
    distinct = np.unique(serials)
    if len(distinct) < max(MIN_UNSORTED_IDENTIFIER_COUNT, 0.995 * len(serials)):
        return False
    quantiles = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    ks_distance = np.abs(quantiles - np.linspace(0, 1, len(distinct))).max()
    return ks_distance < 2 / np.sqrt(len(distinct))


def _may_depend_on_label(column: pd.Series) -> bool:
    """Return whether a class mean is three standard errors off, or only one class was seen."""
    classes = column.groupby(level="label").agg(["mean", "size"])
    deviations = (classes["mean"] - column.mean()).abs() * np.sqrt(classes["size"])
    return len(classes) == 1 or bool((deviations > 3 * column.std()).any())
