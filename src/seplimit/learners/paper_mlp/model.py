"""A trained network as NumPy arrays, so that prediction needs no TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from seplimit._typing import Floats
from seplimit.preprocessing.robust_scaling import RobustScaler
from seplimit.utils.batching import split_into_batches


@dataclass(frozen=True)
class PaperMLP:
    """A multilayer perceptron with tanh activations and one linear output.

    Attributes
    ----------
    scaler
        The transform of the inputs.
    layers
        Each layer's matrix, of shape (outputs, inputs), and bias, of shape (outputs, 1).
    learning_curve : array of shape (epochs, 2)
        The training and the validation loss.
    """

    scaler: RobustScaler
    layers: list[tuple[Floats, Floats]]
    learning_curve: Floats

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        """Restore a stored network.

        Parameters
        ----------
        arrays
            The result of `to_arrays`.

        Returns
        -------
        PaperMLP
            The network.
        """
        flagged_columns = arrays["scaling_flagged"].astype(int)
        scaler = RobustScaler(arrays["scaling_centre"], arrays["scaling_width"], flagged_columns)
        depths = range(1, 1 + sum(key.startswith("matrix_") for key in arrays))
        layers = [(arrays[f"matrix_{depth}"], arrays[f"bias_{depth}"]) for depth in depths]
        return cls(scaler, layers, arrays["learning_curve"])

    def to_arrays(self) -> dict[str, Floats]:
        """Export the network.

        Returns
        -------
        dict
            The arrays, by the names that they have in stored files.
        """
        arrays = {
            "scaling_centre": self.scaler.center,
            "scaling_width": self.scaler.scale,
            "scaling_flagged": self.scaler.flagged_columns,
        }
        for depth, (matrix, bias) in enumerate(self.layers, 1):
            arrays |= {f"matrix_{depth}": matrix, f"bias_{depth}": bias}
        return arrays | {"learning_curve": self.learning_curve}

    def predict_logits(self, x: Floats) -> Floats:
        """Evaluate the network.

        Parameters
        ----------
        x : array of shape (events, variables)
            The unscaled inputs.

        Returns
        -------
        array of shape (events,)
            The log-odds of signal.
        """
        matrix, bias = self.layers[-1]
        batches = map(self._compute_activations, split_into_batches(x))
        return np.concatenate([(matrix @ inputs[-1] + bias)[0] for inputs in batches], dtype=float)

    def compute_jacobian(self, x: Floats) -> Floats:
        """Differentiate each event's logit with respect to every parameter.

        Parameters
        ----------
        x : array of shape (events, variables)
            The unscaled inputs.

        Returns
        -------
        array of shape (parameters, events)
            The derivatives, from the last layer to the first.
        """
        gradients = np.ones((1, len(x)))
        rows = []
        activations = self._compute_activations(x)
        for (matrix, _), inputs in zip(self.layers[::-1], activations[::-1], strict=True):
            rows += [(gradients[:, None] * inputs).reshape(-1, len(x)), gradients]
            gradients = matrix.T @ gradients * (1 - inputs**2)
        return np.vstack(rows)

    def _compute_activations(self, x: Floats) -> list[Floats]:
        """Return the input of each layer, with events as columns."""
        activations = [self.scaler.transform(x).T.astype(self.layers[0][0].dtype)]
        for matrix, bias in self.layers[:-1]:
            activations.append(np.tanh(matrix @ activations[-1] + bias))
        return activations
