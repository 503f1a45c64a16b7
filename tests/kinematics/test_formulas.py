"""Emitted expressions, evaluated by the reader, against the observables' arrays."""

import numpy as np
import pandas as pd
import problems
import pytest
from collisions import draw_objects, tabulate_like_uci, tabulate_objects

import seplimit
from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.catalog import list_observables
from seplimit.kinematics.descriptions import describe_observable
from seplimit.kinematics.formulas import build_symbolic_momenta
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import Extremum, GroupObservable, MassDistance
from seplimit.kinematics.particles import stack_coordinates
from seplimit.kinematics.peak_search import TAG_RELATIONS
from seplimit.kinematics.symbols import format_operand

EVENT_COUNT = 400
POLAR_FIELDS = ("pt", "eta", "phi")


def make_objects(particle_count=4, **options):
    return draw_objects(particle_count, EVENT_COUNT, np.random.default_rng(0), **options)


def make_spherical_table(angle_name):
    objects = make_objects(3, absent_fraction=0.3)
    theta = 2 * np.arctan(np.exp(-objects.eta))
    angle = np.degrees(theta) if angle_name == "theta" else np.cos(theta)
    table = tabulate_objects(
        objects._replace(pt=objects.pt * np.cosh(objects.eta), eta=angle), "mu{n}_{field}"
    )
    table.columns = [name.replace("pt", "p").replace("eta", angle_name) for name in table]
    table.loc[:20, f"mu1_{angle_name}"] = -5  # outside the domain, with a valid momentum
    return table.fillna(-999)


def make_damaged_table(fields):
    """Return a table whose columns are undefined or out of range independently."""
    table = tabulate_objects(make_objects(3, massive=True), "j{n}_{field}", fields)
    rng = np.random.default_rng(1)
    return table.mask(rng.random(table.shape) < 0.03).mask(rng.random(table.shape) < 0.02, -999)


def make_normalized_tag_table():
    """Return a table whose tags are divided by their means, so that ties depend on rounding."""
    table = tabulate_objects(make_objects(), "j{n}_{field}", (*POLAR_FIELDS, "tag"))
    tags = table.filter(like="tag")
    return table.assign(**tags / tags.mean())


LAYOUTS = {
    "theta in degrees": lambda: make_spherical_table("theta"),
    "cos theta": lambda: make_spherical_table("cosTheta"),
    "NaN padding": lambda: tabulate_objects(
        make_objects(absent_fraction=0.3), "Jet_{field}[{index}]", (*POLAR_FIELDS, "tag")
    ),
    "-999 padding": lambda: tabulate_objects(
        make_objects(massive=True, absent_fraction=0.3),
        "jet{n}.{field}",
        (*POLAR_FIELDS, "m", "tag"),
    ).fillna(-999),
    "cartesian with 0 padding": lambda: tabulate_objects(
        make_objects(massive=True, absent_fraction=0.3), "j{n} {field}", ("E", "PX", "PY", "PZ")
    ).fillna(0),
    "angles only": lambda: tabulate_objects(
        make_objects(absent_fraction=0.3), "{field}{n}", ("eta", "phi")
    ),
    "missing momentum": lambda: problems.tabulate_with_missing_momentum(make_objects()),
    "standardized": lambda: pd.DataFrame(
        tabulate_like_uci(draw_objects(3, 2000, np.random.default_rng(0)))
    ),
    "normalized tags": make_normalized_tag_table,
    "damaged polar": lambda: make_damaged_table((*POLAR_FIELDS, "m", "tag")),
    "damaged cartesian": lambda: make_damaged_table(("px", "py", "pz", "E")),
}


def emit_expressions(table, observables=None):
    """Return the particles, and each observable by its expression."""
    particles = find_particles(table.to_numpy(), table.columns)
    symbols = build_symbolic_momenta(particles, table.columns, table.to_numpy())
    masses = GroupObservable("mass", (0, 1)), GroupObservable("mass", (1, len(particles) - 1))
    searched = [MassDistance(masses, 91.0), GroupObservable("mass", (1, 0), (5.0, 20.0))]
    if "tag" in particles[0].calibrations:
        searched += [GroupObservable("mass", (2, 0), (), (name, "any")) for name in TAG_RELATIONS]
    observables = observables or [*list_observables(particles, [4]), *searched]
    return particles, {format_operand(item.evaluate(symbols)): item for item in observables}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_expressions_match_arrays_on_every_event(layout, tmp_path):
    table = LAYOUTS[layout]()
    particles, observables = emit_expressions(table)
    observables.pop("1", None)  # the pT ratio of particles without a pT: a constant is no variable
    assert len(observables) > 25
    path = tmp_path / "events.parquet"
    table.rename(columns=str).assign(y=np.arange(len(table)) % 2).to_parquet(path)
    evaluated = seplimit.read_events(path, label="y", variables=list(observables)).x

    # In double precision, so that the cancellation in a small mass needs no loose tolerance.
    coordinates = stack_coordinates(particles, table.to_numpy()).astype(float)
    momenta = Momenta.from_coordinates(coordinates, particles)
    for expression, observable in observables.items():
        expected = observable.evaluate(momenta)
        np.testing.assert_allclose(
            evaluated[expression],
            expected,
            rtol=1e-4,
            atol=1e-4 * np.nanmean(expected),
            equal_nan=True,
            err_msg=describe_observable(observable, particles),
        )


@pytest.mark.parametrize(
    ("fields", "padding", "observable", "expected"),
    [
        (
            POLAR_FIELDS,
            np.nan,
            GroupObservable("mass", (0, 2)),
            "sqrt(2*pt1*pt3*(cosh(eta1-eta3)-cos(phi1-phi3)))",
        ),
        (
            POLAR_FIELDS,
            -999,
            GroupObservable("delta_r", (0, 2)),
            "(pt3>0 ? hypot(eta1-eta3,acos(cos(phi1-phi3))) : nan)",
        ),
        (POLAR_FIELDS, np.nan, GroupObservable("scalar_pt", (0, 2)), "pt1+(pt3>0 ? pt3 : 0)"),
        (
            POLAR_FIELDS,
            np.nan,
            Extremum("max", tuple(GroupObservable("delta_eta", (0, i)) for i in (1, 2))),
            "fmax(abs(eta1-eta2),abs(eta1-eta3))",
        ),
        (
            ("E", "px", "py", "pz"),
            0,
            GroupObservable("mass", (0, 1)),
            "sqrt(max((E1+E2)^2-(pz1+pz2)^2-(px1+px2)^2-(py1+py2)^2,0))",
        ),
    ],
)
def test_expressions_omit_unneeded_guards_and_clamps(fields, padding, observable, expected):
    table = tabulate_objects(
        make_objects(3, massive=True, absent_fraction=0.3), "{field}{n}", fields
    ).fillna(padding)
    assert list(emit_expressions(table, [observable])[1]) == [expected]
