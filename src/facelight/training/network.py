"""The lighting network (section 4.1) and the residual autoencoder (section 4.2)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from facelight.media.color import LUMINANCE
from facelight.training import embedding
from facelight.training.attention import MDHA
from facelight.training.config import Shape


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    """Twice as wide and as high."""
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class Residual(nn.Module):
    """ResNet's basic block. It starts as the identity, so a deep stack learns at once."""

    def __init__(self, width: int) -> None:
        super().__init__()
        norm = nn.BatchNorm2d(width)
        nn.init.zeros_(norm.weight)
        self.body = nn.Sequential(
            _layer(width, width), nn.Conv2d(width, width, 3, padding=1, bias=False), norm
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


class LightingNetwork(nn.Module):
    """An autoencoder of the light's embedding. Its code, refolded, is the light features X_L."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.width = coarse // 4
        self.encoder = nn.Sequential(
            *(_layer(1, fine), MDHA(fine, over_channels=True)),
            *(_layer(fine, middle, 2), MDHA(middle)),
            *(_layer(middle, coarse, 2), MDHA(coarse)),
        )
        self.features = nn.Sequential(nn.PixelShuffle(2), MDHA(self.width))
        self.decoder = nn.Sequential(
            *(_layer(coarse, coarse), MDHA(coarse)),
            *(_layer(coarse, middle), nn.Upsample(scale_factor=2), MDHA(middle)),
            *(_layer(middle, fine), nn.Upsample(scale_factor=2), MDHA(fine, over_channels=True)),
            nn.Conv2d(fine, 1, 3, padding=1),
        )


class Relighter(nn.Module):
    """image: (B, 3, S, S), sRGB in [0, 1], black off the person. lights: (B, 7), the paper's."""

    luminance: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, widths = shape, shape.widths
        self.register_buffer(
            "luminance", torch.tensor(LUMINANCE).view(1, 3, 1, 1), persistent=False
        )
        self.lighting = LightingNetwork(shape.light_widths)
        self.stem = _layer(4, widths[0], 2)
        levels = [*widths, widths[-1]]  # the last is the bottleneck
        self.encoder, self.decoder = (
            nn.ModuleList(
                nn.Sequential(*(Residual(width) for _ in range(count)))
                for width, count in zip(widths, shape.blocks, strict=True)
            )
            for _ in range(2)
        )
        self.down = nn.ModuleList(_layer(a, b, 2) for a, b in pairwise(levels))
        self.up = nn.ModuleList(_layer(b, a) for a, b in pairwise(levels))
        context = self.lighting.width if shape.cross_attention else None
        self.skips = nn.ModuleList(
            [MDHA(width, over_channels=True) for width in levels[:3]]
            + [MDHA(width, context=context) for width in levels[3:]]
        )
        same = self.lighting.width == levels[-1]
        self.to_bottleneck = (
            nn.Identity() if same else nn.Conv2d(self.lighting.width, levels[-1], 1)
        )
        self.head = nn.Sequential(_layer(widths[0] + 4, widths[0]), nn.Conv2d(widths[0], 3, 1))

        nn.init.constant_(self.get_parameter("head.1.bias"), -1.5)  # relit faces are mostly dark

    def embed(self, lights: Tensor) -> Tensor:
        """L*: (B, 1, 32, 32)."""
        if self.shape.embedding == "harmonic":
            return embedding.as_picture(embedding.harmonic(lights))
        return embedding.as_picture(embedding.sinusoidal(lights * self.shape.embedding_scale))

    def forward(self, image: Tensor, lights: Tensor) -> tuple[Tensor, Tensor]:
        """The relit image, and the lighting network's estimate of the embedding."""
        code = self.lighting.encoder(self.embed(lights))
        light = self.lighting.features(code)
        context = light if self.shape.cross_attention else None

        data = torch.cat([image, (image * self.luminance).sum(1, keepdim=True)], dim=1)
        features, skipped = self.stem(data), []
        for level, (stage, down) in enumerate(zip(self.encoder, self.down, strict=True)):
            features = stage(features)
            skipped.append(self.skips[level](features, context if level == 3 else None))
            features = down(features)
        # At 512 px both are 16 x 16 already.
        pooled = functional.adaptive_avg_pool2d(light, self.shape.size // 32)
        features = self.skips[4](features, context) + self.to_bottleneck(pooled)
        for level in reversed(range(4)):
            features = self.decoder[level](self.up[level](doubled(features)) + skipped[level])
        relit = self.head(torch.cat([doubled(features), data], dim=1)).sigmoid()
        return relit, self.lighting.decoder(code)
