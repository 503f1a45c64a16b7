"""Synthetic surrogates of the UCI samples. A script in `tools/` fits their parameters."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import override

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.learners.paper_mlp.model import PaperMLP
from seplimit.synthetic.base import EventGenerator

QUANTILE_KNOTS = np.linspace(-4, 4, 81)  # the normal scores at which the quantiles are stored
PARAMETER_DIRECTORY = Path(__file__).parent


class SurrogateGenerator(EventGenerator):
    """A Gaussian mixture, mapped to each column's quantiles and labeled by a network.

    The network defines the posterior, so the JSD is known for any set that includes its inputs.

    Parameters
    ----------
    name : {"higgs", "susy"}
        The stem of the parameter file.

    Attributes
    ----------
    network
        Gives the log-odds of signal.
    network_inputs
        The names of the columns that the network takes.
    """

    def __init__(self, name: str) -> None:
        self._parameters = json.loads((PARAMETER_DIRECTORY / f"{name}.json").read_text())
        self.columns = self._parameters["columns"]
        self.network_inputs = self._parameters["inputs"]
        arrays = {key: np.array(value) for key, value in self._parameters["posterior"].items()}
        self.network = PaperMLP.from_arrays(arrays)

    @override
    def draw_events(self, event_count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
        x, posteriors = self._draw_with_posteriors(event_count, rng)
        return x, rng.random(event_count) < posteriors

    @override
    def compute_exact_jsd(self, variables: Sequence[str]) -> float | None:
        return self._parameters["jsd"] if {*self.network_inputs} <= {*variables} else None

    def integrate_jsd(self) -> float:
        """Compute the JSD that the parameter file stores, since this takes over a second.

        Returns
        -------
        float
            A Monte Carlo integral over 500,000 events, which is accurate to 0.0005 bit.
        """
        from seplimit.stats.jsd import compute_binned_jsd  # slow to import

        rng = np.random.default_rng(0)
        posteriors = np.concatenate([self._draw_with_posteriors(50_000, rng)[1] for _ in range(10)])
        return compute_binned_jsd(posteriors, 1 - posteriors)

    def _draw_with_posteriors(
        self, event_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        weights, means, cholesky_factors, quantiles = (
            np.array(self._parameters[key]) for key in ("shares", "means", "roots", "quantiles")
        )
        components = rng.choice(len(weights), event_count, p=weights / weights.sum())
        x = rng.normal(size=(event_count, len(self.columns)))
        for component, (mean, factor) in enumerate(zip(means, cholesky_factors, strict=True)):
            x[components == component] = mean + x[components == component] @ factor.T
        midpoints = (QUANTILE_KNOTS[1:] + QUANTILE_KNOTS[:-1]) / 2
        for name, column, column_quantiles in zip(self.columns, x.T, quantiles, strict=True):
            if name in self._parameters["discrete"]:
                column[:] = column_quantiles[np.searchsorted(midpoints, column)]
            else:
                column[:] = np.interp(column, QUANTILE_KNOTS, column_quantiles)
        x = x.astype(np.float32).astype(float)  # the UCI values have single precision
        input_indices = [self.columns.index(name) for name in self.network_inputs]
        return x, 1 / (1 + np.exp(-self.network.predict_logits(x[:, input_indices])))
