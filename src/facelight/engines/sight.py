"""What the fast network is shown of a person and a light, in training and in use alike."""

import math
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from facelight.arrays import Floats
from facelight.engines.shading import clearance
from facelight.face.geometry import AIM_CM, drop_cm
from facelight.face.person import Person
from facelight.lighting.harmonics import fit_light, harmonic_basis
from facelight.lighting.light import Light
from facelight.media.color import luminance
from facelight.media.frames import Frame

# The planes of `guides`. TWIN is the way to the same spot on the face's other side, in cm.
NORMALS, DEPTH, FACE, SKIN, COVER, HEIGHT, TWIN = slice(0, 3), 3, 4, 5, 6, 7, slice(8, 10)
PLANES, MIRRORED, GUIDES = 15, 3, 4  # of `planes`: how many, and where those two begin
BLACK = 0.02  # of the skin's tone: what is added to a photo before its logarithm is taken

_HORIZON_STEPS_CM = np.geomspace(0.35, 13, 22).tolist()
_BEHIND_CM = 30.0  # the background lies this far back, and casts no shadow


def guides(person: Person, frame: Frame) -> Floats:
    """(H, W, 10) on `frame`: what the landmark mesh and the silhouette say of each pixel."""
    head, fitted, silhouette = person.head, person.fitted, person.silhouette
    columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in head.frame.size))
    twin = [
        (there - here) * fitted.cover / head.pixels_per_cm
        for there, here in zip(fitted.mirror, (columns, rows), strict=True)
    ]
    parts = (
        frame.take(cv2.merge([head.normals, head.depth]), head.frame),
        frame.take(cv2.merge([fitted.cover, fitted.skin]), head.frame, outside=0),
        frame.take(silhouette.cover, silhouette.frame, outside=0),
        frame.take(cv2.merge([fitted.height, *twin]), head.frame, outside=0),
    )
    return cv2.merge(parts)


def mirror(guide: Floats, pixels_per_cm: float) -> Callable[[Floats], Floats]:
    """A function that swaps the two sides of the face in a map, and leaves the rest of it."""
    here = np.arange(len(guide), dtype=np.float32)
    to_pixels = pixels_per_cm / (guide[..., FACE] + np.float32(1e-3))  # offsets fade with it
    columns, rows = (
        guide[..., TWIN.start + axis] * to_pixels + at
        for axis, at in enumerate((here, here[:, None]))
    )
    return lambda image: cv2.remap(image, columns, rows, cv2.INTER_LINEAR)


def planes(photo: Floats, guide: Floats, span: float) -> Floats:
    """(15, S, S): the linear photo, its mirror image's luminance, the guides up to HEIGHT, and
    the mesh's shading under the harmonics that fit the photo best, with their lean in x and y.
    """
    split = cv2.split(guide)
    grey, normals = luminance(photo), cv2.merge(split[NORMALS])
    mirrored = mirror(guide, len(photo) / span)(grey)
    basis, some = harmonic_basis(normals), np.s_[::3, ::3]
    weights = split[SKIN][some].ravel() + np.float32(1e-6)
    light = fit_light(basis[some].reshape(-1, 9), grey[some].ravel(), weights)
    shading = (basis @ light.astype(np.float32)).clip(0, np.inf)
    lean = (np.full_like(grey, light[k] / (np.abs(light[:4]).sum() + 1e-9)) for k in (3, 1))
    return np.array([*cv2.split(photo), mirrored, *split[: TWIN.start], shading, *lean])


@cache
def grid(size: int, span: float) -> Floats:
    """(3, S, S), cm from where lights are aimed to each pixel at a depth of 0."""
    along = ((np.arange(size) + 0.5) / size - 0.5) * span
    x, y = np.meshgrid(along, -along - drop_cm(span))
    return np.array([x, y, np.full_like(x, -AIM_CM)], np.float32)


def describe(light: Light) -> Floats:
    """(5,): its direction, 1 / metres, and the sine of its angular radius.

    Colour and intensity only multiply the answer, so the network is not told them.
    """
    nearness, radius = 1 / max(light.distance, 0.35), math.sin(math.radians(light.size) / 2)
    return np.array([*light.direction, nearness, radius], np.float32)


def relief(depth: Floats, cover: Floats) -> Floats:
    """(S, S), the depth that casts shadows."""
    return depth - _BEHIND_CM * (1 - 2 * cover).clip(0, 1) ** 2


def horizon(relief: Floats, pixels_per_cm: float, direction: Floats) -> Floats:
    """(S, S), radians by which a light clears what stands between it and each pixel."""
    return clearance(relief, pixels_per_cm, direction, _HORIZON_STEPS_CM)
