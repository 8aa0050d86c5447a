"""The fast network. A reader looks at the photo once; a small lighter then answers each light.

Both predict only coefficients, mostly at half size, of formulas that work on the photo itself
and on the shape that was read. So no detail passes through the network to be blurred.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facelight.engines import sight
from facelight.media.color import LUMINANCE
from facelight.training import embedding
from facelight.training.attention import MDHA
from facelight.training.config import Shape
from facelight.training.network import doubled

_INPUTS = 16
_FINE = 8  # channels at full size
_DEPTH_CM = 8.0  # the unit of depth and height inside the network
_LIGHT_CODE = 96
_LEAK = 0.1  # with so few channels, none may die
_MOST_FILL = 0.15  # of the skin's tone
_LEAST_PENUMBRA = 0.05  # radians
_SHININESS = 30.0


def _conv(
    inputs: int, outputs: int, side: int = 3, stride: int = 1, zero: bool = False
) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2)
    nn.init.normal_(layer.weight, std=0 if zero else (1.5 / inputs) ** 0.5 / side)
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, side, stride), nn.LeakyReLU(_LEAK, inplace=True))


def _halved(planes: Tensor) -> Tensor:
    return functional.avg_pool2d(planes, 2)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)


def luminance(rgb: Tensor) -> Tensor:
    """(B, 3, H, W) -> (B, 1, H, W)."""
    return _dot(rgb, rgb.new_tensor(LUMINANCE.tolist()).view(1, 3, 1, 1))


def _log(planes: Tensor) -> Tensor:
    """In single precision, ONNX Runtime's would differ with the number of threads."""
    return planes.double().log().float() if torch.compiler.is_exporting() else planes.log()


def _packed(planes: list[Tensor]) -> Tensor:
    """Convolutions are fastest with the channels last, and arithmetic with them first."""
    joined = torch.cat(planes, dim=1)
    if torch.compiler.is_exporting():
        return joined
    return joined.contiguous(memory_format=torch.channels_last)


class _Block(nn.Module):
    """A residual block with no normalisation, which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_layer(width, width), _conv(width, width, zero=True))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class Read(NamedTuple):
    """photo * gain + fill is the person under even light. All are (B, C, S, S), or smaller.

    share: how much of the photo's finest detail is its old light.
    tone: (B, 3, 1, 1), the skin's mean colour, scaled to its root mean square brightness.
    """

    gain: Tensor
    fill: Tensor
    share: Tensor
    normals: Tensor
    depth: Tensor
    tone: Tensor
    features: Tensor
    context: Tensor


class Reader(nn.Module):
    """planes: (B, 15, S, S), from `sight.planes`."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        widths = shape.widths

        def blocks(level: int) -> list[nn.Module]:
            return [_Block(widths[level]) for _ in range(shape.blocks[level])]

        self.stem = _conv(_INPUTS, _FINE)
        self.encoder = nn.ModuleList(
            nn.Sequential(_layer(a, b, stride=2), *(blocks(level) if level else [_layer(b, b)]))
            for level, (a, b) in enumerate(pairwise((_INPUTS, *widths)))
        )
        self.attention = MDHA(widths[-1])
        self.narrow = nn.ModuleList(_conv(b, a, 1) for a, b in pairwise((_FINE, *widths)))
        self.gates = nn.ModuleList(_conv(widths[-1], width, 1, zero=True) for width in widths[:3])
        self.decoder = nn.ModuleList(nn.Sequential(*blocks(level)) for level in range(3))
        self.coarse_head = _conv(widths[0], 8, 1, zero=True)
        self.fine_head = nn.Sequential(nn.LeakyReLU(_LEAK), _conv(_FINE, 8, zero=True))
        self.to_features = _conv(widths[0], shape.light_widths[0], 1)
        self.to_context = _conv(widths[2], shape.light_widths[2], 1)

    def forward(self, planes: Tensor) -> Read:
        photo, mirrored, normals, depth, face, skin, cover, height, fitted, lean = planes.split(
            [3, 1, 3, 1, 1, 1, 1, 1, 1, 2], dim=1
        )

        def on_skin(values: Tensor) -> Tensor:
            total = (values * skin).mean((2, 3), keepdim=True) + 1e-9
            return total / (skin.mean((2, 3), keepdim=True) + 1e-6)

        # Only the picture over the skin's own colour is judged, so no tone is steered toward.
        grey, color = luminance(photo), on_skin(photo)
        level = on_skin(grey * grey).sqrt()
        chroma = (color / luminance(color)).clamp(min=0.1)
        tone = chroma * level
        stops = _log(photo / tone + sight.BLACK)
        grey_stops, mirrored_stops = (_log(x / level + sight.BLACK) for x in (grey, mirrored))
        # To first order, skin that is brighter than the mesh explains leans toward the light.
        unexplained = (grey_stops - _log(fitted / level + 0.1)).clamp(-2, 2)
        warmth = chroma[:, :1] - chroma[:, 2:]
        seen = torch.cat([0.6 * stops + 0.5, 2 * grey.sqrt() - 1, unexplained], dim=1) * cover
        on_face = [0.6 * mirrored_stops + 0.5, 4 * lean * unexplained, height / _DEPTH_CM]
        shape = [normals, depth / _DEPTH_CM, cover, skin + face]
        skips = [_packed([seen, torch.cat(on_face, dim=1) * face, warmth * face, *shape])]
        for stage in self.encoder:
            skips.append(stage(skips[-1]))
        features, decoded = self.attention(skips[-1]), {}
        whole = features.mean((2, 3), keepdim=True)
        for at in (2, 1, 0):
            skip = skips[at + 1] * (1 + self.gates[at](whole))
            features = decoded[at] = self.decoder[at](doubled(self.narrow[at + 1](features)) + skip)
        fine = self.fine_head(doubled(self.narrow[0](features)) + self.stem(skips[0]))
        fine = fine.float().contiguous()
        coarse = self.coarse_head(features).float().contiguous()

        # The old shading is locally affine in the photo's own logarithm, so its edges are exact.
        offset, tint, grey_share, color_share, fill, rise = coarse.split([1, 3, 1, 1, 1, 1], dim=1)
        colorful = (10 * on_skin((photo - grey).abs()).sum(1, keepdim=True) / level).tanh()
        offset = offset + 0.3 * colorful * tint
        low, low_grey = _halved(stops), _halved(grey_stops)
        offset = offset + grey_share.sigmoid() * low_grey + color_share.sigmoid() * (low - low_grey)
        smooth = torch.cat([offset, low_grey, _halved(mirrored_stops), fill, rise], dim=1)
        offset, low_grey, low_mirrored, fill, rise = doubled(smooth).split([3, 1, 1, 1, 1], dim=1)
        tilt, bump, share, borrowed, _ = fine.split([3, 1, 1, 1, 2], dim=1)
        share = (share - 1).sigmoid()
        borrowed = (borrowed - 3).sigmoid() * face * (mirrored_stops - low_mirrored)
        gain = (borrowed - share * (grey_stops - low_grey) - offset).clamp(max=5).exp()
        normals = normals + tilt
        return Read(
            gain,
            gain * (_MOST_FILL * (fill - 2).sigmoid()) * tone,
            share,
            normals * (_dot(normals, normals) + 1e-4).rsqrt(),
            depth + _DEPTH_CM * rise + bump,
            tone,
            self.to_features(features),
            self.to_context(decoded[2]),
        )


class Lighter(nn.Module):
    """light: (B, 5), from `sight.describe`. horizon: (B, 1, S, S), from `sight.horizon`.

    points: (B, 3, S, S), from `sight.grid` and the depth that was read.
    Answers (B, 4, S, S): direct light, bounced light, sheen (over the skin's brightness), and
    the logit of being out of the cast shadow, which hides the first and the third.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        fine, middle, coarse = shape.light_widths
        embedded = self.embed(torch.zeros(1, 5)).shape[1]
        self.lighting = nn.Sequential(
            *(nn.Linear(embedded, _LIGHT_CODE), nn.LeakyReLU(_LEAK)),
            *(nn.Linear(_LIGHT_CODE, _LIGHT_CODE), nn.LeakyReLU(_LEAK)),
        )
        self.light_decoder = nn.Linear(_LIGHT_CODE, embedded)
        self.to_biases = nn.Linear(_LIGHT_CODE, fine + middle + coarse)
        if shape.cross_attention:
            self.to_tokens = nn.Linear(_LIGHT_CODE, 4 * coarse)
            self.attention = MDHA(coarse, context=coarse)
        self.stem = _conv(4, fine)
        self.down = nn.ModuleList([_conv(fine, middle, stride=2), _conv(middle, coarse, stride=2)])
        self.bottom = _Block(coarse)
        self.narrow = nn.ModuleList([_conv(middle, fine, 1), _conv(coarse, middle, 1)])
        self.up = nn.ModuleList([_layer(fine, fine), _layer(middle, middle)])
        self.head = _conv(fine, 8, 1, zero=True)

    def embed(self, light: Tensor) -> Tensor:
        if self.shape.embedding == "plain":
            return light
        return embedding.sinusoidal(light * self.shape.embedding_scale)

    def forward(
        self,
        features: Tensor,
        context: Tensor,
        normals: Tensor,
        points: Tensor,
        horizon: Tensor,
        light: Tensor,
    ) -> Tensor:
        direction, nearness, radius = light[..., None, None].split([3, 1, 1], dim=1)
        to_light = direction - points * (0.01 * nearness)
        inverse = _dot(to_light, to_light).clamp(min=0.2).rsqrt()
        cosine, facing = _dot(normals, to_light) * inverse, normals[:, 2:]
        # The sum of the ways to the light and to the camera has this length.
        halfway = (2.01 + 2 * to_light[:, 2:] * inverse).rsqrt()
        miss = (1 - (cosine + facing) * halfway).clamp(min=0)

        code = self.lighting(self.embed(light))
        biases = self.to_biases(code)[..., None, None].split(list(self.shape.light_widths), dim=1)
        shaded = [cosine, (4 * horizon).tanh(), horizon, 1 / (1 + _SHININESS * miss)]
        fine = functional.leaky_relu(
            self.stem(_halved(_packed(shaded))) + features + biases[0], _LEAK
        )
        middle = functional.leaky_relu(self.down[0](fine) + biases[1], _LEAK)
        coarse = functional.leaky_relu(self.down[1](middle) + context + biases[2], _LEAK)
        if self.shape.cross_attention:
            coarse = self.attention(coarse, self.to_tokens(code).unflatten(1, (-1, 2, 2)))
        middle = self.up[1](doubled(self.narrow[1](self.bottom(coarse))) + middle)
        fine = self.up[0](doubled(self.narrow[0](middle)) + fine)
        raw = self.head(fine).float().contiguous().clamp(-8, 4).split(1, dim=1)

        shininess = 1 / ((-raw[3]).exp() / _SHININESS + radius * radius / 8)
        coefficients = [
            raw[0].exp(),
            (2 * raw[1] - 3).exp(),
            (raw[2] - 2).exp() * shininess / _SHININESS,
            shininess,
            raw[4].exp() * (2.5 * (radius * radius + _LEAST_PENUMBRA**2).rsqrt()),
            0.3 * raw[5],
            0.3 * raw[6],
        ]
        strength, bounce, gloss, shininess, sharpness, lift, wrap = doubled(
            torch.cat(coefficients, dim=1)
        ).split(1, dim=1)
        cosine = cosine + wrap
        # A wide light sets gradually, and skin carries a little light past the edge.
        lit = 0.5 * (cosine + (cosine * cosine + (0.25 * radius * radius + 0.002)).sqrt())
        falloff, lobe = inverse * inverse, 1 + 0.5 * shininess * miss
        sheen = gloss / (lobe * lobe) * lit / (lit + 0.15)
        return torch.cat(
            [strength * lit * falloff, bounce, sheen * falloff, sharpness * (horizon + lift)], dim=1
        )


class FastRelighter(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, self.reader, self.lighter = shape, Reader(shape), Lighter(shape)

    def forward(self, planes: Tensor, grid: Tensor, lights: Tensor) -> tuple[Read, Tensor, Tensor]:
        """lights: (B, K, 5). Returns the reading, the lighter's (B, K, 4, S, S), and the
        lighting network's estimate of each light's embedding.
        """
        read, count = self.reader(planes), lights.shape[1]
        depths, covers, directions = (
            x.detach().float().cpu().numpy()
            for x in (read.depth[:, 0], planes[:, sight.GUIDES + sight.COVER], lights[..., :3])
        )
        horizons = [
            sight.horizon(sight.relief(depth, cover), self.shape.size / self.shape.span, direction)
            for depth, cover, each in zip(depths, covers, directions, strict=True)
            for direction in each
        ]
        points = grid + functional.pad(read.depth.detach(), (0, 0, 0, 0, 2, 0))
        given = (read.features, read.context, read.normals, points)
        flat, lighter = lights.flatten(0, 1), self.lighter
        answers = lighter(
            *(x.repeat_interleave(count, dim=0) for x in given),
            planes.new_tensor(np.array(horizons))[:, None],
            flat,
        )
        estimate = lighter.light_decoder(lighter.lighting(lighter.embed(flat)))
        return read, answers.unflatten(0, (-1, count)), estimate
