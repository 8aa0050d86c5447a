import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from facelight import Light, Look
from facelight.media.read import read


def test_relight_equals_the_library(photo, portrait, run):
    lights = ["--light", "azimuth=-45,elevation=30,color=3200K", "--light", "azimuth=120"]
    run("relight", photo, "-o", "out.png", *lights, "--ambient", "0.1", "--exposure", "-0.5")
    expected = portrait.relight(
        [Light(-45, 30, color="3200K"), Light(120)], ambient=0.1, exposure=-0.5
    )
    assert_array_equal(read("out.png"), expected)


def test_a_light_adds_to_a_preset_and_the_saved_file_repeats_it(photo, run):
    look = ["--preset", "split", "--light", "azimuth=90,color=blue", "--keep", "0.2"]
    run(
        "relight", photo, "-o", "a.png", *look, "--save-lights", "look.json", "--layer", "layer.tif"
    )
    run("relight", photo, "-o", "b.png", "--lights", "look.json")
    assert len(Look.load("look.json").lights) == 2
    assert_array_equal(read("a.png"), read("b.png"))
    assert read("layer.tif").pixels.dtype == np.uint16


@pytest.mark.parametrize("extra", [[], ["--layer"], ["--save-lights"]])
def test_no_file_is_replaced_without_overwrite(photo, run, refuse, extra):
    Path("old.png").write_text("precious")
    words = ["relight", photo, "-o", *(["new.png"] * len(extra)), *extra, "old.png"]
    assert "--overwrite" in refuse(*words)
    assert Path("old.png").read_text() == "precious" and not Path("new.png").exists()
    run(*words, "--overwrite")
    assert Path("old.png").read_bytes() != b"precious"


@pytest.mark.parametrize(
    "words, cause",
    [
        ("missing.jpg -o out.jpg", "no such file"),
        (". -o out.jpg", "is a directory"),
        ("blank.png -o out.jpg", "no face found in blank.png"),
        ("in.png -o nowhere/out.jpg", "there is no folder"),
        ("in.png -o out.bmp", "must end in"),
        ("in.png -o out.png --layer ./out.png", "two outputs"),
        ("in.png -o out.png --layer layer.jpg", "16 bits"),
        ("in.png -o out.jpg --light azimuth=x", "azimuth must be a number"),
        ("in.png -o out.jpg --preset rembrant", "did you mean rembrandt"),
        ("in.png -o out.jpg --engine best", "unknown engine"),
        ("in.png -o out.jpg --strength 2", "from 0 to 1"),
        ("in.png -o out.jpg --face 1", "only face 0"),
        ("in.png -o out.jpg --face first", "expected numbers"),
        ("in.png", "required"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(photo, refuse, words, cause):
    Image.new("RGB", (64, 64)).save("blank.png")
    assert cause in refuse("relight", *words.split())
    assert sorted(path.name for path in Path().iterdir()) == ["blank.png", "in.png"]


def test_a_name_cannot_break_the_line(refuse):
    assert "a\\nb\\x1b.jpg" in refuse("inspect", "a\nb\x1b.jpg")


def test_inspect(photo, pair, run, refuse):
    Image.fromarray(pair).save("pair.png")
    assert "2 faces" in run("inspect", "pair.png")
    left, right = json.loads(run("inspect", "pair.png", "--json", "-o", "maps"))["faces"]
    assert left["box"][2] < 400 < right["box"][0] and len(left["light"]["harmonics"]) == 9
    assert left["light"]["harmonics"][3] * right["light"]["harmonics"][3] < 0  # mirrored light
    for name in ("normals", "depth", "matte", "albedo", "shading"):
        picture = np.asarray(read(f"maps/{name}.png"))
        assert picture.shape == pair.shape and picture[100:150, 200:250].mean() > 80
    assert "--overwrite" in refuse("inspect", "pair.png", "-o", "maps")


def test_a_real_process_prints_only_its_one_line(photo):
    Image.fromarray(np.asarray(read(photo))).save("in.tif", compression="tiff_lzw")
    Path("cut.tif").write_bytes(Path("in.tif").read_bytes()[:90000])
    command = [sys.executable, "-m", "facelight", "relight", "cut.tif", "-o", "out.jpg"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "facelight: cut.tif is cut off or damaged\n")
