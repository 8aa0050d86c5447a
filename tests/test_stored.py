"""Files that version 1 of each format wrote. Never remake them: add a folder for a new version."""

import json
import shutil
from pathlib import Path

import numpy as np
import torch
from numpy.testing import assert_allclose

import facelight
from facelight import Light, Look
from facelight.engines import choose_engine
from facelight.jobs.manifest import manifest_in
from facelight.renders import scenes_in
from facelight.training.checkpoint import Checkpoint

STORED = Path(__file__).parent / "stored" / "1"
LATER = STORED.with_name("2")


def test_a_light_file():
    expected = Look([Light(-45, 30, 1.5, "3200K", 10, 3)], 0.1, 0.2, 0.3, 0.9, -1)
    assert Look.load(STORED / "look.json") == expected


def test_a_set_and_a_run_go_on(tmp_path, run):
    (scene,) = scenes_in(STORED / "set", "train")
    assert scene.lights[0] == Light() and scene["light_1"].shape == (32, 32, 3)
    shutil.copy(STORED / "checkpoint.safetensors", tmp_path)
    assert "2 steps" in run("train", STORED / "set", "-o", tmp_path, "--cpu", "--set=epochs=2")


def test_a_model_and_its_checkpoint_give_one_picture(astronaut):
    image = astronaut[::8, ::8].transpose(2, 0, 1)[None] / np.float32(255)
    light = Light(30, 10, 0.8, distance=1)
    network = Checkpoint.load(STORED).network().eval()
    relit, _ = network(torch.tensor(image), torch.tensor([light.to_paper()]))
    expected = json.loads((STORED / "expected.json").read_text())
    assert_allclose(relit.detach().mean((0, 2, 3)), expected["checkpoint"], atol=1e-4)
    model = choose_engine(None, STORED / "model.onnx", "cpu")
    assert_allclose(model.relit(image[0], light).mean(), expected["model"], atol=1e-4)
    assert (
        np.asarray(facelight.relight(astronaut, model=STORED / "model.onnx")) != astronaut
    ).any()


def test_a_network_of_maps(astronaut):
    planes = np.linspace(0.1, 0.9, 15 * 64 * 64, dtype="f").reshape(15, 64, 64)
    expected = json.loads((LATER / "expected.json").read_text())["gain"]
    read = Checkpoint.load(LATER).network().reader(torch.tensor(planes)[None])
    gain = choose_engine(None, LATER / "model.onnx", "cpu").reader(planes=planes)[0]
    assert_allclose([read.gain.mean().item(), gain.mean()], expected, atol=1e-4)
    assert (np.asarray(facelight.relight(astronaut, model=LATER / "model.onnx")) != astronaut).any()


def test_a_light_file_with_harmonics_and_a_manifest(tmp_path):
    table = [[n / 10, 0, -n / 10] for n in range(9)]
    expected = Look([Light(30)], fill=0.5, surround=table, reference=table[::-1])
    assert Look.load(LATER / "look.json") == expected
    out = shutil.copytree(LATER / "out", tmp_path / "out")
    with manifest_in(out) as manifest:
        assert manifest.origins(out / "a.jpg") == [("source", "settings")]
