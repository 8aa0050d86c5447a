"""The compositor: engines' small maps onto the full-size photo, in linear light."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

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
_STRIPS, _STRIP_PIXELS = 4, (2**17, 2**18)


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
        is_same, dtype = pixels == before, photo.pixels.dtype
        pixels = np.divide(pixels, 65535, dtype=np.result_type(dtype, "f")).astype(
            dtype, copy=False
        )
        np.copyto(pixels, photo.pixels, where=is_same)
    return replace(photo, pixels=pixels)


def compose(pixels: Pixels, space: ColorSpace, changes: Sequence[Change], look: Look) -> Pixels:
    """(H, W, 3) code values, relit. A pixel whose light does not change keeps its value."""
    result, background = np.empty_like(pixels), background_gain(look)

    def lit(tile: Box, parts: list[tuple[Change, Box]]) -> Floats:
        linear = space.decode(pixels[tile.inside()])
        lights = [x.over(box, space.own_to_srgb(linear[box.inside(tile)])) for x, box in parts]
        if background != 1:
            linear *= np.float32(background)
        for (change, box), light in zip(parts, lights, strict=True):
            share = cv2.cvtColor(change.matte.over(box), cv2.COLOR_GRAY2RGB)
            cv2.accumulateProduct(space.srgb_to_own(light), share, linear[box.inside(tile)])
        return linear

    def relight(strip: Box) -> None:
        result[strip.inside()] = pixels[strip.inside()]
        parts = [(change, box) for change in changes if (box := change.matte.within(strip)).area]
        for tile in Box.side_by_side(box for _, box in parts) if background == 1 else [strip]:
            own = [(change, box) for change, box in parts if (box & tile).area]
            codes, planes = pixels[tile.inside()], cv2.split(lit(tile, own))
            roll_off(planes, partial(_peak, space, codes))
            cv2.merge([space.encode(x, pixels.dtype) for x in planes], result[tile.inside()])

    whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
    size = int(np.clip(whole.area // _STRIPS, *_STRIP_PIXELS))
    in_parallel(relight, whole.tiles(size, whole.width))
    return result


def _peak(space: ColorSpace, codes: Pixels, part: tuple[slice, slice]) -> Floats:
    return space.decode(reduce(cv2.max, cv2.split(codes[part])))


def roll_off(planes: Sequence[Floats], old_peak: Callable[[tuple[slice, slice]], Floats]) -> None:
    """Bring three (H, W) planes of linear light under 1, in place, and keep their hue.

    The shoulder starts at the knee, or at the pixel's old peak if that is higher, so what was not
    brightened is not touched. old_peak: gives the largest channel, as it was, of a part.
    """
    peak = reduce(cv2.max, planes)
    bright = Box(0, 0, *peak.shape[::-1]).where((peak > _KNEE).view(np.uint8))
    if not bright.area:
        return
    knee = old_peak(bright.inside()).clip(_KNEE, 1)
    over = peak[bright.inside()] - knee
    hot = bright.where((over > 0).view(np.uint8))
    if not hot.area:
        return
    peak, over = peak[hot.inside()].clip(_KNEE, np.inf), over[hot.inside(bright)].clip(0, np.inf)
    share = cv2.divide(over * over, (over - knee[hot.inside(bright)] + (1 + 1e-6)) * peak)
    left = 1 - share
    white = cv2.multiply(share, left, scale=_WHITENING)
    kept, whitened = left - white, white * peak
    for plane in planes:
        part = plane[hot.inside()]
        cv2.add(cv2.multiply(part, kept), whitened, part)
