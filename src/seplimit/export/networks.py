"""Trace a network, and the features that it reads, to a tensor of logits."""

from collections.abc import Sequence

import numpy as np

from seplimit.export.graph import Traced
from seplimit.export.grids import build_grid_features
from seplimit.export.padded_lists import (
    PaddedList,
    append_leading_elements,
    encode_list,
    read_elements,
)
from seplimit.export.vectorization import vectorize
from seplimit.learners.element_inputs import SetStructure
from seplimit.learners.grid_inputs import GridStructure
from seplimit.learners.leading_particles import LeadingParticleStructure
from seplimit.learners.nn.network import Network
from seplimit.learners.nn.set_network import forward_padded_lists
from seplimit.learners.particle_inputs import ParticleStructure
from seplimit.learners.projection import ProjectionStructure
from seplimit.learners.structure import Structure


def trace_network(
    network: Network,
    structure: Structure | None,
    x: Traced,
    lists: Sequence[PaddedList],
    plain: Traced | None,
) -> Traced:
    """Build the graph of `Network.predict_logits` on the features of a structure.

    Parameters
    ----------
    network
        A network of any entry of the registry.
    structure
        The structure whose features it was trained on, if any.
    x : tensor of shape (events, columns)
        The encoded events.
    lists
        Their collections, in the order of `Sample.lists`.
    plain : tensor of shape (events, plain features), or None without any
        The normal scores of the columns that `structure` does not replace.

    Returns
    -------
    tensor of shape (events,)
        The logits.
    """
    plain = x[:, :0].astype(np.float32) if plain is None else plain
    inputs: Traced
    match structure:
        case SetStructure():
            encoded = [
                encode_list(source.encoder, read_elements(source.location, x, lists))
                for source in structure.sources
            ]
            plain = np.hstack([*(summaries for *_, summaries in encoded), plain])
            return forward_padded_lists(network, plain, [elements[:2] for elements in encoded])
        case GridStructure():
            inputs = network.transform(build_grid_features(structure, x.astype(float), plain))
        case ProjectionStructure():
            inputs = network.transform(structure.build_features(x.astype(float), (), plain))
        case LeadingParticleStructure():
            extended = append_leading_elements(structure, x, lists)
            inputs = _trace_formulas(
                network, ParticleStructure(structure.particles), extended, plain
            )
        case _:
            inputs = _trace_formulas(network, structure, x, plain)
    return network.forward(network.parameters, network.constants, inputs)


def _trace_formulas(
    network: Network, structure: Structure | None, x: Traced, plain: Traced
) -> Traced:
    """Return the network's inputs: one tensor, or a list of them."""
    if structure is None:
        return vectorize(network.transform, plain)
    return vectorize(
        lambda x, plain: network.transform(structure.build_features(x, (), plain)),
        x.astype(float),  # as in training
        plain,
    )
