"""The lecture's example, H → ZZ → 4 leptons, in the masses of the two lepton pairs (GeV)."""

from collections.abc import Sequence
from functools import cached_property
from typing import override

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.synthetic.base import EventGenerator

HIGGS_MASS = 125.0
Z_MASS = 91.19
Z_WIDTH = 2.5
MASS_RESOLUTION = 2.0
PHOTON_FRACTION = 0.6  # of background pairs that come from γ* instead of Z
SIGNAL_PRIOR = 1 / 21  # signal to background is 1 to 20
MIN_MASS = 12.0
MAX_MASS = 120.0
MIN_Z1_MASS = 40.0
BIN_WIDTH = 0.25
BIN_CENTERS = np.arange(MIN_MASS + BIN_WIDTH / 2, MAX_MASS, BIN_WIDTH)


class FourLeptons(EventGenerator):
    """Densities that are constant within fine bins, so that D(x), the ROC and the JSD are exact."""

    def __init__(self) -> None:
        self.columns = ["m_Z1", "m_Z2"]

    @cached_property
    def probabilities(self) -> Floats:
        """The probability of each bin, of shape (2, m_Z1, m_Z2): signal, then background."""
        from scipy.ndimage import gaussian_filter  # slow to import

        m1, m2 = BIN_CENTERS[:, None], BIN_CENTERS[None, :]
        resonance = BIN_CENTERS / ((BIN_CENTERS**2 - Z_MASS**2) ** 2 + (Z_MASS * Z_WIDTH) ** 2)
        # The decay rate of a scalar to two vector bosons, one or both off their mass shell.
        u, v = (m1 / HIGGS_MASS) ** 2, (m2 / HIGGS_MASS) ** 2
        kallen = np.where(m1 + m2 < HIGGS_MASS, (1 - u - v) ** 2 - 4 * u * v, 0)
        signal = np.outer(resonance, resonance) * np.sqrt(kallen) * (kallen + 12 * u * v)
        # In the continuum, each pair comes from a Z or from a virtual photon.
        photon = BIN_CENTERS**-2
        spectrum = (1 - PHOTON_FRACTION) * resonance / resonance.sum()
        spectrum += PHOTON_FRACTION * photon / photon.sum()
        is_accepted = (np.abs(m1 - Z_MASS) < np.abs(m2 - Z_MASS)) & (m1 > MIN_Z1_MASS)
        generated = np.array([signal, np.outer(spectrum, spectrum)])
        smeared = gaussian_filter(generated, MASS_RESOLUTION / BIN_WIDTH, axes=(1, 2)) * is_accepted
        return smeared / smeared.sum(axis=(1, 2), keepdims=True)

    @override
    def draw_events(self, event_count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
        y = rng.random(event_count) < SIGNAL_PRIOR
        bins = np.empty(event_count, int)
        for mask, probabilities in zip((y, ~y), self.probabilities, strict=True):
            bins[mask] = rng.choice(probabilities.size, mask.sum(), p=probabilities.ravel())
        corners = np.transpose(np.divmod(bins, len(BIN_CENTERS)))
        return MIN_MASS + BIN_WIDTH * (corners + rng.random((event_count, 2))), y

    @override
    def compute_exact_jsd(self, variables: Sequence[str]) -> float | None:
        from seplimit.stats.jsd import compute_binned_jsd  # slow to import

        unused_axes = tuple(i for i, name in enumerate(self.columns, 1) if name not in variables)
        return compute_binned_jsd(*self.probabilities.sum(axis=unused_axes))

    def compute_discriminant(self, x: Floats) -> Floats:
        """Evaluate the exact D(x).

        Parameters
        ----------
        x : array of shape (events, 2)
            The masses.

        Returns
        -------
        array of shape (events,)
            D(x), or NaN outside the acceptance.
        """
        bins = np.clip((x - MIN_MASS) / BIN_WIDTH, 0, len(BIN_CENTERS) - 1).astype(int)
        signal, background = self.probabilities[:, bins[:, 0], bins[:, 1]]
        return signal / np.where(background > 0, signal + background, np.nan)

    def compute_roc(self) -> Floats:
        """Compute the ROC curve of the exact D(x).

        Returns
        -------
        array of shape (2, points)
            The signal efficiencies, then the background efficiencies.
        """
        accepted = self.probabilities[:, self.probabilities[1] > 0]
        return np.cumsum(accepted[:, np.argsort(-accepted[0] / accepted[1])], axis=1)
