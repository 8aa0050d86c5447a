"""Which views of a photo to show the detector, so that it misses no face and wastes no time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import TypeAlias

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur
from facelight.face.detect import FAR, NEAR, Detection
from facelight.media.frames import Box, Frame, Pyramid
from facelight.threads import in_parallel

_MIN_TURNED_SCORE = 0.73  # so many views would otherwise find a face in a cheek and an ear
_PLAIN_VIEW = 700  # photo pixels a side, in which a face of 50 is plain to see
_FINEST_VIEW = 950  # and in which it is just glimpsed
_MOST_VIEWS = 13.5  # of that size fill 12 MP; a larger photo gets larger ones, and no more work
_LARGEST_ZOOM = 5.5  # between one scale and the next
_OVERLAP = 0.1  # of a view's side, so that a face cut by one view is whole in the next
_GLIMPSE = (0.12, 0.75)  # the scores of a small face that call for a closer look
_SMALLEST_GLIMPSE, _LARGEST_GLIMPSE = 35, 0.11  # in photo pixels, and of a view's side
_CELLS, _CELL_FACES = 4, 1.9  # closer looks along a side of one view, and the width of each
_LIKELY, _CROWD, _TINY = 0.72, 6, 0.085  # a score; how many such, or one how small, may hide more
_QUARTER = 0.56  # of a view's side, for the four that then look again
_EYE_PIXELS = 9  # in a view; a face with larger eyes has smaller dark spots too
_FAINTEST_EYE = 12  # it is darker than what lies round it by at least one part in this many

_View: TypeAlias = tuple[Floats, float]  # the centre and side of a square of the photo


def searches(photo: Pyramid, all_sizes: bool) -> Iterator[list[Detection]]:
    """Candidates from the usual search, then from ever less usual ones, for as long as asked.

    all_sizes: small faces are wanted even beside a large one.
    """
    box = photo.box
    centre, side = np.array([box.width, box.height]) / 2 - 0.5, max(box.width, box.height)
    whole = FAR(photo, centre, side, 0)
    if side > _PLAIN_VIEW and not all_sizes:
        yield [one for one in whole if one.score >= _GLIMPSE[1]]
    yield whole if side <= _PLAIN_VIEW else _in_tiles(photo, whole)
    yield NEAR(photo, centre, side, 0) + NEAR(photo, centre, 1.8 * side, 0)  # fills the frame
    turns = np.radians([60, -60, 120, -120, 180]).tolist()
    turned = in_parallel(lambda turn: FAR(photo, centre, 1.1 * side, turn), turns)
    yield [detection for detection in chain(*turned) if detection.score > _MIN_TURNED_SCORE]


def _in_tiles(photo: Pyramid, found: list[Detection]) -> list[Detection]:
    """Views so coarse that a small face is only glimpsed, and then a closer look at each glimpse,
    cost half of what views that leave no doubt would.
    """
    views = list(_views(photo.box))
    found, finest = _searched(photo, views, found), views[-1][1]
    likely = _new([one for one in found if one.score > _LIKELY], [])

    def may_hide(centre: Floats) -> bool:
        """Faces in one view lower each other's scores, and small ones most."""
        sides = [one.side for one in likely if abs(one.centre - centre).max() < finest / 2]
        return len(sides) >= _CROWD or min(sides, default=finest) < _TINY * finest

    quarters = [
        (centre + np.array(corner) * side * (1 - _QUARTER) / 2, side * _QUARTER)
        for centre, side in views
        if side == finest and may_hide(centre)
        for corner in product((-1, 1), repeat=2)
    ]
    return _searched(photo, quarters, found)


def _searched(photo: Pyramid, views: list[_View], found: list[Detection]) -> list[Detection]:
    """What was found before, and what these views add."""
    faint, sure = _GLIMPSE
    known = [one for one in found if one.score >= sure]

    def glimpse(view: _View) -> list[Detection]:
        frame = Frame.square(*view, 0, FAR.size)
        soft = photo.srgb(frame, outside=0)
        if _is_blank(soft):
            return []
        sharp = cv2.addWeighted(soft, 2, blur(soft, 1), -1, 0)
        return [one.through(frame) for one in FAR.in_view(sharp, faint) if one.side > 1]

    plain, doubted = list(found), list[Detection]()
    for seen, (_, side) in zip(in_parallel(glimpse, views), views, strict=True):
        for one in _new(seen, known):
            is_small = _SMALLEST_GLIMPSE < one.side < _LARGEST_GLIMPSE * side
            (doubted if is_small and one.score < sure else plain).append(one)
    glimpses = _new(doubted, [one for one in plain if one.score >= sure])
    # Dealt out like cards, so that the likeliest do not share a sheet.
    count = math.ceil(len(glimpses) / _CELLS**2)
    closer = in_parallel(partial(_closer, photo), [glimpses[n::count] for n in range(count)])
    return [*plain, *chain(*closer)]


def _new(some: list[Detection], known: list[Detection]) -> list[Detection]:
    """The best of each face that is not yet known. A crowd can pass for one large face."""
    kept = list(known)
    for one in sorted(some, key=lambda one: -one.score):
        if not any(one.overlaps(k.centre, k.side) and k.side < 2 * one.side for k in kept):
            kept.append(one)
    return kept[len(known) :]


def _closer(photo: Pyramid, glimpses: list[Detection]) -> list[Detection]:
    """One view holds them all side by side, like a contact sheet."""
    cell = FAR.size // _CELLS
    sheet, frames = np.zeros((FAR.size, FAR.size, 3), np.uint8), {}
    for number, one in enumerate(glimpses):
        row, column = divmod(number, _CELLS)
        frame = frames[column, row] = Frame.square(one.centre, _CELL_FACES * one.side, 0, cell)
        sheet[row * cell :, column * cell :][:cell, :cell] = photo.srgb(frame, outside=0)
    found = []
    for one in FAR.in_view(sheet):
        (column, row), within = np.divmod(one.centre, cell)
        if (column, row) in frames and one.side < cell:
            found.append(replace(one, centre=within).through(frames[column, row]))
    return found


def _views(box: Box) -> Iterator[_View]:
    """Ever finer tilings of a photo."""
    lengths, longest = np.array([box.width, box.height]), max(box.width, box.height)
    finest = max(_FINEST_VIEW, math.sqrt(box.area / _MOST_VIEWS))
    scales = max(math.ceil(math.log(longest / finest, _LARGEST_ZOOM)), 1)
    for widest in np.geomspace(longest, finest, scales + 1)[1:]:
        counts = np.ceil((lengths / widest - _OVERLAP) / (1 - _OVERLAP)).clip(1).astype(int)
        # The smallest views of which that many cover the photo.
        side = float((lengths / (counts * (1 - _OVERLAP) + _OVERLAP)).max())
        margins = np.minimum(side, lengths) / 2
        for centre in product(*map(np.linspace, margins, lengths - margins, counts)):
            yield np.array(centre) - 0.5, side


def _is_blank(view: Pixels) -> bool:
    """Whether it is a wall, a sky or a blur: nothing in it is as dark and small as an eye."""
    grey = cv2.blur(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), (2, 2))
    dips = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((_EYE_PIXELS,) * 2, np.uint8))
    return not (dips > grey // _FAINTEST_EYE + 1).any()
