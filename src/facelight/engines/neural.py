"""The neural engine: a network reads the old light and the shape, and a small one lights them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelight.arrays import Floats, blur, mix, scale, smoothstep
from facelight.engines import sight
from facelight.engines.protocol import Maps
from facelight.engines.runtime import Graph
from facelight.engines.shading import body_light, catchlight, from_all_round, off_face, rim
from facelight.face.canvas import Canvas
from facelight.face.eyes import OPENINGS, find_eyes, opening
from facelight.face.geometry import Surface, head_box
from facelight.face.person import Person
from facelight.lighting.estimate import LightEstimate, Shading
from facelight.lighting.harmonics import harmonic_basis
from facelight.lighting.light import Light
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import LUMINANCE, luminance
from facelight.media.frames import Frame, Pyramid

_MOST_ZOOM = 2  # of the maps over the network's own size
_FADE_CM = 4.0  # over which they give way to the body's
_MOST_GAIN = 4.0  # the rest is added from the small picture, whose noise is averaged away
_SHEEN_FLOOR = 0.4  # of the skin's tone: what is darker gets less sheen, or black would turn grey
_PORE_CM = 0.3  # detail finer than this breaks up a highlight
_SKIN_REACH_CM = 2.0
_NOISE = 0.003  # linear light in which no detail shows
_THIN_CM = 1.0
_MOST_OFF_FACE = 2.5  # gain; a black hat looks just like a forehead in black shadow
_MOST_BLACK = 0.015  # linear light
_SAMPLES = 800
_WHITE = 2.5  # paper, over typical skin
_DEFAULT_LIGHT = Light()


@dataclass(frozen=True, eq=False)
class NeuralEngine:
    reader: Graph
    lighter: Graph
    size: int
    span: float

    def __call__(self, person: Person, photo: Pyramid) -> "NeuralReading":
        return NeuralReading(self, person, photo)


class NeuralReading:
    """relit = (photo * inverse + fill) * new, in which only `new` depends on the lights."""

    def __init__(self, engine: NeuralEngine, person: Person, photo: Pyramid) -> None:
        self._engine, self._person = engine, person
        pose, size, span = person.head.pose, engine.size, engine.span
        box = head_box(pose, span)
        frame = Frame.over(box, (size, size))
        fine = Frame.over(box, (min(max(box.width, size), _MOST_ZOOM * size),) * 2)
        crop = photo.linear(fine)
        near = fine.fade(box, _FADE_CM * pose.scale)
        self.canvas = Canvas(fine, person.body.frame, crop, near)

        small, guide = _shrunk(crop, size), sight.guides(person, frame)
        planes = sight.planes(small, guide, span)
        gain, fill, share, normals, depth, tone, *features = engine.reader(planes=planes)
        face, skin, cover = (planes[4 + k] for k in (sight.FACE, sight.SKIN, sight.COVER))
        self.head = Surface(frame, pose, cv2.merge([*normals]), depth[0])
        points = sight.grid(size, span).copy()
        points[2] += depth[0]
        self._given = dict(zip(("features", "context"), features, strict=True))
        self._given |= {"normals": normals, "points": points}
        self._relief, self._cover = sight.relief(depth[0], cover), cover

        tone = tone.ravel()
        self._level = level = float(tone @ LUMINANCE)
        gain, fill = _restrained(
            cv2.merge([*gain]), cv2.merge([*fill]), small, face, cover, size / span
        )
        flat = small * gain + fill
        eyes = np.maximum(*(opening(person.face.landmarks[lids, :2], frame) for lids in OPENINGS))
        # Times the evenly lit picture, these are bounced light and a white sheen.
        self._bounce = tone / level
        pores = cv2.max(blur(flat, _PORE_CM * size / span), (*(_SHEEN_FLOOR * tone).tolist(), 0))
        self._sheen = cv2.split(self._enlarged(scale(level / pores, 1 - blur(eyes, 0.6))))

        balance = np.diag(self._balance(small, flat, skin, level / pores))
        gain, fill, flat = (cv2.transform(x, balance) for x in (gain, fill, flat))
        # Only skin says what colour the old light had, so hair and clothes keep their hues.
        close = smoothstep(0.01, 0.2, blur(face, _SKIN_REACH_CM * size / span))
        gain = mix(cv2.merge([luminance(gain)] * 3), gain, close)
        at = np.flatnonzero(skin > 0.3)
        at = at[:: max(len(at) // _SAMPLES, 1)]
        seen, even, facing = (x.reshape(-1, 3)[at] for x in (small, flat, self.head.normals))
        old = Shading(facing, seen / (even + 0.01 * tone), skin.ravel()[at])
        self._old = old
        self._body_inverse = 1 / off_face(harmonic_basis(person.body.normals) @ old.brightness)
        self._inverse, self._fill = self._at_full_detail(gain, fill, share[0], small)
        self._eyes = find_eyes(photo, person.face, pose.scale)

    @cached_property
    def light(self) -> LightEstimate:
        return self._old.estimate()

    def maps(self, lights: Sequence[Light], ambient: float, surround: Floats | None = None) -> Maps:
        person, fine = self._person, self.canvas.head
        new = self._enlarged(from_all_round(self.head.normals, ambient, surround))
        glints = []
        for light in lights:
            direct, bounce, sheen, logit = cv2.split(self._enlarged(self._answer(light)))
            seen, color = _sigmoid(logit), light.linear_rgb
            direct *= seen
            sheen *= seen
            if light.direction[2] < 0:
                direct += self._enlarged(rim(self._cover, self.head.pixels_per_cm, light))
            new += cv2.merge(
                [
                    cv2.addWeighted(direct + sheen * white, amount, bounce, amount * tint, 0)
                    for amount, tint, white in zip(color, self._bounce, self._sheen, strict=True)
                ]
            )
            for eye in self._eyes:
                shown = cv2.getRectSubPix(seen, (1, 1), fine.photo_to_frame(eye.centre).tolist())
                box, spot = catchlight(eye, person.head.pose.scale, light)
                paper = _WHITE * self._level * shown.item() * color
                glints.append((box, cv2.transform(spot, paper[:, None])))
        on_body = scale(body_light(person, lights, ambient, surround), self._body_inverse)
        old = [(eye.old_box, eye.old) for eye in self._eyes]
        return Maps(new * self._inverse, new * self._fill, on_body, glints, old)

    def _answer(self, light: Light) -> Floats:
        """(S, S, 4): direct light, bounced light, sheen, and the logit of being out of shadow."""
        horizon = sight.horizon(self._relief, self.head.pixels_per_cm, light.direction)
        (answer,) = self._engine.lighter(
            **self._given, horizon=horizon[None], light=sight.describe(light)
        )
        return cv2.merge([*answer])

    def _balance(self, photo: Floats, flat: Floats, skin: Floats, sheen: Floats) -> Floats:
        """(3,), the factor under which a default light keeps the skin's brightness and colour."""
        on = np.flatnonzero(skin > 0.1)[::2]
        photo, flat, sheen = (x.reshape(-1, 3)[on] for x in (photo, flat, sheen))
        direct, bounce, gloss, logit = self._answer(_DEFAULT_LIGHT).reshape(-1, 4)[on].T[..., None]
        lit = (direct + gloss * sheen) * _sigmoid(logit) + bounce * self._bounce
        relit, weights = flat * (lit + DEFAULT_AMBIENT), skin.ravel()[on]
        color = (weights @ photo + 1e-6) / (weights @ relit + 1e-6)
        wanted, got = (weights @ (x @ LUMINANCE) ** 2 + 1e-12 for x in (photo, relit * color))
        return color * np.sqrt(wanted / got)

    def _at_full_detail(
        self, gain: Floats, fill: Floats, share: Floats, small: Floats
    ) -> tuple[Floats, Floats]:
        """The inverse and the fill on the canvas, where an old shadow's edge is sharper still."""
        crop, black = self.canvas.crop, np.float32(sight.BLACK * self._level)
        stops, fill = self._enlarged(cv2.log(gain)), self._enlarged(fill)
        finer = cv2.log(luminance(crop) + black) - self._enlarged(cv2.log(luminance(small) + black))
        gain = scale(cv2.exp(stops), cv2.exp(-self._enlarged(share) * finer))
        kept = scale(gain, _MOST_GAIN / cv2.max(luminance(gain), _MOST_GAIN))
        return kept, fill + (gain - kept) * crop

    def _enlarged(self, image: Floats) -> Floats:
        return cv2.resize(image, self.canvas.head.size)


def _restrained(
    gain: Floats, fill: Floats, photo: Floats, face: Floats, cover: Floats, pixels_per_cm: float
) -> tuple[Floats, Floats]:
    """The network's inverse, kept from turning black things grey."""
    grey, inside = luminance(photo), smoothstep(0.2, 0.65, blur(face, 0.6 * pixels_per_cm))
    most = _MOST_OFF_FACE * cv2.exp(4 * inside)
    gain = scale(gain, most / np.maximum(luminance(gain), most))
    # An even fill would lie over lashes and the frames of glasses as a haze.
    around = cv2.morphologyEx(
        grey, cv2.MORPH_CLOSE, np.ones((round(_THIN_CM * pixels_per_cm) | 1,) * 2)
    )
    fill = scale(fill, inside * (grey + _NOISE) / (around + _NOISE))
    # Flare, or a faded look, lifts the blacks, and that is no light on the person.
    black = np.percentile(grey[::2, ::2][cover[::2, ::2] >= 0.9 * cover.max()], 1)
    lifted = np.minimum(photo, np.float32(min(black, _MOST_BLACK)))
    return gain, fill - scale(lifted * (gain - 1).clip(0, np.inf), 1 - 0.7 * inside)


def _shrunk(image: Floats, size: int) -> Floats:
    is_half = len(image) == 2 * size
    smooth = image if is_half else blur(image, 0.3 * len(image) / size)
    return cv2.resize(smooth, (size, size))


def _sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + cv2.exp(-logit.clip(-30, 30)))
