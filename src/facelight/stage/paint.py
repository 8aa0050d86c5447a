"""Colours for a model that has none: skin, brows, lips, eyes and teeth."""

import re

import numpy as np

from facelight.arrays import Floats, smoothstep
from facelight.stage.people import Model
from facelight.stage.props import EYES
from facelight.stage.skins import Skin

# Linear albedo, from the darkest skin to the lightest.
_SKIN = np.array(
    [(0.07, 0.038, 0.025), (0.25, 0.135, 0.08), (0.45, 0.27, 0.18), (0.62, 0.43, 0.35)]
)
_IRISES = np.array([(0.02, 0.012, 0.008), (0.08, 0.04, 0.015), (0.1, 0.14, 0.18)])
_BEARDED = 0.25
_BROWS = ([46, 53, 52, 65, 55], [276, 283, 282, 295, 285])
_LASHES = ([33, 160, 159, 158, 133], [263, 387, 386, 385, 362])
_LIPS = ([61, 73, 11, 303, 291], [61, 180, 16, 404, 291])


def paint(model: Model, hair_color: Floats, photo: Skin | None, rng: np.random.Generator) -> Floats:
    """(N, 3) linear albedo. photo: a real face, in place of drawn brows, lips and beard."""
    flat, marks = model.vertices[:, :2], model.landmarks[:, :2]
    in_front = smoothstep(2.5, 4.5, model.vertices[:, 2])
    tone = rng.uniform(0, len(_SKIN) - 1)
    skin = np.array([np.interp(tone, range(len(_SKIN)), channel) for channel in _SKIN.T])
    if photo:
        skin = np.sqrt(skin * photo.tone * (skin.sum() / photo.tone.sum()))  # halfway to its hue
    colors = skin * np.exp(0.04 * rng.normal(size=(len(flat), 1)))

    def cover(color: Floats, share: Floats) -> None:
        colors[:] += (share * in_front)[:, None] * (color - colors)

    def stroke(lines: tuple[list[int], ...], width: float) -> Floats:
        points = np.vstack([np.linspace(marks[a[:-1]], marks[a[1:]], 6) for a in lines])
        squared = ((flat[:, None] - points.reshape(-1, 2)) ** 2).sum(axis=2).min(axis=1)
        return smoothstep(1.4 * width, 0.6 * width, np.sqrt(squared))

    if rng.random() < (_BEARDED / 2 if photo else _BEARDED):
        below = flat[:, 1] + 2.6 - 0.05 * flat[:, 0] ** 2
        cover(
            hair_color, rng.uniform(0.3, 0.95) * smoothstep(0.6, -0.8, below) * (flat[:, 1] > -10)
        )
    scalp = model.vertices[:, 1] - 0.55 * model.vertices[:, 2].clip(-6, None)
    colors += 0.7 * smoothstep(2.5, 4, scalp)[:, None] * (hair_color - colors)
    if photo:
        pattern, inside = photo.on(flat, model.landmarks)
        cover((colors * pattern).clip(0, 0.85), inside)
    else:
        cover(skin * (0.85, 0.55, 0.6), stroke(_LIPS, 0.45))
        cover(hair_color, rng.uniform(0.6, 0.95) * stroke(_BROWS, rng.uniform(0.3, 0.5)))
        cover(0.3 * hair_color, 0.8 * stroke(_LASHES, 0.15))
    eyeball = model.made_of(re.compile("sclera|iris|eyeball", re.IGNORECASE))
    cover(np.array([0.5, 0.44, 0.4]), eyeball)
    iris = _IRISES[rng.integers(len(_IRISES))]
    for corners in EYES:
        ball = eyeball & (np.linalg.norm(flat - marks[corners].mean(axis=0), axis=1) < 2)
        if ball.any():
            distance = np.linalg.norm(flat - flat[ball].mean(axis=0), axis=1)
            cover(iris, ball * smoothstep(0.68, 0.55, distance))
    cover(np.array([0.6, 0.55, 0.45]), model.made_of(re.compile("teeth", re.IGNORECASE)))
    return colors
