"""The neural engine: a network reads the old light and the shape, and a small one lights them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import cv2
import numpy as np

from facelight.arrays import Floats, blur, scale, smoothstep
from facelight.engines import sight
from facelight.engines.catchlights import catchlights
from facelight.engines.inverse import Inverse
from facelight.engines.protocol import Maps
from facelight.engines.runtime import Graph
from facelight.engines.shading import body_light, from_all_round, off_face, rim, shifted
from facelight.face.canvas import Canvas
from facelight.face.eyes import OPENINGS, find_eyes, opening
from facelight.face.geometry import Surface, head_box
from facelight.face.person import Person
from facelight.lighting.estimate import LightEstimate, Shading
from facelight.lighting.harmonics import harmonic_basis
from facelight.lighting.light import Light
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import LUMINANCE
from facelight.media.frames import Box, Frame, Pyramid

_MOST_ZOOM = 2  # of the maps over the network's own size
_FADE_CM = 5.0  # over which they give way to the body's
_SKIN_REACH_CM = 2.0  # past the mesh, to the ears and neck
_FOREHEAD_CM = 3.0  # above it
_ON_CLOTHES = 0.65  # their share beside the body's further off, where the shape is less sure
_SHEEN_FLOOR = 0.4  # of the skin's tone: what is darker gets less sheen, or black would turn grey
_PORE_CM = 0.3  # detail finer than this breaks up a highlight
_KEPT_ANSWERS = 4  # so that moving one light does not ask the network about the others again
_CRISPER, _SOFT_SIZE = 2.5, 45.0
_MESH_SHARE = 0.5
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
    """relit = (photo * gain + fill) * new, in which only `new` depends on the lights."""

    def __init__(self, engine: NeuralEngine, person: Person, photo: Pyramid) -> None:
        pose, size, span = person.head.pose, engine.size, engine.span
        box, cm = head_box(pose, span), size / span
        frame = Frame.over(box, (size, size))
        fine = Frame.over(box, (min(max(box.width, size), _MOST_ZOOM * size),) * 2)
        self._person, self._eyes = person, find_eyes(photo, person.face, pose.scale)
        crop = photo.linear(fine)
        small = _shrunk(crop, size)
        planes = sight.planes(small, sight.guides(person, frame), span)
        face, skin, self._cover = (
            planes[sight.GUIDES + k] for k in (sight.FACE, sight.SKIN, sight.COVER)
        )
        raised = shifted(face, *(-_FOREHEAD_CM * cm * pose.rotation[:2, 1]))
        close = smoothstep(0.01, 0.2, blur(np.maximum(face, raised), _SKIN_REACH_CM * cm))
        near = cv2.resize(_ON_CLOTHES + (1 - _ON_CLOTHES) * close, fine.size)
        near *= fine.fade(box, _FADE_CM * pose.scale)
        self.canvas = Canvas(fine, person.body.frame, crop, near)

        gain, fill, share, normals, (depth,), tone, features, context = engine.reader(planes=planes)
        normals, depth = _toward_mesh(normals, depth, planes[sight.GUIDES :], cm)
        self.head = Surface(frame, pose, cv2.merge([*normals]), depth)
        points = sight.grid(size, span).copy()
        points[2] += depth
        lighter = partial(
            engine.lighter, features=features, context=context, normals=normals, points=points
        )
        self._answers = lru_cache(_KEPT_ANSWERS)(
            partial(_answer, lighter, sight.relief(depth, self._cover), cm)
        )

        tone = tone.ravel()
        self._level = float(tone @ LUMINANCE)
        inverse = Inverse(small, cv2.merge([*gain]), cv2.merge([*fill]), share[0])
        inverse = inverse.sparing(cm).restrained(planes, self._level, cm)
        # Times the evenly lit picture, these are bounced light and a white sheen.
        self._bounce, floor = tone / self._level, (*(_SHEEN_FLOOR * tone).tolist(), 0)
        flat = inverse.flat
        sheen = self._level / cv2.max(blur(flat, _PORE_CM * cm), floor)
        eyes = np.maximum(*(opening(person.face.landmarks[lids, :2], frame) for lids in OPENINGS))
        self._sheen = cv2.split(self._enlarged(scale(sheen, 1 - blur(eyes, 0.6))))

        at = np.flatnonzero(skin > 0.3)
        at = at[:: max(len(at) // _SAMPLES, 1)]
        seen, flat, sheen, facing = (
            x.reshape(-1, 3)[at] for x in (small, flat, sheen, self.head.normals)
        )
        weights, default = skin.ravel()[at], self._answer(_DEFAULT_LIGHT).reshape(-1, 4)[at]
        direct, bounce, gloss, logit = default.T[..., None]
        lit = (direct + gloss * sheen) * _sigmoid(logit) + bounce * self._bounce + DEFAULT_AMBIENT
        balance = _balance(seen, flat * lit, weights)
        self._old = Shading(facing, seen / (flat * balance + 0.01 * tone), weights)
        old_on_body = harmonic_basis(person.body.normals) @ self._old.brightness
        self._body_inverse = 1 / off_face(old_on_body)
        plain = frame.take(self._body_inverse, person.body.frame)
        self._inverse = inverse.balanced(balance, plain, close).onto(crop, self._level)

    @cached_property
    def light(self) -> LightEstimate:
        return self._old.estimate()

    def maps(self, lights: Sequence[Light], ambient: float, surround: Floats | None = None) -> Maps:
        person, fine = self._person, self.canvas.head
        new = self._enlarged(from_all_round(self.head.normals, ambient, surround))
        glints: list[tuple[Box, Floats]] = []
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
            places = (fine.photo_to_frame(eye.centre).tolist() for eye in self._eyes)
            shown = [cv2.getRectSubPix(seen, (1, 1), place).item() for place in places]
            glints += catchlights(
                self._eyes, shown, light, person.head.pose.scale, _WHITE * self._level
            )
        on_body = scale(body_light(person, lights, ambient, surround), self._body_inverse)
        old = [(eye.old_box, eye.old) for eye in self._eyes]
        return Maps(new * self._inverse.gain, new * self._inverse.fill, on_body, glints, old)

    def _answer(self, light: Light) -> Floats:
        """(S, S, 4): direct light, bounced light, sheen, and the logit of being out of shadow."""
        return self._answers(replace(light, intensity=1, color="white"))

    def _enlarged(self, image: Floats) -> Floats:
        return cv2.resize(image, self.canvas.head.size)


def _toward_mesh(
    normals: Floats, depth: Floats, guides: Floats, pixels_per_cm: float
) -> tuple[Floats, Floats]:
    """On a real face the network and the mesh err differently, and their mean errs less.

    normals: (3, S, S). depth: (S, S). guides: (C, S, S), in the order of `sight.guides`.
    """
    share = _MESH_SHARE * blur(guides[sight.FACE], 0.5 * pixels_per_cm) ** 3
    normals = normals + share * (guides[sight.NORMALS] - normals)
    apart = guides[sight.DEPTH] - depth
    apart -= np.vdot(apart, share) / (share.sum() + np.float32(1e-6))
    return normals / (np.linalg.norm(normals, axis=0) + np.float32(1e-6)), depth + share * apart


def _answer(
    lighter: Callable[..., list[Floats]], relief: Floats, pixels_per_cm: float, light: Light
) -> Floats:
    horizon = sight.horizon(relief, pixels_per_cm, light.direction)
    (planes,) = lighter(horizon=horizon[None], light=sight.describe(light))
    # The network blurs a shadow whose place it doubts. A small light's edge is sharp anywhere.
    planes[3] *= 1 + _CRISPER * max(1 - light.size / _SOFT_SIZE, 0) ** 2
    return cv2.merge([*planes])


def _balance(photo: Floats, relit: Floats, weights: Floats) -> Floats:
    """(3,), the factor that gives (N, 3) relit skin the photo's brightness and colour."""
    color = (weights @ photo + 1e-6) / (np.abs(weights @ relit) + 1e-6)
    wanted, got = (weights @ (x @ LUMINANCE) ** 2 + 1e-12 for x in (photo, relit * color))
    return color * np.sqrt(wanted / got)


def _shrunk(image: Floats, size: int) -> Floats:
    is_half = len(image) == 2 * size
    smooth = image if is_half else blur(image, 0.3 * len(image) / size)
    return cv2.resize(smooth, (size, size))


def _sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-logit.clip(-30, 30)))
