"""BlazeFace: where faces may be in one view of a photo."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from facelight.arrays import Floats, Pixels, sigmoid
from facelight.face.networks import Network
from facelight.media.frames import Frame, Pyramid

_MIN_SCORE = 0.35


@dataclass(frozen=True, eq=False)
class Detection:
    """centre and side in photo pixels; roll in radians, clockwise."""

    centre: Floats
    side: float
    roll: float
    score: float

    def overlaps(self, centre: Floats, side: float) -> bool:
        return math.dist(self.centre, centre) < 0.45 * max(self.side, side)

    def through(self, frame: Frame) -> "Detection":
        """From the pixels of a view to the photo's."""
        turn = math.atan2(frame.to_photo[1, 0], frame.to_photo[0, 0])
        centre = frame.frame_to_photo(self.centre)
        return Detection(centre, self.side * frame.step, self.roll + turn, self.score)


class _Detector:
    """grids: (cells a side, anchors a cell) for each of the model's output layers."""

    def __init__(self, name: str, size: int, grids: list[tuple[int, int]]) -> None:
        self._network, self.size = Network(name, size, black=-1), size
        cells = [
            np.repeat((np.mgrid[:n, :n][::-1].reshape(2, -1).T + 0.5) * size / n, each, axis=0)
            for n, each in grids
        ]
        self._anchors = np.concatenate(cells) - 0.5

    def __call__(self, photo: Pyramid, centre: Floats, side: float, turn: float) -> list[Detection]:
        frame = Frame.square(centre, side, turn, self.size)
        found = (one.through(frame) for one in self.in_view(photo.srgb(frame, outside=0)))
        return [one for one in found if one.side > 4]

    def in_view(self, view: Pixels, least: float = _MIN_SCORE) -> Iterator[Detection]:
        """Those that score more than `least`, best first, in the view's own pixels."""
        offsets, logits = self._network(view)
        scores = sigmoid(logits[:, 0])
        left = np.flatnonzero(scores > least)
        while len(left):
            # Neighbouring anchors answer for the same face, and their mean is steadier than one.
            points = offsets[left, :12].reshape(-1, 6, 2).astype(float)
            points[:, [0, 2, 3, 4, 5]] += self._anchors[left, None]
            best = scores[left].argmax()
            same = np.hypot(*(points[:, 0] - points[best, 0]).T) <= 0.35 * abs(points[best, 1, 0])
            score = float(scores[left][best])
            weights = scores[left] * same * (scores[left] >= min(score, _MIN_SCORE))
            middle, size, eye, other_eye, _, mouth = np.average(points, 0, weights)
            # In profile the eyes' line is short and says nothing, and the upright one decides.
            right, lower = mouth - (eye + other_eye) / 2
            across, down = other_eye - eye + np.array([lower, -right])
            yield Detection(middle, size.max(), math.atan2(down, across), score)
            left = left[~same]


FAR = _Detector("face_detection_full_range_sparse", 192, [(48, 1)])
NEAR = _Detector("face_detection_short_range", 128, [(16, 2), (8, 6)])
