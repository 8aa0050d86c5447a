"""The harmonic engine: Qing et al.'s ratio image, with cast shadows and a highlight."""

from collections.abc import Sequence

import cv2
import numpy as np

from facelight.arrays import Floats, blur, scale, smoothstep
from facelight.engines.protocol import Maps
from facelight.engines.shading import (
    body_light,
    cast_shadow,
    diffuse,
    from_all_round,
    highlight,
    rim_on,
)
from facelight.engines.source import SourceLight, read_source_light
from facelight.face.person import Person
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE, luminance

_DARKEST_DIVISOR = 0.3  # a deeper old shadow is filled, since multiplying would show its noise
_LEAST_FILL = 0.05  # the share of a pixel's new light below which none is filled in
_FILL_BLUR_CM = 0.15
_MIRROR_BLUR_CM = 0.55
_UNSEEN = 0.05  # the old shading below which the face's other side says more than the pixel
_SHADOW_DENSITY = 0.93
_SHEEN = 0.22
_BOUNCE = 0.05  # the share of a light that reaches the shadows by way of the skin
_BOUNCE_CM = 2.5
_SCATTER = 0.3  # and that travels under it, reddest first
_SCATTER_CM = 0.5


class HarmonicReading:
    """relit = photo * E_new / E_old (eq. 4 and 5), with E_new summed over the lights."""

    def __init__(self, person: Person) -> None:
        source = read_source_light(person)
        self.light = source.estimate
        self._person, self.head, self.canvas = person, person.head, person.canvas

        old = luminance(source.shading)
        floor = _DARKEST_DIVISOR * smoothstep(2 * _DARKEST_DIVISOR, 0, old)
        share = old / cv2.magnitude(old, floor)
        self._inverse = scale(1 / source.shading, share)
        self._body_inverse = 1 / source.body_shading
        # Only well inside the face: over a sideburn, a fill would be a haze.
        inside = blur(person.fitted.cover, 0.7 * self.head.pixels_per_cm)
        missing = ((1 - share) * smoothstep(0.65, 1, inside) - _LEAST_FILL).clip(0, 1)
        self._fill = scale(_albedo(person, source), missing) if missing.any() else np.float32(0)

        self._skin = source.face
        self._sheen = _SHEEN * inside**2
        color = source.tone / (source.tone @ LUMINANCE)
        # Multiplied by the skin, these make direct light, light from within, and a white sheen.
        self._colors = np.column_stack([np.ones(3), color**1.5, 1 / np.maximum(color, 0.4)])

    def maps(self, lights: Sequence[Light], ambient: float, surround: Floats | None = None) -> Maps:
        head, cm = self.head, self.head.pixels_per_cm
        new = from_all_round(head.normals, ambient, surround)
        for light in lights:
            seen = 1 - _SHADOW_DENSITY * (1 - cast_shadow(head.depth, cm, light))
            lit = diffuse(head.normals, head.points, light) * seen
            lit += rim_on(head, self._person, light)
            bounced = _BOUNCE * (blur(lit, _BOUNCE_CM * cm) - lit)
            scattered = _SCATTER * (blur(lit, _SCATTER_CM * cm) - lit) * self._skin
            sheen = highlight(head.normals, light) * (3 * lit).clip(0, 1) * self._sheen
            terms = cv2.merge([lit, bounced + scattered, sheen])
            new += cv2.transform(terms, self._colors * light.linear_rgb[:, None])
        on_body = body_light(self._person, lights, ambient, surround)
        return Maps(new * self._inverse, new * self._fill, scale(on_body, self._body_inverse))


def _albedo(person: Person, source: SourceLight) -> Floats:
    """I / E_old (eq. 9) without its noise. What is too dark to see is like its mirror image."""
    cm = person.head.pixels_per_cm
    crop, old = blur(person.crop, _FILL_BLUR_CM * cm), source.shading
    crop_there, old_there = (
        blur(
            scale(cv2.remap(x, *person.fitted.mirror, cv2.INTER_LINEAR), person.fitted.cover),
            _MIRROR_BLUR_CM * cm,
        )
        for x in (crop, old)
    )
    guess = (crop_there + _UNSEEN * source.tone) / (old_there + _UNSEEN)
    return np.minimum((crop + _UNSEEN * guess) / (old + _UNSEEN), source.tone)
