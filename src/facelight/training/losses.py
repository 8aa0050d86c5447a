"""The training losses, eq. 3 to 8. Images are (B, 3, S, S) in [0, 1]."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

GLOBAL_WEIGHTS = 1, 10  # lambda 1 and 2: smooth L1, DSSIM
LOCAL_WEIGHTS = 10, 100  # lambda 3 and 4
LIGHT_WEIGHT, FEATURE_WEIGHT = 1, 10  # lambda 5 and 6
BLOCK_WEIGHTS = 1.0, 0.8, 0.6

_WINDOW, _SIGMA = 11, 1.5  # SSIM's (Wang et al., 2004)
_PATCHES_ACROSS = 4  # without their overlap: 128 px at 512


def light_loss(estimate: Tensor, embedding: Tensor, kind: str) -> Tensor:
    """Eq. 3, or the squared error that earlier work used."""
    if kind == "mse":
        return functional.mse_loss(estimate, embedding)
    return 1 - functional.cosine_similarity(estimate.flatten(1), embedding.flatten(1)).mean()


def smooth_l1(result: Tensor, truth: Tensor) -> Tensor:
    """Eq. 4, for each pixel."""
    return functional.smooth_l1_loss(result, truth, reduction="none", beta=0.5)


def dssim(result: Tensor, truth: Tensor) -> Tensor:
    """(1 - SSIM) / 2, for each window that lies wholly in the picture."""

    def windows(size: int) -> Tensor:
        offsets = torch.arange(size)[:, None] - torch.arange(_WINDOW // 2, size - _WINDOW // 2)
        window = torch.exp(-(offsets**2) / (2 * _SIGMA**2)) * (offsets.abs() <= _WINDOW // 2)
        return (window / window.sum(0)).to(result)

    down, across = map(windows, result.shape[-2:])

    def mean(image: Tensor) -> Tensor:
        return down.T @ image @ across  # far faster on a CPU than a depthwise convolution

    a, b = mean(result), mean(truth)
    squares, product = a * a + b * b, a * b
    variances, covariance = (
        mean(result * result + truth * truth) - squares,
        mean(result * truth) - product,
    )
    c1, c2 = 0.01**2, 0.03**2
    return (
        1 - (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))
    ) / 2


def reconstruction_losses(
    result: Tensor, truth: Tensor, structure: float = 1
) -> tuple[Tensor, Tensor]:
    """Eq. 5 on the whole picture, and eq. 6 summed over patches that overlap by half.

    structure: the share of DSSIM that counts.
    """
    size = result.shape[-1]
    patch = size // _PATCHES_ACROSS
    maps = [
        m.mean((0, 1))[None] for m in (smooth_l1(result, truth), structure * dssim(result, truth))
    ]
    whole = [weight * errors.mean() for weight, errors in zip(GLOBAL_WEIGHTS, maps, strict=True)]
    # A patch's own windows are just those of the whole picture that lie in it.
    local = [
        weight * functional.avg_pool2d(errors, patch - (size - errors.shape[-1]), patch // 2).sum()
        for weight, errors in zip(LOCAL_WEIGHTS, maps, strict=True)
    ]
    return whole[0] + whole[1], local[0] + local[1]


def feature_loss(result: Sequence[Tensor], truth: Sequence[Tensor]) -> Tensor:
    """Eq. 7, with each squared norm divided by its number of values."""
    pairs = zip(BLOCK_WEIGHTS, result, truth, strict=True)
    return torch.stack([weight * functional.mse_loss(a, b) for weight, a, b in pairs]).sum()


def total_loss(
    result: Tensor,
    truth: Tensor,
    light: Tensor,
    features: Callable[[Tensor], Sequence[Tensor]] | None,
    structure: float = 1,
) -> dict[str, Tensor]:
    """The weighted terms of eq. 8, and their `total`. light: the value of `light_loss`."""
    whole, local = reconstruction_losses(result, truth, structure)
    terms = {"global": whole, "local": local, "light": LIGHT_WEIGHT * light}
    if features:
        terms["features"] = FEATURE_WEIGHT * feature_loss(features(result), features(truth))
    return terms | {"total": torch.stack(list(terms.values())).sum()}
