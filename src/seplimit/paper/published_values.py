"""Values quoted from Carrara and Ernst, arXiv:1708.09449. None of them is measured here."""

from typing import NamedTuple

PUBLISHED_EVENT_COUNT = 5_000_000
ROUNDING_ERROR = 0.005  # the tables have two digits
PAPER = "Carrara and Ernst"
BALDI_SHALLOW = "Baldi et al., shallow"
BALDI_DEEP = "Baldi et al., deep"


class PublishedValue(NamedTuple):
    """One entry of Table II or III.

    Attributes
    ----------
    study
        The name of the corresponding study.
    quantity
        A key of `QUANTITY_NAMES`.
    source
        The authors who measured it.
    value, rms
        The mean and, if published, the RMS over subsets.
    """

    study: str
    quantity: str
    source: str
    value: float
    rms: float | None = None


PUBLISHED_VARIABLE_COUNTS = {"higgs_high": 7, "susy_low": 8, "susy_high": 10, "susy_all": 18}
PUBLISHED_VALUES = [
    PublishedValue("higgs_high", "jsd_before", PAPER, 0.22, 0.001),
    PublishedValue("higgs_high", "jsd_after", PAPER, 0.19, 0.002),
    PublishedValue("higgs_high", "jsd_after", BALDI_SHALLOW, 0.15),
    PublishedValue("higgs_high", "jsd_after", BALDI_DEEP, 0.22),
    PublishedValue("higgs_high", "auc", PAPER, 0.78),
    PublishedValue("higgs_high", "auc", BALDI_SHALLOW, 0.78),
    PublishedValue("higgs_high", "auc", BALDI_DEEP, 0.80),
    PublishedValue("susy_low", "jsd_before", PAPER, 0.36, 0.002),
    PublishedValue("susy_low", "jsd_after", PAPER, 0.35, 0.004),
    PublishedValue("susy_low", "auc", PAPER, 0.87),
    PublishedValue("susy_low", "auc", BALDI_SHALLOW, 0.86),
    PublishedValue("susy_low", "auc", BALDI_DEEP, 0.88),
    PublishedValue("susy_high", "jsd_before", PAPER, 0.36, 0.002),
    PublishedValue("susy_high", "jsd_after", PAPER, 0.35, 0.005),
    PublishedValue("susy_high", "auc", PAPER, 0.87),
    PublishedValue("susy_high", "auc", BALDI_SHALLOW, 0.86),
    PublishedValue("susy_high", "auc", BALDI_DEEP, 0.87),
    PublishedValue("susy_all", "jsd_before", PAPER, 0.37, 0.002),
    PublishedValue("susy_all", "jsd_after", PAPER, 0.36, 0.005),
    PublishedValue("susy_all", "auc", PAPER, 0.88),
    PublishedValue("susy_all", "auc", BALDI_SHALLOW, 0.88),
    PublishedValue("susy_all", "auc", BALDI_DEEP, 0.88),
]
PUBLISHED_SECONDS = {  # Table I, by variable count and event count, on a 4th-generation Core i5
    (1, 100_000): 4, (2, 100_000): 5, (5, 100_000): 6, (10, 100_000): 14,
    (1, 1_000_000): 72, (2, 1_000_000): 74, (5, 1_000_000): 97, (10, 1_000_000): 311,
}  # fmt: skip
QUANTITY_NAMES = {"jsd_before": "JSD before", "jsd_after": "JSD after", "auc": "AUC"}


def get_published_values(study: str, source: str | None = None) -> list[PublishedValue]:
    """Look up the published values of a study.

    Parameters
    ----------
    study
        The study's name.
    source
        The authors to select, or None for all.

    Returns
    -------
    list of PublishedValue
        Empty for a study that the paper does not tabulate.
    """
    return [row for row in PUBLISHED_VALUES if row.study == study and source in (None, row.source)]
