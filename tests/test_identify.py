import csv
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from made_up import save_crop
from numpy.testing import assert_allclose

from facelight import Light
from facelight.cli import main
from facelight.media.color import SRGB
from facelight.media.read import read
from facelight.recognition import match
from facelight.recognition.crops import LAYOUTS, average_shape
from facelight.recognition.match import Matcher, Template

SIZE, LAYOUT = (21, 24), LAYOUTS["tight"]


def templates(count, seed):
    rng = np.random.default_rng(seed)
    return [Template(rng.integers(0, 256, 504, "u1"), rng.random(504) < 0.7) for _ in range(count)]


def plain(probe, known):
    return np.corrcoef(probe.grey, known.grey)[0, 1]


def masked(probe, known):
    both = probe.valid & known.valid
    return np.corrcoef(probe.grey[both], known.grey[both])[0, 1]


def subspace(probe, known):
    image, albedo = (SRGB.decode(t.grey[None])[0].astype(float) for t in (probe, known))
    images = average_shape(LAYOUT, SIZE).basis.reshape(-1, 9) * albedo[:, None]
    return np.sqrt(1 - np.linalg.lstsq(images, image)[1][0] / (image @ image))


@pytest.mark.parametrize(
    "matcher, one_pair",
    [(Matcher("none"), plain), (Matcher("none", True), masked), (Matcher("subspace"), subspace)],
)
def test_blocks_of_products_equal_pair_by_pair(matcher, one_pair, monkeypatch):
    monkeypatch.setattr(match, "_BLOCK_VALUES", 504 * 18)
    probes, gallery = templates(21, 0), templates(23, 1)
    expected = [[one_pair(probe, known) for known in gallery] for probe in probes]
    assert_allclose(list(matcher.scores(probes, gallery, LAYOUT, SIZE)), expected, atol=2e-4)


def test_memory_does_not_follow_the_number_of_probes(monkeypatch):
    monkeypatch.setattr(match, "_BLOCK_VALUES", 504 * 50)
    gallery, peaks = templates(500, 0), []
    for probes in (gallery[:100], gallery * 4):
        tracemalloc.start()
        assert sum(1 for _ in Matcher("none").scores(probes, gallery, LAYOUT, SIZE)) == len(probes)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.fixture
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1", "a", "a b", "é"]
    for person, name in enumerate(names):
        save_crop(f"gallery/{name}/front.png", person, Light())
        save_crop(f"gallery/{name}/more/side.png", person, Light(10))
        save_crop(f"probes/{person}.png", person, Light(-45, 10))
    return names


@pytest.mark.parametrize("how", ["", "--method uniform --drop-outliers", "--method subspace"])
def test_everyone_is_ranked_first_for_their_own_probe(people, run, how):
    out = run(
        "identify", "gallery", "probes", "--cropped", "--format", "json", "--top", 9, *how.split()
    )
    rows = json.loads(out)
    assert [row["person"] for row in rows if row["rank"] == 1] == people
    first = [row for row in rows if row["probe"].endswith("0.png")]
    assert sorted(row["person"] for row in first) == people
    assert [row["score"] for row in first] == sorted((row["score"] for row in first), reverse=True)
    assert all(Path(row["photo"]).parts[1] == row["person"] for row in rows)


def test_table_and_csv(people, run):
    words = ("identify", "gallery", "probes/0.png", "--cropped", "--top", 1)
    assert run(*words).splitlines()[1].split()[:3] == ["probes/0.png", "1", "=1+1"]
    (row,) = csv.DictReader(run(*words, "--format", "csv").splitlines())
    assert row["person"] == "'=1+1" and 0 < float(row["score"]) <= 1


def test_each_bad_file_is_named_and_the_rest_go_on(people, capsys):
    Path("gallery/nobody").mkdir()
    Path("probes/broken.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    save_crop("probes/square.png", 0, Light(), (96, 96))
    save_crop("probes/large.png", 1, Light(), (168, 192))
    save_crop("gallery/loose.png", 0, Light())
    assert main(["identify", "gallery", "probes", "--cropped", "--top", "1"]) == 1
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 6 and out.splitlines()[-1].split()[:3] == [
        "probes/large.png",
        "1",
        "a",
    ]
    causes = ["no person's folder", "nobody holds no photo", "broken.jpg is cut off", "96 x 96"]
    assert all(cause in line for cause, line in zip(causes, err.splitlines(), strict=True))


@pytest.mark.parametrize(
    "words, cause",
    [
        ("empty probes", "empty holds no photos"),
        ("gallery empty", "empty holds no photos"),
        ("gallery missing", "no such file"),
        ("probes probes", "a folder of photos for each person"),
        ("gallery probes --method subspace --drop-outliers", "not with subspace"),
    ],
)
def test_what_cannot_be_matched_is_refused(people, refuse, words, cause):
    Path("empty").mkdir()
    assert cause in refuse("identify", *words.split(), "--cropped")


def test_whole_photos(photo, astronaut, portrait, run):
    for name, pixels in (("her", astronaut), ("mirrored", astronaut[:, ::-1])):
        Path("gallery", name).mkdir(parents=True)
        read(pixels).save(f"gallery/{name}/1.png")
    portrait.relight("split").save("probe.png")
    assert (
        json.loads(run("identify", "gallery", "probe.png", "--format", "json"))[0]["person"]
        == "her"
    )
