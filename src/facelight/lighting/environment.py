"""A panorama as a few lights, and nine harmonics for the rest."""

import math
from functools import cache

import numpy as np

from facelight.arrays import Floats
from facelight.errors import SettingError
from facelight.lighting.harmonics import harmonic_basis, harmonics
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE

GRID = (128, 64)  # columns and rows at which any panorama is studied

_MOST_LIGHTS = 3
_REACH = math.radians(28)  # one light gathers what lies this near its centre
_STANDS_OUT = 2.0  # times the mean of what is left, which stays for the harmonics
_LEAST_SHARE = 0.04  # of all the light; a fainter lamp casts no shadow that shows
_FAR = 100.0  # metres
_FACE_ELEVATIONS = (0, 0.5)  # sines


def split_environment(radiance: Floats) -> tuple[list[Light], Floats]:
    """Lights and (9, 3) harmonics that give 1 on a face turned toward the brightest side.

    radiance: (H, W, 3) on `GRID`. Its middle lies behind the person, as the camera sees it.
    """
    directions, areas = _sphere()
    power = radiance.reshape(-1, 3).astype(float) * areas[:, None]
    is_upright = (directions[:, 1] > _FACE_ELEVATIONS[0]) & (directions[:, 1] < _FACE_ELEVATIONS[1])
    projection = harmonics(directions).T
    facing = harmonic_basis(directions[is_upright]) @ (projection @ (power @ LUMINANCE))
    if not facing.max() > 0:
        raise SettingError("the environment is black")
    power /= facing.max()

    total, lights = (power @ LUMINANCE).sum(), []
    for _ in range(_MOST_LIGHTS):
        bright = power @ LUMINANCE
        excess = (bright - _STANDS_OUT * areas * bright.sum() / areas.sum()).clip(0)
        lit = np.flatnonzero(excess)
        if not len(lit):
            break
        candidates = lit[np.argsort(-excess[lit])[:200]]
        is_near = directions[candidates] @ directions[lit].T > math.cos(_REACH)
        own = lit[is_near[np.argmax(is_near @ excess[lit])]]
        if excess[own].sum() < _LEAST_SHARE * total:
            break
        taken = power[own] * (excess[own] / bright[own])[:, None]
        power[own] -= taken
        middle = np.average(directions[own], axis=0, weights=excess[own])
        # The mean cosine over a disc of angular radius r is (1 + cos r) / 2.
        size = 2 * math.degrees(math.acos(min(2 * np.linalg.norm(middle) - 1, 1)))
        lights.append(Light.of_power(middle, taken.sum(0), size=size, distance=_FAR))
    return lights, projection @ power


@cache
def _sphere() -> tuple[Floats, Floats]:
    """(N, 3) directions and (N,) solid angles of the grid's cells."""
    columns, rows = GRID
    edges = np.cos(np.linspace(0, math.pi, rows + 1))
    around, y = np.meshgrid(
        ((np.arange(columns) + 0.5) / columns - 0.5) * 2 * math.pi, (edges[1:] + edges[:-1]) / 2
    )
    across = np.sqrt(1 - y * y)
    directions = np.dstack([across * np.sin(around), y, -across * np.cos(around)])
    return directions.reshape(-1, 3), np.repeat(-np.diff(edges) * 2 * math.pi / columns, columns)
