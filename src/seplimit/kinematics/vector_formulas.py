"""Invariants of vectors as expressions that `variables` and `cut` accept."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from seplimit.kinematics.symbols import Symbol
from seplimit.kinematics.vector_invariants import VectorSum, list_vector_invariants
from seplimit.kinematics.vectors import Vector
from seplimit.utils.quoting import quote_name

MAX_FORMULA_SETS = {1: 12, 2: 12, 3: 2}  # by the number of operands; about 300 expressions


def generate_vector_formulas(
    vectors: Sequence[Vector], names: Sequence[Hashable]
) -> Iterator[tuple[str, str]]:
    """Generate the most plausible invariants. The expressions do not test for sentinels.

    Parameters
    ----------
    vectors
        The vectors among the columns.
    names
        The column names.

    Yields
    ------
    tuple of str
        An expression, and its description.
    """
    components = np.array(
        [
            vector.derive_components([Symbol(quote_name(names[i])) for i in vector.columns])
            for vector in vectors
        ],
        object,
    )
    labels = [f"({', '.join(str(names[i]) for i in vector.columns)})" for vector in vectors]

    def name_operand(operand: VectorSum) -> str:
        total = " + ".join(labels[i] for i in operand.added)
        return " − ".join([total, *(labels[i] for i in operand.subtracted)])

    catalog = list_vector_invariants(vectors)
    for size, max_count in MAX_FORMULA_SETS.items():
        for invariants in [item for item in catalog if len(item.operands) == size][:max_count]:
            operand_names = [*map(name_operand, invariants.operands)]
            for template, value in invariants.derive_formulas(components).items():
                if isinstance(value, Symbol):  # two-vectors make some invariants constant
                    yield value.text, template.format(*operand_names)
