import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import pyvips
from hypothesis import given
from hypothesis import strategies as st
from made_up import difference
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageCms, ImageOps, JpegImagePlugin

import facelight
from facelight import Light, ReadError, TooLargeError, WriteError
from facelight.media.color import SRGB, linear_to_srgb, space_of
from facelight.media.read import read

TAG = ExifTags.Base
SUFFIXES = ["jpg", "png", "tif"]
ALL_SUFFIXES = [*SUFFIXES, "webp", "heic", "avif"]


def in_p3(pixels):
    image = pyvips.Image.new_from_array(pixels).copy(interpretation="srgb")
    return image.icc_transform("p3", input_profile="srgb")


@pytest.mark.parametrize("profile", ["srgb", "p3", None])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_code_value_survives_linear_light(profile, dtype):
    swatch = pyvips.Image.black(1, 1, bands=3).copy(interpretation="srgb")
    tagged = profile and swatch.icc_transform(profile, input_profile="srgb").get("icc-profile-data")
    space, codes = space_of(tagged), np.arange(np.iinfo(dtype).max + 1).astype(dtype)[None]
    assert_array_equal(space.encode(space.decode(codes), dtype), codes)


@given(st.floats(-2, 3, width=32))
def test_8_bits_are_within_rounding_of_the_standard(value):
    exact = 255 * linear_to_srgb(np.clip(value, 0, 1))
    assert abs(SRGB.encode(np.full((1, 1), value, np.float32)).item() - exact) < 0.62


@pytest.mark.parametrize("came, kept", [("4:2:0", 2), ("4:2:2", 0), ("4:4:4", 0)])
def test_a_jpeg_has_its_colour_at_half_size_only_if_it_came_so(astronaut, tmp_path, came, kept):
    Image.fromarray(astronaut).save(tmp_path / "a.jpg", quality=92, subsampling=came)
    (photo := read(tmp_path / "a.jpg")).save(tmp_path / "b.jpg")
    with Image.open(tmp_path / "b.jpg") as saved:
        assert JpegImagePlugin.get_sampling(saved) == kept
        assert difference(saved, photo) < 1


def test_srgb_follows_its_standard():
    assert_allclose(SRGB.decode(np.uint8([[10, 128, 255]]))[0], (0.003035, 0.215861, 1), atol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_rotated_file_comes_out_upright_and_stays_so(astronaut, tmp_path, orientation, suffix):
    upright, exif = astronaut[:96, 180:244], Image.Exif()
    undo = Image.fromarray(upright)
    undo.getexif()[TAG.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    exif[TAG.Orientation] = orientation
    stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(undo)))
    stored.save(tmp_path / f"in.{suffix}", exif=exif, **{"quality": 98} if suffix == "jpg" else {})
    photo = read(tmp_path / f"in.{suffix}")
    assert difference(photo, upright) < 3
    for out in SUFFIXES:
        photo.save(tmp_path / f"out.{out}")
        with Image.open(tmp_path / f"out.{out}") as saved:
            assert difference(ImageOps.exif_transpose(saved), upright) < 3


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_profile_is_honoured_and_kept(astronaut, portrait, tmp_path, suffix):
    source = in_p3(astronaut)
    source.write_to_file(tmp_path / "in.png")
    light = [Light(-30, color="#80ff80")]
    facelight.relight(tmp_path / "in.png", light).save(tmp_path / f"out.{suffix}")
    with Image.open(tmp_path / f"out.{suffix}") as saved:
        assert saved.info["icc_profile"] == source.get("icc-profile-data")
        own = io.BytesIO(saved.info["icc_profile"])
        seen = ImageCms.profileToProfile(saved, own, ImageCms.createProfile("sRGB"))
        assert difference(seen, portrait.relight(light)) < (2.5 if suffix == "jpg" else 1)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_16_bits_and_alpha_are_kept(astronaut, tmp_path, suffix):
    rng = np.random.default_rng(0)
    alpha = rng.integers(0, 65536, (512, 512), np.uint16)
    pixels = astronaut.astype(np.uint16) * 256 + rng.integers(0, 256, astronaut.shape, np.uint16)
    cv2.imwrite(tmp_path / "in.png", np.dstack([pixels[..., ::-1], alpha]))
    facelight.relight(tmp_path / "in.png").save(tmp_path / f"out.{suffix}")
    saved = pyvips.Image.new_from_file(tmp_path / f"out.{suffix}").numpy()
    assert_array_equal(saved[..., 3], alpha)
    assert_array_equal(saved[:100, :100, :3], pixels[:100, :100])
    assert len(np.unique(saved[95:160, 195:255, 0])) > 2000


def test_jpeg_may_not_lose_transparency(tmp_path):
    with pytest.raises(WriteError, match="transparency"):
        read(np.zeros((4, 4, 4), np.uint8)).save(tmp_path / "out.jpg")
    read(np.full((4, 4, 4), 255, np.uint8)).save(tmp_path / "out.jpg")


@pytest.mark.parametrize("source", SUFFIXES)
@pytest.mark.parametrize("target", SUFFIXES)
def test_metadata_is_kept(astronaut, tmp_path, source, target):
    exif = Image.Exif()
    exif[TAG.Make], exif[TAG.Artist], exif[TAG.Copyright] = "Maker", "NASA", "Public domain"
    exif[ExifTags.IFD.Exif] = {TAG.DateTimeOriginal: "1999:07:23 04:31:00"}
    Image.fromarray(astronaut[:40, :40]).save(
        tmp_path / f"in.{source}", exif=exif.tobytes(), dpi=(300, 300)
    )
    read(tmp_path / f"in.{source}").save(tmp_path / f"out.{target}")
    with Image.open(tmp_path / f"out.{target}") as saved:
        tags = saved.getexif()
        assert [tags[t] for t in (TAG.Make, TAG.Artist, TAG.Copyright)] == [
            "Maker",
            "NASA",
            "Public domain",
        ]
        assert tags.get_ifd(ExifTags.IFD.Exif)[TAG.DateTimeOriginal] == "1999:07:23 04:31:00"
        assert_allclose(np.array(saved.info["dpi"], float), 300, atol=0.1)
        assert difference(saved, astronaut[:40, :40]) < 5


@pytest.mark.parametrize("color, mode", [("white", "L"), ("orange", "RGB")])
def test_grey_stays_grey_under_white_light(astronaut, tmp_path, color, mode):
    Image.fromarray(astronaut).convert("L").save(tmp_path / "in.png")
    facelight.relight(tmp_path / "in.png", [Light(-50, color=color)]).save(tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as saved:
        assert saved.mode == mode


@pytest.mark.parametrize("tagged", [False, True])
def test_cmyk_follows_its_profile_if_it_has_one(astronaut, tmp_path, tagged):
    path, skin = tmp_path / "in.jpg", astronaut[95:160, 195:255].copy()
    if tagged:
        image = pyvips.Image.new_from_array(skin).copy(interpretation="srgb")
        image.icc_transform("cmyk", input_profile="srgb").write_to_file(path, Q=98)
    else:
        Image.fromarray(skin).convert("CMYK").save(path, quality=98)
    assert difference(read(path), skin) < 4


def test_a_palette_is_read_as_its_colours(astronaut, tmp_path):
    paletted = Image.fromarray(astronaut).quantize()
    paletted.save(tmp_path / "in.png")
    assert_array_equal(read(tmp_path / "in.png"), paletted.convert("RGB"))


@pytest.mark.parametrize("suffix", ALL_SUFFIXES)
@pytest.mark.parametrize("share", [0.001, 0.5, 0.95])
def test_a_file_that_is_cut_off_is_refused(astronaut, tmp_path, suffix, share):
    path = tmp_path / f"in.{suffix}"
    read(astronaut).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ReadError, match="cut off"):
        read(path)


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.jpg", b"", "is empty"),
        ("a.jpg", b"<html>", "not an image"),
        ("a.cr2", b"II*\0\x10\0\0\0CR\2\0", "camera RAW.*develop it"),
        ("a.jpg", b"FUJIFILMCCD-RAW ", "camera RAW"),
        ("a.NEF", b"MM\0*\0\0\0\x08", "camera RAW"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ReadError, match=cause):
        read(tmp_path / name)


def test_a_dng_is_known_by_its_tags(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.tif", tiffinfo={TAG.DNGVersion: b"\1\4\0\0"})
    with pytest.raises(ReadError, match="camera RAW"):
        read(tmp_path / "a.tif")


def test_the_size_limit_is_judged_from_the_header(photo):
    data = bytearray(photo.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    photo.write_bytes(data)
    with pytest.raises(TooLargeError, match=r"400 MP.*250 MP"):
        read(photo)


def test_names_are_taken_as_they_are(astronaut, tmp_path):
    path = tmp_path / "фото 1%d [Q=1].PNG"
    read(astronaut).save(path)
    assert_array_equal(read(path), astronaut)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(photo, astronaut, monkeypatch):
    before = photo.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(WriteError, match="no space left"):
        read(astronaut[::-1]).save(photo)
    assert photo.read_bytes() == before and list(Path().iterdir()) == [Path("in.png")]
