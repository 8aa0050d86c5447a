"""Arrays as libvips images."""

from typing import Any

import numpy as np
import pyvips

from facelight.arrays import Pixels

_INTERPRETATION = {(False, 1): "b-w", (False, 2): "grey16", (True, 1): "srgb", (True, 2): "rgb16"}


def to_vips(channels: Pixels) -> Any:
    """(H, W) or (H, W, C), uint8 or uint16: grey or RGB, with or without alpha."""
    rows, columns, bands = np.atleast_3d(channels).shape
    depth = "uchar" if channels.dtype == np.uint8 else "ushort"
    image = pyvips.Image.new_from_memory(channels.ravel().data, columns, rows, bands, depth)
    return image.copy(interpretation=_INTERPRETATION[bands > 2, channels.itemsize])
