"""The compositor: engines' small maps onto the full-size photo, in linear light."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, scale, smoothstep
from facelight.engines.protocol import Maps
from facelight.face.canvas import Canvas
from facelight.face.matte import Matte
from facelight.lighting.look import Look
from facelight.media.color import ColorSpace, luminance
from facelight.media.frames import Box, Frame
from facelight.media.photo import Photo, to_codes
from facelight.threads import in_parallel

_KNEE = 0.55  # linear light above which added brightness is rolled off
_WHITENING = 0.6  # how far light that is rolled off turns a colour toward white, as film does
_RICHER = (0.1, 1.1)  # colour added in new shade: to black, and for each unit of brightness
# Small strips stay in the processor's cache, and large ones keep threads out of each other's way.
_STRIPS, _STRIP_PIXELS = 12, (2**16, 2**18)


@dataclass(frozen=True, eq=False)
class Change:
    """One person's relighting, in linear sRGB.

    The gains are counted from the background's, so that outside the matte they vanish.
    """

    canvas: Canvas
    matte: Matte
    gain: Floats
    add: Floats | None
    body_gain: Floats
    glints: Sequence[tuple[Box, Floats]]

    @classmethod
    def of(cls, canvas: Canvas, matte: Matte, maps: Maps, look: Look) -> "Change":
        amount = look.strength * 2**look.exposure
        kept = 1 - look.strength + amount * look.keep
        tinted = maps.gain * _richer_in_shade(canvas.crop, amount * luminance(maps.gain) + kept)
        gain, body_gain = (
            amount * new + (kept - background_gain(look))
            for new in (canvas.blend(tinted, maps.body_gain), maps.body_gain)
        )
        add = scale(maps.add, amount * canvas.near) if maps.add.any() else None
        glints = [(box, amount * glint) for box, glint in maps.glints]
        for box, old in maps.old_glints:
            glints.append((box, old * Frame.over(box).take(tinted, canvas.head) * -amount))
        return cls(canvas, matte, gain, add, body_gain, glints)

    def over(self, box: Box, original: Floats) -> Floats:
        """The light to add, were the matte 1, on the part of its box that `original` covers."""
        change, head = self.canvas.sample(self.gain, self.body_gain, box), self.canvas.head
        change *= original
        if self.add is not None and (near := head.box & box).area:
            change[near.inside(box)] += Frame.over(near).take(self.add, head)
        for place, glint in self.glints:
            if (shared := place & box).area:
                change[shared.inside(box)] += glint[shared.inside(place)]
        return change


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


def relit_photo(photo: Photo, changes: Sequence[Change], look: Look) -> Photo:
    before = to_codes(photo.pixels)
    pixels = compose(before, photo.space, changes, look)
    if pixels.dtype != photo.pixels.dtype:
        relit = (pixels / 65535).astype(photo.pixels.dtype)
        pixels = np.where(pixels == before, photo.pixels, relit)
    return replace(photo, pixels=pixels)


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
        relit = original.copy() if background == 1 else original * np.float32(background)
        for change, box in parts:
            light = change.over(box, space.own_to_srgb(original[box.inside(strip)]))
            share = cv2.cvtColor(change.matte.over(box), cv2.COLOR_GRAY2RGB)
            cv2.accumulateProduct(space.srgb_to_own(light), share, relit[box.inside(strip)])
        result[strip.inside()] = space.encode(roll_off(relit, original), pixels.dtype)

    whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
    in_parallel(relight, whole.strips(int(np.clip(whole.area // _STRIPS, *_STRIP_PIXELS))))
    return result


def roll_off(relit: Floats, original: Floats) -> Floats:
    """Bring (H, W, 3) linear light into [0, 1], in place, along a shoulder that keeps its hue.

    The shoulder starts at the knee, or at the pixel's old peak if that is higher, so what was not
    brightened is not touched.
    """
    rows, columns = relit.shape[:2]
    # Channels side by side, so that one comparison finds all that is bright.
    bright = (relit.reshape(rows, -1) > _KNEE).view(np.uint8)
    box = Box(0, 0, 3 * columns, rows).where(bright)
    if box.area:
        hot = np.s_[box.top : box.bottom, box.left // 3 : (box.right + 2) // 3]
        _compress(relit[hot], original[hot])
    return relit.clip(0, 1, out=relit)


def _compress(relit: Floats, original: Floats) -> None:
    planes = cv2.split(relit)
    peak, knee = reduce(cv2.max, planes), reduce(cv2.max, cv2.split(original))
    over = peak - knee.clip(_KNEE, 1, out=knee)
    box = Box(0, 0, *peak.shape[::-1]).where((over > 0).view(np.uint8))
    if not box.area:
        return
    hot = box.inside()
    peak, over = peak[hot], over[hot].clip(0, np.inf)
    lost = over * over / (over + np.float32(1 + 1e-6) - knee[hot])
    share = lost / peak.clip(_KNEE, np.inf)
    white = _WHITENING * share
    kept, whitened = (1 - share) * (1 - white), white * (peak - lost)
    relit[hot] = cv2.merge([plane[hot] * kept + whitened for plane in planes])
