"""The light-embedding paper's equations, each against a value that is worked out another way."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import save_file
from skimage.metrics import structural_similarity

from facelight import Light, SetupError
from facelight.lighting.harmonics import harmonics
from facelight.training import embedding, features, losses
from facelight.training.attention import MDHA, attend
from facelight.training.config import CONFIGS, Shape
from facelight.training.network import Relighter

LIGHT = torch.tensor([[-0.5, 0.7, 0.25, 0.9, 1, 0, 1]])


@pytest.fixture
def images():
    torch.manual_seed(0)
    truth = torch.rand(1, 3, 64, 64)
    return (truth + 0.4 * torch.randn(1, 3, 64, 64)).clamp(0, 1), truth


def smooth(a, b):
    error = np.abs(a - b)
    return np.where(error < 0.5, error**2, error - 0.25).mean()


def dssim(a, b):
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 0}
    return (1 - structural_similarity(a, b, data_range=1, **options)) / 2


def test_eq_1_the_embedding():
    expected = [
        wave(value / 10_000 ** (2 * j / 128))
        for value in LIGHT[0].tolist()
        for j in range(64)
        for wave in (math.sin, math.cos)
    ]
    picture = embedding.as_picture(embedding.sinusoidal(LIGHT))
    assert picture.shape == (1, 1, 32, 32)
    assert_allclose(picture.ravel(), expected + [0] * 128, atol=1e-6)
    assert_allclose(picture.ravel()[:3], (-0.479426, 0.877583, -0.419579), atol=1e-5)


def test_the_harmonic_vector_is_on_facelights_axes():
    light = Light(30, -20, 0.5, "red")
    values = embedding.harmonic(torch.tensor([light.to_paper()]))[0, ::68]
    assert_allclose(values, [*harmonics(light.direction), 0.5, 1, 0, 0], atol=1e-6)


def test_eq_2_attention():
    queries, keys = (
        torch.tensor([[[2.0, 0, 0, 0]]]),
        torch.tensor([[[math.log(3), 0, 0, 0], [0] * 4]]),
    )
    values = torch.tensor([[[4.0, 0, 0, 0], [0, 8, 0, 0]]])
    assert_allclose(attend(queries, keys, values).ravel(), (3, 2, 0, 0), atol=1e-6)


@torch.no_grad()
def test_eq_2_takes_queries_from_the_image_and_the_rest_from_the_light():
    torch.manual_seed(0)
    block, image, light = MDHA(8, context=4), torch.randn(1, 8, 3, 3), torch.randn(1, 4, 5, 5)
    q = block.query(block.norm(image))[0].flatten(1).T.numpy()
    k, v = np.split(block.key_and_value(light)[0].flatten(1).T.numpy(), 2, axis=1)
    weights = np.exp(q @ k.T / math.sqrt(8))
    mixed = torch.tensor(weights / weights.sum(1, keepdims=True) @ v).T.reshape(1, 8, 3, 3)
    assert_allclose(block(image, light), image + block.out(mixed), atol=1e-5)


def test_eq_3_the_light_loss():
    a, b = torch.tensor([[3.0, 4], [1, 0]]), torch.tensor([[8.0, 6], [5, 0]])
    assert losses.light_loss(a, b, "cosine") == pytest.approx((1 - 0.96) / 2, abs=1e-6)
    assert losses.light_loss(a, b, "mse") == pytest.approx((25 + 4 + 16) / 4)


def test_eq_4_smooth_l1():
    assert_allclose(
        losses.smooth_l1(torch.tensor([0.2, -0.5, 0.9]), torch.zeros(3)),
        (0.04, 0.25, 0.65),
        rtol=1e-6,
    )


def test_eq_5_and_6_whole_and_on_patches(images):
    a, b = (image[0].numpy().astype(float) for image in images)
    patches = [np.s_[:, y : y + 16, x : x + 16] for y in range(0, 49, 8) for x in range(0, 49, 8)]
    local = sum(10 * smooth(a[p], b[p]) + 100 * dssim(a[p], b[p]) for p in patches)
    assert len(patches) == 49
    assert_allclose(
        losses.reconstruction_losses(*images), (smooth(a, b) + 10 * dssim(a, b), local), rtol=1e-4
    )


def test_eq_7_features():
    result = [torch.full((1, 2, 3, 3), value) for value in (1.0, 2.0, 3.0)]
    assert losses.feature_loss(result, [0 * x for x in result]) == pytest.approx(
        1 + 0.8 * 4 + 0.6 * 9
    )


def test_eq_8_the_total(images):
    terms = losses.total_loss(*images, torch.tensor(0.25), lambda image: [image] * 3)
    squared = float(((images[0] - images[1]) ** 2).mean())
    expected = float(sum(losses.reconstruction_losses(*images))) + 0.25 + 10 * 2.4 * squared
    assert terms["total"] == pytest.approx(expected)


@torch.no_grad()
def test_the_papers_network():
    network, shapes = Relighter(CONFIGS["paper"].shape).eval(), {}
    for name in ("lighting.encoder", "lighting.features", *(f"skips.{n}" for n in range(5))):
        network.get_submodule(name).register_forward_hook(
            lambda _, inputs, out, name=name: shapes.update(
                {name: (*out.shape[1:], inputs[-1] is not None)}
            )
        )
    relit, estimate = network(torch.rand(1, 3, 512, 512), LIGHT)
    assert relit.shape == (1, 3, 512, 512) and estimate.shape == (1, 1, 32, 32)
    assert [shape[:3] for shape in shapes.values()] == [
        *[(512, 8, 8), (128, 16, 16)],
        *[(16, 256, 256), (32, 128, 128), (64, 64, 64), (128, 32, 32), (128, 16, 16)],
    ]
    assert [shape[3] for shape in shapes.values()][2:] == [False] * 3 + [True] * 2
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(9.4e6, rel=0.02)


def test_the_papers_recipe():
    r = CONFIGS["paper"].recipe
    assert (r.learning_rate, r.decay, r.l2, r.batch, r.epochs, r.warmup) == (
        1e-5,
        0.9,
        0.01,
        8,
        30,
        0,
    )


@pytest.mark.parametrize("change", [{}, {"embedding": "harmonic"}, {"cross_attention": False}])
def test_every_weight_takes_part_and_the_light_reaches_the_picture(change):
    network = Relighter(Shape(96, 30, (8, 8, 8, 8), (1, 1, 1, 1), (4, 8, 16), **change))
    lights = torch.rand(2, 7, requires_grad=True)
    relit, estimate = network(torch.rand(2, 3, 96, 96), lights)
    assert torch.autograd.grad(relit[0].sum(), lights, retain_graph=True)[0][0].abs().min() > 0
    (relit.sum() + estimate.sum()).backward()
    assert all(p.grad is not None for p in network.parameters())


def test_vgg_19_loads_torchvisions_names(tmp_path, monkeypatch):
    widths = {0: (64, 3), 2: (64, 64), 5: (128, 64), 7: (128, 128), 10: (256, 128), 19: (512, 256)}
    weights = {}
    for layer, shape in (widths | dict.fromkeys((12, 14, 16), (256, 256))).items():
        weights[f"features.{layer}.weight"] = torch.zeros(*shape, 3, 3)
        weights[f"features.{layer}.bias"] = torch.full(shape[:1], float(layer))
    save_file(weights, tmp_path / "vgg.safetensors")
    monkeypatch.setattr(features, "hf_hub_download", lambda *_: tmp_path / "vgg.safetensors")
    outputs = features.Features("vgg19")(torch.rand(1, 3, 16, 16))
    assert [(*x.shape[1:3], x.max()) for x in outputs] == [(64, 16, 2), (128, 8, 7), (256, 4, 16)]


def test_weights_that_cannot_be_had_get_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "hf_hub_download", lambda *_: tmp_path / "missing")
    with pytest.raises(SetupError, match="features=resnet18"):
        features.Features("vgg19")


def test_resnet_18_features_tell_a_blurred_picture_from_a_dimmed_one(astronaut):
    try:
        network = features.Features("resnet18")
    except SetupError as error:
        pytest.skip(str(error))
    image = torch.tensor(astronaut[56:184, 160:288].copy()).permute(2, 0, 1)[None] / 255
    blurred = torch.nn.functional.avg_pool2d(image, 7, 1, 3, count_include_pad=False)
    dimmed = image - (image - blurred).square().mean().sqrt()  # the same pixel error
    far, near = (losses.feature_loss(network(x), network(image)) for x in (blurred, dimmed))
    assert far > 3 * near > 0
