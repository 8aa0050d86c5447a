"""A person's matte at the photo's full size, drawn along its real edges.

Near the outline a pixel mixes person and background. Its colour says in what proportion, as far
as the two differ there; where they do not, the silhouette decides. The matte then holds the share
of the pixel's brightness that is the person's, so that dark hair on a bright wall makes no halo.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur, dot, scale, smoothstep, spread
from facelight.face.landmarks import Face
from facelight.face.segment import Silhouette, about_face
from facelight.media.color import to_8_bit
from facelight.media.frames import Box, Frame, Pyramid

_EDGE_CELLS = 1.6  # how far the silhouette's outline may be from the real one
_COARSE = 3  # cells a side over which colours are taken as one
_COLOR = np.array([1, 1, 1, 0], np.float32)  # sums the colour part of moments
_SAME_COLOR = 12.0  # code values; person and background any closer cannot be told apart
_PURE = 0.1  # how near to either colour a pixel is taken to be all of it
_GAP_FACE = 150  # pixels; on a smaller face no strand of hair is resolved
_GAP_DEPTH = 0.4  # face heights from the outline, within which hair may have gaps
_GAP_CONTRAST = 85.0  # code values by which hair and background must differ to show a gap
_GAP_COLOR = 26.0  # code values from the background, within which a cell is a gap
_GAP_DOUBT = 0.22  # taken off the silhouette there: enough to let colour decide
_FAINTEST = 8  # of 255; a smaller share is the model's doubt, and the pixel is left alone
_TILE = 320  # pixels a side; only those that the outline crosses are worked on
_BLACK = 12.0  # code values added to both, so that noise in near-black decides nothing

_SOFT = np.linspace(0, 1, 256, dtype=np.float32)
_BY_SHAPE = smoothstep(0.15, 0.85, _SOFT)
# Colour has no say at either end of the band, so that the matte has no step there. It gives way
# sooner on the inside, where a highlight on an ear would pass for the wall.
_SAY_OF_COLOR = np.minimum(np.minimum(12 * _SOFT, 5 * (1 - _SOFT)), 1)


@dataclass(frozen=True, eq=False)
class Matte:
    """share: uint8 over `box`; 255 where all of a pixel's light is this person's."""

    box: Box
    share: Pixels

    def over(self, box: Box) -> Floats:
        """From 0 to 1, on a part of the matte's own box."""
        share = self.share[box.inside(self.box)]
        return cv2.addWeighted(share, 1 / 255, share, 0, 0, dtype=cv2.CV_32F)

    def within(self, box: Box) -> Box:
        """The smallest part of `box` outside which the matte is 0."""
        box &= self.box
        return box.where(self.share[box.inside(self.box)]) if box.area else box


NOBODY = Matte(Box(0, 0, 0, 0), np.zeros((0, 0), np.uint8))


def refine_matte(photo: Pyramid, silhouette: Silhouette, face: Face) -> Matte:
    frame = silhouette.frame
    soft = blur(smoothstep(0.15, 0.85, silhouette.cover), _EDGE_CELLS)
    coarse = Frame.scaled(frame.box, _COARSE * frame.step)
    colors, coarse_soft = to_8_bit(photo.codes(coarse)), coarse.take(soft, frame)
    rgb = colors.astype(np.float32)
    moments = cv2.merge([rgb, dot(rgb, rgb)])
    back = spread(moments, smoothstep(0.12, 0.01, coarse_soft), 0.9)
    gaps = _gaps_in_hair(moments, back, coarse_soft, coarse, face)
    doubt = _GAP_DOUBT * gaps
    front = spread(moments, smoothstep(0.88, 0.99, coarse_soft - doubt), 0.9)
    line, trust = _color_line(front, back)
    trust[..., 0] += gaps * (1 - trust[..., 0])
    soft = np.minimum(soft, frame.take(1 - doubt, coarse))
    codes = cv2.convertScaleAbs(smoothstep(0.02, 0.98, soft), alpha=255)
    box = _extent(codes, frame)

    share, rule = Frame.over(box).take(codes, frame), [*cv2.split(line), *cv2.split(trust)]
    for tile in box.tiles(_TILE**2, _TILE):
        band = tile.where(cv2.inRange(share[tile.inside(box)], 1, 254))
        if band.area:
            onto, part = Frame.over(band), share[band.inside(box)]
            local = [onto.take(plane, coarse) for plane in rule]
            part[:] = _share(to_8_bit(photo.pixels[band.inside()]), part, local)
    return _owned(Matte(box, share), silhouette)


def matte_of_mask(mask: Pixels, silhouette: Silhouette) -> Matte:
    """The user's own matte, (H, W) uint8, as it is."""
    box = silhouette.frame.box
    return _owned(Matte(box, mask[box.inside()]), silhouette)


def _gaps_in_hair(colors: Floats, back: Floats, soft: Floats, frame: Frame, face: Face) -> Floats:
    """(H, W), 1 where the background seems to show through hair that the silhouette holds whole.

    colors, back: (H, W, 4), each cell's own moments and the nearest background's.
    """
    if face.height < _GAP_FACE:
        return np.zeros_like(soft)
    cells = face.height / frame.step
    across, down = about_face(face, frame)
    # Hair shines on top, and a shirt may well match the wall, so only the sides are searched.
    sides = (abs(abs(across) - 0.7) < 0.28) & (abs(down - 0.12) < 0.42) & (soft > 0.75)
    contrast = _squared_distance(np.array(cv2.mean(colors, sides.view(np.uint8)), "f"), back)
    # Against any but a plain wall, an ear or a collar would too often pass for a gap.
    unlike = _squared_distance(colors, back) + back[..., 3] - (back * back) @ _COLOR
    inward = cv2.distanceTransform((soft > 0.5).view(np.uint8), cv2.DIST_L2, 3) / cells
    seeds = sides & (unlike < _GAP_COLOR**2) & (contrast > _GAP_CONTRAST**2) & (inward < _GAP_DEPTH)
    return smoothstep(0.01, 0.1, blur(seeds.astype(np.float32), 1.3))


def _squared_distance(a: Floats, b: Floats) -> Floats:
    """Between the colours of two (H, W, 4) maps of moments."""
    difference = a - b
    return (difference * difference) @ _COLOR


def _color_line(front: Floats, back: Floats) -> tuple[Floats, Floats]:
    """The local colours of person and background, as a rule for unmixing them.

    Both are (H, W, 4): mean colour and mean square. Returns (H, W, 4), which maps (r, g, b, 1) to
    the person's proportion, and (H, W, 2): how far to trust that, and the background's brightness
    over the person's.
    """
    scatter = front[..., 3] + back[..., 3] - (front * front + back * back) @ _COLOR
    contrast = _squared_distance(front, back) + 1
    line = scale(front - back, (1 + 2 * _PURE) / contrast)
    line[..., 3] = (line * back) @ -_COLOR - _PURE
    trust = contrast / (contrast + scatter.clip(0, np.inf) + 3 * _SAME_COLOR**2)
    person, ground = (x @ (_COLOR / 3) + _BLACK for x in (front, back))
    return line, cv2.merge([trust, ground / person])


def _share(colors: Pixels, soft: Pixels, rule: list[Floats]) -> Pixels:
    """For (H, W, 3) pixels near the outline. rule: the six planes of `_color_line`."""
    *per_channel, by_color, trust, ground = rule
    for channel, slope in zip(cv2.split(colors), per_channel, strict=True):
        cv2.accumulateProduct(channel.astype(np.float32), slope, by_color)
    alpha = cv2.LUT(soft, _BY_SHAPE)
    trust *= cv2.LUT(soft, _SAY_OF_COLOR)
    cv2.accumulateProduct(trust, by_color.clip(0, 1) - alpha, alpha)
    total = cv2.accumulateProduct(alpha, 1 - ground, ground)
    share = cv2.divide(alpha, total, scale=255, dtype=cv2.CV_8U)
    return cv2.threshold(share, _FAINTEST, 0, cv2.THRESH_TOZERO)[1]


def _extent(codes: Pixels, frame: Frame) -> Box:
    """The photo pixels over which a map on `frame` is not 0."""
    cells = Box(0, 0, *frame.size).where(codes)
    corners = np.array([(cells.left - 1, cells.top - 1), (cells.right, cells.bottom)])
    return Box.around(frame.frame_to_photo(corners)) & frame.box


def _owned(matte: Matte, silhouette: Silhouette) -> Matte:
    if silhouette.own is None:
        return matte
    own = cv2.convertScaleAbs(silhouette.own, alpha=255)
    box = _extent(own, silhouette.frame) & matte.box
    if not box.area:
        return NOBODY
    share = matte.share[box.inside(matte.box)]
    return Matte(
        box, cv2.multiply(share, Frame.over(box).take(own, silhouette.frame), scale=1 / 255)
    )
