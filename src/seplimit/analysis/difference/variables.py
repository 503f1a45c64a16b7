"""List the variables that differ. A list counts as one variable, whichever column shows it."""

from collections.abc import Hashable

from seplimit._typing import Floats
from seplimit.analysis.difference.evidence import (
    LOG_SIGNIFICANCE_LEVEL,
    Evidence,
    convert_to_p_value,
)
from seplimit.analysis.difference.result import DifferingVariable
from seplimit.data.sample import Sample


def list_variables(
    sample: Sample, evidence: Evidence, learner_log_p_values: Floats | None = None
) -> list[DifferingVariable]:
    """Give each variable the strongest evidence that needs it.

    Parameters
    ----------
    sample, evidence
        The events, and the result of the tests without a learner.
    learner_log_p_values : array of shape (variables,), optional
        The evidence that the classifier needs each variable. Those it needs are partners.

    Returns
    -------
    list of DifferingVariable
        The significant variables, the strongest first.
    """
    by_column = {axis.column: value for axis, value in evidence.marginals.items()}
    marginals: dict[Hashable, float] = {}
    owners: dict[int, Hashable] = {}
    for name, columns in zip(sample.variables, sample.variable_columns, strict=True):
        marginals[name] = min((by_column.get(column, 0.0) for column in columns), default=0.0)
        for column in columns:
            owners.setdefault(column, name)
    findings = [([owners[axis.column] for axis in axes], p) for axes, p in evidence.interactions]
    if learner_log_p_values is not None:
        pairs = zip(sample.variables, learner_log_p_values.tolist(), strict=True)
        used = {name: value for name, value in pairs if value < LOG_SIGNIFICANCE_LEVEL}
        findings += [([name, *used], value) for name, value in used.items()]
    strongest = {name: (value, list[str]()) for name, value in marginals.items()}
    for (name, *others), log_p_value in findings:
        partners = [str(other) for other in dict.fromkeys(others) if other != name]
        if not partners:  # as among the columns of one list
            marginals[name] = min(marginals[name], log_p_value)
        strongest[name] = min(strongest[name], (log_p_value, partners))
    return [
        DifferingVariable(
            variable=str(name),
            p_value=convert_to_p_value(strongest[name][0]),
            alone=marginals[name] < LOG_SIGNIFICANCE_LEVEL,
            marginal_p_value=convert_to_p_value(marginals[name]),
            partners=strongest[name][1],
        )
        for name in sorted(strongest, key=lambda name: (strongest[name][0], marginals[name]))
        if strongest[name][0] < LOG_SIGNIFICANCE_LEVEL
    ]
