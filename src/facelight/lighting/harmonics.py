"""Lambertian light in nine spherical harmonics (Qing et al., sections 2.1 and 2.2).

Coefficients run (l, m) = (0, 0), (1, -1), (1, 0), (1, 1), (2, -2) ... (2, 2), on facelight's axes.
"""

import math
from typing import Any

import numpy as np

from facelight.arrays import Floats, unit

ORDERS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2])
ATTENUATION = np.array([math.pi, 2 * math.pi / 3, math.pi / 4])[ORDERS]  # A_l

_STIFFNESS = 0.004
_Y0 = math.sqrt(1 / (4 * math.pi))
_Y1 = math.sqrt(3 / (4 * math.pi))
_Y2 = math.sqrt(15 / (4 * math.pi))
_Y20 = math.sqrt(5 / (16 * math.pi))
NORMS = np.array([_Y0, _Y1, _Y1, _Y1, _Y2, _Y2, _Y20, _Y2, _Y2 / 2])

UNIFORM = np.eye(9)[0] / (math.pi * _Y0)  # the even light whose irradiance is 1


def harmonics(directions: Floats) -> Floats:
    """The real Y_lm: (..., 3) unit vectors -> (..., 9)."""
    return _evaluate(directions, NORMS)


def harmonic_basis(normals: Floats) -> Floats:
    """A_l Y_lm(normal), (..., 3) -> (..., 9). Times albedo, the harmonic images (eq. 1)."""
    return _evaluate(normals, NORMS * ATTENUATION)


def polynomials(x: Any, y: Any, z: Any) -> list[Any]:
    """Y_lm without `NORMS`, for the coordinates of unit vectors in any kind of array."""
    return [0 * x + 1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y]


def _evaluate(vectors: Floats, factors: Floats) -> Floats:
    terms = polynomials(*np.ascontiguousarray(np.moveaxis(vectors, -1, 0)))
    return np.moveaxis(np.array(terms), 0, -1) * factors.astype(vectors.dtype)


def turn_about_vertical(degrees: float) -> Floats:
    """(9, 9): times harmonics, the same light with that much added to its azimuth."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    # Any directions will do, so long as they tell the nine apart.
    before = unit(np.indices((3, 3, 3)).reshape(3, -1).T - np.array([0.9, 1.0, 1.1]))
    after = before @ np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    return np.linalg.lstsq(harmonics(after), harmonics(before))[0]


def fit_light(
    basis: Floats, image: Floats, weights: Floats, stiffness: float = _STIFFNESS
) -> Floats:
    """L = argmin |B L - I| (eq. 3), for a constant albedo, which the answer absorbs.

    basis: (N, 9). image: (N,) or (N, C), linear. weights: (N,). Returns (9,) or (9, C).
    One picture fixes only five or six coefficients, so `stiffness` pulls the rest to even light.
    """
    weighted = basis.T * (weights / (weights.sum() + 1e-12))
    penalty = np.diag(stiffness * np.array([1e-6, 1, 1.5])[ORDERS])
    return np.linalg.solve(weighted @ basis + penalty, weighted @ image)


def fit_light_robustly(basis: Floats, image: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """`fit_light` on an (N,) image, in rounds that discount what is not plain lit skin.

    Returns L, and the weight that each pixel had in the end.
    """
    weights = prior
    for _ in range(3):
        light = fit_light(basis, image, weights)
        expected = basis @ light
        miss = (image - expected) / (0.3 * np.abs(expected) + 0.15 * image.mean())
        weights = prior / (1 + miss * miss)
    return light, weights
