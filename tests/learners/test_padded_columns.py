import numpy as np
import pandas as pd
import pytest
from element_lists import draw_constituents, make_padded_frame

from seplimit.learners.padded_columns import find_padded_columns

LENGTHS = np.random.default_rng(0).integers(0, 13, 200)


def read_collections(frame):
    x = frame.to_numpy()
    return [padded.read_elements(x, []) for padded in find_padded_columns(x, list(frame))]


@pytest.mark.parametrize("template", ["part_{name}[{slot}]", "{name}{slot}", "p{slot}_{name}"])
@pytest.mark.parametrize("padding", [0.0, np.nan, -999.0])
def test_padding_is_removed(template, padding):
    fields = draw_constituents(LENGTHS)
    fields["d0_sig"] = np.where(fields["deta"] > 0, fields["dphi"], 0)
    [collection] = read_collections(make_padded_frame(LENGTHS, 12, template, padding, **fields))
    np.testing.assert_array_equal(collection.lengths, LENGTHS)
    np.testing.assert_array_equal(collection.values.T, [*fields.values()])


def test_collections_with_equal_slot_counts_are_separated():
    frames = [
        make_padded_frame(lengths, 12, prefix + "_{name}_{slot}", **draw_constituents(lengths))
        for prefix, lengths in (("jet", LENGTHS // 2), ("track", LENGTHS))
    ]
    jets, tracks = read_collections(pd.concat(frames, axis=1))
    np.testing.assert_array_equal(jets.lengths, LENGTHS // 2)
    np.testing.assert_array_equal(tracks.lengths, LENGTHS)


def test_single_field_is_a_list_only_if_it_is_padded_at_the_end():
    rng = np.random.default_rng(0)
    values = rng.exponential(size=(200, 12))
    names = [f"adc[{slot}]" for slot in range(12)]
    assert read_collections(
        pd.DataFrame(values * (np.arange(12) < LENGTHS[:, None]), columns=names)
    )
    assert not read_collections(pd.DataFrame(values, columns=names))
    assert not read_collections(pd.DataFrame(values * (values > 1), columns=names))


def test_image_and_few_objects_are_no_lists():
    rng = np.random.default_rng(0)
    names = [f"cell_{row}_{column}" for row in range(9) for column in range(9)]
    assert not read_collections(pd.DataFrame(rng.poisson(0.3, (200, 81)) * 1.0, columns=names))
    lengths = LENGTHS // 3
    assert not read_collections(make_padded_frame(lengths, 4, **draw_constituents(lengths)))
