"""HDR panoramas: Radiance and OpenEXR files."""

import re
from typing import BinaryIO

import cv2
import numpy as np

from facelight.arrays import Floats
from facelight.errors import ReadError
from facelight.media.files import Encoded, PathLike, name_of_file, opened
from facelight.media.photo import check_size

_EXR = b"v/1\x01"
_RADIANCE_SIZE = re.compile(rb"#\?.*?\n\n[-+]Y (\d+) [-+]X (\d+)", re.DOTALL)
_HEADER_BYTES = 2**16
_BRIGHTEST = 1e12  # stands for infinity, to which a sun overflows in half floats


def read_panorama(source: PathLike | Encoded, size: tuple[int, int]) -> Floats:
    """(H, W, 3) linear radiance at `size`, from an equirectangular .hdr or .exr."""
    path = name_of_file(source)
    with opened(source) as file:
        head = file.read(_HEADER_BYTES)
        file.seek(0)
        if head.startswith(_EXR):
            radiance = _read_exr(file, path)
        elif sides := _RADIANCE_SIZE.match(head):
            check_size(int(sides[2]), int(sides[1]), path)
            radiance = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
            radiance = None if radiance is None else cv2.cvtColor(radiance, cv2.COLOR_BGR2RGB)
        else:
            raise ReadError(f"{path} is not an HDR panorama (.hdr or .exr)")
    if radiance is None:
        raise ReadError(f"{path} is cut off or damaged")
    rows, columns = radiance.shape[:2]
    if abs(columns / rows - 2) > 0.1:
        raise ReadError(
            f"{path} is {columns} x {rows} pixels; a panorama is twice as wide as it is high"
        )
    small = cv2.resize(radiance.clip(0, _BRIGHTEST), size, interpolation=cv2.INTER_AREA)
    return np.nan_to_num(small)


def _read_exr(stream: BinaryIO, path: str) -> Floats | None:
    import OpenEXR

    try:
        with OpenEXR.File(stream, header_only=True) as file:
            low, high = file.header()["dataWindow"]
        check_size(int(high[0]) - int(low[0]) + 1, int(high[1]) - int(low[1]) + 1, path)
        stream.seek(0)
        with OpenEXR.File(stream, separate_channels=True) as file:
            channels = file.channels()
            planes = [channels[name].pixels for name in ("RGB" if "R" in channels else "YYY")]
            finite = [np.nan_to_num(plane).astype(np.float32) for plane in planes]
    except (RuntimeError, KeyError, ValueError, IndexError):
        return None
    return cv2.merge(finite)
