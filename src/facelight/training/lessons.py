"""What each kind of network learns from, and how its answers are judged."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from facelight.renders import Scene
from facelight.training import losses
from facelight.training.config import Config
from facelight.training.examples import Example, Examples
from facelight.training.fast import FastRelighter, Read, luminance
from facelight.training.features import Features
from facelight.training.network import Relighter
from facelight.training.pairs import Pair, Pairs

_SHOWN_LEVEL = 0.25  # every face is judged at this brightness, so each tone counts the same
_BRIGHTEST = 1.5  # a glint on the outline would outweigh the face
_WEIGHTS = {
    "relit": 1.3,
    "structure": 0.25,
    "flat": 0.7,
    "flat structure": 0.15,
    "normals": 0.35,
    "depth": 0.02,
    "slopes": 0.15,
    "sheen": 0.15,
    "loose": 0.05,  # off the person, answers need only be smooth, so that edges have no fringe
    "light": 0.01,
}
_HUBER = 0.08
_WHOLE_EVERY = 4  # batches; the others hold the face alone
_STEEPEST_CM = 0.5  # a pixel


class Lesson(Protocol):
    def data(self, scenes: Sequence[Scene], config: Config) -> Dataset[Any]: ...

    def terms(self, model: Callable[..., Any], batch: Any, seen: int) -> dict[str, Tensor]:
        """The losses, and their `total`. seen: the samples that came before."""

    def pictures(self, batch: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Photos, results and truths: (B, 3, S, S), encoded, and black off the person."""


def lesson_for(network: nn.Module, config: Config, device: torch.device) -> Lesson:
    if isinstance(network, FastRelighter):
        return MapLesson(network, config)
    assert isinstance(network, Relighter)
    return PixelLesson(network, config, device)


class PixelLesson:
    """The paper's: eq. 8."""

    def __init__(self, network: Relighter, config: Config, device: torch.device) -> None:
        self._network, self._recipe = network, config.recipe
        name = config.recipe.features
        self._features = None if name == "none" else Features(name).to(device)

    data = Pairs

    def terms(self, model: Callable[..., Any], batch: Pair, seen: int) -> dict[str, Tensor]:
        recipe = self._recipe
        structure = min(max(seen / recipe.warmup - 1, 0), 1) if recipe.warmup else 1
        relit, estimate = model(batch.photo, batch.light)
        light = losses.light_loss(estimate, self._network.embed(batch.light), recipe.light_loss)
        relit = relit * batch.foreground
        return losses.total_loss(relit, batch.relit, light, self._features, structure)

    def pictures(self, batch: Pair) -> tuple[Tensor, Tensor, Tensor]:
        relit = self._network(batch.photo, batch.light)[0].float() * batch.foreground
        return batch.photo, relit, batch.relit


class MapLesson:
    """Smooth L1 and DSSIM on the relit photo, and on each step on the way to it."""

    def __init__(self, network: FastRelighter, config: Config) -> None:
        self._network, self._recipe = network, config.recipe

    data = Examples

    def terms(self, model: Callable[..., Any], batch: Example, seen: int) -> dict[str, Tensor]:
        if seen // self._recipe.batch % _WHOLE_EVERY:
            batch = batch.about_faces()
        read, answers, estimate = model(batch.planes, batch.grid, batch.lights)
        results, truths = _shown(read, answers, batch)
        weight = batch.weight / batch.weight.mean()
        errors = functional.smooth_l1_loss(results, truths, reduction="none", beta=_HUBER)
        errors = (errors.mean(2) * weight).mean((0, 2, 3))
        unlike = losses.dssim(results.mean(2), truths.mean(2))
        margin = (weight.shape[-1] - unlike.shape[-1]) // 2
        unlike = (unlike * weight[..., margin:-margin, margin:-margin]).mean((0, 2, 3))

        normals, depth = batch.shape.split([3, 1], dim=1)
        miss = read.depth - depth
        # A picture does not show how far away the whole head is.
        miss = miss - (miss * weight).sum((2, 3), True) / (weight.sum((2, 3), True) + 1e-6)
        # Steps at the jaw and in hair are beyond guessing; the nose's shadow needs the rest.
        slopes = sum(_roughness(miss, weight, lag, _STEEPEST_CM) / lag for lag in (1, 4))
        direct, bounce, sheen, logit = answers.flatten(0, 1).split(1, dim=1)
        level = luminance(read.tone)
        sheen = (sheen * logit.sigmoid()).reshape(len(level), -1, *weight.shape[2:])
        # Where a highlight lies is uncertain, so pixel errors alone would have it fade away.
        seen_sheen, true_sheen = (
            (functional.avg_pool2d(x * (weight > 0), 8) + 0.003).sqrt()
            for x in (sheen, (batch.sheen[:, :, 0] / level).clamp(0, 4))
        )
        lit = (direct * logit.sigmoid() + bounce).reshape(sheen.shape)
        loose = torch.cat([read.gain[:, 1:2].log(), read.normals, 2 * (lit + 0.01).sqrt()], dim=1)
        embedded = self._network.lighter.embed(batch.lights.flatten(0, 1))
        terms = {
            "relit": errors[1:].mean(),
            "structure": unlike[1:].mean(),
            "flat": errors[0],
            "flat structure": unlike[0],
            "normals": ((read.normals - normals).abs() * weight).mean(),
            "depth": (miss.abs() * weight).mean(),
            "slopes": slopes,
            "sheen": ((seen_sheen - true_sheen).abs() * functional.avg_pool2d(weight, 8)).mean(),
            "loose": _roughness(loose, (batch.weight == 0).float(), 2, 1.0),
            "light": losses.light_loss(estimate, embedded, self._recipe.light_loss),
        }
        terms = {name: _WEIGHTS[name] * value for name, value in terms.items()}
        return terms | {"total": torch.stack(list(terms.values())).sum()}

    def pictures(self, batch: Example) -> tuple[Tensor, Tensor, Tensor]:
        read, answers, _ = self._network(batch.planes, batch.grid, batch.lights)
        results, truths = _shown(read, answers, batch)
        inside = batch.weight > 0
        return batch.planes[:, :3].sqrt(), results[:, 1] * inside, truths[:, 1] * inside


def _roughness(planes: Tensor, weight: Tensor, lag: int, most: float) -> Tensor:
    """The mean difference between pixels that far apart, with each counted up to `most`."""
    means = []
    for axis in (2, 3):
        length = planes.shape[axis] - lag
        here, there, own, other = (
            x.narrow(axis, at, length) for x in (planes, weight) for at in (0, lag)
        )
        means.append(
            ((here - there).abs().clamp(max=most * lag) * torch.minimum(own, other)).mean()
        )
    return means[0] + means[1]


def _shown(read: Read, answers: Tensor, batch: Example) -> tuple[Tensor, Tensor]:
    """Results and truths, (B, 1 + K, 3, S, S) and encoded: even light first, then each light."""
    tone, level = read.tone[:, None], luminance(read.tone)[:, None]
    flat, true_flat = (batch.planes[:, :3] * read.gain + read.fill)[:, None], batch.flat[:, None]
    direct, bounce, sheen, logit = answers.split(1, dim=2)
    seen, ambient = logit.sigmoid(), batch.ambient[..., None, None, None]
    relit = flat * (direct * seen + ambient + bounce * (tone / level)) + sheen * seen * level
    result, truth = (
        (torch.cat(pair, dim=1) * (_SHOWN_LEVEL / level) + 0.001).clamp(max=_BRIGHTEST).sqrt()
        for pair in ((flat, relit), (true_flat, batch.relit + ambient * true_flat))
    )
    return result, truth
