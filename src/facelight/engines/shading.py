"""One light on a surface: diffuse shading, cast shadow and highlight."""

import math

import cv2
import numpy as np

from facelight.arrays import Floats, blur, dot, smoothstep, unit
from facelight.lighting.light import Light

_SKIN_WRAP = 0.1  # light creeps this far (as a cosine) past the edge of a shadow
_SHADOW_STEPS_CM = (0.5, 0.9, 1.3, 1.8, 2.4, 3.1, 4.0, 5.2, 6.8, 8.8, 11.5)
_SHADOW_BIAS_CM = 0.05
_LEAST_PENUMBRA = math.radians(7)  # the average face is only so like any one face
_SHININESS = 28.0
_RIM = 1.6
_RIM_CM = 1.3
_FRONT_OF_HEAD_CM = (4.0, 9.0)


def diffuse(normals: Floats, points: Floats, light: Light) -> Floats:
    """Irradiance from a light of intensity 1: 1 on a face turned straight to it.

    normals, points: (..., 3), the points in cm from where the light is aimed. Returns (...).
    """
    to_light = light.direction.astype(np.float32) - points * (0.01 / light.distance)
    # The floor stands for the lamp's own size, should it be placed inside the body.
    squared = np.maximum(dot(to_light, to_light), 0.2)
    cosine = dot(normals, to_light) / np.sqrt(squared)
    # A wide light sets gradually: a parabola joins the cosine to 0.
    width = math.hypot(math.sin(math.radians(light.size) / 2), _SKIN_WRAP)
    setting = np.clip(cosine + width, 0, 2 * width) ** 2 / (4 * width)
    return np.maximum(cosine, np.minimum(setting, width)) / squared


def cast_shadow(depth: Floats, pixels_per_cm: float, light: Light) -> Floats:
    """How much of the light each pixel sees: 0 in full shadow, 1 in the open.

    depth: (H, W) in cm, increasing toward the camera. Each pixel looks toward the light for its
    horizon, which hides a part of the light's disc.
    """
    x, y, z = light.direction.tolist()
    sideways = math.hypot(x, y)
    if sideways < 0.05:
        return np.full_like(depth, z > 0)
    radius = math.hypot(math.radians(light.size) / 2, _LEAST_PENUMBRA)
    slope, floor = np.full_like(depth, -20), depth + _SHADOW_BIAS_CM
    for cm in _SHADOW_STEPS_CM:
        reach = cm * pixels_per_cm / sideways
        ahead = _shifted(depth, reach * x, reach * y)
        slope = cv2.max(slope, cv2.addWeighted(ahead, 1 / cm, floor, -1 / cm, 0))
    horizon = np.float32(math.pi / 2) - cv2.phase(slope, np.ones_like(slope))
    seen = smoothstep(-1.3 * radius, 1.3 * radius, math.atan2(z, sideways) - horizon)
    if z < 0:
        # The head is as deep behind its outline as before it, which no depth map shows.
        seen *= 1 - min(-2 * z, 1) * smoothstep(*_FRONT_OF_HEAD_CM, depth)
    return blur(seen, (0.1 + 0.8 * radius) * pixels_per_cm)


def rim(cover: Floats, pixels_per_cm: float, light: Light) -> Floats:
    """The glow where a light from behind grazes the outline, caught by hair, down and cloth.

    cover: (H, W), the person's silhouette. Returns (H, W).
    """
    x, y, z = light.direction.tolist()
    reach = _RIM_CM * pixels_per_cm
    ahead = _shifted(blur(cover, reach), 1.2 * reach * x, 1.2 * reach * y)
    return min(-2 * z, 1) * _RIM * (1 - ahead) ** 2


def _shifted(image: Floats, right: float, up: float) -> Floats:
    """What lies that many pixels to the right of and above each pixel."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shift = np.array([[1, 0, right], [0, 1, -up]])
    return cv2.warpAffine(image, shift, image.shape[::-1], None, flags, cv2.BORDER_REPLICATE)


def highlight(normals: Floats, light: Light) -> Floats:
    """(H, W) Blinn-Phong sheen, at most 1. A wider light makes it broader and fainter."""
    halfway = unit(light.direction + np.array([0, 0, 1]))
    shininess = 1 / (1 / _SHININESS + (math.radians(light.size) / 8) ** 2)
    facing = cv2.transform(normals, halfway[None])
    return np.exp(shininess * (facing - 1)) * (shininess / _SHININESS)
