"""The maps that undo a photo's own light, and the limits that real photos need put on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur, mix, scale, smoothstep, spread
from facelight.engines import sight
from facelight.media.color import luminance

_CREASE_CM = 0.5
_CREASES_UNDONE, _COLOR_UNDONE = 0.3, 0.65  # shares, in stops
_HARD_EDGE = (0.3, 0.8)  # the change in the logarithm of the gain, across a thin line
_DARK = (1.0, 1.8)  # and that logarithm in a shadow
_MOST_OFF_FACE = 2.5  # gain; a black hat looks just like a forehead in black shadow
_FREER_INSIDE = 3.0  # what the logarithm of that limit gains well inside the face
_MOST_GAIN = 4.0  # the rest is added from the small picture, whose noise is averaged away
_BARE = (0.3, 0.8)  # of the skin's brightness
_JAW_CM = (-1.0, -3.0)  # heights on the face, above a beard and within it
_UNEVEN = (0.15, 0.6)  # the logarithm of one side's old light over the other's
_BLEACHED = (0.75, 0.4)  # the luminance at which a camera has turned skin white, and has not
_GLOSSY = (2.2, 1.0)  # the same for a highlight, over the skin's brightness
_CAST_CM = 0.9  # anything finer is the skin's own
_CAST_UNDONE, _MOST_CAST = 0.75, 0.5  # a share, and a logarithm
_THIN_CM = 1.0  # the widest dark line that is no shadow
_FILLED = (0.3, 0.08)  # of the skin's brightness: what needs no fill, and what needs it all
_NOISE = 0.003  # linear light in which no detail shows
_MOST_BLACK = 0.015  # linear light
_BLACK_ON_FACE = 0.7  # how likely the darkest thing is to be a shadow, if it lies on the face
_TRUST_OFF_FACE = 0.35  # in stops


@dataclass(frozen=True, eq=False)
class Inverse:
    """photo * gain + fill is the person under even light. Those three are (H, W, 3) and linear.

    share: (H, W), how much of the detail that is finer than these maps is old light.
    """

    photo: Floats
    gain: Floats
    fill: Floats
    share: Floats

    @cached_property
    def flat(self) -> Floats:
        return self.photo * self.gain + self.fill

    def sparing(self, pixels_per_cm: float) -> Self:
        """Leaving most of the fine shading and some of the colour, or skin would look like wax.

        Folds and creases are old light too, but the shape is too smooth to draw them anew. Only
        at the edge of a hard shadow, and in its dark, is all of it undone.
        """
        grey = luminance(self.gain)
        stops = cv2.log(grey)
        broad = blur(stops, _CREASE_CM * pixels_per_cm)
        steepness = cv2.morphologyEx(broad, cv2.MORPH_GRADIENT, _square(_THIN_CM * pixels_per_cm))
        is_hard = np.maximum(smoothstep(*_HARD_EDGE, steepness), smoothstep(*_DARK, broad))
        undone = _CREASES_UNDONE + (1 - _CREASES_UNDONE) * is_hard
        tint = cv2.pow(scale(self.gain, 1 / grey), _COLOR_UNDONE)
        gain = scale(tint, cv2.exp(broad + (stops - broad) * undone))
        return replace(self, gain=gain, share=self.share * is_hard)

    def restrained(self, planes: Floats, level: float, pixels_per_cm: float) -> Self:
        """Kept from turning dark things grey.

        planes: from `sight.planes`. level: the skin's brightness.
        """
        grey, cover = luminance(self.photo), planes[sight.GUIDES + sight.COVER]
        face = blur(planes[sight.GUIDES + sight.FACE], 0.8 * pixels_per_cm)
        # At the face's outline, what is dark is a sideburn unless the other side is bright there.
        is_bare = smoothstep(
            *_BARE, blur(planes[sight.MIRRORED], 0.3 * pixels_per_cm) / np.float32(level)
        )
        inside = np.maximum(smoothstep(0.55, 1, face), is_bare * smoothstep(0.2, 0.6, face))
        # And below the nose, what is dark on both sides is a beard.
        inside *= 1 - smoothstep(*_JAW_CM, planes[sight.GUIDES + sight.HEIGHT]) * (1 - is_bare)
        gain = _capped(self.gain, _MOST_OFF_FACE * cv2.exp(_FREER_INSIDE * inside))
        # An even fill would lie over lashes, sideburns and the frames of glasses as a haze.
        around = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _square(_THIN_CM * pixels_per_cm))
        needed = inside**2 * smoothstep(*_FILLED, around / np.float32(level))
        fill = scale(self.fill, needed * (grey + _NOISE) / (around + _NOISE))
        # Flare, or a faded look, lifts the blacks, and that is no light on the person.
        on_person = np.sort(grey[::2, ::2][cover[::2, ::2] >= 0.9 * cover.max()])
        black = min(on_person[len(on_person) // 100], np.float32(_MOST_BLACK))
        lifted = np.minimum(self.photo, black) * (gain - 1).clip(0, np.inf)
        return replace(self, gain=gain, fill=fill - scale(lifted, 1 - _BLACK_ON_FACE * inside))

    def matched(self, guide: Floats, close: Floats, level: float, pixels_per_cm: float) -> Self:
        """With both sides of the face of one colour, where the old light told them apart.

        A second lamp, or a camera that bleached the bright side, leaves a cast on one side only,
        while make-up and a beard lie on both. The better exposed side counts for more.
        guide: from `sight.guides`. close: (H, W), how far past the face its skin may go.
        """
        guide, flat, grey, gain = (
            cv2.resize(x, None, fx=0.5, fy=0.5)
            for x in (guide, self.flat, luminance(self.photo), luminance(self.gain))
        )
        cm, flat, stops = pixels_per_cm / 2, flat + np.float32(0.02 * level), cv2.log(gain)
        mirror, bright = sight.mirror(guide, cm), luminance(flat)
        uneven = smoothstep(*_UNEVEN, np.abs(blur(stops - mirror(stops), cm)))
        trust = smoothstep(0, 0.3 * level, grey) * smoothstep(*_BLEACHED, grey) ** 2
        trust = trust * smoothstep(*_GLOSSY, grey / np.float32(level)) + np.float32(0.03)
        color, other = cv2.log(scale(flat, 1 / bright)), mirror(trust)
        cast = scale(mirror(color) - color, _CAST_UNDONE * uneven * other / (trust + other))
        is_bare = smoothstep(*_BARE, bright / np.float32(level))
        weight = guide[..., sight.SKIN] * is_bare
        cast = spread(cast, weight * mirror(weight), _CAST_CM * cm).clip(-_MOST_CAST, _MOST_CAST)
        tint = cv2.exp(scale(cv2.resize(scale(cast, is_bare), close.shape), close))
        return replace(self, gain=self.gain * tint)

    def balanced(self, factor: Floats, plain: Floats, close: Floats, is_skin: Floats) -> Self:
        """Times (3,); and where not `close` to the face, drawn toward the (H, W) gain of the body.

        Only skin says what colour the old light had, so hair and clothes keep their hues.
        """
        gain, fill = (cv2.transform(x, np.diag(factor)) for x in (self.gain, self.fill))
        grey = luminance(gain)
        trusted = mix(plain * cv2.pow(grey / plain, _TRUST_OFF_FACE), grey, close)
        gain = mix(cv2.merge([trusted] * 3), scale(gain, trusted / grey), close * is_skin)
        return replace(self, gain=gain, fill=fill)

    def onto(self, photo: Floats, level: float) -> Self:
        """For a larger copy of the photo, where the edge of an old shadow is sharper still.

        level: the skin's brightness.
        """
        black = np.float32(sight.BLACK * level)
        stops, fill, share, small = (
            cv2.resize(x, photo.shape[1::-1])
            for x in (
                cv2.log(self.gain),
                self.fill,
                self.share,
                cv2.log(luminance(self.photo) + black),
            )
        )
        gain = scale(cv2.exp(stops), cv2.exp(share * (small - cv2.log(luminance(photo) + black))))
        kept = _capped(gain, _MOST_GAIN)
        return type(self)(photo, kept, fill + (gain - kept) * photo, share)


def _capped(gain: Floats, most: Floats | float) -> Floats:
    return scale(gain, most / np.maximum(luminance(gain), most))


def _square(pixels: float) -> Pixels:
    return np.ones((round(pixels) | 1,) * 2, np.uint8)
