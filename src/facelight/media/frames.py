"""Small views of a large photo, and the mapping between their pixels and its own."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, smoothstep
from facelight.media.color import ColorSpace
from facelight.media.photo import Photo, to_codes


@dataclass(frozen=True)
class Box:
    """A rectangle of whole photo pixels. `right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: Floats) -> Box:
        """The smallest box that holds (N, 2) points."""
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        return cls(math.floor(left), math.floor(top), math.floor(right) + 1, math.floor(bottom) + 1)

    @classmethod
    def holding(cls, boxes: Iterable[Box]) -> Box:
        lefts, tops, rights, bottoms = zip(*(vars(box).values() for box in boxes), strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @classmethod
    def side_by_side(cls, boxes: Iterable[Box]) -> list[Box]:
        """The smallest boxes that hold these and share no column."""
        joined: list[Box] = []
        for box in sorted(boxes, key=lambda box: box.left):
            overlaps = joined and box.left < joined[-1].right
            joined.append(cls.holding([joined.pop(), box]) if overlaps else box)
        return joined

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return self.width * self.height

    def __and__(self, other: Box) -> Box:
        return Box(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def where(self, codes: Pixels) -> Box:
        """The smallest part of this box outside which a uint8 map over it is 0."""
        left, top, width, height = cv2.boundingRect(codes)
        left, top = left + self.left, top + self.top
        return Box(left, top, left + width, top + height)

    def tiles(self, pixels: int, widest: int) -> list[Box]:
        """Equal parts that fill it, each of at most about that many pixels and that width."""
        if not self.area:
            return []
        across = math.ceil(self.width / widest)
        down = min(math.ceil(self.area / across / pixels), self.height)
        xs = [self.left + self.width * n // across for n in range(across + 1)]
        ys = [self.top + self.height * n // down for n in range(down + 1)]
        return [Box(a, b, c, d) for b, d in pairwise(ys) for a, c in pairwise(xs)]

    def inside(self, outer: Box | None = None) -> tuple[slice, slice]:
        """The index of this box in an array that covers `outer`, by default the photo."""
        left, top = (outer.left, outer.top) if outer else (0, 0)
        return np.s_[self.top - top : self.bottom - top, self.left - left : self.right - left]


@dataclass(frozen=True, eq=False)
class Frame:
    """A grid of pixels laid on the photo. In both, a pixel's centre is at whole coordinates.

    to_photo: (3, 3) float64, an affine map of (column, row, 1).
    size: columns and rows.
    """

    to_photo: Floats
    size: tuple[int, int]

    @classmethod
    def over(cls, box: Box, size: tuple[int, int] | None = None) -> Frame:
        """A grid of `size`, by default the photo's own pixels, that covers `box` exactly."""
        size = size or (box.width, box.height)
        x, y = box.width / size[0], box.height / size[1]
        rows = [[x, 0, box.left + (x - 1) / 2], [0, y, box.top + (y - 1) / 2], [0, 0, 1]]
        return cls(np.array(rows), size)

    @classmethod
    def scaled(cls, box: Box, step: float) -> Frame:
        """A grid over `box` whose pixels are about `step` photo pixels wide."""
        return cls.over(box, (max(round(box.width / step), 2), max(round(box.height / step), 2)))

    @classmethod
    def square(cls, centre: Floats, side: float, angle: float, pixels: int) -> Frame:
        """A square of `side` photo pixels, turned clockwise by `angle` radians."""
        cos, sin = math.cos(angle), math.sin(angle)
        to_photo = np.eye(3)
        to_photo[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * (side / pixels)
        to_photo[:2, 2] = centre - to_photo[:2, :2].sum(axis=1) * (pixels - 1) / 2
        return cls(to_photo, (pixels, pixels))

    @cached_property
    def step(self) -> float:
        """The width of one of this frame's pixels, in photo pixels."""
        (a, b, _), (c, d, _), _ = self.to_photo.tolist()
        return math.sqrt(abs(a * d - b * c))

    @cached_property
    def from_photo(self) -> Floats:
        """(2, 3), the inverse of `to_photo`."""
        return cv2.invertAffineTransform(self.to_photo[:2])

    @cached_property
    def box(self) -> Box:
        """The photo pixels that an unturned frame covers."""
        edges = self.frame_to_photo(np.array([(0, 0), self.size]) - 0.5) + 0.5
        return Box(*np.rint(edges).astype(int).ravel().tolist())

    def frame_to_photo(self, points: Floats) -> Floats:
        return points @ self.to_photo[:2, :2].T + self.to_photo[:2, 2]

    def photo_to_frame(self, points: Floats) -> Floats:
        return points @ self.from_photo[:, :2].T + self.from_photo[:, 2]

    def fade(self, box: Box, width: float) -> Floats:
        """On an unturned frame: 0 outside `box`, rising to 1 at `width` photo pixels inside it."""

        def ramp(axis: int, low: int, high: int) -> Floats:
            at = np.arange(self.size[axis]) * self.to_photo[axis, axis] + self.to_photo[axis, 2]
            return smoothstep(0, width, np.minimum(at - low, high - at)).astype(np.float32)

        return np.outer(ramp(1, box.top, box.bottom), ramp(0, box.left, box.right))

    def take(self, image: Floats, source: Frame, *, outside: float | None = None) -> Floats:
        """Resample `image`, which lies on `source`, onto this frame.

        outside: the value beyond the image; by default its edge pixels carry on.
        """
        return cv2.warpAffine(
            image,
            source.from_photo @ self.to_photo,
            self.size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
            borderValue=(outside or 0,) * 4,
        )


class Pyramid:
    """A photo at full, half, quarter size and so on, so that a view costs what the view holds."""

    def __init__(self, pixels: Pixels, space: ColorSpace) -> None:
        self.pixels, self.space = pixels, space
        self.box = Box(0, 0, pixels.shape[1], pixels.shape[0])
        self._levels = [pixels]
        while min(self._levels[-1].shape[:2]) >= 64:
            rows, columns = (n // 2 for n in self._levels[-1].shape[:2])
            even = self._levels[-1][: 2 * rows, : 2 * columns]
            self._levels.append(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))

    @classmethod
    def of(cls, photo: Photo) -> Pyramid:
        return cls(to_codes(photo.pixels), photo.space)

    def codes(self, frame: Frame, *, outside: float | None = None) -> Pixels:
        """The view through `frame`, in the photo's own code values."""
        level = min(max(int(math.log2(frame.step) + 0.25), 0), len(self._levels) - 1)
        rows, columns = self._levels[level].shape[:2]
        source = Frame.over(Box(0, 0, columns << level, rows << level), (columns, rows))
        return frame.take(self._levels[level], source, outside=outside)

    def srgb(self, frame: Frame, *, outside: float | None = None) -> Pixels:
        """The view through `frame`, in 8-bit sRGB."""
        return self.space.to_srgb(self.codes(frame, outside=outside))

    def linear(self, frame: Frame) -> Floats:
        """The view through `frame`, in linear sRGB."""
        return self.space.to_linear_srgb(self.codes(frame))
