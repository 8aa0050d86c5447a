"""One person's relighting, kept steady from frame to frame.

The engine reads the person only when they have changed. Between readings, its maps move with the
picture by optical flow, and a new reading is faded in: slowly if little changed, so that noise
makes no flicker.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur, mix, scale, smoothstep
from facelight.compose import Change
from facelight.engines.protocol import Engine
from facelight.face.canvas import Canvas
from facelight.face.landmarks import Face
from facelight.face.matte import NOBODY
from facelight.face.motion import STILL, carried, difference, flow_back, grey_of
from facelight.face.person import read_person
from facelight.face.segment import Silhouette
from facelight.face.steady_matte import SteadyMatte
from facelight.lighting.look import Look
from facelight.media.frames import Box, Frame, Pyramid
from facelight.sitter import Sitter
from facelight.threads import beside

_FLOW_PIXELS = 96
_DOUBT = (6.0, 20.0)  # the change, in blurred code values, that flow explains, and does not
_SOMEONE_ELSE = 16.0  # its mean over the head, after a cut between like scenes
_READ_SECONDS = (0.13, 1.0)  # between readings: of a person who moves, and of one who does not
_TAKEN_UP_SECONDS = 0.06
_FADE_SECONDS = (0.04, 1.0)  # for a new one to take over
_MOVED = (0.002, 0.03)  # the share of the head that has changed
_FACE_CM = 17.0  # from mid forehead to chin
_JOIN = 0.5  # the outer part of the fade from head to body
_DOUBT_BLUR_CM = 0.6


@dataclass(frozen=True, eq=False)
class _Reading:
    """wanted: the change that one frame called for. grey: that frame, over its canvas."""

    face: Face
    grey: Pixels
    wanted: Change


@dataclass(eq=False)
class _Key:
    """A reading, and the maps that are now shown, on its canvas."""

    reading: _Reading
    shown: Change
    fade_seconds: float


class SteadyChange:
    """A reading is made on another core while frames go by. It is always taken up after the same
    time in the clip, so the result does not depend on the machine's speed.
    """

    def __init__(self, engine: Engine, look: Look) -> None:
        self._engine, self._look = engine, look
        self._outline: SteadyMatte
        self._key: _Key | None = None
        self._coming: tuple[Future[_Reading], Change, float] | None = None
        self._age = 0.0

    def next(
        self, photo: Pyramid, face: Face, everyone: Sequence[Face], seconds: float, may_read: bool
    ) -> Change:
        """For a frame that comes that long after the last. may_read: the face is surely there."""
        self._age += seconds
        if self._coming and self._age >= _TAKEN_UP_SECONDS:
            future, then, fade_seconds = self._coming
            self._key, self._coming = _key(future.result(), then, fade_seconds), None

        shown, moved = self._carried(photo, face, seconds)
        if shown is None and (may_read or self._key is None):
            self._outline = SteadyMatte(photo, face, everyone)
            reading = self._read(photo, face, self._outline.silhouette)
            self._key, self._coming, self._age = _key(reading, reading.wanted, 1), None, 0
            return replace(reading.wanted, matte=self._outline.matte)
        assert self._key
        shown = shown or self._key.shown
        self._outline.follow(photo, face, everyone, seconds)
        if may_read and not self._coming and self._age >= _between(*_READ_SECONDS, moved):
            future = beside(partial(self._read, photo, face, self._outline.silhouette))
            self._coming, self._age = (future, shown, _between(*_FADE_SECONDS, moved)), 0
        return replace(_joined(shown), matte=self._outline.matte)

    def _read(self, photo: Pyramid, face: Face, silhouette: Silhouette) -> _Reading:
        person = replace(read_person(photo, face, silhouette), is_filmed=True)
        wanted = Sitter(0, person, self._engine(person, photo), NOBODY).change(self._look)
        add = np.zeros_like(wanted.gain) if wanted.add is None else wanted.add
        return _Reading(face, _grey(photo, wanted.canvas.head), replace(wanted, add=add))

    def _carried(self, photo: Pyramid, face: Face, seconds: float) -> tuple[Change | None, float]:
        """The last reading moved onto this frame, if it can be; and how much has moved, 0 to 1."""
        if not self._key:
            return None, 1.0
        share, key = 1 - math.exp(-seconds / self._key.fade_seconds), self._key.reading
        maps = {
            name: cv2.addWeighted(getattr(self._key.shown, name), 1 - share, wanted, share, 0)
            for name, wanted in _maps(key.wanted).items()
        }
        still = self._key.shown = replace(key.wanted, **maps)  # type: ignore[arg-type]
        canvas = still.canvas
        near = cv2.resize(canvas.near, key.grey.shape[::-1])
        changed = smoothstep(*STILL, difference(_grey(photo, canvas.head), key.grey))
        moved = float(smoothstep(*_MOVED, np.average(changed, weights=near + 1e-6)))
        if not moved:
            return still, 0.0

        zoom = 1 + moved * (face.height / key.face.height - 1)
        shift = moved * (face.landmarks - key.face.landmarks)[:, :2].mean(axis=0)
        shift += (1 - zoom) * key.face.landmarks[:, :2].mean(axis=0)
        motion = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]], [0, 0, 1]])
        head, body = (Frame(motion @ f.to_photo, f.size) for f in (canvas.head, canvas.body))
        grey = _grey(photo, head)
        flow = flow_back(grey, key.grey) * np.float32(moved)
        unexplained = difference(carried(key.grey, flow), grey)
        if np.average(unexplained, weights=near**2 + 1e-6) > _SOMEONE_ELSE:
            return None, 1.0

        # Where flow fails, as in a blink or an opening mouth, only the broad light is carried.
        doubt = cv2.resize(smoothstep(*_DOUBT, blur(unexplained, 1.0) * 1.5), head.size)
        sigma = _DOUBT_BLUR_CM * face.height / _FACE_CM / head.step
        gain, add = (carried(x, flow) for x in (maps["gain"], maps["add"]))
        gain, add = (mix(x, blur(x, sigma), doubt) for x in (gain, add))
        moved_canvas = Canvas(head, body, canvas.crop, canvas.near)
        return replace(still, canvas=moved_canvas, gain=gain, add=add), moved


def _key(reading: _Reading, start: Change, fade_seconds: float) -> _Key:
    """start: what was shown on the frame that was read, from which the new maps are faded in."""
    new, old = reading.wanted.canvas, start.canvas
    maps = {
        name: new.body.take(x, old.body) if name == "body_gain" else new.head.take(x, old.head)
        for name, x in _maps(start).items()
    }
    return _Key(reading, replace(reading.wanted, **maps), fade_seconds)  # type: ignore[arg-type]


def _joined(change: Change) -> Change:
    """The head's maps and the body's have moved apart, so they are made to meet again."""
    canvas = replace(change.canvas, near=smoothstep(0, _JOIN, change.canvas.near))
    add = None if change.add is None else scale(change.add, canvas.near)
    return replace(change, gain=canvas.blend(change.gain, change.body_gain), add=add)


def _maps(change: Change) -> dict[str, Floats]:
    return {name: getattr(change, name) for name in ("gain", "add", "body_gain")}


def faded(change: Change, presence: float, background: float, shown_background: float) -> Change:
    """A share of a change, for a frame whose background has only come that far toward its own."""
    if presence == 1 and background == shown_background:
        return change
    offset = np.float32(presence * (background - 1) + 1 - shown_background)
    gain, body_gain = (x * np.float32(presence) + offset for x in (change.gain, change.body_gain))
    add = None if change.add is None else change.add * np.float32(presence)
    return replace(change, gain=gain, add=add, body_gain=body_gain)


def _between(moving: float, still: float, moved: float) -> float:
    return still * (moving / still) ** moved


def _grey(photo: Pyramid, frame: Frame) -> Pixels:
    """(_FLOW_PIXELS, _FLOW_PIXELS), over what `frame` covers."""
    own = Frame.over(Box(0, 0, *frame.size), (_FLOW_PIXELS, _FLOW_PIXELS))
    return grey_of(photo, Frame(frame.to_photo @ own.to_photo, own.size))
