"""`Photo`s to JPEG, PNG and TIFF files."""

from typing import Any

import numpy as np
import pyvips

from facelight.errors import WriteError
from facelight.media import tiff_tags
from facelight.media.color import SRGB, to_8_bit
from facelight.media.files import PathLike, write_atomically
from facelight.media.formats import format_to_write
from facelight.media.photo import MM_PER_INCH, Photo, to_codes

_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"Q": 95, "subsample_mode": "off"},
    "png": {"compression": 3, "filter": "sub"},
    "tiff": {"compression": "deflate", "predictor": "horizontal", "level": 1, "resunit": "inch"},
}
_INTERPRETATION = {(1, 1): "b-w", (1, 2): "grey16", (3, 1): "srgb", (3, 2): "rgb16"}
_LONGEST_JPEG_SIDE = 65500


def check_fits(photo: Photo, path: PathLike) -> None:
    """Refuse a format that cannot hold the photo."""
    if format_to_write(path) != "jpeg":
        return
    if photo.alpha is not None and to_8_bit(to_codes(photo.alpha)).min() < 255:
        raise WriteError(f"cannot write {path}: JPEG would lose the transparency; use .png or .tif")
    if max(photo.size) > _LONGEST_JPEG_SIDE:
        raise WriteError(f"cannot write {path}: the photo is too long for JPEG; use .png or .tif")


def write(photo: Photo, path: PathLike) -> None:
    check_fits(photo, path)
    kind = format_to_write(path)
    try:
        data = getattr(_to_vips(photo, kind), f"{kind}save_buffer")(**_OPTIONS[kind])
    except pyvips.Error as error:
        raise WriteError(f"cannot write {path}: {' '.join(error.detail.split())}") from error
    if kind == "tiff" and isinstance(exif := photo.metadata.get("exif-data"), bytes):
        data = tiff_tags.with_exif(data, exif)
    write_atomically(path, data)


def _to_vips(photo: Photo, kind: str) -> Any:
    pixels, space = to_codes(photo.pixels), photo.space
    if photo.was_grey and all(np.array_equal(pixels[..., 0], pixels[..., c]) for c in (1, 2)):
        pixels = np.ascontiguousarray(pixels[..., :1])
    elif space.is_grey:
        pixels, space = SRGB.encode(space.decode(pixels), pixels.dtype), SRGB
    colors = pixels.shape[2]
    if kind == "jpeg":
        pixels = to_8_bit(pixels).reshape(pixels.shape)
    elif photo.alpha is not None:
        pixels = np.dstack([pixels, to_codes(photo.alpha)])
    rows, columns, bands = pixels.shape
    depth = "uchar" if pixels.dtype == np.uint8 else "ushort"
    image = pyvips.Image.new_from_memory(pixels.ravel().data, columns, rows, bands, depth)
    image = image.copy(interpretation=_INTERPRETATION[colors, pixels.itemsize])
    for name, value in {**photo.metadata, "icc-profile-data": space.profile}.items():
        if isinstance(value, bytes):
            image.set_type(pyvips.GValue.blob_type, name, value)
        elif value:
            image.set_type(pyvips.GValue.refstr_type, name, value)
    across, down = photo.dpi or (72, 72)
    image = image.copy(xres=across / MM_PER_INCH, yres=down / MM_PER_INCH)
    image.set_type(pyvips.GValue.gint_type, "orientation", 1)
    image.remove("jpeg-thumbnail-data")  # it shows the old light
    return image
