"""The harmonic engine: Qing et al.'s ratio image, with cast shadows and a highlight."""

from collections.abc import Sequence

import cv2
import numpy as np

from facelight.arrays import Floats, blur, scale, smoothstep
from facelight.engines.protocol import Maps
from facelight.engines.shading import cast_shadow, diffuse, highlight
from facelight.engines.source import SourceLight, read_source_light
from facelight.face.person import Person
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE, luminance

_DARKEST_DIVISOR = 0.3  # a deeper old shadow is filled, since multiplying would show its noise
_FILL_BLUR_CM = 0.15
_UNSEEN = 0.05  # the old shading below which the face's other side says more than the pixel
_SHADOW_DENSITY = 0.93
_SHEEN = 0.22
_BOUNCE = 0.05  # the share of a light that reaches the shadows by way of the skin
_BOUNCE_CM = 2.5
_SCATTER = 0.3  # and that travels under it, reddest first
_SCATTER_CM = 0.5
_SHADE_WARMTH = 0.25


class HarmonicReading:
    """relit = photo * E_new / E_old (eq. 4 and 5), with E_new summed over the lights."""

    def __init__(self, person: Person) -> None:
        source = read_source_light(person)
        self.light, self.shading = source.estimate, source.shading
        self._head, self._body = person.head, person.body

        old = luminance(source.shading)
        divisor = np.hypot(old, _DARKEST_DIVISOR * smoothstep(2 * _DARKEST_DIVISOR, 0, old))
        share = old / divisor
        self._inverse = scale(1 / source.shading, share)
        self._body_inverse = 1 / source.body_shading
        self._fill = scale(_albedo(person, source), (1 - share) * source.face)

        self._skin = source.face
        self._skin_color = source.tone / (source.tone @ LUMINANCE)
        self._sheen = _SHEEN * blur(person.fitted.cover, 0.6 * self._head.pixels_per_cm) ** 2

    def maps(self, lights: Sequence[Light], ambient: float) -> Maps:
        head, body, cm = self._head, self._body, self._head.pixels_per_cm
        new, new_body = np.full_like(head.normals, ambient), np.full_like(body.normals, ambient)
        warm = self._skin_color**_SHADE_WARMTH
        new = 1 * new + scale(cv2.transform(new, np.diag(warm - 1)), self._skin)
        for light in lights:
            seen = 1 - _SHADOW_DENSITY * (1 - cast_shadow(head.depth, cm, light))
            lit = diffuse(head.normals, head.points, light) * seen
            bounced = _BOUNCE * (blur(lit, _BOUNCE_CM * cm) - lit)
            scattered = _SCATTER * (blur(lit, _SCATTER_CM * cm) - lit) * self._skin
            sheen = highlight(head.normals, light) * np.minimum(3 * lit, 1) * self._sheen
            terms = cv2.merge([lit, bounced + scattered, sheen])
            colors = np.column_stack(
                [np.ones(3), self._skin_color**1.5, 1 / np.maximum(self._skin_color, 0.4)]
            )
            new += cv2.transform(terms, colors * light.linear_rgb[:, None])
            on_body = diffuse(body.normals, body.points, light)
            new_body += cv2.transform(on_body, light.linear_rgb[:, None])
        return Maps(new * self._inverse, new * self._fill, scale(new_body, self._body_inverse))


def _albedo(person: Person, source: SourceLight) -> Floats:
    """I / E_old (eq. 9) without its noise. What is too dark to see is like its mirror image."""
    cm = person.head.pixels_per_cm
    crop, old = blur(person.crop, _FILL_BLUR_CM * cm), source.shading
    cover = person.fitted.cover
    crop_there, old_there = (
        scale(cv2.remap(blur(x, 0.4 * cm), *person.fitted.mirror, cv2.INTER_LINEAR), cover)
        for x in (crop, old)
    )
    guess = (blur(crop_there, 0.4 * cm) + _UNSEEN * source.tone) / (
        blur(old_there, 0.4 * cm) + _UNSEEN
    )
    return (crop + _UNSEEN * guess) / (old + _UNSEEN)
