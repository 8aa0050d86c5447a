"""Every face in a photo, once, with MediaPipe's 468 landmarks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from facelight.arrays import Floats, sigmoid
from facelight.errors import NoFaceError, SettingError
from facelight.face.detect import Detection
from facelight.face.networks import Network
from facelight.face.search import searches
from facelight.media.frames import Box, Frame, Pyramid
from facelight.threads import in_parallel

FOREHEAD, CHIN = 10, 152
_EYE_CORNERS = [33, 263]

_NETWORK = Network("face_landmark", 192)
_MARGIN = 1.5  # the view that the model expects, in face sizes
_MOST_PASSES = 4
_LEAST_SHOWN = 0.25  # the share of a face that must lie in the photo
_SURE = 0.99  # of the landmark model's score
_CONVINCING = 0.79  # a joint score that ends the search
_MIN_JOINT_SCORE = 0.5  # the detector's score times the landmark model's


@dataclass(frozen=True, eq=False)
class Face:
    """landmarks: (468, 3) in photo pixels: column, row, and depth toward the camera."""

    landmarks: Floats
    score: float

    @cached_property
    def box(self) -> Box:
        return Box.around(self.landmarks[:, :2])

    @cached_property
    def centre(self) -> Floats:
        flat = self.landmarks[:, :2]
        return (flat.min(axis=0) + flat.max(axis=0)) / 2

    @cached_property
    def height(self) -> float:
        """From mid forehead to chin, in photo pixels, however the head is turned."""
        return math.dist(self.landmarks[FOREHEAD], self.landmarks[CHIN])

    @cached_property
    def roll(self) -> float:
        """Radians, clockwise."""
        across, down, _ = np.diff(self.landmarks[_EYE_CORNERS], axis=0)[0]
        right, up, _ = self.landmarks[FOREHEAD] - self.landmarks[CHIN]
        # Near profile the eyes' line is short and says little, and the upright one counts more.
        return math.atan2(down + 0.3 * right, across - 0.3 * up)

    def shows_in(self, photo: Box) -> bool:
        return (self.box & photo).area > _LEAST_SHOWN * self.box.area


def find_faces(photo: Pyramid, *, thorough: bool = True, all_sizes: bool = True) -> list[Face]:
    """From left to right.

    thorough: if need be, also faces that fill the frame or lie sideways.
    all_sizes: also small faces beside a large one, which is most of the work in a large photo.
    """
    faces: list[Face] = []
    for detections in searches(photo, all_sizes):
        found = _distinct(photo, detections)
        # A face that lies upside down is faintly seen as an upright one, until the photo is turned.
        surer = [face for face in found if face.score > _CONVINCING or not faces]
        faces = surer + [old for old in faces if not any(is_same(old, new) for new in surer)]
        if not thorough or any(face.score > _CONVINCING for face in faces):
            break
    return sorted(faces, key=lambda face: face.centre[0])


def faces_in(photo: Pyramid, name: str, *, all_sizes: bool = True) -> list[Face]:
    """`find_faces`, for a photo that must have one."""
    if not (faces := find_faces(photo, all_sizes=all_sizes)):
        raise NoFaceError(f"no face found in {name}")
    return faces


def pick_faces(face: int | Sequence[int] | None, everyone: Sequence[Face]) -> list[int]:
    """The numbers that a `face` argument means."""
    if face is None:
        return list(range(len(everyone)))
    numbers = face_numbers(face)
    for number in numbers:
        if not 0 <= number < len(everyone):
            found = "only face 0" if len(everyone) == 1 else f"faces 0 to {len(everyone) - 1}"
            raise NoFaceError(f"there is no face {number}; the photo has {found}")
    return numbers


def face_numbers(face: int | Sequence[int]) -> list[int]:
    numbers = np.ravel(face)
    if numbers.dtype.kind not in "iu" or not len(numbers):
        raise SettingError(f"face must be a whole number or a list of them, got {face!r}")
    return sorted(set(numbers.tolist()))


def fit_landmarks(photo: Pyramid, centre: Floats, side: float, roll: float) -> Face:
    """The landmarks of the face that is about there. Its score says whether there is one."""
    frame = Frame.square(centre, side * _MARGIN, roll, _NETWORK.size)
    points, logit = _NETWORK(photo.srgb(frame))
    points = points.reshape(-1, 3)
    flat = frame.frame_to_photo(points[:, :2] - 0.5)
    return Face(np.column_stack([flat, -points[:, 2] * frame.step]), sigmoid(logit).item())


def _distinct(photo: Pyramid, detections: list[Detection]) -> list[Face]:
    faces: list[Face] = []
    left = sorted((d for d in detections if d.score > _MIN_JOINT_SCORE), key=lambda d: -d.score)
    while left:
        # The best of each place are tried together, and the others only if those fail.
        best = [
            one
            for at, one in enumerate(left)
            if not any(one.overlaps(other.centre, other.side) for other in left[:at])
        ]
        for face in in_parallel(partial(_confirm, photo), best):
            if face and not any(is_same(face, other) for other in faces):
                faces.append(face)
        left = [
            one
            for one in left
            if one not in best and not any(one.overlaps(x.centre, x.height) for x in faces)
        ]
    return faces


def _confirm(photo: Pyramid, detection: Detection) -> Face | None:
    face = fit_landmarks(photo, detection.centre, detection.side, detection.roll)
    is_framed = face.score > _SURE and _is_framed(face, detection)
    for _ in range(0 if is_framed else _MOST_PASSES):
        # Another pass sees the face framed by its own landmarks, as the model was trained to.
        again = fit_landmarks(photo, face.centre, face.height, face.roll)
        if again.score < 0.5:
            break
        face, turned = again, abs(again.roll - face.roll)
        if turned < 0.1:
            break
    score = face.score * detection.score
    # Landmarks that have wandered off the face that was detected would shade it wrongly.
    agrees = math.cos(face.roll - detection.roll) > 0.5
    is_face = score > _MIN_JOINT_SCORE and face.shows_in(photo.box) and agrees
    return Face(face.landmarks, score) if is_face else None


def _is_framed(face: Face, detection: Detection) -> bool:
    """Whether a second pass would move the landmarks by only about a pixel."""
    shift = math.dist(face.centre, detection.centre) / face.height
    zoom, turn = abs(detection.side / face.height - 1), abs(face.roll - detection.roll)
    return face.height < 160 and shift < 0.05 and zoom < 0.1 and turn < 0.05


def is_same(a: Face, b: Face) -> bool:
    return (a.box & b.box).area > 0.5 * min(a.box.area, b.box.area)
