"""A portrait, or a part of it, at a size that is quick to draw: the same light on fewer pixels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, mix
from facelight.compose import Change, compose
from facelight.face.matte import Matte
from facelight.lighting.look import Look
from facelight.media.color import to_8_bit
from facelight.media.frames import Box, Frame
from facelight.media.photo import to_codes
from facelight.portrait import Portrait

_BACKDROP = 128  # the grey behind a cut-out, whose hidden pixels must stay hidden


@dataclass(frozen=True, eq=False)
class Proof:
    """frame: where its pixels lie in the photo. mattes: each face's, in those pixels.

    alpha: (H, W) from 0 to 1, if the photo has any.
    """

    portrait: Portrait
    frame: Frame
    pixels: Pixels
    mattes: tuple[Matte, ...]
    alpha: Floats | None

    @classmethod
    def of(cls, portrait: Portrait, longest: int, part: Box | None = None) -> Self:
        """At most `longest` pixels a side."""
        whole = Box(0, 0, *portrait.photo.size)
        box = whole & (part or whole)
        frame = Frame.scaled(box, max(box.width / longest, box.height / longest, 1))
        pixels = _resized(to_codes(portrait.photo.pixels[box.inside()]), frame.size)
        mattes = (Matte(*_placed(f.matte.box, f.matte.share, frame)) for f in portrait.faces)
        if (alpha := portrait.photo.alpha) is not None:
            alpha = to_8_bit(_resized(to_codes(alpha[box.inside()]), frame.size)) / np.float32(255)
        return cls(portrait, frame, pixels, tuple(mattes), alpha)

    def relight(self, look: Look, faces: Collection[int] | None = None) -> Pixels:
        """(H, W, 3) in 8-bit sRGB. faces: the numbers of those to relight; by default all."""
        changes = [
            self._seen(face.change(look), matte)
            for face, matte in zip(self.portrait.faces, self.mattes, strict=True)
            if (faces is None or face.number in faces) and matte.box.area
        ]
        space = self.portrait.photo.space
        srgb = space.to_srgb(compose(self.pixels, space, changes, look))
        return srgb if self.alpha is None else mix(np.full_like(srgb, _BACKDROP), srgb, self.alpha)

    def _seen(self, change: Change, matte: Matte) -> Change:
        to_proof = np.vstack([self.frame.from_photo, (0, 0, 1)])
        canvas = change.canvas
        head, body = (Frame(to_proof @ f.to_photo, f.size) for f in (canvas.head, canvas.body))
        glints = [_placed(box, glint, self.frame) for box, glint in change.glints]
        return replace(
            change, canvas=replace(canvas, head=head, body=body), matte=matte, glints=glints
        )


def _placed(box: Box, image: Floats, frame: Frame) -> tuple[Box, Floats]:
    """A map over `box` of the photo, as one over a box of the frame's pixels."""
    shared = box & frame.box
    corners = np.array([(shared.left, shared.top), (shared.right, shared.bottom)]) - 0.5
    there = Box(*np.rint(frame.photo_to_frame(corners) + 0.5).astype(int).ravel().tolist())
    if not (shared.area and there.area):
        return Box(0, 0, 0, 0), image[:0, :0]
    return there, _resized(image[shared.inside(box)], (there.width, there.height))


def _resized(image: Floats, size: tuple[int, int]) -> Floats:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
