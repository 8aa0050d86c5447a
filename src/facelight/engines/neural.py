"""The neural engine: a network reads the old light and the shape, and a small one lights them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from facelight.arrays import Floats, blur, scale, sigmoid, smoothstep
from facelight.engines import sight
from facelight.engines.answers import answers
from facelight.engines.catchlights import catchlights
from facelight.engines.inverse import Inverse
from facelight.engines.protocol import Maps
from facelight.engines.runtime import Graph
from facelight.engines.shading import body_light, from_all_round, off_face, rim, shifted
from facelight.face.average import skin_samples
from facelight.face.canvas import Canvas
from facelight.face.eyes import OPENINGS, find_eyes, opening
from facelight.face.geometry import Surface, head_box
from facelight.face.person import Person
from facelight.lighting.estimate import LightEstimate, Shading
from facelight.lighting.harmonics import harmonic_basis
from facelight.lighting.light import Light
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import LUMINANCE, luminance
from facelight.media.frames import Box, Frame, Pyramid
from facelight.threads import beside, in_parallel

_MOST_ZOOM = 2  # of the maps over the network's own size
_FADE_CM = 5.0  # over which they give way to the body's
_SKIN_REACH_CM = 2.0  # past the mesh, to the ears and neck
_FOREHEAD_CM = 4.5  # above it
_ON_CLOTHES = 0.65  # their share beside the body's further off, where the shape is less sure
_SHEEN_FLOOR = 0.4  # of the skin's tone: what is darker gets less sheen, or black would turn grey
_PALEST = 0.4  # the least share of its brightness that a colour of skin is taken to have
_PORE_CM = 0.3  # detail finer than this breaks up a highlight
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
        self._person, crop = person, photo.linear(fine)
        # Eyes move too fast for a catchlight to be carried from one frame to the next.
        self._eyes = [] if person.is_filmed else find_eyes(photo, person.face, pose.scale)
        small, guides = _shrunk(crop, size), sight.guides(person, frame)
        planes = sight.planes(small, guides, span)
        face, self._cover = planes[sight.GUIDES + sight.FACE], planes[sight.GUIDES + sight.COVER]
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
        self._answer = answers(lighter, sight.relief(depth, self._cover), cm)
        default = beside(lambda: self._answer(_DEFAULT_LIGHT))

        self._level = level = float(tone.ravel() @ LUMINANCE)
        self._color = tone.ravel() / level
        inverse = Inverse(small, cv2.merge([*gain]), cv2.merge([*fill]), share[0]).sparing(cm)
        inverse = inverse.restrained(planes, level, cm).matched(guides, close, level, cm)
        bright = blur(luminance(inverse.flat), _PORE_CM * cm) / np.float32(level)
        inner = smoothstep(0.5, 0.95, blur(face, 0.6 * cm))
        sheen = self._sheen_of(bright, inner)
        self._sheen = [self._enlarged(plane) for plane in cv2.split(sheen)]

        balance, self._old = self._exposure(
            inverse, sheen, cv2.merge(default.result()), guides[..., sight.SKIN]
        )
        self._body_inverse = 1 / off_face(
            harmonic_basis(person.body.normals) @ self._old.brightness
        )
        plain = frame.take(self._body_inverse, person.body.frame)
        # At the outline the background mixes in, and a tint there would be a coloured fringe.
        is_skin = smoothstep(0.1, 0.4, bright) * smoothstep(0.7, 0.98, blur(self._cover, 0.5 * cm))
        is_skin = np.maximum(is_skin, inner)
        self._inverse = inverse.balanced(balance, plain, close, is_skin).onto(crop, level)
        # Light that bounces has the skin's colour, but would turn black hair brown.
        self._bounce = [self._enlarged(1 + is_skin * (tint - 1)) for tint in self._color]

    def _sheen_of(self, bright: Floats, inner: Floats) -> Floats:
        """(S, S, 3). Times the evenly lit picture, it is white on skin; hair keeps its own colour.

        bright: (S, S), that picture over the skin's brightness. inner: 1 well inside the face.
        """
        is_skin, frame = inner * smoothstep(0.2, 0.6, bright), self.head.frame
        tint = 1 + cv2.transform(is_skin, (1 / np.maximum(self._color, _PALEST) - 1)[:, None])
        landmarks = self._person.face.landmarks
        eyes = np.maximum(*(opening(landmarks[lids, :2], frame) for lids in OPENINGS))
        least = 1 - (1 - _SHEEN_FLOOR) * is_skin
        return scale(tint, (1 - blur(eyes, 0.6)) / np.maximum(bright, least))

    def _exposure(
        self, inverse: Inverse, sheen: Floats, default: Floats, skin: Floats
    ) -> tuple[Floats, Shading]:
        """(3,), the factor with which the default light leaves the skin as bright as it was and of
        the same colour; and the old light on that scale. default: the answer to that light.
        """
        at = skin_samples(skin, _SAMPLES)
        seen, flat, sheen, facing, default, weights = (
            x.reshape(skin.size, -1)[at]
            for x in (inverse.photo, inverse.flat, sheen, self.head.normals, default, skin)
        )
        (direct, bounce, gloss, logit), weights = default.T[..., None], weights.ravel()
        lit = (direct + gloss * sheen) * sigmoid(logit) + bounce * self._color + DEFAULT_AMBIENT
        relit = flat * lit
        color = (weights @ seen + 1e-6) / (np.abs(weights @ relit) + 1e-6)
        wanted, got = (weights @ (x @ LUMINANCE) ** 2 + 1e-12 for x in (seen, relit * color))
        balance = color * np.sqrt(wanted / got)
        old = seen / (flat * balance + 0.01 * self._level * self._color)
        return balance, Shading(facing, old, weights)

    @cached_property
    def light(self) -> LightEstimate:
        return self._old.estimate()

    def maps(self, lights: Sequence[Light], ambient: float, surround: Floats | None = None) -> Maps:
        person, fine = self._person, self.canvas.head
        new = self._enlarged(from_all_round(self.head.normals, ambient, surround))
        glints: list[tuple[Box, Floats]] = []
        for light, answer in zip(lights, in_parallel(self._answer, lights), strict=True):
            direct, bounce, sheen, logit = map(self._enlarged, answer)
            seen, color = sigmoid(logit), light.linear_rgb
            direct *= seen
            sheen *= seen
            if light.direction[2] < 0:
                direct += self._enlarged(rim(self._cover, self.head.pixels_per_cm, light))
            new += cv2.merge(
                [
                    cv2.addWeighted(direct + sheen * white, amount, bounce * tint, amount, 0)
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


def _shrunk(image: Floats, size: int) -> Floats:
    is_half = len(image) == 2 * size
    smooth = image if is_half else blur(image, 0.3 * len(image) / size)
    return cv2.resize(smooth, (size, size))
