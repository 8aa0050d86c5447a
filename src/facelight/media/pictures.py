"""One frame of a clip: YUV as it is stored, and RGB as it is seen."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import av
import cv2
import numpy as np

from facelight.arrays import Floats, Pixels

_KEPT_FORMATS = re.compile(r"yuvj?4(20|22|44)p(10le)?")
# By the matrix's code point (ITU-T H.273): swscale's name, and the weights of red and blue.
_BT601, _BT709 = ("ITU601", 0.299, 0.114), ("ITU709", 0.2126, 0.0722)
_MATRICES = {1: _BT709, 5: _BT601, 6: _BT601, 7: ("SMPTE240M", 0.212, 0.087)}
_MATRICES[9] = ("BT2020", 0.2627, 0.0593)
_LIMITED, _FULL = 1, 2
_LARGEST_SD = 1279, 576  # players take an untagged clip above this size as BT.709


@dataclass(frozen=True, eq=False)
class Picture:
    """frame: planar YUV that H.264 can hold. display_matrix: nine numbers, as FFmpeg has them."""

    frame: Any
    display_matrix: tuple[int, ...] | None = None

    @classmethod
    def of(cls, frame: Any, first: Self | None) -> Self:
        """A decoded frame, brought to the size and format of its clip's first."""
        if first:
            like = first.frame
            return replace(
                first, frame=_converted(frame, like.width, like.height, like.format.name)
            )
        name = frame.format.name
        if frame.width % 2 or frame.height % 2 or not _KEPT_FORMATS.fullmatch(name):
            chroma = 444 if frame.width % 2 or frame.height % 2 else 420
            name = f"yuv{chroma}p{'10le' * (frame.format.components[0].bits > 8)}"
        matrix = frame.side_data.get("DISPLAYMATRIX")
        numbers = tuple(np.frombuffer(matrix, np.int32).tolist()) if matrix else None
        return cls(_converted(frame, frame.width, frame.height, name), numbers)

    @classmethod
    def of_rgb(cls, srgb: Pixels, pts: int, time_base: Fraction, duration: int = 1) -> Self:
        """From (H, W, 3) uint8 with even sides."""
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(srgb), "rgb24")
        frame.pts, frame.time_base, frame.duration = pts, time_base, duration
        frame.color_primaries = frame.color_trc = 1
        return cls(_converted(frame, frame.width, frame.height, "yuv420p"))

    @property
    def seconds(self) -> float:
        return self.frame.time

    @cached_property
    def rgb(self) -> Pixels:
        """(H, W, 3) and upright: uint8, or uint16 from a deeper clip."""
        name = self._matrix[0]
        converted = self.frame.reformat(
            format="rgb48le" if self._bits > 8 else "rgb24",
            src_colorspace=name,
            dst_colorspace=name,
        )
        return self._turned(converted.to_ndarray(), back=False)

    def showing(self, rgb: Pixels) -> Self:
        """Changed as `self.rgb` was. Only the change is converted, so the rest stays exact."""
        is_deep = self._bits > 8
        change = cv2.subtract(rgb, self.rgb, dtype=cv2.CV_32F if is_deep else cv2.CV_16S)
        to_yuv = self._to_yuv() / np.iinfo(rgb.dtype).max
        changes = cv2.split(cv2.transform(self._turned(change, back=True), to_yuv))
        frame = self.frame
        frame.make_writable()  # the decoder may still need its own copy
        for plane, difference in zip(frame.planes, changes, strict=True):
            stored: Pixels = np.frombuffer(plane, np.uint16 if is_deep else np.uint8)
            values = stored.reshape(plane.height, -1)[:, : plane.width]
            difference = cv2.resize(difference, values.shape[::-1], interpolation=cv2.INTER_AREA)
            total = cv2.add(values, difference, dtype=cv2.CV_16U if is_deep else cv2.CV_8U)
            values[:] = np.minimum(total, 2**self._bits - 1) if is_deep else total
        return replace(self, frame=frame)

    @property
    def _bits(self) -> int:
        return self.frame.format.components[0].bits

    @property
    def _matrix(self) -> tuple[str, float, float]:
        is_small = self.frame.width <= _LARGEST_SD[0] and self.frame.height <= _LARGEST_SD[1]
        return _MATRICES.get(self.frame.colorspace, _BT601 if is_small else _BT709)

    def _to_yuv(self) -> Floats:
        """(3, 3), from a change in RGB, where white is 1, to the change in code values."""
        _, red, blue = self._matrix
        luma = np.array([red, 1 - red - blue, blue])
        rows = [luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)]
        is_full = self.frame.color_range == _FULL or "yuvj" in self.frame.format.name
        spans = np.array([[219], [224], [224]]) * 2 ** (self._bits - 8)
        return np.array(rows) * (2**self._bits - 1 if is_full else spans)

    def _turned(self, image: Pixels, back: bool) -> Pixels:
        """A stored (x, y) is shown at (a x + c y, b x + d y)."""
        a, b, _, c, d, *_ = self.display_matrix or (1, 0, 0, 0, 1)
        is_sideways = abs(b) > abs(a)
        across, down = (c, b) if is_sideways else (a, d)
        flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))
        if is_sideways and not back:
            image = cv2.transpose(image)
        if flip is not None:
            image = cv2.flip(image, flip)
        return cv2.transpose(image) if is_sideways and back else np.ascontiguousarray(image)


def _converted(frame: Any, width: int, height: int, name: str) -> Any:
    if not (frame.format.is_rgb or frame.format.has_palette):
        return frame.reformat(width, height, name)
    yuv = frame.reformat(width, height, name, dst_colorspace="ITU709", dst_color_range=_LIMITED)
    yuv.colorspace = 1
    return yuv
