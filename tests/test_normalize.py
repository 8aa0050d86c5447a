from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import facelight
from facelight import Light, NoFaceError, ReadError, SettingError
from facelight.media.color import SRGB
from facelight.media.read import read
from facelight.recognition.crops import LAYOUTS, average_shape
from facelight.recognition.normalize import METHODS

NORMALS = average_shape(LAYOUTS["tight"], (168, 192)).normals


def lambertian(azimuth, ambient, power=0.4):
    """The average face with a constant albedo."""
    shading = ambient + np.maximum(NORMALS @ Light(azimuth).direction, 0)
    return SRGB.encode(np.dstack([power * shading] * 3).astype("f"))


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def test_a_whole_photo_is_aligned(astronaut):
    upright = np.asarray(facelight.normalize(astronaut, method="none"))
    turned = cv2.warpAffine(astronaut, cv2.getRotationMatrix2D((224, 120), 25, 1.7), (512, 512))
    assert upright.shape == (192, 168, 3) and upright.dtype == np.uint8
    assert correlation(upright, facelight.normalize(turned, method="none")) > 0.9
    eyes = upright[40:54].mean(axis=(0, 2))
    assert_allclose((eyes[15:70].argmin() + 15, eyes[98:153].argmin() + 98), (35, 133), atol=10)
    assert np.asarray(facelight.normalize(astronaut, layout="arcface")).shape == (112, 112, 3)


def test_the_largest_face_is_taken_unless_one_is_named(astronaut):
    small = cv2.resize(astronaut[:, ::-1], (360, 360), interpolation=cv2.INTER_AREA)
    both = np.hstack([np.pad(small, ((0, 152), (0, 0), (0, 0))), astronaut])
    default, first, second = (
        facelight.normalize(both, method="none", face=n) for n in (None, 0, 1)
    )
    assert_array_equal(default, second)
    assert not np.array_equal(default, first)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(192, 168), (112, 112, 3), (16, 40, 3)])
@pytest.mark.parametrize("most", [0, 2, 255])
def test_any_crop_is_answered_at_its_own_size(method, shape, most):
    crop = np.random.default_rng(0).integers(0, most + 1, shape, np.uint8)
    face = facelight.normalize(crop, cropped=True, method=method)
    assert np.asarray(face).shape == (*shape[:2], 3) and face.outliers.shape == shape[:2]
    assert np.isfinite(face.harmonic_images).all()


def test_bad_calls():
    black = np.zeros((192, 168, 3), np.uint8)
    with pytest.raises(NoFaceError):
        facelight.normalize(black)
    with pytest.raises(SettingError, match="did you mean uniform"):
        facelight.normalize(black, cropped=True, method="unifrom")
    with pytest.raises(ReadError, match="aligned crop has 16 to 1024"):
        facelight.normalize(np.zeros((2000, 1500), np.uint8), cropped=True)


@pytest.mark.parametrize("power", [0.05, 0.4])
def test_uniform_light_leaves_the_albedo_and_frontal_light_adds_the_shape(power):
    crop, inner = lambertian(35, 0.4, power), np.s_[20:170, 20:148]
    uniform, frontal = (
        SRGB.decode(np.asarray(facelight.normalize(crop, cropped=True, method=method)))[inner][
            ..., 0
        ]
        for method in ("uniform", "frontal")
    )
    assert SRGB.decode(crop)[inner].std() > 0.2 * SRGB.decode(crop)[inner].mean()
    assert uniform.mean() == pytest.approx(0.2, abs=0.006) and uniform.std() < 0.01
    assert correlation(frontal, NORMALS[inner][..., 2]) > 0.95


def test_dark_outliers_lie_in_the_shadow_unless_ambient_light_dominates():
    dark = facelight.normalize(lambertian(75, 0.01), cropped=True).outliers
    assert dark[NORMALS[..., 0] < -0.5].mean() > 0.9 and not dark[NORMALS[..., 0] > 0.2].any()
    assert not facelight.normalize(lambertian(75, 1, 0.3), cropped=True).outliers.any()


def test_saturated_pixels_are_outliers():
    crop = lambertian(0, 1)
    crop[50:60, 50:60, 0] = 255
    assert_array_equal(facelight.normalize(crop, cropped=True).outliers, crop[..., 0] == 255)


def test_the_harmonic_images_span_the_face_under_other_light(astronaut):
    face = facelight.normalize(astronaut)
    target = face.albedo[..., 1] * np.maximum(face.crop.shape.normals @ Light(40, 20).direction, 0)
    _, residual, *_ = np.linalg.lstsq(face.harmonic_images.reshape(9, -1).T, target.ravel())
    assert residual < 0.01 * np.sum(target**2)


@pytest.mark.parametrize("method", ["detail", "uniform", "frontal"])
def test_opposite_lights_are_brought_together(portrait, method):
    lit = [portrait.relight([Light(azimuth)], ambient=0.1, exposure=-1) for azimuth in (-60, 60)]
    before, after = (
        correlation(*(facelight.normalize(p, method=m) for p in lit)) for m in ("none", method)
    )
    assert before < 0 and after > 0.6


def test_the_default_ignores_exposure(astronaut):
    crop = np.asarray(facelight.normalize(astronaut, method="none"))
    dim = SRGB.encode(SRGB.decode(crop) / 8)
    assert correlation(*(facelight.normalize(x, cropped=True) for x in (crop, dim))) > 0.98


def test_the_command_equals_the_library(photo, astronaut, run):
    run("normalize", photo, "-o", "face.png", "--method", "uniform", "--outliers", "mask.png")
    expected = facelight.normalize(astronaut, method="uniform")
    assert_array_equal(read("face.png"), expected)
    assert_array_equal(read("mask.png").pixels[..., 0] == 255, expected.outliers)


def test_a_folder_is_mirrored_and_a_bad_file_does_not_end_the_run(photo, run, refuse):
    Path("crops/a").mkdir(parents=True)
    for name in ("a/1.JPG", "a/1.pgm", "2.png"):
        Image.fromarray(lambertian(0, 0.2)[..., 0]).save(f"crops/{name}")
    for name in ("notes.txt", "._2.png", "a/0.png"):
        Path("crops", name).write_text("no photo")
    words = ("normalize", "crops", "-o", "crops/out", "--cropped")
    assert "0.png is not an image" in refuse(*words)
    Path("crops/a/0.png").unlink()
    assert "3 of 3" in run(*words, "--overwrite")
    written = sorted(
        p.relative_to("crops/out").as_posix() for p in Path("crops/out").rglob("[!.]*.*")
    )
    assert written == ["2.png", "a/1.JPG", "a/1.pgm.png"]
    assert "of their own" in refuse("normalize", "crops", "-o", "crops", "--overwrite")
    Path("empty").mkdir()
    assert "holds no photos" in refuse("normalize", "empty", "-o", "out")
