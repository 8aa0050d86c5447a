import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import torch
from made_up import save_set
from numpy.testing import assert_allclose, assert_array_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import facelight
from facelight import Light, ReadError, SettingError
from facelight.cli import main
from facelight.media.read import read
from facelight.renders import SetSettings, scenes_in
from facelight.training.checkpoint import FILE_NAME, Checkpoint
from facelight.training.config import config_named
from facelight.training.pairs import PAPER_COLORS, Pairs

TINY = {"widths": "8,8,8,8", "light_widths": "4,8,16", "batch": 4, "epoch": 8, "validation": 4}
CONFIG = config_named("small").changed(TINY | {"colors": True})


def flags(**settings):
    return ["--cpu", "--config=small", *(f"--set={k}={v}" for k, v in (TINY | settings).items())]


@pytest.fixture(scope="module")
def renders(portrait, tmp_path_factory):
    return save_set(tmp_path_factory.mktemp("set"), portrait, 72)


@pytest.fixture(scope="module")
def overfitted(renders, tmp_path_factory):
    """A run on one batch, over and over, and its model."""
    run = tmp_path_factory.mktemp("run")
    recipe = flags(
        batch=8,
        epoch=400,
        epochs=4,
        pairs=8,
        colors=False,
        warmup=480,
        learning_rate=0.01,
        validation=1,
    )
    assert main(["train", str(renders), "-o", str(run), *recipe]) == 0
    assert main(["export", str(run), "-o", str(run / "model.onnx")]) == 0
    return run


def test_pairs_have_the_papers_lights_and_a_flip_mirrors_them(renders):
    pairs = Pairs(scenes_in(renders, "train"), CONFIG)
    samples = [pairs[index] for index in range(80)]
    assert {tuple(pair.light[4:].tolist()) for pair in samples} == set(PAPER_COLORS)
    assert all(torch.equal(a, b) for a, b in zip(pairs[3], samples[3], strict=True))
    for _, light, relit, _ in samples:
        assert 0.4 <= light[3] <= 1
        assert (relit[:, 20:35, 35:40].mean() > relit[:, 20:35, 24:29].mean()) == (light[0] > 0)
        assert (relit.amax((1, 2)) > 0).tolist() == (light[4:] > 0).tolist()
    white = Pairs(scenes_in(renders, "train"), CONFIG.changed({"colors": False}))
    assert all(white[index].light[4:].min() == 1 for index in range(10))


def test_a_batch_is_overfitted(overfitted, renders):
    checkpoint = Checkpoint.load(overfitted)
    pairs = Pairs(scenes_in(renders, "train"), checkpoint.config)
    photo, light, truth, foreground = map(
        torch.stack, zip(*(pairs[n] for n in range(8)), strict=True)
    )
    with torch.no_grad():
        error = (checkpoint.network().eval()(photo, light)[0] * foreground - truth).square().mean()
    assert error < 0.1 * (photo - truth).square().mean()
    curves = EventAccumulator(str(overfitted / "curves")).Reload()
    assert curves.Scalars("train/rate")[-1].value == pytest.approx(0.01 * 0.9**3)
    assert curves.Tags()["images"] and len(curves.Scalars("train/mse")) == 4


def test_the_exported_model_relights(overfitted, photo, astronaut, run):
    model = overfitted / "model.onnx"
    portrait = facelight.analyze(astronaut, model=model)
    left, right = (np.asarray(portrait.relight([Light(a)], ambient=0.05)) for a in (-60, 60))
    cheeks = [x[115:140, 190:210].mean() / x[115:140, 240:260].mean() for x in (left, right)]
    assert cheeks[0] > 1.2 * cheeks[1]
    assert_array_equal(left[:100, :100], astronaut[:100, :100])
    assert_array_equal(portrait.relight([], ambient=0, keep=1), astronaut)
    run(
        "relight",
        photo,
        "-o",
        "out.png",
        "--model",
        model,
        "--light",
        "azimuth=-60",
        "--ambient",
        0.05,
    )
    assert_array_equal(read("out.png"), left)
    assert b"site-packages" not in model.read_bytes() and b".py" not in model.read_bytes()


def test_a_model_keeps_grey_grey_and_leaves_back_lights_to_the_harmonic_engine(
    overfitted, astronaut
):
    grey = cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    relit = np.asarray(facelight.relight(grey, [Light(40)], model=overfitted / "model.onnx"))
    assert (relit == relit[..., :1]).all()
    behind = facelight.relight(astronaut, [Light(130)], model=overfitted / "model.onnx")
    assert_array_equal(behind, facelight.relight(astronaut, [Light(130)], engine="harmonic"))


def test_what_is_no_model_or_checkpoint_is_refused(overfitted, photo, refuse):
    assert "not a model" in refuse("relight", photo, "-o", "out.png", "--model", photo)
    model = onnx.load(overfitted / "model.onnx")
    model.metadata_props[-1].value = json.dumps({"version": 3})
    onnx.save(model, "newer.onnx")
    assert "has version 3" in refuse("relight", photo, "-o", "out.png", "--model", "newer.onnx")
    photo.write_bytes(pickle.dumps({"weights": 1}))
    assert "not a facelight checkpoint" in refuse("export", photo, "-o", "out.onnx")


def test_a_killed_run_ends_as_an_unbroken_one_does(renders, tmp_path, run):
    eager = (
        "import facelight.training.train as t, facelight.cli as c; t._SAVE_SECONDS = 0; c.main()"
    )
    words = ["train", renders, "-o", tmp_path / "killed", *flags(epochs=1000)]
    with subprocess.Popen(
        [sys.executable, "-c", eager, *words], stderr=subprocess.DEVNULL
    ) as process:
        while not (tmp_path / "killed" / FILE_NAME).exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    epochs = Checkpoint.load(tmp_path / "killed").step // 2 + 2
    run("train", renders, "-o", tmp_path / "killed", "--cpu", f"--set=epochs={epochs}")
    run("train", renders, "-o", tmp_path / "whole", *flags(epochs=epochs))
    killed, whole = (Checkpoint.load(tmp_path / name) for name in ("killed", "whole"))
    assert killed.step == whole.step == 2 * epochs
    for name, weight in whole.weights.items():
        assert_allclose(killed.weights[name], weight, atol=1e-5)


def test_two_processes_in_mixed_precision_stop_on_time(renders, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    words = [
        "train",
        renders,
        "-o",
        tmp_path,
        "--minutes=0.03",
        "--precision=bf16",
        *flags(epochs=9999),
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(
        [*launch, "-m", "facelight", *words],
        capture_output=True,
        text=True,
        env=environment,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    state = Checkpoint.load(tmp_path)
    assert done.stdout.count("the checkpoint is") == 1 and "2 processes" in done.stdout
    assert 0 < state.step < 9999 and all(
        weight.isfinite().all() for weight in state.weights.values()
    )


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("sise=64", "did you mean size"),
        ("size=100", "out of range"),
        ("size", "NAME=VALUE"),
        ("widths=8,x", "such as"),
        ("colors=maybe", "such as"),
        ("learning_rate=0.5", "was trained with learning_rate 0.01"),
    ],
)
def test_bad_settings(renders, overfitted, refuse, setting, cause):
    assert cause in refuse("train", renders, "-o", overfitted, "--set", setting)


def test_sets_that_cannot_be_used(renders, tmp_path):
    with pytest.raises(SettingError, match="rendered with size 72, not 64"):
        replace(SetSettings.of(renders), size=64).claim(renders)
    shutil.copytree(renders, tmp_path / "set")
    (tmp_path / "set/train/one.npz").write_bytes(b"PK\3\4")
    with pytest.raises(ReadError, match="delete it and render again"):
        scenes_in(tmp_path / "set", "train")
    (tmp_path / "set/set.json").write_text('{"version": 2}')
    with pytest.raises(ReadError, match="version 2"):
        scenes_in(tmp_path / "set", "train")


def test_a_missing_extra_is_named(monkeypatch, refuse, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "facelight.training.checkpoint")
    assert "'.[train]'" in refuse("train", tmp_path, "-o", tmp_path)
