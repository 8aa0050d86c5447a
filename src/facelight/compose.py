"""The compositor: engines' small maps onto the full-size photo, in linear light."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, scale, smoothstep
from facelight.engines.protocol import Maps
from facelight.face.matte import Matte
from facelight.face.person import Person
from facelight.lighting.look import Look
from facelight.media.color import ColorSpace, luminance
from facelight.media.frames import Box, Frame
from facelight.threads import in_parallel

_KNEE = 0.55  # linear light above which added brightness is rolled off
_WHITENING = 0.6  # how far light that is rolled off turns a colour toward white, as film does
_RICHER = (0.1, 1.1)  # colour added in new shade: to black, and for each unit of brightness
_STRIP_PIXELS = 2**16  # few enough that a strip stays in the processor's cache
_BAND_PIXELS = 2**19  # enough to be worth a thread


@dataclass(frozen=True, eq=False)
class Change:
    """One person's relighting, in linear sRGB.

    The gains are counted from the background's, so that outside the matte they vanish.
    """

    person: Person
    matte: Matte
    gain: Floats
    add: Floats | None
    body_gain: Floats

    @classmethod
    def of(cls, person: Person, matte: Matte, maps: Maps, look: Look) -> "Change":
        amount = look.strength * 2**look.exposure
        kept = 1 - look.strength + amount * look.keep
        tinted = maps.gain * _richer_in_shade(person.crop, amount * luminance(maps.gain) + kept)
        gain, body_gain = (
            amount * new + (kept - background_gain(look))
            for new in (person.blend(tinted, maps.body_gain), maps.body_gain)
        )
        add = scale(maps.add, amount * person.near) if maps.add.any() else None
        return cls(person, matte, gain, add, body_gain)

    def over(self, box: Box, original: Floats) -> Floats:
        """The light to add on a part of the matte's box, which `original` covers."""
        change, head = self.person.sample(self.gain, self.body_gain, box), self.person.head.frame
        change *= original
        if self.add is not None and (near := head.box & box).area:
            change[near.inside(box)] += Frame.over(near).take(self.add, head)
        return scale(change, self.matte.over(box))


def _richer_in_shade(crop: Floats, gain: Floats) -> Floats:
    """(H, W, 3), a tint that gives darkened skin back the colour that the camera took from it.

    A camera's tone curve makes bright colours pale, and merely darkened they would look grey.
    """
    brightness = luminance(crop) + np.float32(0.02)
    amount = smoothstep(0.9, 0.2, gain) * (_RICHER[0] + _RICHER[1] * brightness)
    chroma = scale(crop + np.float32(0.02), 1 / brightness).clip(0.65, 1.35)
    return 1 + scale(chroma - 1, amount)


def background_gain(look: Look) -> float:
    return 1 + look.strength * (2**look.background - 1)


def compose(pixels: Pixels, space: ColorSpace, changes: Sequence[Change], look: Look) -> Pixels:
    """(H, W, 3) code values, relit. A pixel whose light does not change keeps its value."""
    result, background = pixels.copy(), background_gain(look)

    def relight(strip: Box) -> None:
        parts = [(change, box) for change in changes if (box := change.matte.within(strip)).area]
        if background == 1:
            if not parts:
                return
            strip = Box.holding(box for _, box in parts)
        original = space.decode(pixels[strip.inside()])
        relit = original * np.float32(background)
        for change, box in parts:
            light = change.over(box, space.own_to_srgb(original[box.inside(strip)]))
            relit[box.inside(strip)] += space.srgb_to_own(light)
        result[strip.inside()] = space.encode(roll_off(relit, original), pixels.dtype)

    def relight_band(band: Box) -> None:
        for strip in band.strips(_STRIP_PIXELS):
            relight(strip)

    in_parallel(relight_band, Box(0, 0, pixels.shape[1], pixels.shape[0]).strips(_BAND_PIXELS))
    return result


def roll_off(relit: Floats, original: Floats) -> Floats:
    """Bring (H, W, 3) linear light into [0, 1], in place, along a shoulder that keeps its hue.

    The shoulder starts at the knee, or at the pixel's old peak if that is higher, so what was not
    brightened is not touched.
    """
    peak, knee = _peak(relit), _peak(original)
    over = peak - knee.clip(_KNEE, 1, out=knee)
    left, top, width, height = cv2.boundingRect((over > 0).view(np.uint8))
    if width:
        hot = np.s_[top : top + height, left : left + width]
        peak, over = peak[hot], over[hot].clip(0, np.inf)
        lost = over * over / (over + np.float32(1 + 1e-6) - knee[hot])
        share = lost / peak.clip(_KNEE, np.inf)
        white = _WHITENING * share
        relit[hot] = scale(relit[hot], (1 - share) * (1 - white)) + cv2.merge(
            [white * (peak - lost)] * 3
        )
    return relit.clip(0, 1, out=relit)


def _peak(rgb: Floats) -> Floats:
    return reduce(cv2.max, cv2.split(rgb))
