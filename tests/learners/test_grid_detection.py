import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from seplimit.learners.grid_detection import MISSING_CELL, find_grid

EVENT_COUNT = 600


def make_field(shape, widths):
    """Return flattened noise that is smoothed along the axes with a non-zero width."""
    noise = np.random.default_rng(0).normal(size=(EVENT_COUNT, *shape))
    return gaussian_filter(noise, (0, *widths), mode="constant").reshape(EVENT_COUNT, -1)


def make_names(template, *shape):
    return [template.format(*index) for index in np.ndindex(shape)]


@pytest.mark.parametrize(
    ("names", "widths", "expected_shape"),
    [
        (make_names("q{}", 48), (0, 0, 1), (1, 1, 48)),
        (make_names("adc[{}]", 64), (0, 0, 0), (1, 1, 64)),
        (make_names("left{}", 20) + make_names("right{}", 20), (0, 0, 1), (2, 1, 20)),
        (make_names("ch{}_s{}", 6, 30), (0, 0, 1), (6, 1, 30)),
        (make_names("cell_{}_{}", 6, 9), (0, 1, 1), (1, 6, 9)),
        (make_names("e[{}][{}][{}]", 3, 5, 5), (0, 1, 1), (3, 5, 5)),
        (make_names("layer{}_pix{}", 2, 64), (0, 1, 1), (2, 8, 8)),
        (make_names("pix{}", 64), (0, 1, 1), (1, 8, 8)),
        (range(64), (0, 0, 1), (1, 1, 64)),
        (range(60), (0, 1, 1), (1, 6, 10)),
        (range(80), (0, 0, 1), (2, 1, 40)),
        (range(108), (0, 1, 1), (3, 6, 6)),
    ],
)
def test_grid_is_found_with_its_shape(names, widths, expected_shape):
    cells = find_grid(make_field(expected_shape, widths), names)
    assert cells.tolist() == np.arange(len(names)).reshape(expected_shape).tolist()


def test_names_order_shuffled_columns_and_leave_gaps():
    columns = np.random.default_rng(1).permutation(36)[:-2]
    names = np.array(make_names("cell_{}_{}", 6, 6))[columns].tolist()
    cells = find_grid(make_field((6, 6), (1, 1))[:, columns], names).ravel()
    assert cells[columns].tolist() == list(range(34))
    assert np.count_nonzero(cells == MISSING_CELL) == 2


def test_unnamed_waveform_is_separated_from_plain_variables():
    plain = np.random.default_rng(1).exponential(size=(EVENT_COUNT, 2)) * [5, 100]
    cells = find_grid(np.hstack([plain, make_field((30,), (1,)), -plain]), range(34))
    assert cells.tolist() == [[list(range(2, 32))]]


def test_ringing_waveform_is_not_an_image():
    phases = np.random.default_rng(1).uniform(0, 2 * np.pi, (EVENT_COUNT, 1))
    x = np.cos(2 * np.pi * np.arange(64) / 8 + phases) + make_field((64,), (0,)) / 3
    assert find_grid(x, make_names("s{}", 64)).shape == (1, 1, 64)


def test_sparse_image_is_found():
    x = np.maximum(make_field((8, 8), (0.7, 0.7)) - 0.5, 0)
    assert find_grid(x, make_names("e{}", 64)).shape == (1, 8, 8)


@pytest.mark.parametrize("names", [make_names("f{}", 225), range(225)])
def test_flattened_jet_image_is_found(names):
    rng = np.random.default_rng(1)
    offsets = rng.normal(size=(2, EVENT_COUNT, 20)) * rng.uniform(0.5, 3, (EVENT_COUNT, 1))
    rows, columns = np.clip(np.rint(7 + offsets), 0, 14).astype(int)
    x = np.zeros((EVENT_COUNT, 15, 15))
    np.add.at(x, (np.arange(EVENT_COUNT)[:, None], rows, columns), rng.exponential(size=rows.shape))
    assert find_grid(x.reshape(EVENT_COUNT, -1), names).shape == (1, 15, 15)


@pytest.mark.parametrize("names", [make_names("x{}", 30), range(30)])
@pytest.mark.parametrize("kind", ["independent", "common factor", "mixed", "different scales"])
def test_plain_variables_are_no_grid(kind, names):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(EVENT_COUNT, 30))
    x = {
        "independent": x,
        "common factor": x + rng.normal(size=(EVENT_COUNT, 1)),
        "mixed": x @ rng.normal(size=(30, 30)),
        "different scales": (make_field((30,), (1,)) + 1) * rng.lognormal(0, 2, 30),
    }[kind]
    assert find_grid(x, names) is None


@pytest.mark.parametrize("padding", [0, -999, np.nan])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_padded_particle_slots_are_no_grid(padding, is_sorted):
    rng = np.random.default_rng(1)
    pt = rng.exponential(size=(EVENT_COUNT, 20))
    pt = np.sort(pt)[:, ::-1] if is_sorted else pt
    is_present = np.arange(20) < rng.integers(3, 21, (EVENT_COUNT, 1))
    x = np.hstack([np.where(is_present, values, padding) for values in (pt, np.sin(99 * pt))])
    assert find_grid(x, make_names("pt_{}", 20) + make_names("eta_{}", 20)) is None
    assert find_grid(x, range(40)) is None
