"""Where faces may be: BlazeFace, run over the photo at several scales."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels
from facelight.face.networks import Network, sigmoid
from facelight.media.frames import Box, Frame, Pyramid
from facelight.threads import in_parallel

_MIN_SCORE = 0.35
_MIN_TURNED_SCORE = 0.73  # so many views would otherwise find a face in a cheek and an ear
_SMALLEST_FACE = 45  # photo pixels
_SMALLEST_SHARE = 1 / 90  # of the longer side: that many pixels at 12 MP, and no more work beyond
_SMALLEST_SEEN = 1 / 15  # of a view's side
_LARGEST_ZOOM = 4  # between one scale and the next
_EYE_PIXELS = 9  # in a view; a face with larger eyes has smaller dark spots too
_FAINTEST_EYE = 12  # it is darker than what lies round it by at least one part in this many
_OVERLAP = 0.12  # of a view's side, so that a face cut by one view is whole in the next


@dataclass(frozen=True, eq=False)
class Detection:
    """centre and side in photo pixels; roll in radians, clockwise."""

    centre: Floats
    side: float
    roll: float
    score: float

    def overlaps(self, centre: Floats, side: float) -> bool:
        return math.dist(self.centre, centre) < 0.45 * max(self.side, side)


class _Detector:
    """grids: (cells a side, anchors a cell) for each of the model's output layers."""

    def __init__(self, name: str, size: int, grids: list[tuple[int, int]]) -> None:
        self._network = Network(name, size, black=-1)
        cells = [
            np.repeat((np.mgrid[:n, :n][::-1].reshape(2, -1).T + 0.5) * size / n, each, axis=0)
            for n, each in grids
        ]
        self._anchors = np.concatenate(cells) - 0.5

    def __call__(self, photo: Pyramid, centre: Floats, side: float, turn: float) -> list[Detection]:
        frame = Frame.square(centre, side, turn, self._network.size)
        view = photo.srgb(frame, outside=0)
        if side < max(photo.box.width, photo.box.height) - 1 and _is_blank(view):
            return []
        offsets, logits = self._network(view)
        scores = sigmoid(logits[:, 0])
        left = np.flatnonzero(scores > _MIN_SCORE)
        found = []
        while len(left):
            # Neighbouring anchors answer for the same face, and their mean is steadier than one.
            points = offsets[left, :12].reshape(-1, 6, 2).astype(float)
            points[:, [0, 2, 3, 4, 5]] += self._anchors[left, None]
            best = scores[left].argmax()
            same = np.hypot(*(points[:, 0] - points[best, 0]).T) <= 0.35 * abs(points[best, 1, 0])
            middle, size, eye, other_eye, _, mouth = np.average(points[same], 0, scores[left][same])
            # In profile the eyes' line is short and says nothing, and the upright one decides.
            right, lower = mouth - (eye + other_eye) / 2
            across, down = other_eye - eye + np.array([lower, -right])
            roll, score = turn + math.atan2(down, across), float(scores[left][best])
            found.append(
                Detection(frame.frame_to_photo(middle), size.max() * frame.step, roll, score)
            )
            left = left[~same]
        return [detection for detection in found if detection.side > 4]


def _is_blank(view: Pixels) -> bool:
    """Whether it is a wall, a sky or a blur: nothing in it is as dark and small as an eye."""
    grey = cv2.blur(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), (2, 2))
    dips = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((_EYE_PIXELS,) * 2, np.uint8))
    return not (dips > grey // _FAINTEST_EYE + 1).any()


_FAR = _Detector("face_detection_full_range_sparse", 192, [(48, 1)])
_NEAR = _Detector("face_detection_short_range", 128, [(16, 2), (8, 6)])


def searches(photo: Pyramid) -> Iterator[list[Detection]]:
    """Candidates from the usual search, then from ever less usual ones, for as long as asked."""

    def far(views: list[tuple[Floats, float, float]]) -> list[Detection]:
        return [d for found in in_parallel(lambda view: _FAR(photo, *view), views) for d in found]

    yield far([(centre, side, 0) for centre, side in _views(photo.box)])
    centre, side = next(_views(photo.box))
    yield _NEAR(photo, centre, side, 0) + _NEAR(photo, centre, 1.8 * side, 0)  # fills the frame
    turned = far([(centre, 1.1 * side, turn) for turn in np.radians([60, -60, 120, -120, 180])])
    yield [detection for detection in turned if detection.score > _MIN_TURNED_SCORE]


def _views(box: Box) -> Iterator[tuple[Floats, float]]:
    """The centres and sides of squares: the whole photo first, then ever finer tilings of it."""
    longest = max(box.width, box.height)
    finest = max(_SMALLEST_FACE, longest * _SMALLEST_SHARE) / _SMALLEST_SEEN
    scales = max(math.ceil(math.log(longest / finest, _LARGEST_ZOOM)), 0)
    for side in np.geomspace(longest, finest, scales + 1):
        for y in _centres(box.height, side):
            for x in _centres(box.width, side):
                yield np.array([x, y]) - 0.5, float(side)


def _centres(length: int, side: float) -> Floats:
    if length <= side + 1:
        return np.array([length / 2])
    count = math.ceil((length - side) / (side * (1 - _OVERLAP))) + 1
    return np.linspace(side / 2, length - side / 2, count)
