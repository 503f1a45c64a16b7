"""A network's parameters and forward pass, and its predictions for new events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, override

import jax
import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.learners.base import Device, Model
from seplimit.learners.nn.backend import compile_function, use_device
from seplimit.learners.nn.layers import Parameters
from seplimit.utils.batching import split_into_batches

# A pytree whose leaves are indexed by row numbers of shape (batches, batch size). An array is
# such a leaf. Another leaf may return any pytree of arrays with the batches on the first axis.
type Inputs = Any
# Maps the parameters, the constants and one batch of inputs to one logit for each event. It must
# be a module-level function, so that all networks of one shape share a compiled program.
type Forward = Callable[[Parameters, Any, Any], jax.Array]

PREDICTION_BATCH_SIZES = {"cpu": 512, "gpu": 16_384}
TRANSFORM_BATCH_SIZE = 16_384


@dataclass(frozen=True)
class Network:
    """A neural network.

    Attributes
    ----------
    forward
        The forward pass.
    parameters
        The arrays that are trained.
    constants
        A pytree of arrays that are not trained.
    transform
        Maps the learner's features to the network's `Inputs`.
    """

    forward: Forward
    parameters: Parameters
    constants: Any
    transform: Callable[[Any], Inputs]

    def predict_logits(self, x: Floats, device: Device = "cpu") -> Floats:
        """Predict the log-likelihood ratio of events.

        Parameters
        ----------
        x : of length events
            The learner's features.
        device : {"cpu", "gpu"}
            Where to compute.

        Returns
        -------
        array of shape (events,)
            The logits.
        """
        batch_size = PREDICTION_BATCH_SIZES[device]
        logits = []
        with use_device(device):
            forward = compile_function(self.forward)
            arguments = jax.device_put((self.parameters, self.constants))
            for block in split_into_batches(x, TRANSFORM_BATCH_SIZE):
                batch_count = -(-len(block) // batch_size)
                rows = np.resize(np.arange(len(block)), (batch_count, batch_size))
                leaves, structure = jax.tree.flatten(take_batches(self.transform(block), rows))
                outputs = [
                    forward(*arguments, jax.tree.unflatten(structure, batch))
                    for batch in zip(*leaves, strict=True)
                ]
                logits.append(np.concatenate(outputs)[: len(block)])
        return np.concatenate(logits)


@dataclass(frozen=True)
class NetworkModel(Model):
    """Trained networks as a model with one output for each.

    Attributes
    ----------
    replicas
        For each independent training, the networks of one base learner. Their logits are
        averaged over the trainings, and are zero without a network.
    device
        Where predictions are computed.
    """

    replicas: Sequence[Sequence[Network]]
    device: Device = "cpu"

    @override
    def predict_logits(self, x: Floats) -> Floats:
        logits = np.zeros((1, len(x)))
        for networks in filter(None, self.replicas):
            logits = logits + [network.predict_logits(x, self.device) for network in networks]
        return logits / len(self.replicas)


def take_batches(inputs: Inputs, rows: Ints) -> Any:
    """Gather batches of events.

    Parameters
    ----------
    inputs
        The inputs of all events.
    rows : array of shape (batches, batch size)
        The events of each batch.

    Returns
    -------
    pytree
        Arrays with the batches on the first axis.
    """
    return jax.tree.map(
        lambda leaf: leaf.take(rows, axis=0) if isinstance(leaf, np.ndarray) else leaf[rows], inputs
    )
