"""The irises, found at the photo's full size, and the catchlights that they have."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelight.arrays import Floats, blur, scale, smoothstep
from facelight.face.landmarks import Face
from facelight.media.color import luminance
from facelight.media.frames import Box, Frame, Pyramid

OPENINGS = (
    [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7],
    [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249],
)

_MIDDLES = [4, 12]  # of the upper lid and the lower, within an opening
_RAISED = 0.1  # of the way from the opening's middle to the upper lid
_IRIS_CM = 0.6  # its radius
_LEAST_PIXELS_PER_CM = 7.0  # on a smaller face a catchlight is under a pixel wide
_MOST_PIXELS_PER_CM = 40.0  # at which the search is made
_OPEN_CM2 = (0.55, 1.0)  # the area of an eye that is shut, and of one that is open
_WHITES = (1.05, 1.35)  # how much brighter than the iris the rest must be, if an eye is to be seen
_GAZE_CM = 0.7  # how far an iris usually is from the middle, since an eye's corners are dark too
_SHADE_CM = 0.9  # what varies more slowly than this is the light on the eye
_FAINTEST, _LEAST_GLINT = 0.001, 0.1  # linear light
_WIDEST_GLINT_CM = 0.45
_WHITE_FROM_CM, _MOST_WHITE = (0.45, 0.8), 3.0  # off the middle; and over what lies round it


@dataclass(frozen=True, eq=False)
class Eye:
    """centre: of the iris, in photo pixels. reach: those from there to the lids.

    iris: (H, W) over `box`, 1 where the iris shows between the lids.
    old: (H, W, 3) over `old_box`, the light of the catchlights that it has.
    """

    box: Box
    centre: Floats
    reach: float
    iris: Floats
    old_box: Box
    old: Floats

    @cached_property
    def old_centre(self) -> tuple[float, float]:
        """In photo pixels; infinitely far away if it has no catchlight to speak of."""
        grey = luminance(self.old)
        if grey.max() < _LEAST_GLINT:
            return math.inf, math.inf
        row, column = np.tensordot(np.indices(grey.shape), grey) / grey.sum()
        return self.old_box.left + column, self.old_box.top + row


def find_eyes(photo: Pyramid, face: Face, pixels_per_cm: float) -> list[Eye]:
    """Those that are open, and hidden by neither dark glasses nor black shadow."""
    if pixels_per_cm < _LEAST_PIXELS_PER_CM:
        return []
    found = (_eye(photo, face.landmarks[lids, :2], pixels_per_cm) for lids in OPENINGS)
    return [eye for eye in found if eye]


def opening(lids: Floats, frame: Frame) -> Floats:
    """(H, W) on `frame`, 1 inside an outline of photo pixels."""
    outline = np.rint(16 * frame.photo_to_frame(lids)).astype(np.int32)
    inside = cv2.fillPoly(np.zeros(frame.size[::-1], np.uint8), [outline], 255, cv2.LINE_AA, 4)
    return inside / np.float32(255)


def _eye(photo: Pyramid, lids: Floats, pixels_per_cm: float) -> Eye | None:
    margin = np.array([[-0.4], [0.4]]) * pixels_per_cm
    box = Box.around(np.array([lids.min(axis=0), lids.max(axis=0)]) + margin)
    if box != box & photo.box:
        return None
    frame = Frame.scaled(box, max(pixels_per_cm / _MOST_PIXELS_PER_CM, 1))
    cm, inside, crop = pixels_per_cm / frame.step, opening(lids, frame), photo.linear(frame)
    without_glints = cv2.morphologyEx(crop, cv2.MORPH_OPEN, _disc(_WIDEST_GLINT_CM / 2 * cm))
    grey = cv2.sqrt(luminance(without_glints) + np.float32(1e-4))
    grey = grey / blur(grey, _SHADE_CM * cm)

    columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in frame.size))
    aside = np.hypot(columns - columns.mean(), rows - rows.mean()) / cm
    # A narrow strip of white is as thin as a catchlight, and is put back toward the corners.
    lost = (luminance(crop) + np.float32(1e-4)) / (luminance(without_glints) + np.float32(1e-4))
    marked = grey * cv2.sqrt(
        1 + (lost - 1).clip(0, _MOST_WHITE) * smoothstep(*_WHITE_FROM_CM, aside)
    )
    # The iris is the disc that most darkens the opening.
    darkness = (np.average(marked, weights=inside + 1e-6) - marked) * inside
    votes = cv2.filter2D(darkness, -1, _disc(_IRIS_CM * cm), borderType=cv2.BORDER_CONSTANT)
    votes = votes * np.exp(-0.5 * (aside / _GAZE_CM) ** 2)
    best = (votes - 0.85 * votes.max()).clip(0, np.inf) + 1e-12
    centre = np.array([np.average(axis, weights=best) for axis in (columns, rows)], np.float32)
    # The lids hide its top and bottom, so its height is better judged from them.
    top, bottom = frame.photo_to_frame(lids[_MIDDLES])
    up = (top - bottom) / 2
    centre += up * (((top + bottom) / 2 - centre) @ up / (up @ up + 1e-6) + _RAISED)
    disc = smoothstep(1.1, 0.85, np.hypot(columns - centre[0], rows - centre[1]) / (_IRIS_CM * cm))
    dark, whites = (np.average(grey**2, weights=inside * x + 1e-6) for x in (disc, 1 - disc))
    sureness = smoothstep(*_WHITES, np.array(whites / dark)) * smoothstep(
        *_OPEN_CM2, inside.sum() / cm**2
    )
    if not sureness:
        return None

    iris = disc * smoothstep(0.25, 0.8, blur(inside, 0.06 * cm)) * np.float32(sureness)
    full = Frame.over(box)
    excess = (photo.linear(full) - full.take(without_glints, frame)).clip(0, 1)
    # An iris has bright fibres of its own, but they are not twice as bright as the rest of it.
    usual = np.average(luminance(without_glints), weights=inside * disc + 1e-6) + 0.004
    is_glint = smoothstep(0.9, 2.2, luminance(excess) / np.float32(usual))
    iris = full.take(iris, frame)
    glint = scale(excess, iris * cv2.dilate(is_glint, _disc(0.04 * pixels_per_cm + 0.5)))
    old_box = box.where((luminance(glint) > _FAINTEST).view(np.uint8))
    old_box = old_box if old_box.area else Box(box.left, box.top, box.left + 1, box.top + 1)
    reach = float(np.linalg.norm(up)) * frame.step
    return Eye(
        box, frame.frame_to_photo(centre), reach, iris, old_box, glint[old_box.inside(box)].copy()
    )


def _disc(radius: float) -> Floats:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)
