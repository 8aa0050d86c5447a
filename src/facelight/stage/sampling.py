"""What is random in a scene: the paper's sampling (sections 3 and 4.4), and a wider one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from facelight.arrays import Floats, dot, log_uniform, smoothstep
from facelight.lighting.light import Light
from facelight.stage.blender import Props
from facelight.stage.paint import paint
from facelight.stage.people import Model
from facelight.stage.props import HAIR_COLORS, glasses, hair
from facelight.stage.skins import Skin

PAPER_VOLUME = (-1, 0.4, -1), (1, 1, 1)  # metres, with y toward the camera and z up
_MOST_YAW, _MOST_PITCH, _MOST_ROLL = 60, 25, 20
_MOST_SHIFT = 0.3  # metres
_HARD_SIZES, _ALL_SIZES = (2, 8), (2, 70)
_PAPER_SHARE = 0.6  # of a wide scene's lights
_CAMERA_METRES = (0.8, 3.0)
_NECK = np.array([0, -8.0, -1.0])  # where the head turns
_EXPRESSIONS = [
    *("smile", "smileopen|smile_|jawopen", "mouthopen|jawopen", "frown|mouthsad", "squint"),
    *("brow.*up", "brow.*down", "kiss|pucker", "blink|eyeclose", "disgust|sneer"),
]


@dataclass(frozen=True, eq=False)
class Placement:
    """How the stage looks from a camera that is aimed at the head.

    head, body: (3, 3) rotations. view: (3, 3), from the stage's axes to the camera's.
    shift: (3,), metres from the stage's centre to the head.
    """

    head: Floats
    body: Floats
    view: Floats
    shift: Floats
    camera_metres: float


def rotation(yaw: float, pitch: float = 0, roll: float = 0) -> Floats:
    """Degrees toward the viewer's right, up, and clockwise."""
    turns = np.radians([(0, 0, -roll), (0, yaw, 0), (-pitch, 0, 0)])
    return np.linalg.multi_dot([cv2.Rodrigues(turn)[0] for turn in turns])


def sample_placement(rng: np.random.Generator, is_wide: bool) -> Placement:
    yaw, pitch, roll = rng.uniform(-1, 1, 3) * (_MOST_YAW, _MOST_PITCH, _MOST_ROLL)
    shift = np.append(rng.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2), 0)
    camera = rng.uniform(*_CAMERA_METRES)
    to_camera = Light.toward((0, 0, camera) - shift)
    view = rotation(to_camera.azimuth, to_camera.elevation).T
    if not is_wide:
        return Placement(view @ rotation(yaw), view @ rotation(yaw), view, shift, camera)
    # Most photos are near frontal, so half the scenes turn the head less.
    yaw *= rng.choice([0.35, 1])
    body = rotation(yaw * rng.uniform(0.4, 1), 0.2 * pitch, 0.2 * roll)
    return Placement(rotation(yaw, pitch, roll), body, view, shift, camera)


def paper_count(lights: int, is_wide: bool) -> int:
    """How many of a scene's random lights come from the paper's volume."""
    return round(_PAPER_SHARE * lights) if is_wide else lights


def sample_lights(
    rng: np.random.Generator, count: int, placement: Placement, is_wide: bool
) -> list[Light]:
    """As seen from the face: first the paper's, then any from the side and behind."""
    lights = []
    for x, y, z in rng.uniform(*PAPER_VOLUME, (paper_count(count, is_wide), 3)):
        seen = placement.view @ ((x, z, y) - placement.shift)
        size = log_uniform(rng, *_HARD_SIZES)
        lights.append(Light.toward(seen, size=size, distance=np.hypot.reduce(seen)))
    while len(lights) < count:
        azimuth = rng.uniform(-1, 1) * rng.choice([100, 160], p=[0.7, 0.3])
        elevation, distance = np.degrees(np.arcsin(rng.uniform(-0.6, 0.95))), rng.uniform(0.8, 3)
        lights.append(
            Light(azimuth, elevation, size=log_uniform(rng, *_ALL_SIZES), distance=distance)
        )
    return lights


def sample_person(
    model: Model,
    placement: Placement,
    rng: np.random.Generator,
    is_wide: bool,
    skins: Sequence[Skin] = (),
) -> tuple[Props, Props]:
    """The model's posed vertices with their tints, and its hair and glasses."""
    hair_color = HAIR_COLORS[rng.choice(len(HAIR_COLORS), p=[0.35, 0.3, 0.15, 0.12, 0.08])]
    vertices, landmarks = _identity(model, rng)
    skin = skins[int(rng.integers(len(skins)))] if skins and model.is_bare else None
    tints = paint(model, hair_color, skin, rng) if model.is_bare else np.ones_like(vertices)
    props = Props.none()
    if is_wide:
        vertices = vertices + _expression(model, rng)
        if not model.is_bare:
            tints = tints * rng.uniform(0.55, 1.25) * np.exp(0.06 * rng.normal(size=3))
        if rng.random() < (0.85 if model.is_bare else 0.3):
            is_short = model.is_bare and rng.random() < 0.6
            props += hair(vertices, hair_color, rng.uniform(*(3, 7) if is_short else (18, 40)), rng)
        if rng.random() < 0.2:
            props += glasses(landmarks, rng)
    warp = rng.normal(size=(3, 8, 3)) * is_wide
    body = Props(_posed(_reshaped(vertices, warp), placement), props.quads[:0], tints)
    return body, replace(props, vertices=_posed(_reshaped(props.vertices, warp), placement))


def _identity(model: Model, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Vertices and landmarks of a random identity, with its face the model's size and place."""
    if not len(model.identities):
        return model.vertices, model.landmarks
    offsets = np.tensordot(0.8 * rng.normal(size=len(model.identities)), model.identities, 1)
    # |v - l|^2 without its constant term
    nearest = (dot(model.vertices, model.vertices) - 2 * model.landmarks @ model.vertices.T).argmin(
        1
    )
    moved = model.landmarks + offsets[nearest]
    scale = model.landmarks.std(axis=0).sum() / moved.std(axis=0).sum()
    shift = model.landmarks.mean(axis=0) - scale * moved.mean(axis=0)
    return scale * (model.vertices + offsets) + shift, scale * moved + shift


def _expression(model: Model, rng: np.random.Generator) -> Floats:
    """(N, 3) offsets: up to two of the common expressions, found by the names of shape keys."""
    weights = np.zeros(len(model.expressions), np.float32)
    for pattern in rng.choice(_EXPRESSIONS, rng.integers(3), replace=False):
        chosen = np.array(
            [bool(re.search(pattern, n.lower())) for n in model.expression_names], bool
        )
        # Left and right are two keys; more than that overlap.
        most = 0.5 if "open" in pattern else 2 / max(chosen.sum(), 2)
        weights[chosen] = most * rng.uniform(0.3, 0.9)
    return np.tensordot(weights, model.expressions, 1)


def _reshaped(points: Floats, warp: Floats) -> Floats:
    """A smooth, left-right symmetric change of the head's shape. warp: (3, K, 3), normal."""
    centres, moves = warp[0] * (3, 4, 1.5) + (0, -1, 8), 0.3 * warp[1]
    for mirror in (np.array([1, 1, 1]), np.array([-1, 1, 1])):
        squared = ((points[:, None] - centres * mirror) ** 2).sum(axis=2)
        points = points + np.exp(-squared / 18) @ (moves * mirror)
    return points * (1 + 0.035 * warp[2, 0])


def _posed(points: Floats, placement: Placement) -> Floats:
    """Turn the head on the body, with the neck between. The skull's middle stays at the origin."""
    # The chin hangs lower than the nape, so the boundary slopes.
    on_head = smoothstep(-12.5, -6.5, points[:, 1] + 0.45 * points[:, 2].clip(-8, 8))[:, None]
    on_head = on_head * smoothstep(18, 13, np.abs(points[:, :1]))
    turned = on_head * ((points - _NECK) @ placement.head.T)
    return turned + (1 - on_head) * ((points - _NECK) @ placement.body.T) + placement.head @ _NECK
