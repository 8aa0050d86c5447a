from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import facelight
from facelight import Light, Look
from facelight.lighting.harmonics import harmonic_basis, harmonics, turn_about_vertical
from facelight.media.color import SRGB
from facelight.media.read import read

FACE = np.s_[95:160, 195:255]


@pytest.fixture(scope="module")
def portrait(astronaut, engine):
    return facelight.analyze(astronaut, engine=engine)


def panorama(path, *suns, sky=0.05, rows=128):
    """suns: column and row as shares of the map, and colour."""
    radiance = np.full((rows, 2 * rows, 3), sky, np.float32)
    for across, down, color in suns:
        radiance[int(down * rows), int(across * 2 * rows)] = np.multiply(color, rows**2)
    if Path(path).suffix == ".exr":
        OpenEXR.File({}, {"RGB": radiance}).write(str(path))
    else:
        cv2.imwrite(path, radiance[..., ::-1])
    return path


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b))[FACE].mean()


def imbalance(photo):
    light = SRGB.decode(np.asarray(photo))
    return np.log(light[115:140, 188:208].mean() / light[115:140, 242:262].mean())


@pytest.mark.parametrize("name, sky", [("a.hdr", 1), ("a.exr", 0.003)])
def test_a_uniform_environment_is_ambient(portrait, tmp_path, name, sky):
    look = Look.environment(panorama(tmp_path / name, sky=sky), rotate=40)
    assert not look.lights
    assert_allclose(portrait.relight(look), portrait.relight([], ambient=1), atol=1)


@pytest.mark.parametrize("suffix", ["hdr", "exr"])
@pytest.mark.parametrize("rows", [64, 512])
def test_a_sun_becomes_a_hard_light_with_its_colour(tmp_path, suffix, rows):
    path = panorama(tmp_path / f"a.{suffix}", (0.75, 1 / 3, (1, 0.5, 0.25)), rows=rows)
    (sun,) = Look.environment(path).lights
    assert (sun.azimuth, sun.elevation) == pytest.approx((90, 30), abs=3) and sun.size < 5
    assert_allclose(sun.linear_rgb / sun.linear_rgb[0], (1, 0.5, 0.25), atol=0.02)
    assert Look.environment(path, rotate=-120).lights[0].azimuth == pytest.approx(-30, abs=3)


def test_any_number_of_suns_costs_three_lights_and_loses_no_light(tmp_path):
    suns = [((n + 0.5) / 8, 0.5, (1, 1, 1)) for n in range(8)]
    look = Look.environment(panorama(tmp_path / "a.hdr", *suns, sky=0))
    normals = np.array([Light(azimuth).direction for azimuth in range(0, 360, 30)])
    lit = harmonic_basis(normals) @ np.array(look.surround)
    lit += sum(np.maximum(normals @ x.direction, 0)[:, None] * x.linear_rgb for x in look.lights)
    assert len(look.lights) == 3
    assert_allclose(lit, 1, atol=0.15)


@given(st.floats(-180, 180), st.floats(-90, 90), st.floats(-180, 180))
def test_harmonics_turn_as_a_light_does(azimuth, elevation, turn):
    before, after = (harmonics(Light(a, elevation).direction) for a in (azimuth, azimuth + turn))
    assert_allclose(turn_about_vertical(turn) @ before, after, atol=1e-9)


def test_the_command_turns_an_environment_and_its_light_file_repeats_it(photo, run, engine):
    panorama("sun.hdr", (0.99, 0.45, (1, 1, 1)))
    words = ["relight", photo, "--engine", engine, "--environment", "sun.hdr", "--rotate"]
    run(*words, "-60", "-o", "left.png", "--save-lights", "look.json")
    run(*words, "60", "-o", "right.png")
    run(*words[:4], "--lights", "look.json", "-o", "again.png")
    assert imbalance(read("left.png")) > 0.5 > -0.5 > imbalance(read("right.png"))
    assert_array_equal(read("again.png"), read("left.png"))


def test_what_is_no_panorama_is_refused(photo, refuse):
    cv2.imwrite("square.hdr", np.ones((8, 8, 3), "f"))
    panorama("black.hdr", sky=0)
    for suffix in ("hdr", "exr"):
        whole = Path(panorama(f"whole.{suffix}", (0.2, 0.2, (1, 1, 1)))).read_bytes()
        Path(f"cut.{suffix}").write_bytes(whole[: len(whole) // 2])
    causes = {"square.hdr": "twice as wide", "black.hdr": "is black", "in.png": "not an HDR"}
    for name, cause in (causes | {"cut.hdr": "cut off", "cut.exr": "cut off"}).items():
        assert cause in refuse("relight", photo, "-o", "out.png", "--environment", name)
    assert "none is given" in refuse("relight", photo, "-o", "out.png", "--rotate", "30")


def test_a_photo_matched_to_itself_barely_changes(portrait, astronaut):
    look = portrait.look()
    assert difference(portrait.relight(look), astronaut) < 1
    # And the light that was read off it is right, quite apart from its being spared.
    redrawn = difference(portrait.relight(replace(look, reference=())), astronaut)
    assert redrawn < 0.5 * difference(portrait.relight("loop"), astronaut)


@pytest.mark.parametrize("azimuth", [-55, 55])
def test_match_copies_a_light(portrait, astronaut, engine, azimuth):
    wanted = portrait.relight([Light(azimuth, 15)], ambient=0.15)
    look = facelight.analyze(wanted, engine=engine).look()
    assert look.lights[0].azimuth == pytest.approx(azimuth, abs=25)
    mirrored = facelight.relight(astronaut[:, 448::-1], look, engine=engine)
    assert imbalance(mirrored) * imbalance(wanted) > 0.5 * imbalance(wanted) ** 2


def test_auto_fills_a_harsh_light_and_leaves_a_good_one(portrait, engine):
    good, harsh = portrait.relight("even"), portrait.relight([Light(-70)], ambient=0.08)
    assert difference(facelight.relight(good, "auto", engine=engine), good) < 1
    filled = facelight.relight(harsh, "auto", engine=engine)
    assert 0 < imbalance(filled) < 0.6 * imbalance(harsh)
    lit = np.s_[115:140, 188:208]
    assert np.asarray(filled)[lit].mean() == pytest.approx(np.asarray(harsh)[lit].mean(), rel=0.1)
