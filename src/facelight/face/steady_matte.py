"""A matte that follows the picture at once where it moves, and only slowly where it does not."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur, mix, smoothstep
from facelight.face.landmarks import Face
from facelight.face.matte import Matte, refine_matte
from facelight.face.motion import STILL, carried, difference, flow_back, grey_of
from facelight.face.segment import find_silhouette
from facelight.media.frames import Box, Frame, Pyramid

_CELLS = 160  # along the longer side of the silhouette, on which motion is judged
_MOVED = 8.0  # code values; at a plain outline that is about a pixel's shift
_MOVED_SHARE = 0.01  # of the outline
_LOST = 20.0, 0.03  # the same for what flow has failed to follow, such as a quick hand
_CARRIED_SECONDS = 0.25
_KEPT_SECONDS = 1.0  # if nothing moves
_SETTLING = 0.15  # the share of a new matte that is taken where nothing has moved
_FAINTEST = 12  # of 255; rounding would leave less standing for ever where the person has left


class SteadyMatte:
    """The segmenter runs a few times a second, and its silhouette moves by optical flow between.

    The matte is drawn along each frame's own edges.
    """

    def __init__(self, photo: Pyramid, face: Face, everyone: Sequence[Face]) -> None:
        self._segment(photo, face, everyone)
        self.matte = refine_matte(photo, self.silhouette, face)
        self._drawn_on = self._found_on.astype(np.float32), self._grid

    def follow(self, photo: Pyramid, face: Face, everyone: Sequence[Face], seconds: float) -> None:
        self._age += seconds
        grid, now = self._grid, grey_of(photo, self._grid)
        before = grid.take(*self._drawn_on)
        changed = difference(now, before)
        if self._on_outline(changed > _MOVED) < _MOVED_SHARE and self._age < _KEPT_SECONDS:
            return
        if self._age >= _CARRIED_SECONDS or not self._carry(now):
            self._segment(photo, face, everyone)
        motion = cv2.dilate(smoothstep(*STILL, changed), np.ones((3, 3), np.uint8))
        share = np.maximum(blur(motion, 1.0), _SETTLING)
        self._drawn_on = mix(before, now.astype(np.float32), share), grid
        self.matte = _mixed(self.matte, refine_matte(photo, self.silhouette, face), share, grid)

    def _segment(self, photo: Pyramid, face: Face, everyone: Sequence[Face]) -> None:
        self.silhouette = self._found = found = find_silhouette(photo, face, everyone)
        box = found.frame.box
        side = max(box.width, box.height)
        size = [max(math.ceil(_CELLS * n / side), 32) for n in (box.width, box.height)]
        self._grid = Frame.over(box, (size[0], size[1]))
        self._found_on, self._age = grey_of(photo, self._grid), 0.0
        inside = (self._grid.take(found.cover, found.frame) > 0.5).view(np.uint8)
        self._outline = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))

    def _carry(self, now: Pixels) -> bool:
        """Whether flow can move the last silhouette onto this frame."""
        flow, found = flow_back(now, self._found_on), self._found
        if self._on_outline(difference(carried(self._found_on, flow), now) > _LOST[0]) > _LOST[1]:
            return False
        own = None if found.own is None else carried(found.own, flow)
        self.silhouette = replace(found, cover=carried(found.cover, flow), own=own)
        return True

    def _on_outline(self, is_so: Pixels) -> float:
        return cv2.mean(is_so.view(np.uint8), self._outline)[0]


def _mixed(old: Matte, new: Matte, share: Floats, grid: Frame) -> Matte:
    if not (old.box.area and new.box.area):
        return new
    box = Box.holding([old.box, new.box])
    both = np.zeros((2, box.height, box.width), np.uint8)
    both[0][old.box.inside(box)], both[1][new.box.inside(box)] = old.share, new.share
    codes = mix(both[0], both[1], Frame.over(box).take(share, grid, outside=1))
    codes = cv2.threshold(codes, _FAINTEST, 0, cv2.THRESH_TOZERO)[1]
    tight = box.where(codes)
    return Matte(tight, codes[tight.inside(box)])
