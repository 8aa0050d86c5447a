import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from facelight import Light, Look, ReadError, SettingError
from facelight.lighting.colors import kelvin_to_srgb, parse_color
from facelight.lighting.presets import PRESETS

lights = st.builds(
    Light,
    azimuth=st.floats(-179, 179),
    elevation=st.floats(-89, 89),
    intensity=st.floats(0, 10),
    color=st.tuples(*[st.floats(0, 1)] * 3) | st.sampled_from(["red", "3200K", "#ffd9b0"]),
    size=st.floats(0, 180),
    distance=st.floats(0.3, 50),
)


def test_axes():
    assert_allclose(Light().direction, (0, 0, 1))
    assert_allclose(Light(azimuth=90).direction, (1, 0, 0), atol=1e-9)
    assert_allclose(Light(elevation=90).direction, (0, 1, 0), atol=1e-9)


def test_the_papers_frame_has_y_toward_the_camera_and_z_up():
    assert_allclose(Light(distance=1).to_paper(), (0, 1, 0, 1, 1, 1, 1), atol=1e-9)
    light = Light.from_paper((1, 1, 2**0.5, 0.5, 1, 0, 0))
    assert_allclose((light.azimuth, light.elevation, light.distance), (45, 45, 2))


@given(lights)
def test_a_light_survives_the_papers_tuple(light):
    again = Light.from_paper(light.to_paper())
    assert_allclose(again.direction, light.direction, atol=1e-9)
    assert_allclose(again.linear_rgb, light.linear_rgb)
    assert_allclose(again.distance, light.distance)


@given(st.lists(lights, max_size=4), st.floats(0, 2), st.floats(-3, 3))
def test_a_look_survives_its_file(tmp_path_factory, lights, ambient, exposure):
    path, look = tmp_path_factory.getbasetemp() / "look.json", Look(lights, ambient, 0, exposure)
    look.save(path)
    assert Look.load(path) == look


@pytest.mark.parametrize(
    "text",
    [
        "azimuth=-45,elevation=30,color=255,200,150",
        " Azimuth = -45, elevation=+30; colour=#ffc896,",
        "azimuth=\N{MINUS SIGN}45 elevation=30.0 color=rgb(255, 200, 150)",
        "azimuth=-45°,elevation=30°,color=FFC896",
    ],
)
def test_a_light_as_people_type_it(text):
    light = Light.parse(text)
    assert (light.azimuth, light.elevation) == (-45, 30)
    assert_allclose(parse_color(light.color), np.array([255, 200, 150]) / 255)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "name=value"),
        ("45,30", "name=value"),
        ("azimut=3", "did you mean azimuth"),
        ("azimuth=left", "azimuth must be a number"),
        ("intensity=nan", "intensity must be a number"),
        ("intensity=1,5", "got '1,5'"),
        ("elevation=120", "from -90 to 90"),
        ("size=1,size=2", "given twice"),
        ("color=1,color=blue", "given twice"),
        ("color=red,colour=blue", "given twice"),
        ("color=sunny", "unknown color"),
        ("color=300K", "1000K to 15000K"),
        ("color=300,0,0", "0 to 255"),
    ],
)
def test_a_bad_light_names_its_fault(text, cause):
    with pytest.raises(SettingError, match=cause):
        Light.parse(text)


@given(st.text("azimuthcolrsize=,;#.-019Kk ()", max_size=30))
def test_any_text_gives_a_light_or_a_setting_error(text):
    try:
        assert np.isfinite(Light.parse(text).linear_rgb).all()
    except SettingError as error:
        assert "\n" not in str(error)


def test_colour_temperatures():
    assert kelvin_to_srgb(6500) == (1, 1, 1)
    blue_over_red = [b / r for r, _, b in map(kelvin_to_srgb, range(2000, 15001, 500))]
    assert np.all(np.diff(blue_over_red) > 0)
    # CIE illuminant A, which is 2856 K, in sRGB.
    assert_allclose(np.array(kelvin_to_srgb(2856)) * 255, (255, 178, 99), atol=6)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_are_found_however_they_are_typed(name):
    assert Look.preset(name.replace("-", " ").title()) == Look.preset(name)
    assert Look.preset(name).lights or Look.preset(name).fill


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_as_editors_save_it(tmp_path, encoding):
    text = '{"version": 1,\r\n "lights": [{"azimuth": -45, "color": "3200K"}], "ambient": 0.1}\r\n'
    (tmp_path / "look.json").write_bytes(text.encode(encoding))
    assert Look.load(tmp_path / "look.json") == Look([Light(-45, color="3200K")], ambient=0.1)


@pytest.mark.parametrize(
    "content, cause",
    [
        ({"version": 2, "lights": [{"shape": "ring"}]}, "version is 2"),
        ({"lights": [{"azimut": 2}]}, "did you mean azimuth"),
        ({"lights": [], "keep": 3}, "keep must be"),
        ({"lights": [{"color": None}]}, "color"),
        ([1], "list of lights"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "look.json").write_text(json.dumps(content))
    with pytest.raises(SettingError, match=f"look.json.*{cause}"):
        Look.load(tmp_path / "look.json")


def test_a_missing_file(tmp_path):
    with pytest.raises(ReadError, match="no such file"):
        Look.load(tmp_path / "look.json")
