"""The file formats that facelight knows, by their first bytes and by their suffixes."""

import re
from pathlib import Path

from facelight.errors import ReadError, WriteError
from facelight.media.files import PathLike, visible_files

SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "jpeg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "heic"),
    ".png": "png",
    ".webp": "webp",
    ".avif": "avif",
}
CLIP_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg"),
    *(".mts", ".m2ts", ".ts", ".3gp", ".wmv", ".flv"),
)
SIGNATURE_BYTES = 40

_SIGNATURES = {
    "raw": rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILM|.{4}ftypcrx |FOVb|\0MRM|II.{4}HEAPCCDR",
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "ppm": rb"P[2356]\s",
    "webp": rb"RIFF.{4}WEBP",
    "avif": rb".{4}ftyp(.{4})*?avi[fs]",
    "heic": rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "GIF": rb"GIF8[79]a",
}
# Most RAW files are TIFFs whose first image is a thumbnail, which would read without complaint.
_RAW_SUFFIX = re.compile(
    r"\.(3fr|arw|cr[23w]|dcr|dng|erf|fff|iiq|kdc|m[eo][fs]|mrw|nef|nrw|orf|pef|ra[fw]|rw[2l]"
    r"|sr[2fw]|x3f)"
)
_OTHER_SUFFIXES = (".pgm", ".ppm", ".gif", ".bmp")


def photos_in(folder: PathLike) -> list[Path]:
    """Files in or under `folder` that are named as photos, even of a kind that will be refused.

    A RAW file is left out if a photo of the same name lies beside it, as cameras save them.
    """
    files = visible_files(folder)
    photos = {path for path in files if suffix_of(path) in (*SUFFIXES, *_OTHER_SUFFIXES)}
    developed = {path.with_suffix("") for path in photos}
    raws = (path for path in files if _RAW_SUFFIX.fullmatch(suffix_of(path)))
    photos |= {path for path in raws if path.with_suffix("") not in developed}
    if not photos:
        raise ReadError(f"{folder} holds no photos")
    return sorted(photos)


def is_clip(path: PathLike) -> bool:
    return suffix_of(path) in CLIP_SUFFIXES


def raw_error(path: PathLike) -> ReadError:
    return ReadError(
        f"{path} is a camera RAW file; develop it first (in Lightroom, darktable or the like) "
        "and export a 16-bit TIFF"
    )


def format_to_read(path: PathLike, head: bytes) -> str:
    """`ppm`, or one of the values of `SUFFIXES`, from a file's first `SIGNATURE_BYTES`."""
    kind = next((k for k, sign in _SIGNATURES.items() if re.match(sign, head, re.DOTALL)), None)
    if kind == "raw" or (kind in (None, "tiff") and _RAW_SUFFIX.fullmatch(suffix_of(path))):
        raise raw_error(path)
    if not head:
        raise ReadError(f"{path} is empty")
    if kind is None:
        known = "JPEG, PNG, TIFF, WebP, HEIC or AVIF"
        raise ReadError(f"{path} is not an image that facelight reads ({known})")
    if kind not in (*SUFFIXES.values(), "ppm"):
        raise ReadError(f"{path} is {kind}, which facelight does not read; save it as JPEG or PNG")
    return kind


def format_to_write(path: PathLike) -> str:
    """From the suffix in any case."""
    if suffix_of(path) not in SUFFIXES:
        known = ".jpg, .png, .tif, .webp, .heic or .avif"
        raise WriteError(f"cannot write {path}: its name must end in {known}")
    return SUFFIXES[suffix_of(path)]


def suffix_of(path: PathLike) -> str:
    return Path(path).suffix.lower()
