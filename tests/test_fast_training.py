from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from made_up import save_set
from numpy.testing import assert_allclose
from torch.utils.data import default_collate

import facelight
from facelight.engines import NeuralEngine, choose_engine, sight
from facelight.renders import scenes_in
from facelight.training.checkpoint import Checkpoint, new_network
from facelight.training.config import config_named
from facelight.training.examples import Examples
from facelight.training.lessons import MapLesson
from facelight.training.muon import orthogonalized

SHIPPED = Path(__file__).parent.parent / "models" / "neural.safetensors"
TINY = {"size": 64, "widths": "16,16,16,16", "light_widths": "8,8,8", "batch": 4, "validation": 2}
CONFIG = config_named("fast").changed(TINY)


@pytest.fixture(scope="module")
def renders(portrait, tmp_path_factory):
    return save_set(tmp_path_factory.mktemp("set"), portrait, 144)


def test_examples_repeat_and_a_flip_mirrors_light_and_shape(renders):
    examples = Examples(scenes_in(renders, "train"), CONFIG)
    assert all(torch.equal(a, b) for a, b in zip(examples[3], examples[3], strict=True))
    for example in (examples[index] for index in range(30)):
        face = example.planes[sight.GUIDES + sight.FACE] > 0.9
        mesh, truth = example.planes[4][face], example.shape[0][face]
        assert np.corrcoef(mesh, truth)[0, 1] > 0.8
        for light, relit in zip(example.lights, example.relit, strict=True):
            shading = (relit[1] / (example.flat[1] + 1e-4))[face].clamp(0, 2)
            assert light[0] == 0 or np.corrcoef(shading, truth)[0, 1] * light[0].sign() > 0.5


def test_a_few_examples_are_learned_and_a_stopped_run_goes_on(renders, tmp_path, run):
    words = ["--cpu", "--config=fast", *(f"--set={k}={v}" for k, v in TINY.items())]
    words += ["--set=pairs=4", "--set=epoch=80", "--set=cooldown=0", "--set=learning_rate=0.004"]
    run("train", renders, "-o", tmp_path / "parts", *words, "--set=epochs=1")
    for name in ("parts", "whole"):
        run("train", renders, "-o", tmp_path / name, *words, "--set=epochs=2")
    parts, whole = (Checkpoint.load(tmp_path / name) for name in ("parts", "whole"))
    for name, weight in whole.weights.items():
        assert_allclose(parts.weights[name], weight, atol=1e-5)

    examples = Examples(scenes_in(renders, "train"), whole.config)
    batch = default_collate([examples[index] for index in range(4)])
    before, after = (
        MapLesson(network, CONFIG).terms(network, batch, 0)["relit"].item()
        for network in (new_network(CONFIG.shape), whole.network())
    )
    assert after < 0.6 * before


def test_the_shipped_checkpoint_is_the_shipped_model_and_trains_on(
    renders, close_up, tmp_path, run
):
    run("export", SHIPPED, "-o", tmp_path / "model.onnx")
    assert isinstance(choose_engine(None, tmp_path / "model.onnx", "cpu"), NeuralEngine)
    exported = facelight.relight(close_up, model=tmp_path / "model.onnx")
    assert_allclose(exported, facelight.relight(close_up), atol=1)

    short = [f"--set={x}" for x in ("batch=2", "epoch=2", "epochs=1", "validation=1")]
    run("train", renders, "-o", tmp_path / "run", "--from", SHIPPED, "--cpu", *short)
    old, new = (Checkpoint.load(path).weights for path in (SHIPPED, tmp_path / "run"))
    assert 0 < max((old[name] - new[name]).abs().max() for name in old) < 0.01


@given(st.integers(2, 40), st.integers(2, 40))
def test_orthogonalized_is_the_polar_factor(rows, columns):
    noise = torch.randn(rows, columns, generator=torch.Generator().manual_seed(0))
    u, _, vt = torch.linalg.svd(noise, full_matrices=False)
    matrix = u * torch.linspace(1, 3, len(vt)) @ vt
    assert_allclose(orthogonalized(matrix), u @ vt, atol=3e-3)


@given(st.floats(-180, 180), st.floats(10, 80))
def test_a_wall_hides_a_light_that_is_lower_than_its_top(turn, off_axis):
    across, up = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    x, y, _ = sight.grid(64, 16)
    depth = 3 * (across * x + up * (y - y.mean()) > 3).astype(
        np.float32
    )  # its top is 45 degrees up
    aside = np.sin(np.radians(off_axis))
    direction = np.array([across * aside, up * aside, np.cos(np.radians(off_axis))])
    clear = np.degrees(sight.horizon(depth, 4, direction)[31:33, 31:33].mean())
    assert clear == pytest.approx(45 - off_axis, abs=8)
