"""What real people have and the 3D ones lack: grain, beards, strong features, clothes and hats."""

import cv2
import numpy as np
from numpy.random import Generator

from facelight.arrays import Floats, blur, log_uniform, mix, scale, smoothstep
from facelight.engines import sight
from facelight.media.color import LUMINANCE, luminance
from facelight.training.camera import cast, clouds

_BEARDED, _LIPSTICK, _CLOTHED, _HATTED = 0.25, 0.2, 0.75, 0.15
_DARKENED, _DARK_SKIN = 0.25, (0.05, 0.14)  # its albedo
_NECKLINE_CM = (-15, -9)
_BEARD_LINE_CM, _LIPS_CM = -2.4, (2.9, -6.6, -3.0)  # half their width, their bottom and their top


def features_of(guide: Floats) -> Floats:
    """(S, S), 1 on eyes, brows, nostrils and lips."""
    return smoothstep(0.85, 1, blur(guide[..., sight.FACE], 2)) * (1 - guide[..., sight.SKIN])


def markings(rng: Generator, sky: Floats, points: Floats, guide: Floats) -> tuple[Floats, Floats]:
    """(S, S, 3), a factor on albedo, and (S, S), one on gloss.

    sky: the person under even light. points: (S, S, 3) in cm. guide: from `sight.guides`.
    """
    size, planes = len(sky), cv2.split(guide)
    face, skin = planes[sight.FACE], planes[sight.SKIN]
    tone = np.tensordot(skin + 1e-6, sky, 2) / (skin + 1e-6).sum() + 1e-4
    grain = sum(clouds(rng, size, share * size) * rng.random() ** 1.5 for share in (0.9, 0.4))
    stops = (
        0.05 * rng.random() * clouds(rng, size, 14, 3) + (grain * (0.12 - 0.05 * face))[..., None]
    )
    gloss: Floats = np.ones_like(face)
    # Dark skin is the hardest, since so much of its light is gloss, and so gets more examples.
    if rng.random() < _DARKENED:
        stops += np.log(min(log_uniform(rng, *_DARK_SKIN) / (tone @ LUMINANCE), 1))

    # Darker brows and lashes, and whiter eyes and teeth.
    features = features_of(guide)
    stops += scale(np.log(sky / tone + 0.03).clip(-1.5, 0.35), features) * rng.uniform(0, 0.9)

    across, height = cv2.magnitude(*planes[sight.TWIN]) / 2, planes[sight.HEIGHT]
    lips = (
        smoothstep(0, 0.6, _LIPS_CM[0] - across) * (height > _LIPS_CM[1]) * (height < _LIPS_CM[2])
    )
    lips = lips * features
    if rng.random() < _LIPSTICK:
        is_red = smoothstep(
            0, 0.2, np.log((sky[..., 0] + 1e-3) / (sky[..., 1] + 1e-3) * tone[1] / tone[0])
        )
        stops += (lips * is_red)[..., None] * (rng.normal((-0.2, -1.3, -1), 0.25) * rng.random())
    elif rng.random() < _BEARDED:
        beard, color = _beard(rng, face, across, height, lips, tone)
        stops += scale(color, beard)
        gloss *= 1 - 0.85 * beard

    x, y, _ = cv2.split(points)
    edges, off_face = [], 1 - smoothstep(0, 0.3, blur(face, 1.5))
    if rng.random() < _CLOTHED:
        edges.append(rng.uniform(*_NECKLINE_CM) + np.abs(x) * rng.uniform(0.1, 0.9) - y)
    if rng.random() < _HATTED:
        edges.append(y - rng.uniform(5, 9) + x * rng.normal(0, 0.15))
    for edge in edges:
        worn = (smoothstep(0, 0.3, edge) * off_face).astype(np.float32)
        stops = mix(stops.astype(np.float32), _cloth(rng, sky, worn), worn)
        gloss *= 1 - 0.9 * worn
    return np.exp(stops, dtype=np.float32), gloss


def _beard(
    rng: Generator, face: Floats, across: Floats, height: Floats, lips: Floats, tone: Floats
) -> tuple[Floats, Floats]:
    """(S, S), where it grows, and (S, S, 3), the logarithm of its colour over the skin's."""
    size = len(face)
    below = _BEARD_LINE_CM + rng.normal(0, 0.4) + rng.uniform(-0.12, 0.08) * across**2 - height
    beard = smoothstep(-0.7, 0.7, below) * face * (1 - lips)
    under = np.roll(blur(beard, 2), rng.integers(0, size // 12), axis=0)
    beard = np.maximum(beard, smoothstep(0.1, 0.6, under) * (1 - face)).astype(np.float32)
    strands = cv2.blur(clouds(rng, size, size), (1, 3)) * rng.uniform(0.1, 0.5)
    shade = rng.uniform(-3, -0.4) if rng.random() < 0.85 else np.log(0.4 / tone.mean())
    grey = np.log(tone @ LUMINANCE / tone) * rng.uniform(-0.2 if shade < 0 else 0.9, 1)
    return beard, (strands[..., None] + shade + grey).astype(np.float32)


def _cloth(rng: Generator, sky: Floats, worn: Floats) -> Floats:
    """(S, S, 3), the logarithm of a dyed pattern over the colour of what it covers."""
    size = len(sky)
    beneath = np.tensordot(worn * (luminance(sky) > 0), sky, 2) + 1e-3
    beneath /= (worn * (luminance(sky) > 0)).sum() + 1e-2
    dye = cast(rng, 0.9 * rng.random() ** 2) * rng.choice(
        [0.8, log_uniform(rng, 0.015, 0.6)], p=[0.3, 0.7]
    )
    pattern = np.tanh(4 * clouds(rng, size, log_uniform(rng, 3, 40))) * rng.random() ** 3
    cloth = pattern[..., None] * rng.normal(1, 0.3, 3) + np.log(dye.clip(0, 0.9) / beneath).clip(
        -4, 2.7
    )
    return cloth.astype(np.float32)
