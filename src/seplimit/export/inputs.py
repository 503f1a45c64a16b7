"""The start of the graph: from its inputs to the encoded columns and their normal scores."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

import numpy as np

from seplimit.data.precision import FLOAT32, find_regular_values
from seplimit.data.sample import Sample
from seplimit.export.graph import Traced
from seplimit.export.padded_lists import PaddedList
from seplimit.export.signature import SCALAR_INPUT, Signature
from seplimit.export.tensor import Tensor
from seplimit.export.transforms import trace_quantile_transforms
from seplimit.preprocessing.quantile_transform import MAX_POINT_MASS_COUNT, QuantileTransform

EVENT_AXIS = "events"


class TracedEvents:
    """The counterpart of `Encoding.transform_with_lists` in a graph.

    Parameters
    ----------
    sample, signature
        The sample of the fit, and the inputs that its encoding gives.
    transforms
        The quantile transform of each column that some learner needs.

    Attributes
    ----------
    inputs : list of Tensor
        The inputs of the graph.
    x : tensor of shape (events, columns)
        The encoded columns, in single precision.
    lists : list of PaddedList
        The collections, in the order of `sample.lists`.
    """

    def __init__(
        self, sample: Sample, signature: Signature, transforms: Mapping[int, QuantileTransform]
    ) -> None:
        self._transforms = transforms
        self.inputs: list[Tensor] = []
        self.lists: list[PaddedList] = []
        blocks: list[tuple[Sequence[int], Traced]] = []  # columns of the sample, and their values
        if indices := signature.scalar_indices:
            variables = sample.encoding.variables
            columns = (
                [sample.names.index(variables[i]) for i in indices] if signature.lists else indices
            )
            blocks.append((columns, self._add_input(SCALAR_INPUT, [len(indices)])))
        if signature.lists:
            blocks += self._trace_lists(sample, signature)
        # An input such as Sum$(v) or v[0] takes precedence over the value that its list gives.
        _, positions = np.unique(np.concatenate([pair[0] for pair in blocks]), return_index=True)
        x = np.concatenate([pair[1].astype(np.float32) for pair in blocks], axis=1)[:, positions]
        self.x = _restore_point_masses(x, sample, transforms)

    def select_scores(self, columns: Sequence[int]) -> Traced:
        """Select the outputs of some quantile transforms.

        Parameters
        ----------
        columns
            Keys of `transforms`.

        Returns
        -------
        tensor of shape (events, features), or None without `columns`
            The normal scores and the point-mass indicators.
        """
        if not columns:
            return None
        widths = [transform.table.shape[1] for transform in self._transforms.values()]
        owners = np.repeat([*self._transforms], widths)
        return self._scores[:, np.concatenate([np.flatnonzero(owners == c) for c in columns])]

    @cached_property
    def _scores(self) -> Traced:
        return trace_quantile_transforms(
            [*self._transforms.values()], self.x[:, [*self._transforms]]
        )

    def _add_input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> Traced:
        self.inputs.append(Tensor.create_input(name, (EVENT_AXIS, *shape), dtype))
        return self.inputs[-1]

    def _trace_lists(
        self, sample: Sample, signature: Signature
    ) -> list[tuple[Sequence[int], Traced]]:
        """Return the elements of the lists of fixed length, and the summaries of the others."""
        expansion = sample.encoding.expansion
        assert expansion
        indices: dict[Hashable, int] = {name: index for index, name in enumerate(sample.names)}
        blocks: list[tuple[Sequence[int], Traced]] = []
        fields: dict[str, list[Traced]] = {}
        for entry, variable in zip(signature.lists, expansion.shapes, strict=True):
            shape = [size or f"max_{entry.length_name}" for size in entry.shape]
            values = self._add_input(entry.name, shape)
            if entry.length_name:
                values = values.reshape(None, None, entry.field_count)
                fields.setdefault(entry.length_name, []).append(values)
            else:
                columns = [indices[name] for name in expansion.columns_by_variable[variable]]
                blocks.append((columns, values.reshape(None, len(columns))))
        for (name, tensors), collection in zip(fields.items(), sample.lists, strict=True):
            lengths = self._add_input(name, (), np.int64)
            self.lists.append(
                PaddedList.from_lengths(np.concatenate(tensors, axis=2), lengths, collection)
            )
            blocks.append(self.lists[-1].compute_summaries())
        return blocks


def _restore_point_masses(
    x: Traced, sample: Sample, transforms: Mapping[int, QuantileTransform]
) -> Traced:
    """Round to a point mass as the fit did, where it matched the precisions of the classes."""
    masses, tolerances = np.zeros((2, MAX_POINT_MASS_COUNT, x.shape[1]), np.float32)
    for column, transform in transforms.items():
        grids = sample.encoding.precisions.get(sample.names[column], ())
        values = transform.values[(transform.table[1:, 1:] > 0).any(axis=1)]
        if len(values := values[find_regular_values(values)]) and {*grids} - {FLOAT32}:
            masses[: len(values), column] = values
            tolerances[: len(values), column] = (
                np.max([g.compute_steps(values) for g in grids], 0) / 2
            )
    for mass, tolerance in zip(masses, tolerances, strict=True):
        if tolerance.any():
            x = np.where(np.abs(x - mass) < tolerance, mass, x)
    return x
