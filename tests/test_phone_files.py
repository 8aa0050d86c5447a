import io
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import difference
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from facelight import ReadError
from facelight.media import metadata
from facelight.media.color import profile_of_tags, space_of
from facelight.media.read import read

TAG = ExifTags.Base
SUFFIXES = ["webp", "heic", "avif"]
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"
 xmlns:C="http://ns.google.com/photos/1.0/container/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmp:Rating="5"><C:Directory><rdf:Seq><rdf:li><C:Item/></rdf:li></rdf:Seq></C:Directory>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def described(**tags):
    exif = Image.Exif()
    exif.update({getattr(TAG, name): value for name, value in tags.items()})
    return exif.tobytes()


@pytest.fixture(scope="module")
def face(astronaut):
    return astronaut[60:188, 180:276].copy()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_profile_dpi_and_metadata_are_kept(face, tmp_path, suffix):
    p3, fields = profile_of_tags(12, 13, ""), {"exif-data": described(Make="Maker")}
    photo = replace(read(face), space=space_of(p3), dpi=(300, 300), metadata=fields)
    photo.save(tmp_path / f"a.{suffix}")
    back = read(tmp_path / f"a.{suffix}")
    assert difference(back, face) < 3 and back.space.profile == p3
    assert b"Maker" in back.metadata["exif-data"]
    assert_allclose(back.dpi, 300, atol=0.1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_alpha_comes_back_identical(face, tmp_path, suffix):
    alpha = np.random.default_rng(0).integers(0, 256, face.shape[:2], np.uint8)
    read(np.dstack([face, alpha])).save(tmp_path / f"a.{suffix}")
    back = read(tmp_path / f"a.{suffix}")
    assert_array_equal(back.alpha, alpha)
    assert difference(back, face) < 3


@pytest.mark.parametrize("suffix", ["heic", "avif"])
@pytest.mark.parametrize("bits", [10, 12])
def test_depth_is_kept(face, tmp_path, suffix, bits):
    replace(read(face.astype("u2") * 257), heif_bits=bits).save(tmp_path / f"a.{suffix}")
    read(tmp_path / f"a.{suffix}").save(tmp_path / f"b.{suffix}")
    assert pillow_heif.open_heif(tmp_path / f"b.{suffix}", False).info["bit_depth"] == bits
    assert difference(read(tmp_path / f"b.{suffix}").pixels / 257, face) < 3


def test_a_lossless_webp_stays_lossless(face, tmp_path):
    Image.fromarray(face).save(tmp_path / "a.webp", lossless=True)
    read(tmp_path / "a.webp").save(tmp_path / "b.webp")
    assert_array_equal(read(tmp_path / "b.webp"), face)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_phones_sideways_photo_is_turned_once(face, tmp_path, suffix):
    stored, path = Image.fromarray(np.rot90(face)), tmp_path / f"a.{suffix}"
    if suffix == "heic":
        pillow_heif.encode(
            "RGB", stored.size, stored.tobytes(), path, exif=described(Orientation=6)
        )
    else:
        stored.save(path, exif=described(Orientation=6), quality=95)
    read(path).save(tmp_path / f"b.{suffix}")
    read(path).save(tmp_path / "b.jpg")
    for name in (path.name, f"b.{suffix}", "b.jpg"):
        assert difference(read(tmp_path / name), face) < 6


def png_tagged(pixels, primaries, transfer):
    file, chunk = io.BytesIO(), b"cICP" + bytes([primaries, transfer, 0, 1])
    Image.fromarray(pixels).save(file, "png")
    data = file.getvalue()
    return data[:33] + b"\0\0\0\4" + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.parametrize("kind", ["png", "heic"])
@pytest.mark.parametrize(
    "primaries, transfer, cause", [(9, 16, "PQ"), (9, 18, "HLG"), (9, 1, "neither"), (12, 13, None)]
)
def test_colour_tags_are_honoured_or_refused(face, tmp_path, kind, primaries, transfer, cause):
    path, tags = tmp_path / f"a.{kind}", {"transfer_characteristics": transfer}
    if kind == "png":
        path.write_bytes(png_tagged(face, primaries, transfer))
    else:
        pillow_heif.encode(
            "RGB", (96, 128), face.tobytes(), path, color_primaries=primaries, **tags
        )
    if cause:
        with pytest.raises(ReadError, match=cause):
            read(path)
    else:
        assert not read(path).space.is_like_srgb


def test_a_gain_map_is_neither_carried_nor_pointed_at(face, tmp_path):
    main, gain_map = Image.fromarray(face), Image.new("RGB", (24, 32))
    main.save(tmp_path / "a.jpg", "mpo", save_all=True, append_images=[gain_map], xmp=XMP)
    read(tmp_path / "a.jpg").save(tmp_path / "b.jpg")
    saved = (tmp_path / "b.jpg").read_bytes()
    assert b'xmp:Rating="5"' in saved and saved.count(b"\xff\xd8\xff") == 1
    assert b"hdrgm" not in saved and b"Directory" not in saved and b"MPF" not in saved


@given(st.lists(st.tuples(st.sampled_from([1028, 1033, 1036]), st.binary(max_size=5), st.binary())))
def test_photoshops_thumbnails_go_and_its_other_resources_stay(resources):
    def block(parts):
        return b"Photoshop 3.0\0" + b"".join(
            struct.pack(">4sHB", b"8BIM", number, len(name))
            + (name + b"\0" * (1 - len(name) % 2))
            + (struct.pack(">I", len(data)) + data + b"\0" * (len(data) % 2))
            for number, name, data in parts
        )

    kept = [resource for resource in resources if resource[0] == 1028]
    assert metadata.current("iptc-data", block(resources)) == block(kept)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", *SUFFIXES])
def test_strip_metadata(astronaut, photo, run, suffix):
    p3, exif = profile_of_tags(12, 13, ""), described(Artist="Secret")
    Image.fromarray(astronaut[:256, 96:352]).save("in.jpg", exif=exif, xmp=XMP, icc_profile=p3)
    run("relight", "in.jpg", "-o", f"out.{suffix}", "--strip-metadata")
    saved = Path(f"out.{suffix}").read_bytes()
    assert b"Secret" not in saved and b"Rating" not in saved
    assert read(f"out.{suffix}").space.profile == p3
