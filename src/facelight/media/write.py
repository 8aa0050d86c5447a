"""`Photo`s to files."""

from typing import Any

import numpy as np
import pyvips

from facelight.arrays import Pixels
from facelight.errors import WriteError
from facelight.media import tiff_tags
from facelight.media.color import SRGB, to_8_bit
from facelight.media.files import PathLike
from facelight.media.formats import format_to_write
from facelight.media.photo import MM_PER_INCH, Photo, to_codes
from facelight.media.vips import to_vips

_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"Q": 95},
    "png": {"compression": 3, "filter": "sub"},
    "tiff": {"compression": "deflate", "predictor": "horizontal", "level": 1, "resunit": "inch"},
    "webp": {"Q": 95, "smart_subsample": True, "exact": True, "effort": 2},
    "avif": {"Q": 88, "compression": "av1", "subsample_mode": "off", "effort": 1},
}
_LONGEST_SIDE = {"jpeg": 65500, "webp": 16383, "avif": 16384, "heic": 16384}


def check_fits(photo: Photo, path: PathLike) -> None:
    """Refuse a format that cannot hold the photo."""
    kind = format_to_write(path)
    if kind == "jpeg" and photo.is_transparent:
        raise WriteError(f"cannot write {path}: JPEG would lose the transparency; use .png or .tif")
    if max(photo.size) > _LONGEST_SIDE.get(kind, np.inf):
        raise WriteError(
            f"cannot write {path}: the photo is too long for {kind.upper()}; use .png or .tif"
        )


def encode(photo: Photo, path: PathLike) -> bytes:
    """The content of a file of that name."""
    check_fits(photo, path)
    kind = format_to_write(path)
    channels, profile = _channels(photo, kind)
    try:
        if kind == "heic":
            from facelight.media.heif import encode_heic

            return encode_heic(channels, photo, profile)
        image, options = _described(to_vips(channels), photo, profile), dict(_OPTIONS[kind])
        if kind == "avif":
            options["bitdepth"] = 8 if channels.itemsize == 1 else photo.heif_bits
            options["lossless"] = photo.is_transparent  # or its alpha would change
        elif kind == "jpeg":
            options["subsample_mode"] = "on" if photo.was_subsampled else "off"
        elif kind == "webp":
            options["lossless"] = photo.was_lossless_webp
        data = getattr(image, f"{'heif' if kind == 'avif' else kind}save_buffer")(**options)
    except pyvips.Error as error:
        raise WriteError(f"cannot write {path}: {' '.join(error.detail.split())}") from error
    if kind == "tiff" and isinstance(exif := photo.metadata.get("exif-data"), bytes):
        data = tiff_tags.with_exif(data, exif)
    return data


def _channels(photo: Photo, kind: str) -> tuple[Pixels, bytes | None]:
    """(H, W, C) as the format can hold them, and their profile."""
    pixels, space = to_codes(photo.pixels), photo.space
    is_grey = photo.was_grey and kind in ("jpeg", "png", "tiff")
    if is_grey and all(np.array_equal(pixels[..., 0], pixels[..., c]) for c in (1, 2)):
        pixels = np.ascontiguousarray(pixels[..., :1])
    elif space.is_grey:
        pixels, space = SRGB.encode(space.decode(pixels), pixels.dtype), SRGB
    if kind != "jpeg" and photo.alpha is not None:
        pixels = np.dstack([pixels, to_codes(photo.alpha)])
    if kind in ("jpeg", "webp"):
        pixels = to_8_bit(pixels).reshape(pixels.shape)
    return pixels, space.profile


def _described(image: Any, photo: Photo, profile: bytes | None) -> Any:
    for name, value in {**photo.metadata, "icc-profile-data": profile}.items():
        if isinstance(value, bytes):
            image.set_type(pyvips.GValue.blob_type, name, value)
        elif value:
            image.set_type(pyvips.GValue.refstr_type, name, value)
    across, down = photo.dpi or (72, 72)
    image = image.copy(xres=across / MM_PER_INCH, yres=down / MM_PER_INCH)
    image.set_type(pyvips.GValue.gint_type, "orientation", 1)
    image.remove("jpeg-thumbnail-data")  # it shows the old light
    return image
