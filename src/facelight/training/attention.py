"""Multi-DConv-Head Attention, which the paper uses and does not define."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_HEAD_WIDTH = 32


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """softmax(Q K^T / sqrt(d_k)) V, eq. 2, on (..., tokens, d)."""
    return functional.scaled_dot_product_attention(queries, keys, values)


def _projection(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 1, bias=False),
        nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs),
    )


class MDHA(nn.Module):
    """A residual attention block whose Q, K and V each pass through a depthwise convolution.

    over_channels: attend among channels, at a cost linear in the pixels, and not among positions.
    context: the width of other features that give K and V, which makes it cross-attention.
    """

    def __init__(self, width: int, *, over_channels: bool = False, context: int | None = None):
        super().__init__()
        self.over_channels = over_channels
        self.heads = width // _HEAD_WIDTH if width % _HEAD_WIDTH == 0 else 1
        self.norm = nn.GroupNorm(1, width)
        self.query = _projection(width, width)
        self.key_and_value = _projection(context or width, 2 * width)
        self.out = nn.Conv2d(width, width, 1)
        if over_channels:
            self.temperature = nn.Parameter(torch.ones(self.heads, 1, 1))

    def forward(self, features: Tensor, context: Tensor | None = None) -> Tensor:
        normed = self.norm(features)
        parts = (
            self.query(normed),
            *self.key_and_value(normed if context is None else context).chunk(2, 1),
        )
        q, k, v = (part.flatten(2).unflatten(1, (self.heads, -1)) for part in parts)
        if self.over_channels:
            q, k = functional.normalize(q, dim=-1), functional.normalize(k, dim=-1)
            mixed = (q @ k.mT * self.temperature).softmax(-1) @ v
        else:
            mixed = attend(q.mT, k.mT, v.mT).mT
        return features + self.out(mixed.reshape(features.shape))
