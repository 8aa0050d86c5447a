"""One person's relighting, kept steady from frame to frame.

The engine reads the person only when they have changed. Between readings, its maps move with the
picture by optical flow, and a new reading is faded in: slowly if little changed, so that noise
makes no flicker.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur, mix, smoothstep
from facelight.compose import Change
from facelight.engines.protocol import Engine
from facelight.face.canvas import Canvas
from facelight.face.landmarks import Face
from facelight.face.matte import Matte, refine_matte
from facelight.face.person import read_person
from facelight.face.segment import Silhouette, find_silhouette
from facelight.lighting.look import Look
from facelight.media.color import to_8_bit
from facelight.media.frames import Box, Frame, Pyramid
from facelight.sitter import Sitter
from facelight.threads import in_parallel

_FLOW_PIXELS = 96
_STILL = (1.5, 4.0)  # the change, in blurred code values, that is noise, and that is motion
_DOUBT = (6.0, 20.0)  # and that flow has explained, and has not
_SOMEONE_ELSE = 16.0  # its mean over the head, after a cut between like scenes
_READ_SECONDS = (0.13, 1.0)  # between readings: of a person who moves, and of one who does not
_FADE_SECONDS = (0.07, 1.0)  # and for a new one to take over
_MOVED = (0.002, 0.03)  # the share of the head that has changed
_MATTE_SECONDS = 0.6  # for the matte to settle where nothing moves
_DOUBT_BLUR_CM = 0.6
_MOTION_STEP = 4  # photo pixels


@dataclass(eq=False)
class _Key:
    """A reading, and the maps that are now shown, both on its canvas."""

    face: Face
    grey: Pixels
    wanted: Change
    gain: Floats
    add: Floats
    body_gain: Floats
    fade_seconds: float
    age: float = 0.0


class SteadyChange:
    def __init__(self, engine: Engine, look: Look) -> None:
        self._engine, self._look = engine, look
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._key: _Key | None = None
        self._matte: Matte | None = None
        self._scene: Floats | None = None

    def next(
        self, photo: Pyramid, face: Face, everyone: Sequence[Face], seconds: float, may_read: bool
    ) -> Change:
        """For a frame that comes that long after the last. may_read: the face is surely there."""
        silhouette = find_silhouette(photo, face, everyone)
        shown, moved = self._carried(photo, face, seconds) if self._key else (None, 1.0)
        is_due = shown is None or self._age() >= _between(*_READ_SECONDS, moved) - 1e-6
        steps = [lambda: self._settle_matte(photo, silhouette, face, seconds, shown is None)]
        if (is_due and may_read) or self._key is None:
            steps.append(lambda: self._read(photo, face, silhouette, shown, moved))
        in_parallel(lambda step: step(), steps)
        assert self._key and self._matte
        return replace(shown or self._key.wanted, matte=self._matte, glints=())

    def _age(self) -> float:
        return self._key.age if self._key else math.inf

    def _read(
        self, photo: Pyramid, face: Face, silhouette: Silhouette, shown: Change | None, moved: float
    ) -> None:
        person = read_person(photo, face, silhouette)
        nowhere = Matte(Box(0, 0, 0, 0), np.zeros((0, 0), np.uint8))
        wanted = Sitter(0, person, self._engine(person, photo), nowhere).change(self._look)
        if wanted.add is None:
            wanted = replace(wanted, add=np.zeros_like(wanted.gain))
        canvas, start = wanted.canvas, shown or wanted
        assert start.add is not None
        self._key = _Key(
            face,
            _grey(photo, canvas.head),
            wanted,
            canvas.head.take(start.gain, start.canvas.head),
            canvas.head.take(start.add, start.canvas.head),
            canvas.body.take(start.body_gain, start.canvas.body),
            _between(*_FADE_SECONDS, moved),
        )

    def _carried(self, photo: Pyramid, face: Face, seconds: float) -> tuple[Change | None, float]:
        """The last reading moved onto this frame, if it can be; and how much has moved, 0 to 1."""
        key = self._key
        assert key and key.wanted.add is not None
        key.age += seconds
        share, canvas = 1 - math.exp(-seconds / key.fade_seconds), key.wanted.canvas
        for name in ("gain", "add", "body_gain"):
            cv2.accumulateWeighted(getattr(key.wanted, name), getattr(key, name), share)
        still = replace(key.wanted, gain=key.gain, add=key.add, body_gain=key.body_gain)
        near = cv2.resize(canvas.near, key.grey.shape[::-1])
        changed = smoothstep(*_STILL, _difference(_grey(photo, canvas.head), key.grey))
        moved = float(smoothstep(*_MOVED, np.average(changed, weights=near + 1e-6)))
        if not moved:
            return still, 0.0

        zoom = 1 + moved * (face.height / key.face.height - 1)
        shift = moved * (face.landmarks - key.face.landmarks)[:, :2].mean(axis=0)
        shift += (1 - zoom) * key.face.landmarks[:, :2].mean(axis=0)
        motion = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]], [0, 0, 1]])
        head, body = (Frame(motion @ f.to_photo, f.size) for f in (canvas.head, canvas.body))
        grey = _grey(photo, head)
        flow = blur(self._flow.calc(grey, key.grey, None), 1.0) * np.float32(moved)  # type: ignore[call-overload]
        unexplained = _difference(_displaced(key.grey, flow), grey)
        if np.average(unexplained, weights=near**2 + 1e-6) > _SOMEONE_ELSE:
            return None, 1.0

        zooms = np.array(head.size, np.float32) / _FLOW_PIXELS
        flow = cv2.resize(flow * zooms, head.size)
        # Where flow fails, as in a blink or an opening mouth, only the broad light is carried.
        doubt = cv2.resize(smoothstep(*_DOUBT, blur(unexplained, 1.0) * 1.5), head.size)
        sigma = _DOUBT_BLUR_CM * face.height / 17 / head.step
        gain, add = (_displaced(x, flow) for x in (key.gain, key.add))
        gain, add = (mix(x, blur(x, sigma), doubt) for x in (gain, add))
        moved_canvas = Canvas(head, body, canvas.crop, canvas.near)
        return replace(still, canvas=moved_canvas, gain=gain, add=add), moved

    def _settle_matte(
        self, photo: Pyramid, silhouette: Silhouette, face: Face, seconds: float, is_new: bool
    ) -> None:
        """Follow the matte at once where the picture moves, and slowly where it does not."""
        new, old = refine_matte(photo, silhouette, face), self._matte
        coarse = Frame.scaled(photo.box, max(_MOTION_STEP, photo.box.width / 320))
        scene = blur(cv2.cvtColor(to_8_bit(photo.codes(coarse)), cv2.COLOR_RGB2GRAY).astype("f"), 1)
        if is_new or old is None or self._scene is None or not (old.box.area and new.box.area):
            self._matte, self._scene = new, scene
            return
        motion = smoothstep(*_STILL, cv2.absdiff(scene, self._scene))
        motion = blur(cv2.dilate(motion, np.ones((5, 5), np.uint8)), 1.0)
        follow = np.maximum(motion, 1 - math.exp(-seconds / _MATTE_SECONDS))
        self._scene = mix(self._scene, scene, follow)
        box = Box.holding([old.box, new.box])
        share = mix(_padded(old, box), _padded(new, box), Frame.over(box).take(follow, coarse))
        # Rounding would leave a faint matte standing for ever where the person no longer is.
        share = cv2.threshold(share, 12, 0, cv2.THRESH_TOZERO)[1]
        whole = Matte(box, share)
        tight = whole.within(box)
        self._matte = Matte(tight, share[tight.inside(box)])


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
    view = Frame(frame.to_photo @ own.to_photo, own.size)
    return cv2.cvtColor(to_8_bit(photo.codes(view)), cv2.COLOR_RGB2GRAY)


def _difference(a: Pixels, b: Pixels) -> Floats:
    return np.abs(blur(cv2.subtract(a, b, dtype=cv2.CV_32F), 1.2))


def _displaced(image: Floats, flow: Floats) -> Floats:
    how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(image, flow, None, how, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _padded(matte: Matte, box: Box) -> Pixels:
    share = np.zeros((box.height, box.width), np.uint8)
    share[matte.box.inside(box)] = matte.share
    return share
