"""A light's 7-tuple (x, y, z, i, r, g, b) as a 1 x 32 x 32 picture (section 4.1)."""

import torch
from torch import Tensor
from torch.nn import functional

from facelight.lighting.harmonics import NORMS, polynomials

DIMENSION = 128  # d
BASE = 10_000  # n
SIDE = 32


def sinusoidal(lights: Tensor) -> Tensor:
    """(B, 7) -> (B, 896), eq. 1: sines at even places and cosines at odd ones."""
    frequencies = BASE ** -(torch.arange(0, DIMENSION, 2, device=lights.device) / DIMENSION)
    angles = lights[..., None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def harmonic(lights: Tensor) -> Tensor:
    """(B, 7) -> (B, 884): earlier work's nine harmonics and intensity, and the colour.

    Each value is repeated, to fill as much of the picture as the sinusoids do.
    """
    x, z, y = functional.normalize(lights[:, :3], dim=1).unbind(1)
    terms = torch.stack(polynomials(x, y, z), dim=1) * lights.new_tensor(NORMS.tolist())
    return torch.cat([terms, lights[:, 3:]], dim=1)[..., None].expand(-1, -1, 68).flatten(1)


def as_picture(values: Tensor) -> Tensor:
    """(B, N) padded with zeros to (B, 1, 32, 32)."""
    return functional.pad(values, (0, SIDE**2 - values.shape[1])).view(-1, 1, SIDE, SIDE)
