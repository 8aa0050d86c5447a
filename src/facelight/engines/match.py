"""A portrait's own light as a look: the one under which its engine best redraws it."""

import itertools
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from facelight.arrays import Floats
from facelight.engines.protocol import Reading
from facelight.face.average import skin_samples
from facelight.face.person import Person
from facelight.lighting.harmonics import ORDERS, harmonic_basis
from facelight.lighting.light import Light
from facelight.lighting.look import Look, as_table
from facelight.media.color import LUMINANCE
from facelight.threads import in_parallel

_SAMPLES = 3000
_STEPS = (16, 8, 4)  # degrees by which the key light is moved in each round
_SIZES = (6, 15, 35, 70)
_STIFFNESS = np.array([1e-4, 0.02, 0.06])[ORDERS]  # so that the key explains what it can
_LEAST_KEY = 0.03

_Fit: TypeAlias = tuple[float, Light, Floats]


def look_of(person: Person, reading: Reading) -> Look:
    """One key light with its colour and size, and harmonics for the rest."""
    frame = reading.canvas.head
    at = skin_samples(frame.take(person.fitted.skin, person.head.frame, outside=0), _SAMPLES)
    photo = reading.canvas.crop.reshape(-1, 3)[at]

    def drawn(lights: list[Light], ambient: float) -> Floats:
        maps = reading.maps(lights, ambient)
        return photo * maps.gain.reshape(-1, 3)[at] + maps.add.reshape(-1, 3)[at]

    flat = drawn([], 1) + 1e-6
    normals = frame.take(reading.head.normals, reading.head.frame).reshape(-1, 3)[at]
    basis, tone = harmonic_basis(normals), flat.mean(axis=0)
    # The eye judges the shade by its ratios, so errors there count for more.
    weights = 1 / (0.25 + photo @ LUMINANCE / (tone @ LUMINANCE))
    weights /= weights.sum()

    def fit(key: Light) -> _Fit:
        """The error, and (10, 3): the key's power, then the harmonics."""
        terms = np.dstack([drawn([key], 0), flat[..., None] * basis[:, None]]) / tone[:, None]
        weighted = terms.transpose(1, 2, 0) * weights
        normal = weighted @ terms.transpose(1, 0, 2) + np.diag([1e-4, *_STIFFNESS])
        moments = weighted @ (photo / tone).T[..., None]
        answer = np.linalg.solve(normal, moments)
        if answer[:, 0].min() < 0:
            normal[:, 0, 0] += 1e6
            answer = np.linalg.solve(normal, moments)
        return -float((answer * moments).sum()), key, answer[..., 0].T

    def best(keys: list[Light], *known: _Fit) -> _Fit:
        return min([*known, *in_parallel(fit, keys)], key=lambda one: one[0])

    found = fit(replace(reading.light.key, intensity=1))
    for step, axis in itertools.product(_STEPS, ("azimuth", "elevation")):
        key, limit = found[1], 90 if axis == "elevation" else 180
        angles = np.clip(getattr(key, axis) + np.array([-step, step]), -limit, limit)
        found = best([replace(key, **{axis: angle}) for angle in angles], found)
    _, key, answer = best([replace(found[1], size=size) for size in _SIZES])
    is_lit = answer[0] @ LUMINANCE > _LEAST_KEY
    return Look(
        [Light.of_power(key.direction, answer[0], size=key.size)] if is_lit else [],
        ambient=0,
        surround=as_table(answer[1:]),
        reference=as_table(reading.light.colors),
    )
