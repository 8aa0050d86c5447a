import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from numpy.testing import assert_array_equal

import facelight
from facelight.cli import main
from facelight.jobs.folder import plan, run_folder
from facelight.jobs.manifest import manifest_in
from facelight.jobs.workers import in_processes
from facelight.media.read import read

NAMES = ["a.jpg", "a.png", "día/фото 1.JPG", "día/deep/b.WebP"]


def files(folder):
    paths = (p for p in Path(folder).rglob("*") if p.is_file() and "manifest" not in p.name)
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in paths}


def shoot(astronaut, names):
    for number, name in enumerate(names):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        read(astronaut[: 230 + number, 110:340]).save(Path("in", name))


def relight(*words):
    return main(["relight", "in", "-o", "out", "--jobs=1", *words])


def wait_until(is_so, process):
    deadline = time.monotonic() + 120
    while not is_so():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_is_mirrored_and_what_is_no_photo_goes_unmentioned(astronaut, capsys):
    shoot(astronaut, NAMES)
    for name in ("._a.jpg", "notes.txt", "a.xmp", "a.CR3", ".DS_Store"):
        Path("in", name).write_bytes(b"\0\5\x16\7")
    assert main(["relight", "in", "-o", "in/out", "--jobs=2"]) == 0
    assert capsys.readouterr() == ("relit 4 of 4 photos into in/out\n", "")
    assert set(files("in/out")) == set(NAMES)
    assert_array_equal(read("in/out/a.png"), facelight.relight("in/a.png"))
    assert main(["relight", "in", "-o", "in/out", "--jobs=1"]) == 0
    assert "4 of 4 photos into in/out; 4 done before" in capsys.readouterr().out
    assert len(plan(Path("in"), Path("elsewhere"))) == 4


def test_bad_files_are_named_and_the_rest_go_on(astronaut, capsys):
    shoot(astronaut, ["good.jpg"])
    Path("in/broken.jpg").write_bytes(Path("in/good.jpg").read_bytes()[:3000])
    Path("in/alone.nef").write_bytes(b"MM\0*")
    read(astronaut[:100, :100]).save("in/flag.png")
    assert relight("--report", "out/report.json") == 1
    out, err = capsys.readouterr()
    assert "1 of 4" in out and "3 failed" in out and len(err.splitlines()) == 3
    assert "broken.jpg is cut off" in err and "no face found in in/flag.png" in err
    report = json.loads(Path("out/report.json").read_text())
    assert [photo["status"] for photo in report["photos"]] == ["failed"] * 3 + ["done"]
    assert set(files("out")) == {"good.jpg", "report.json"}


def test_only_the_same_result_counts_as_done(astronaut, capsys):
    shoot(astronaut, ["a.png", "b.png", "c.png"])
    assert relight() == 0
    first = files("out")
    assert relight("--preset=split") == 1 and files("out") == first
    assert "other settings; pass --overwrite" in capsys.readouterr().err
    assert relight("--engine=harmonic") == 1

    Path("out/a.png").write_text("retouched by hand")
    read(astronaut[:240, 100:340]).save("in/b.png")
    Path("out/c.png").unlink()
    assert relight() == 1 and "out/a.png already exists" in capsys.readouterr().err
    now = files("out")
    assert now["a.png"] == b"retouched by hand" and now["c.png"] == first["c.png"]
    assert read("out/b.png").size == (240, 240)

    assert relight("--preset=split", "--overwrite") == 0
    assert_array_equal(read("out/c.png"), facelight.relight("in/c.png", "split"))


def test_originals_are_never_written_over(astronaut, refuse):
    shoot(astronaut, ["a.jpg", "in/a.jpg"])
    assert "of their own" in refuse("relight", "in", "-o", "in/", "--overwrite")
    assert "both a photo to read" in refuse("relight", "in", "-o", ".", "--overwrite")
    assert "--mask" in refuse("relight", "in", "-o", "out", "--mask", "in/a.jpg")
    Path("empty").mkdir()
    assert "holds no photos" in refuse("relight", "empty", "-o", "out")
    assert not Path("out").exists()


def test_two_runs_do_not_share_a_folder(astronaut, refuse):
    shoot(astronaut, ["a.jpg"])
    Path("out").mkdir()
    with manifest_in(Path("out")):
        assert "another facelight" in refuse("relight", "in", "-o", "out")


def test_a_rerun_finishes_a_killed_job(astronaut, run):
    shoot(astronaut, [f"{n}.jpg" for n in range(14)])
    command = [sys.executable, "-m", "facelight", "relight", "in", "-o", "out", "--jobs=2"]
    with subprocess.Popen(command) as process:
        wait_until(lambda: len(list(Path("out").glob("*.jpg"))) > 1, process)
        workers = psutil.Process(process.pid).children()
        process.kill()
    assert 1 < len(list(Path("out").glob("*.jpg"))) < 14
    Path("out/.facelight-0123.part").touch()
    assert "done before" in run("relight", "in", "-o", "out", "--jobs=1")
    run("relight", "in", "-o", "whole", "--jobs=1")
    assert files("out") == files("whole")
    for worker in psutil.wait_procs(workers, 0.5)[1]:
        assert worker.status() == psutil.STATUS_ZOMBIE


@dataclass(frozen=True)
class Fatal:
    def __call__(self, source, outputs):
        return os._exit(1) if "fatal" in source.name else [source.data]

    def digest(self):
        return "fatal"


def test_a_photo_that_kills_its_worker_takes_no_other_with_it(astronaut):
    shoot(astronaut, ["a.jpg", "fatal.jpg", "z.jpg"])
    with in_processes(2) as workers:
        outcomes = list(
            run_folder(plan(Path("in"), Path("out")), Path("out"), Fatal(), workers, False)
        )
    statuses = {outcome.item.source.name: outcome.status for outcome in outcomes}
    assert statuses == {"a.jpg": "done", "fatal.jpg": "failed", "z.jpg": "done"}


def test_match_gives_a_team_one_light(astronaut, portrait, run):
    Path("in").mkdir()
    for azimuth in (-50, 0):
        portrait.relight([facelight.Light(azimuth)]).save(f"in/{azimuth}.png")
    portrait.relight([facelight.Light(55, 20)], ambient=0.15).save("boss.png")
    run("relight", "in", "-o", "out", "--match", "boss.png", "--jobs=1")
    for path in Path("out").glob("*.png"):
        assert facelight.analyze(path).faces[0].light.key.azimuth > 20


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """A real Ray of two workers, on loopback."""
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):
        monkeypatch.setenv(name, "0")
    start = (
        "import ray, sys; c = ray.init('local', num_cpus=2, include_dashboard=False,"
        " _node_ip_address='127.0.0.1', object_store_memory=10**8);"
        "print(c.address_info['gcs_address'], c.address_info['session_dir'], flush=True);"
        "sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", start], **pipes) as head:
        address, folder = head.stdout.readline().split()
        yield address, psutil.Process(head.pid)
    shutil.rmtree(folder, ignore_errors=True)


def test_an_address_where_no_ray_listens_is_refused_at_once(astronaut, refuse):
    shoot(astronaut, ["a.jpg"])
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "cannot reach Ray" in refuse("relight", "in", "-o", "out", "--ray", address)


def test_ray_survives_a_killed_worker_and_equals_one_machine(astronaut, cluster, run):
    address, head = cluster
    shoot(astronaut, [f"{n}.jpg" for n in range(24)])

    def kill_a_busy_worker():
        for child in head.children(recursive=True):
            with suppress(psutil.Error):
                if "ray::_on_one_core" in " ".join(child.cmdline()):
                    child.kill()
                    return True
        return False

    command = [sys.executable, "-m", "facelight", "relight", "in", "-o", "ray", "--ray", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_until(lambda: any(Path("ray").glob("*.jpg")) and kill_a_busy_worker(), process)
        assert "24 of 24" in process.communicate(timeout=120)[0]
    run("relight", "in", "-o", "here", "--jobs=1")
    assert process.returncode == 0 and files("ray") == files("here")
