from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from only_the_light import TARGETS, measure

import facelight
from facelight import Light
from facelight.compose import compose, roll_off
from facelight.face.matte import Matte
from facelight.lighting.presets import PRESETS
from facelight.media.color import SRGB
from facelight.media.frames import Box

FACE = np.s_[95:160, 195:255]
FLAG, SHUTTLE = np.s_[:120, :110], np.s_[:200, 380:]


def darkened(pixels, stops):
    return SRGB.encode(SRGB.decode(pixels) * np.float32(2.0**-stops))


def face_light(photo):
    return SRGB.decode(np.asarray(photo))[FACE].mean(axis=(0, 1))


@pytest.fixture(scope="module")
def portrait(astronaut, engine):
    return facelight.analyze(astronaut, engine=engine)


@pytest.fixture(scope="module")
def dim(astronaut, engine):
    """Dark enough that no highlight rolls off, so light adds exactly."""
    return facelight.analyze(darkened(astronaut, 3), engine=engine)


@pytest.mark.parametrize("stops", [0, 1.5, 3, 4.5])
def test_only_the_light_changes(astronaut, stops, engine):
    figures, _ = measure(facelight.analyze(darkened(astronaut, stops), engine=engine))
    for name, (holds, target) in TARGETS.items():
        assert holds(figures[name], target), (name, figures[name])


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "auto"])
def test_a_preset_changes_the_face_and_not_the_background(portrait, astronaut, preset):
    relit = np.asarray(portrait.relight(preset))
    assert np.abs(relit[FACE].astype(int) - astronaut[FACE]).mean() > 2
    assert_array_equal(relit[FLAG], astronaut[FLAG])
    assert_array_equal(relit[SHUTTLE], astronaut[SHUTTLE])


def test_no_change_is_exact(portrait, astronaut):
    assert_array_equal(portrait.relight([], ambient=0, keep=1), astronaut)
    assert_array_equal(portrait.relight("split", strength=0, background=-2), astronaut)


def test_lights_add(portrait):
    key, back, reading = Light(-40, 20, color="red"), Light(130, 0, 2), portrait.faces[0].reading
    both, *parts = (reading.maps(*look) for look in [([key, back], 0.3), ([key], 0.3), ([back], 0)])
    for name in ("gain", "add", "body_gain"):
        assert_allclose(getattr(both, name), sum(getattr(p, name) for p in parts), atol=1e-4)


def test_exposure_keep_and_strength(dim):
    own, plain = face_light(dim.photo), face_light(dim.relight([Light()]))
    assert_allclose(face_light(dim.relight([Light()], exposure=1)), 2 * plain, rtol=0.03)
    assert_allclose(face_light(dim.relight([Light()], keep=0.5)), plain + own / 2, rtol=0.03)
    half = face_light(dim.relight([Light()], exposure=1, strength=0.5))
    assert_allclose(half, plain + own / 2, rtol=0.03)


def test_background_stops_leave_the_person(dim):
    before, after = (
        np.asarray(dim.photo),
        np.asarray(dim.relight([], ambient=0, keep=1, background=1)),
    )
    assert_allclose(after[SHUTTLE], darkened(before, -1)[SHUTTLE], atol=1)
    assert_array_equal(after[FACE], before[FACE])


def test_a_coloured_light_has_its_colour(dim):
    red, green, blue = face_light(dim.relight([Light(color="red")], ambient=0))
    assert red > 0.8 * face_light(dim.photo)[0] and green == blue == 0


def test_light_from_above_favours_the_forehead_over_the_chin(dim):
    def chin_over_brow(elevation):
        relit = np.asarray(dim.relight([Light(elevation=elevation)]))
        return relit[160:175, 210:235].mean() / relit[72:88, 210:240].mean()

    assert chin_over_brow(-50) > 1.2 * chin_over_brow(50)


def test_the_body_follows_the_light(dim):
    left, right = (np.asarray(dim.relight([Light(azimuth=a)])) for a in (-70, 70))
    shoulder = np.s_[290:330, 45:75]
    assert left[shoulder].mean() > 1.3 * right[shoulder].mean()


def test_the_gain_has_no_seam_where_the_heads_maps_end(dim, engine):
    flat = facelight.Photo(np.full((512, 512, 3), 20000, np.uint16))
    relit = np.asarray(facelight.Portrait(flat, dim.faces).relight("rembrandt"))[..., 1] / 20000
    end = dim.faces[0].reading.canvas.head.box.bottom
    # The neural maps end nearer the chin, whose shadow has an edge of its own.
    start = end - {"harmonic": 45, "neural": 15}[engine]
    assert np.abs(np.diff(relit[start : end + 20, 150:250], axis=0)).max() < 0.03


@pytest.mark.parametrize("azimuth", [-55, 55])
def test_a_light_that_was_put_there_is_found_and_can_be_taken_away(portrait, azimuth, engine):
    lit = facelight.analyze(
        portrait.relight([Light(azimuth)], ambient=0.15, exposure=-1), engine=engine
    )
    assert lit.faces[0].light.key.azimuth == pytest.approx(azimuth, abs=25)
    assert ("left" if azimuth < 0 else "right") in str(lit.faces[0].light)

    def imbalance(photo):
        light = SRGB.decode(np.asarray(photo))
        return abs(np.log(light[115:140, 188:208].mean() / light[115:140, 242:262].mean()))

    assert imbalance(lit.relight("even")) < 0.35 * imbalance(lit.photo)


def test_noise_in_an_old_shadow_is_not_blown_up(portrait, engine):
    lit = np.asarray(portrait.relight([Light(-80)], ambient=0.01))
    noise = np.random.default_rng(0).normal(0, 3, lit.shape)
    clean = facelight.analyze(lit, engine=engine)
    noisy = facelight.Portrait(
        facelight.Photo((lit + noise).clip(0, 255).astype("u1")), clean.faces
    )
    before, after = (np.asarray(p.relight([Light(60)]))[118:140, 245:260] for p in (clean, noisy))
    assert before.mean() > 2.5 * lit[118:140, 245:260].mean()
    assert (after.astype(float) - before).std() < 1.5 * 3


def test_highlights_roll_off(portrait):
    bright = np.asarray(portrait.relight([Light()], exposure=2))[FACE]
    assert bright.mean() > np.asarray(portrait.photo)[FACE].mean() + 20
    clipped = darkened(np.asarray(portrait.photo), -2)[FACE]
    assert (bright == 255).mean() < 0.05 * (clipped == 255).mean()


@given(st.tuples(*[st.floats(0, 1)] * 3))
def test_the_shoulder_is_bounded_rising_and_spares_what_is_not_brightened(color):
    gains = np.linspace(0, 20, 201, dtype=np.float32)[None, :, None]
    original = np.broadcast_to(np.float32(color), (1, 201, 3)).copy()
    roll_off(planes := cv2.split(original * gains), lambda part: original[part].max(axis=2))
    rolled = cv2.merge(planes)
    assert 0 <= rolled.min() <= rolled.max() <= 1 + 1e-5
    assert np.diff(rolled, axis=1).min() > -1e-5
    assert_allclose(rolled[:, :11], (original * gains)[:, :11], atol=1e-6)


def test_a_matte_of_a_few_pixels_gets_just_their_part_of_the_result(portrait, astronaut):
    """OpenCV takes some very small arrays for scalars or points."""
    look = facelight.Look([Light()], exposure=1.5)
    change, whole = portrait.faces[0].change(look), np.asarray(portrait.relight(look))
    for rows, columns in np.ndindex(5, 5):
        box = Box(215, 100, 216 + columns, 101 + rows)
        matte = Matte(box, np.full((rows + 1, columns + 1), 255, np.uint8))
        wanted = astronaut.copy()
        wanted[box.inside()] = whole[box.inside()]
        assert_allclose(
            compose(astronaut, SRGB, [replace(change, matte=matte)], look), wanted, atol=1
        )


def test_the_layer_rebuilds_the_result(portrait, astronaut):
    relit = portrait.relight("rembrandt")
    layer = np.asarray(portrait.layer(relit))
    assert layer.dtype == np.uint16
    assert_array_equal(np.rint(astronaut + 255 * (2 * (layer / 65535) - 1)), relit)


def test_a_large_photo_gets_the_same_light(astronaut, portrait, engine):
    large = facelight.relight(cv2.resize(astronaut, (2048, 2048)), "rembrandt", engine=engine)
    small = cv2.resize(np.asarray(large), (512, 512), interpolation=cv2.INTER_AREA)
    assert np.abs(small.astype(int) - np.asarray(portrait.relight("rembrandt")))[FACE].mean() < 8
