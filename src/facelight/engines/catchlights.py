"""A light's mirror image in an eye."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from facelight.arrays import Floats, smoothstep, unit
from facelight.face.eyes import Eye
from facelight.lighting.light import Light
from facelight.media.frames import Box

_CORNEA_CM = 0.62  # its radius, as it seems from the iris's centre
_CORNEA_REFLECTS = 0.05
_LEAST_GLINT_CM, _MOST_GLINT_CM = 0.055, 0.1  # a wider one would be a grey film over the pupil
_SAME_PLACE_CM = (0.19, 0.12)  # from the old catchlight: another place, and the same


def catchlights(
    eyes: Sequence[Eye], seen: Sequence[float], light: Light, pixels_per_cm: float, paper: float
) -> Iterator[tuple[Box, Floats]]:
    """(H, W, 3) patches of linear light, each with its place.

    seen: how much of the light reaches each eye. paper: how bright white is under a light of 1.
    """
    if not eyes or not (before := float(smoothstep(-0.4, 0, light.direction[2]))):
        return
    halfway = unit(light.direction + np.array([0, 0, 1.01]))
    offset = halfway[:2] * (1, -1) * (_CORNEA_CM * pixels_per_cm)
    # An eye with no catchlight looks dead, so it stops short of the lid that would hide it.
    centres = [
        e.centre + offset.clip((-np.inf, -0.4 * e.reach), (np.inf, 0.6 * e.reach)) for e in eyes
    ]
    # A light from where the old one was has the real catchlights, which are better than discs.
    moved = np.mean([new - eye.old_centre for eye, new in zip(eyes, centres, strict=True)], axis=0)
    kept = float(smoothstep(*_SAME_PLACE_CM, np.hypot(*moved) / pixels_per_cm))
    for eye, centre, share in zip(eyes, centres, seen, strict=True):
        color = before * share * light.linear_rgb
        if kept:
            yield eye.old_box, cv2.transform(eye.old, np.diag(kept * color))
        yield from _disc(eye, centre, light, pixels_per_cm, (1 - kept) * paper * color)


def _disc(
    eye: Eye, centre: Floats, light: Light, pixels_per_cm: float, paper: Floats
) -> Iterator[tuple[Box, Floats]]:
    mirrored = _CORNEA_CM * math.sin(math.radians(light.size) / 4)
    cm = max(min(mirrored, _MOST_GLINT_CM), _LEAST_GLINT_CM, 0.7 / pixels_per_cm)
    radius = cm * pixels_per_cm
    box = Box.around(centre + np.array([[-1.4], [1.4]]) * radius) & eye.box
    if not box.area:
        return
    rows, columns = np.ogrid[box.top : box.bottom, box.left : box.right]
    disc = smoothstep(1.35, 0.65, np.hypot(columns - centre[0], rows - centre[1]) / radius)
    # A convex mirror gathers what it reflects into an image this much smaller than itself.
    brightness = _CORNEA_REFLECTS * (_CORNEA_CM / 2 / cm) ** 2
    spot = (brightness * disc * eye.iris[box.inside(eye.box)]).astype(np.float32)
    yield box, cv2.transform(spot, paper[:, None])
