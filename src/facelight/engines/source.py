"""The light that a photo already has, read from the face's skin (Qing et al., section 2.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from facelight.arrays import Floats, blur, mix, scale, smoothstep, spread
from facelight.engines.shading import cast_shadow, diffuse, off_face
from facelight.face.average import skin_samples
from facelight.face.person import Person
from facelight.lighting.estimate import LightEstimate, Shading
from facelight.lighting.harmonics import fit_light_robustly, harmonic_basis
from facelight.lighting.light import Light
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import luminance

_DEFAULT_LIGHT = Light()
_MEAN_SHEEN = 0.055  # what that light's highlight adds, over the whole face
_SAMPLES = 1000
_LOWER_DOUBT = 0.7  # in the skin below the nose, where stubble would pass for a shadow
_BEARD_SHADING = 0.6  # the least old light that a beard is taken to have
_BLACK = 0.02  # of the lit face; anything darker is noise
_DETAIL_CM = 0.5  # the finest old shadow or highlight that is undone
_HOT = 1.15  # skin this much brighter than the harmonics explain holds a highlight
_HOT_SHARE = 0.7  # how much of a highlight is undone, in stops
_SHADOW_SHARE = 0.6  # and of a cast shadow
_TINT_SHARE = 0.85  # and of the colour that either has
_BLEACHED = (0.45, 0.7)  # the luminance at which a camera turns skin white
_TINT_RANGE = (0.4, 1.6)


@dataclass(frozen=True, eq=False)
class SourceLight:
    """Shadings are 1 where the photo is as bright as a default light would make it.

    shading: (H, W, 3) on the head frame. body_shading: (H, W) on the body frame.
    tone: (3,), the skin's linear colour where the shading is 1.
    face: (H, W) on the head frame, 1 on the face and fading to 0 round it.
    """

    estimate: LightEstimate
    shading: Floats
    body_shading: Floats
    tone: Floats
    face: Floats


def read_source_light(person: Person) -> SourceLight:
    head, fitted = person.head, person.fitted
    at = np.unravel_index(skin_samples(fitted.skin, _SAMPLES), fitted.skin.shape)
    basis, seen = harmonic_basis(head.normals), luminance(person.crop)
    below_nose = smoothstep(0, -3, fitted.height)
    beard = below_nose * _beardedness(seen[at], fitted.skin[at], fitted.height[at])
    prior = fitted.skin[at] * (1 - _LOWER_DOUBT * below_nose[at]) * (1 - 0.9 * beard[at])
    harmonics, weights = fit_light_robustly(basis[at], seen[at] + 1e-6, prior)

    # Exposure is relative to the photo: its light is given the power of one default light.
    default = (
        _MEAN_SHEEN + DEFAULT_AMBIENT + diffuse(head.normals[at], head.points[at], _DEFAULT_LIGHT)
    )
    level = float(np.sqrt(weights @ (basis[at] @ harmonics) ** 2 / (weights @ default**2)))
    harmonics = (harmonics / level).astype(np.float32)
    colors = weights @ (person.crop[at] + 1e-6)
    tone = (colors * level / (weights @ (seen[at] + 1e-6))).astype(np.float32)
    estimate = Shading(head.normals[at], person.crop[at] / tone, weights).estimate(harmonics)

    smooth = blur(np.maximum(basis @ harmonics, _BLACK), 0.15 * head.pixels_per_cm)
    face = smoothstep(0.1, 0.8, blur(fitted.cover, head.pixels_per_cm))
    relative = cv2.transform(person.crop, np.diag(1 / tone))
    on_face = _with_detail(smooth, relative, person, estimate)
    if beard.any():
        # Taken for a shadow, a beard would be lit until it was grey.
        beard = (2 * blur(beard, head.pixels_per_cm)).clip(0, 1)
        on_face = mix(on_face, cv2.merge([np.maximum(smooth, _BEARD_SHADING)] * 3), beard)
    shading = mix(cv2.merge([off_face(smooth)] * 3), on_face, face)
    body_shading = off_face(harmonic_basis(person.body.normals) @ harmonics)
    return SourceLight(estimate, shading, body_shading, tone, face)


def _beardedness(seen: Floats, skin: Floats, height: Floats) -> float:
    """From 0 to 1, by how much darker than the cheeks and brow the jaw is. All are (N,)."""
    upper, jaw = (
        seen @ weight / (weight.sum() + 1e-6) + 1e-6
        for weight in (skin * (height > -1), skin * (height < -4))
    )
    return float(smoothstep(0.7, 0.4, jaw / upper))


def _with_detail(smooth: Floats, relative: Floats, person: Person, light: LightEstimate) -> Floats:
    """Add what nine harmonics cannot hold: highlights, cast shadows, and the colour of each.

    relative: (H, W, 3), the crop over the skin's tone. Returns (H, W, 3).
    """
    head, skin, cm = person.head, person.fitted.skin, person.head.pixels_per_cm
    smooth = smooth + _BLACK
    residual = np.log((luminance(relative) + _BLACK) / smooth)
    local = spread(residual, skin, _DETAIL_CM * cm)
    hot = np.maximum(local - np.float32(np.log(_HOT)), 0)
    # In shade it is the harmonics that are wrong, and the whole excess goes.
    stops = hot * (_HOT_SHARE + (1 - _HOT_SHARE) * smoothstep(0.7, 0.3, smooth))
    # Dark skin counts as shadow only where the key light would cast one.
    if contrast := float(smoothstep(2, 6, np.array(light.ratio))):
        facing = smoothstep(0, 0.35, cv2.transform(head.normals, light.key.direction[None]))
        hidden = 1 - cast_shadow(head.depth, cm, light.key) * facing
        hidden = np.minimum(2 * blur(hidden, 0.7 * cm), 1)
        stops += np.minimum(local, 0) * hidden * (contrast * _SHADOW_SHARE)
    shading = smooth * np.exp(stops)

    bare = skin * smoothstep(-1.0, -0.4, residual)
    color = spread(relative, bare, _DETAIL_CM * cm) + np.float32(_BLACK)
    tint = np.clip(scale(color, 1 / luminance(color)), *_TINT_RANGE)
    bleached = smoothstep(*_BLEACHED, luminance(person.crop)) * skin
    unusual = np.maximum(smoothstep(0.9, 0.4, shading), smoothstep(0, 0.3, hot) + bleached).clip(
        0, 1
    )
    return scale(1 + scale(tint - 1, _TINT_SHARE * unusual), shading)
