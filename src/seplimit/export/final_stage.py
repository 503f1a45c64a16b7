"""The end of the graph: the stacking model, and the decorrelation from the spectators."""

import numpy as np

from seplimit._typing import Floats
from seplimit.estimators.ensemble.stacking import (
    BASE_SATURATIONS,
    CALIBRATION_SATURATIONS,
    MAX_ABS_LOGIT,
    StackingModel,
)
from seplimit.export.graph import Traced
from seplimit.preprocessing.decorrelation import DecorrelationMap


def trace_stacking(model: StackingModel, base_logits: Traced) -> Traced:
    """Build the graph of `StackingModel.predict_logits`.

    Parameters
    ----------
    model
        The fitted model.
    base_logits : tensor of shape (events, outputs)
        The logits of the base learners.

    Returns
    -------
    tensor of shape (events,)
        The stacked logits.
    """
    combined = _combine_logits(base_logits, model.coefficients, BASE_SATURATIONS)
    logits = _combine_logits(combined, model.calibration_coefficients, CALIBRATION_SATURATIONS)
    bound = float(model.max_abs_logit)
    return logits[:, 0].clip(-bound, bound)


def trace_decorrelation(decorrelation: DecorrelationMap, logits: Traced, x: Traced) -> Traced:
    """Build the graph of a decorrelation map, in double precision since its steps can be small.

    Parameters
    ----------
    decorrelation
        The fitted map.
    logits : tensor of shape (events,)
        The values to map.
    x : tensor of shape (events, columns)
        The encoded events.

    Returns
    -------
    tensor of shape (events,)
        The decorrelated logits.
    """
    quantiles = decorrelation.quantiles.reshape(1, -1)
    for column, knots in zip(decorrelation.columns, decorrelation.knots, strict=True):
        values = x[:, column : column + 1].astype(float)
        positions = _compute_fractions(values, knots).sum(axis=1, keepdims=True)
        positions = np.where(np.isnan(values), len(knots), positions)
        weights = (1 - np.abs(positions - np.arange(len(knots) + 1))).clip(0, 1)
        shape = (len(knots) + 1, quantiles.shape[1] // (len(knots) + 1))
        quantiles = (weights[:, None] @ quantiles.reshape(-1, *shape))[:, 0]
    outputs = decorrelation.outputs
    fractions = _compute_fractions(logits[:, None].astype(float), quantiles)
    return (fractions @ np.diff(outputs) + outputs[0]).astype(np.float32)


def _combine_logits(logits: Traced, coefficients: Floats, saturations: tuple[float, ...]) -> Traced:
    """Multiply the result of `expand_saturating_basis` with `coefficients`."""
    bounds = np.repeat(np.array(saturations, np.float32), logits.shape[1])
    # There is one saturation or one column of logits, so broadcasting repeats the other.
    saturated = np.tanh(logits if saturations == (1,) else logits / bounds)
    basis = np.hstack([logits.clip(-MAX_ABS_LOGIT, MAX_ABS_LOGIT), saturated])
    weights = coefficients[:-2] * np.append(np.ones(logits.shape[1]), bounds)
    return basis @ weights[:, None].astype(np.float32) + float(coefficients[-2] - coefficients[-1])


def _compute_fractions(values: Traced, knots: Traced) -> Traced:
    """Return the fraction of each interval between `knots` that lies below `values`."""
    return ((values - knots[..., :-1]) / (knots[..., 1:] - knots[..., :-1])).clip(0, 1)
