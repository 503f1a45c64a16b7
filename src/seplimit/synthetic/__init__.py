"""Generators of synthetic events whose true JSD is known."""

from collections.abc import Callable
from functools import partial

from seplimit.synthetic import gaussians
from seplimit.synthetic.base import EventGenerator
from seplimit.synthetic.hzz import FourLeptons
from seplimit.synthetic.surrogate import SurrogateGenerator

__all__ = ["GENERATORS", "EventGenerator"]

GENERATORS: dict[str, Callable[[], EventGenerator]] = {
    "gaussian_ladder": partial(gaussians.ShiftedGaussians, gaussians.LADDER_SHIFTS),
    "gaussian_shifts": gaussians.GaussiansWithDerivedColumns,
    "gaussian_widths": gaussians.ScaledGaussians,
    "hzz": FourLeptons,
    "higgs_stand_in": partial(SurrogateGenerator, "higgs"),
    "susy_stand_in": partial(SurrogateGenerator, "susy"),
}
