from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import facelight
from facelight import Light, SetupError
from facelight.engines import runtime
from facelight.face.eyes import find_eyes
from facelight.media.color import SRGB, luminance
from facelight.media.frames import Box, Pyramid

LIPS, CHEEK, OTHER_CHEEK, NECK, NOSE_TIP = 17, 205, 425, 152, 4
KICKERS = [Light(azimuth, 15, 3, size=30) for azimuth in (-125, 125)]


@pytest.fixture(scope="module")
def near(close_up):
    return facelight.analyze(close_up)


def shading(portrait, light):
    """(H, W): the picture under a light, over the picture under even light."""
    lit, even = (
        luminance(SRGB.decode(np.asarray(portrait.relight(lights, ambient=ambient, exposure=-2))))
        for lights, ambient in (([light], 0.02), ([], 1))
    )
    return cv2.GaussianBlur(lit / (even + 1e-4), (0, 0), 1)


def spot(portrait, landmark, right_cm=0.0, down_cm=0.0, reach=4):
    face = portrait.faces[0]
    cm = face.person.head.pose.scale
    x, y = np.rint(face.landmarks[landmark, :2] + np.array([right_cm, down_cm]) * cm).astype(int)
    return np.s_[y - reach : y + reach + 1, x - reach : x + reach + 1]


def test_it_is_the_default_and_fits_the_package(astronaut, portrait):
    assert_array_equal(facelight.relight(astronaut, engine="neural"), portrait.relight())
    assert Path(runtime.__file__).with_name("neural.onnx").stat().st_size <= 15e6


@pytest.mark.parametrize("side", [-1, 1])
def test_the_nose_casts_a_shadow_that_sharpens_as_the_light_shrinks(near, side):
    hard, soft = (shading(near, Light(55 * side, 20, size=size)) for size in (3, 70))
    shaded, open_ = (spot(near, NOSE_TIP, away * 2.3 * side, 0.2) for away in (-1, 1))
    assert hard[shaded].mean() < 0.3 * hard[open_].mean()
    around = spot(near, NOSE_TIP, -2.5 * side, 0, reach=30)
    steepest = [np.percentile(np.hypot(*np.gradient(x[around])), 97) for x in (hard, soft)]
    assert steepest[0] > 1.2 * steepest[1]


def test_the_chin_shades_the_neck(near):
    above, level = (shading(near, Light(elevation=e))[spot(near, NECK, 0, 1.5)] for e in (55, 0))
    assert above.mean() < 0.35 * level.mean()


def test_catchlights_move_with_the_light(near):
    face = near.faces[0]
    eyes = find_eyes(Pyramid.of(near.photo), face.person.face, face.person.head.pose.scale)

    def place(light, eye):
        grey = np.asarray(near.relight([light]))[eye.box.inside()].min(axis=2) * (eye.iris > 0.7)
        return np.array(cv2.minMaxLoc(grey)[3])

    assert len(eyes) == 2
    for eye in eyes:
        assert place(Light(-40), eye)[0] + 3 < place(Light(40), eye)[0]


@pytest.mark.parametrize("width", [1, 2, 3])
def test_an_old_catchlight_of_any_width_has_a_centre(near, width):
    eye = near.faces[0].reading._eyes[0]
    narrow = replace(eye, old_box=Box(10, 20, 10 + width, 25), old=np.ones((5, width, 3), "f"))
    assert narrow.old_centre == pytest.approx((10 + (width - 1) / 2, 22))


def test_hues_hold_under_white_light(near):
    def hues(photo):
        lab = cv2.cvtColor(np.asarray(photo, np.float32) / 255, cv2.COLOR_RGB2Lab)
        suit = np.s_[740:, 60:120]
        parts = [spot(near, CHEEK), spot(near, LIPS, 0, -0.3, 2), suit]
        return [np.angle(lab[part].mean((0, 1))[1:] @ (1, 1j), deg=True) for part in parts]

    for light in (Light(), Light(-40, 20), Light(40, 20)):
        assert hues(near.relight([light])) == pytest.approx(hues(near.photo), abs=10)


def test_even_takes_a_hard_shadow_away(near, close_up):
    shadow = np.ones(close_up.shape[:2], np.float32)
    shadow[:, : spot(near, CHEEK)[1].start + 4] = 0.3  # of a wall, down one cheek
    shaded = SRGB.encode(SRGB.decode(close_up) * cv2.GaussianBlur(shadow, (0, 0), 2)[..., None])

    def step(photo):
        light = SRGB.decode(np.asarray(photo)) / (SRGB.decode(close_up) + 1e-4)
        return np.log(
            light[spot(near, CHEEK, 0.7, -0.8)].mean() / light[spot(near, CHEEK, -0.7, -0.8)].mean()
        )

    assert abs(step(facelight.relight(shaded, "even"))) < 0.35 * step(shaded)


def test_devices(astronaut, portrait, monkeypatch):
    assert_array_equal(facelight.relight(astronaut, device="cpu"), portrait.relight())
    with pytest.raises(facelight.SettingError, match="unknown device"):
        facelight.analyze(astronaut, device="tpu")
    providers = ["CPUExecutionProvider"]
    monkeypatch.setattr(runtime._runtime(), "get_available_providers", lambda: providers)
    with pytest.raises(SetupError, match="onnxruntime-gpu"):
        runtime._providers("gpu")
    providers.insert(0, "CUDAExecutionProvider")
    assert runtime._providers("auto") == providers and runtime._providers("cpu") == providers[1:]


def painted(close_up, where, factor):
    """The close-up with its linear light multiplied inside a soft (H, W) mask."""
    share = cv2.GaussianBlur(where.astype(np.float32), (0, 0), 3)[..., None]
    return SRGB.encode(SRGB.decode(close_up) * (1 + share * (np.float32(factor) - 1)))


def on_face(portrait):
    outline = cv2.convexHull(portrait.faces[0].landmarks[:, :2].astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(portrait.photo.size[::-1], np.uint8), outline, 1) > 0


def test_a_rim_light_leaves_black_hair_black(near, close_up):
    hair = (np.asarray(near.view("matte"))[..., 0] > 250) & ~on_face(near)
    hair[spot(near, NOSE_TIP)[0].start :] = False
    photo = np.where(hair[..., None], close_up.mean(axis=2, keepdims=True) / 5, close_up)
    relit = np.asarray(facelight.relight(photo.astype(np.uint8), KICKERS), int)
    inside = cv2.erode(hair.view(np.uint8), np.ones((15, 15))) > 0
    assert np.percentile(np.ptp(relit[inside], axis=1), 99) <= 2


def test_a_grazing_light_does_not_bleach_dark_skin(close_up):
    dark = facelight.analyze(painted(close_up, np.ones(close_up.shape[:2]), (0.2, 0.14, 0.1)))
    before, after = (
        luminance(SRGB.decode(np.asarray(photo)))[on_face(dark)]
        for photo in (dark.photo, dark.relight(KICKERS))
    )
    assert np.percentile(after, 99) < 5 * np.median(before)


def test_a_second_lamps_colour_leaves_the_side_that_it_lit(near, close_up):
    columns = np.arange(close_up.shape[1]) - spot(near, NOSE_TIP)[1].start
    side = np.broadcast_to((columns / 60).clip(0, 1), close_up.shape[:2])
    lit = painted(close_up, side, (0.45, 0.25, 0.1))

    def gap(photo):
        left, right = (
            SRGB.decode(np.asarray(photo))[spot(near, cheek, reach=10)].mean(axis=(0, 1))
            for cheek in (CHEEK, OTHER_CHEEK)
        )
        return abs(np.log(left[0] / left[2] * right[2] / right[0]))

    assert gap(facelight.relight(lit, "even")) < 0.25 * gap(lit)
