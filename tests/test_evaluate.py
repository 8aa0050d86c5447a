"""The readers of CMU-PIE and Multi-PIE are tested on made-up folders only."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from made_up import save_crop
from numpy.testing import assert_allclose
from skimage.metrics import structural_similarity

from facelight import Light, ReadError, SettingError
from facelight.cli import main
from facelight.evaluation.cases import read_cases
from facelight.evaluation.datasets import read_dataset
from facelight.evaluation.metrics import Comparison
from facelight.evaluation.recognition import MATCHERS
from facelight.media.color import SRGB
from facelight.media.read import read


@pytest.fixture
def yale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for person in range(3):
        start = f"CroppedYale/yaleB0{person}/yaleB0{person}_P00"
        for azimuth in (0, 10, -25, 50, -70, 85):
            save_crop(f"{start}A{azimuth:+04}E+00.pgm", person, Light(-azimuth), is_linear=True)
        for ending in ("A+035E+15.pgm.bad", "_Ambient.pgm"):
            save_crop(start + ending, 9, Light())
        Path(f"{start}.info").write_text("names")
    return Path("CroppedYale")


def test_yale_as_published(yale):
    name, sittings = read_dataset(yale)
    shots = {shot.light.azimuth: shot for shot in sittings[0].shots}
    assert name == "Extended Yale B" and len(sittings) == 3
    assert {a: s.subset for a, s in shots.items()} == {0: 1, -10: 1, 25: 2, -50: 3, 70: 4, -85: 5}
    stored, photo = read(shots[0].path).pixels, shots[0].photo().pixels
    assert_allclose(SRGB.decode(photo), stored / 255, atol=0.005)


def test_the_nearest_flash_stands_in_for_a_frontal_one_that_misfired(yale):
    path = next(yale.glob("yaleB00/*A+000E+00.pgm"))
    path.rename(f"{path}.bad")
    (front,) = (shot for shot in read_dataset(yale)[1][0].shots if shot.is_frontal)
    assert front.light.azimuth == -10


def test_recognition_table_json_and_report(yale, run):
    rows = json.loads(run("evaluate", "recognition", yale, "--json", "--report", "r.html"))[
        "results"
    ]
    assert list(rows) == list(MATCHERS) and len(rows["none"]) == 6
    assert rows["detail"]["all"] == rows["uniform"]["subset_3"] == 100
    page = Path("r.html").read_text()
    assert (
        "Worst cases" in page and page.count("data:image/png") == 1 + 8 * 6 and "http" not in page
    )
    table = run("evaluate", "recognition", yale, "--method", "detail").splitlines()
    assert table[2].split() == ["detail", *["100.0"] * 6]


def test_a_wrong_face_lowers_its_subset_and_a_broken_file_is_passed_over(yale, capsys):
    save_crop(yale / "yaleB00/yaleB00_P00A+050E+00.pgm", 1, Light(-50), is_linear=True)
    (yale / "yaleB01/yaleB01_P00A+010E+00.pgm").write_bytes(b"P5 84 96 255 short")
    assert main(["evaluate", "recognition", str(yale), "--method", "detail", "--json"]) == 1
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert result["results"]["detail"]["subset_3"] == pytest.approx(200 / 3)
    assert result["results"]["detail"]["all"] == pytest.approx(100 * 13 / 14)
    assert "A+050E+00.pgm: taken for yaleB01" in result["worst"][0] and "cut off" in err


def test_pie_has_the_papers_subsets_and_flash_11_as_gallery(tmp_path, run, refuse):
    for person in range(2):
        for folder in ("illum", "lights", "expression"):
            for name in (*(f"27_{flash:02}" for flash in range(24)), "05_11"):
                save_crop(tmp_path / f"0400{person}/{folder}/{name}.ppm", person, Light())
    _, sittings = read_dataset(tmp_path)
    assert [s.condition for s in sittings] == ["ambient off", "ambient on"] * 2
    assert np.bincount([shot.subset for shot in sittings[0].shots]).tolist() == [0, 7, 6, 4, 4]
    assert [shot.path.stem for shot in sittings[0].shots if shot.is_frontal] == ["27_11"]
    rows = json.loads(run("evaluate", "recognition", tmp_path, "--method", "none", "--json"))[
        "results"
    ]
    assert list(rows) == ["ambient off, none", "ambient on, none"]
    assert "CSV" in refuse("evaluate", "relighting", tmp_path)


@pytest.mark.parametrize("sign", [1, -1])
def test_multi_pie_whichever_way_its_flashes_run(tmp_path, portrait, run, sign):
    folder = tmp_path / "data/session01/multiview/001/01/05_1"
    folder.mkdir(parents=True)
    for flash in (0, 4, 7, 10, 11, 16):
        light = Light(sign * 15 * (flash - 7), size=3)
        portrait.relight([light], ambient=0.04).save(folder / f"001_01_01_051_{flash:02}.png")
    cases = read_cases(tmp_path, pytest.fail)[1]
    assert [c.look.lights[0].azimuth * sign for c in cases] == [-45, 45, 60, 0, 45, 60]
    rows = json.loads(run("evaluate", "relighting", tmp_path, "--json"))["results"]
    for task in ("from_front", "from_side"):
        assert rows[task]["mse"] < 0.3 * rows[f"{task}, unchanged photo"]["mse"]


def test_whole_frames_are_cut_where_the_frontal_one_has_its_face(tmp_path, astronaut, run):
    for person, pixels in enumerate((astronaut, astronaut[:, ::-1])):
        read(pixels).save(tmp_path / f"00{person}_01_01_051_07.png")
        read(pixels // 24).save(tmp_path / f"00{person}_01_01_051_01.png")
    out = run("evaluate", "recognition", tmp_path, "--method", "detail", "--json")
    assert json.loads(out)["results"]["session 01, detail"] == {"subset_5": 100, "all": 100}


@pytest.mark.parametrize(
    "text",
    [
        "source,target,azimuth,elevation,remarks\na.png,b/c.png,-45.5,30,too dark\n",
        '\ufeffSource, Target, Light\r\na.png, b\\c.png, "azimuth=-45.5,elevation=30"\r\n,,\r\n',
        "Pairs;;;;\n\nsource;target;elevation;azimuth;\na.png;b/c.png;30;-45,5;\n",
        "source\ttarget\tlight\na.png\tb/c.png\tazimuth=-45.5,elevation=30",
    ],
)
def test_a_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "pairs.csv").write_bytes(text.encode())
    (case,) = read_cases(tmp_path / "pairs.csv", pytest.fail)[1]
    assert (case.source.path, case.target.path) == (tmp_path / "a.png", tmp_path / "b/c.png")
    assert case.look.lights == (Light(-45.5, 30, size=3),)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("from,to\na,b", "no header"),
        ("source,target,light", "no pairs"),
        ("source,target\na,b", "line 2: light is empty"),
        ("source,target,azimuth,elevation\na,b,1,2\na,b,,2", "line 3: azimuth is empty"),
        ("source,target,azimut\na,b,1", "did you mean azimuth"),
        ("source,target,light\na,b,azimuth=1,elevation=2", "put quotes"),
        ("source,target,azimuth,azimuth\na,b,1,2", "given twice"),
        ("source,target,azimuth\n\xe9,b,1", "not UTF-8"),
    ],
)
def test_a_bad_csv_names_its_fault(tmp_path, text, cause):
    (tmp_path / "pairs.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises((ReadError, SettingError), match=cause):
        read_cases(tmp_path / "pairs.csv", pytest.fail)


@pytest.fixture
def pairs(photo, portrait):
    portrait.relight([Light(50, size=3)], ambient=0.04, exposure=-1).save("<b>.png")
    Path("pairs.csv").write_text("source,target,azimuth\nin.png,<b>.png,50\n")
    return "pairs.csv"


def test_relighting_a_csv_without_lpips(pairs, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "lpips", None)
    result = json.loads(run("evaluate", "relighting", pairs, "--json", "--report", "r.html"))
    assert (
        result["results"]["all"]["mse"] < 0.001 < result["results"]["all, unchanged photo"]["mse"]
    )
    assert "lpips" not in result["results"]["all"] and "LPIPS is left out" in result["notes"][0]
    assert "&lt;b&gt;.png" in Path("r.html").read_text()


def test_lpips_is_asked_for_by_name_and_given_its_range(pairs, run, monkeypatch):
    def network(a, b):
        assert a.shape == b.shape == (1, 3, 256, 256) and a.min() == -1 and -0.5 < a.max() <= 1
        return torch.mean((a - b) ** 2)

    def load(net, verbose):
        assert net == "alex"
        return network

    monkeypatch.setitem(sys.modules, "lpips", SimpleNamespace(LPIPS=load))
    rows = json.loads(run("evaluate", "relighting", pairs, "--json"))["results"]
    assert 0 < rows["all"]["lpips"] < rows["all, unchanged photo"]["lpips"]

    def offline(**_):
        raise OSError("no route")

    monkeypatch.setitem(sys.modules, "lpips", SimpleNamespace(LPIPS=offline))
    assert "official weights cannot be loaded (no route)" in run("evaluate", "relighting", pairs)


def test_metrics_forgive_exposure_and_nothing_else(astronaut):
    mask = np.zeros((512, 512), bool)
    mask[80:170, 180:270] = True
    dim = Comparison(SRGB.encode(SRGB.decode(astronaut) / 4), astronaut, mask)
    assert dim.mse < 1e-4 and dim.dssim < 0.002
    other = Comparison(astronaut[..., ::-1], astronaut, mask)
    assert other.mse > 0.005
    whole = structural_similarity(
        other.result, other.truth, data_range=1, channel_axis=2, gaussian_weights=True
    )
    assert other.dssim == pytest.approx((1 - whole) / 2, rel=0.1)


def test_an_unknown_folder(photo, refuse):
    assert "no files named as" in refuse("evaluate", "recognition", ".")
