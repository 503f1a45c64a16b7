"""Save the stacked ensemble of one fold, and measure it on the fold that it did not train on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from seplimit._typing import Floats, Ints
from seplimit.data.sample import Sample
from seplimit.errors import format_name_list
from seplimit.estimators.ensemble.cross_fitting import OutOfFoldResult
from seplimit.estimators.ensemble.decorrelated_stack import fit_decorrelation
from seplimit.estimators.ensemble.features import FeatureTransform
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.stacking import (
    BASE_SATURATIONS,
    StackingClassifier,
    StackingModel,
)
from seplimit.export.classic import trace_classic_model
from seplimit.export.final_stage import trace_decorrelation, trace_stacking
from seplimit.export.graph import Traced, build_model
from seplimit.export.inputs import TracedEvents
from seplimit.export.model_file import serialize_model
from seplimit.export.networks import trace_network
from seplimit.export.pruning import Blocks, GraphCost, prune_blocks
from seplimit.export.saved_model import GraphRunner
from seplimit.export.signature import OUTPUT, Signature
from seplimit.export.summary import ModelSummary
from seplimit.learners.base import Model
from seplimit.learners.nn.network import NetworkModel
from seplimit.preprocessing.quantile_transform import QuantileTransform
from seplimit.stats.paired_estimate import compute_pointwise_information
from seplimit.utils.atomic import write_atomically
from seplimit.utils.parallel import limit_native_threads

MAX_STACKING_ROW_COUNT = 40_000
MAX_MEASURED_ROW_COUNT = 200_000
MIN_SINGLE_PRECISION_LEVEL_COUNT = 1000  # fewer, for a column that had twice as many, get a note
NO_RUNTIME_NOTE = "Without onnxruntime, that was measured on its learners and not on the file."


class _Block(NamedTuple):
    """Outputs of one base learner, which are kept or dropped together."""

    learner_name: str
    tensor: Traced
    out_of_fold_logits: Floats
    output_indices: Ints  # among the outputs of all base learners


def write_model(
    path: str | Path,
    prepared: PreparedSample,
    out_of_fold: OutOfFoldResult,
    *,
    cut: str | None,
    columns: Sequence[str] | None,
) -> ModelSummary:
    """Write a classifier as an ONNX file, atomically.

    The saved fold is the one whose result is closest to the floor. Its learners, its pruning and
    its stacking coefficients all come from the other folds.

    Parameters
    ----------
    path
        The file to write.
    prepared, out_of_fold
        The sample, and the ensemble that was cross-fitted on all its folds.
    cut, columns
        The reading options to record.

    Returns
    -------
    ModelSummary
        What the file reaches.
    """
    sample, classifier = prepared.sample, out_of_fold.classifier
    fold = _choose_typical_fold(prepared, out_of_fold)
    signature = Signature.from_encoding(sample.encoding)
    transforms = {k: v for entry in classifier.transforms for k, v in entry.transforms.items()}
    events = TracedEvents(sample, signature, dict(sorted(transforms.items())))

    def build_graph(output: Traced) -> onnx.ModelProto:
        return build_model(events.inputs, {OUTPUT: output})

    notes = _describe_precision_loss(sample, transforms)
    with limit_native_threads():
        blocks = [*_trace_learners(out_of_fold, fold, events)]
        output = _trace_zeros(events)[:, 0]
        if blocks:
            blocks, stacking = _prune_ensemble(blocks, prepared, fold, build_graph)
            output = trace_stacking(stacking, np.hstack([block.tensor for block in blocks]))
            classifier = _select_outputs(classifier, fold, blocks, stacking)
        model = build_graph(output)
        try:
            runner = GraphRunner(model.SerializeToString(), signature, thread_count=1)
        except ImportError:
            runner = None
            notes.append(NO_RUNTIME_NOTE)

        def predict_logits(part: Sample) -> Floats:
            if runner:
                return runner.predict_logits(signature.read_sample(part))
            return classifier.predict_encoded(part.x, part.lists)

        rows = np.flatnonzero(prepared.fold_indices == fold)
        rows = rows[prepared.splitter.select_rows(rows).subsample_indices(MAX_MEASURED_ROW_COUNT)]
        terms = compute_pointwise_information(
            predict_logits(sample.select_rows(rows)), sample.y[rows]
        )
        # The map is increasing at fixed spectators, so it changes nothing that `terms` measures.
        if sample.spectators and blocks:
            logits = stacking.predict_logits(np.hstack([b.out_of_fold_logits for b in blocks]))
            decorrelation = fit_decorrelation(predict_logits, logits, prepared)
            model = build_graph(trace_decorrelation(decorrelation, output, events.x))

    reached = prepared.make_estimate(terms, rows)
    results = {
        "reached": reached.value,
        "error": reached.error,
        "events": len(rows),
        "floor": out_of_fold.floor.value,
        "learners": [*dict.fromkeys(block.learner_name for block in blocks)],
    }
    options = {
        "spectators": [*map(str, sample.spectators)],
        "cut": cut,
        "columns": [*columns] if columns else None,
    }
    content = serialize_model(model, signature.to_metadata() | options | results)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
    return ModelSummary(str(path), len(content), notes=notes, **results)  # type: ignore[arg-type]


def _choose_typical_fold(prepared: PreparedSample, out_of_fold: OutOfFoldResult) -> int:
    """Return the fold closest to the floor. The best one would overstate what its model reaches."""

    def compute_deviation(fold: int) -> float:
        rows = np.flatnonzero(prepared.fold_indices == fold)
        estimate = prepared.make_estimate(out_of_fold.floor.terms[rows], rows)
        return abs(estimate.value - out_of_fold.floor.value)

    return min(prepared.folds, key=compute_deviation)


def _trace_learners(
    out_of_fold: OutOfFoldResult, fold: int, events: TracedEvents
) -> Iterator[_Block]:
    classifier = out_of_fold.classifier
    output_count = 0
    for index, (spec, logits) in enumerate(out_of_fold.base_logits.items()):
        model = classifier.folds[fold][0][index]
        for tensor in _trace_model(model, classifier.transforms[index], events):
            block_logits, logits = np.hsplit(logits, [tensor.shape[1]])
            indices = output_count + np.arange(tensor.shape[1])
            output_count += len(indices)
            yield _Block(spec.learner.name, tensor, block_logits, indices)


def _trace_zeros(events: TracedEvents) -> Traced:
    return np.isnan(events.x[:, :1]).astype(np.float32) * 0


def _trace_model(model: Model, transform: FeatureTransform, events: TracedEvents) -> list[Traced]:
    """Return the outputs of a base learner, in blocks of shape (events, outputs)."""
    plain = events.select_scores([*transform.transforms])
    if not isinstance(model, NetworkModel):
        return trace_classic_model(model, plain)
    replicas = [
        [
            trace_network(network, transform.structure, events.x, events.lists, plain)
            for network in networks
        ]
        for networks in filter(None, model.replicas)
    ]
    if not replicas:
        return [_trace_zeros(events)]
    sums = [sum(others, first)[:, None] for first, *others in zip(*replicas, strict=True)]
    return sums if len(model.replicas) == 1 else [total / len(model.replicas) for total in sums]


def _prune_ensemble(
    blocks: list[_Block],
    prepared: PreparedSample,
    fold: int,
    build_graph: Callable[[Traced], onnx.ModelProto],
) -> tuple[list[_Block], StackingModel]:
    """Prune and stack on the other folds."""
    rows: Ints = np.flatnonzero(prepared.fold_indices != fold)
    rows = rows[prepared.subsample_distinct(rows, MAX_STACKING_ROW_COUNT)]

    def compute_cost(indices: Blocks) -> GraphCost:
        model = build_graph(np.hstack([blocks[index].tensor for index in indices]))
        return GraphCost(len(model.graph.node), model.ByteSize())

    base_logits = [block.out_of_fold_logits[rows] for block in blocks]
    indices, model = prune_blocks(
        base_logits, prepared.get_targets(rows, merged=True), compute_cost
    )
    return [blocks[index] for index in indices], model


def _select_outputs(
    classifier: StackingClassifier, fold: int, blocks: list[_Block], stacking: StackingModel
) -> StackingClassifier:
    """Reduce a classifier to what the graph holds, by zeros for all other coefficients."""
    models, full_stacking = classifier.folds[fold]
    coefficients = np.zeros_like(full_stacking.coefficients)
    by_basis = coefficients[:-2].reshape(1 + len(BASE_SATURATIONS), -1)
    indices = np.concatenate([block.output_indices for block in blocks])
    by_basis[:, indices] = stacking.coefficients[:-2].reshape(len(by_basis), -1)
    coefficients[-2:] = stacking.coefficients[-2:]
    return replace(classifier, folds=[(models, replace(stacking, coefficients=coefficients))])


def _describe_precision_loss(
    sample: Sample, transforms: Mapping[int, QuantileTransform]
) -> list[str]:
    """Name the columns whose distinct values collapse in single precision."""
    names = []
    for column, transform in transforms.items():
        with np.errstate(over="ignore"):
            narrowed = transform.values.astype(np.float32)
        level_count = 1 + np.count_nonzero(narrowed[1:] != narrowed[:-1])
        if level_count <= min(len(narrowed) / 2, MIN_SINGLE_PRECISION_LEVEL_COUNT):
            names.append(repr(sample.names[column]))
    if not names:
        return []
    return [
        f"Its inputs are float32, which loses most of the resolution of {format_name_list(names)}; "
        "subtract an offset or change the unit."
    ]
