from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facelight.face.search import _views
from facelight.media.frames import Box


@given(st.integers(0, 90), st.integers(0, 90), st.integers(1, 2000), st.integers(1, 100))
def test_tiles_hold_each_pixel_once(width, height, pixels, widest):
    box, counts = Box(-3, 5, width - 3, height + 5), np.zeros((height, width), int)
    for tile in box.tiles(pixels, widest):
        assert 0 < tile.width <= widest and 0 < tile.area <= 2 * max(pixels, widest)
        counts[tile.inside(box)] += 1
    assert (counts == 1).all()


@given(st.lists(st.tuples(*[st.integers(1, 30)] * 4), max_size=6))
def test_boxes_side_by_side_hold_each_box_once(sizes):
    boxes = [Box(3 * x, y, 3 * x + width, y + height) for x, y, width, height in sizes]
    joined = Box.side_by_side(boxes)
    assert all(a.right <= b.left for a, b in pairwise(joined))
    assert all(sum(box & one == box for one in joined) == 1 for box in boxes)


@given(st.integers(1, 20_000), st.integers(1, 12_000), st.floats(0, 1), st.floats(0, 1))
def test_the_finest_views_miss_no_spot_of_a_photo(width, height, across, down):
    views = list(_views(Box(0, 0, width, height)))
    finest, spot = views[-1][1], np.array([across * (width - 1), down * (height - 1)])
    assert finest <= max(951, (width * height / 13) ** 0.5)
    assert any(abs(spot - centre).max() <= side / 2 for centre, side in views if side == finest)
