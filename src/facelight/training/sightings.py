"""A rendered scene as the product's own face finder and segmenter see it, errors and all."""

import zlib
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor

from facelight.arrays import Floats, log_uniform, scale
from facelight.engines import sight
from facelight.face.geometry import head_box
from facelight.face.landmarks import find_faces
from facelight.face.person import read_person
from facelight.face.segment import find_silhouette
from facelight.media.color import SRGB, luminance
from facelight.media.frames import Box, Frame, Pyramid
from facelight.renders import WIDTH_CM, Scene
from facelight.training import camera

_SIGHTINGS = 3
_CACHED_BYTES = 5 * 2**30  # for each loading process
_SCALE_ERROR = 0.25  # past this, what was found is not the face


@dataclass(frozen=True, eq=False)
class Sighting:
    """centre, pixels_per_cm: of the network's view, in the scene. guide: (S, S, 10), half."""

    centre: Floats
    pixels_per_cm: float
    guide: Tensor


@dataclass(frozen=True, eq=False)
class Studied:
    """A scene in memory, as halves.

    lit: (N, S, S, 4), each light's picture and highlight. shape: (S, S, 4), normals and depth.
    sky: (S, S, 4), with the matte.
    """

    scene: Scene
    lit: Tensor
    sky: Tensor
    shape: Tensor
    sightings: tuple[Sighting, ...]


class Library:
    """Studies each scene when it is first asked for, and keeps as many as fit."""

    def __init__(self, example: Scene, span: float) -> None:
        self._span = span
        planes = 4 * len(example.lights) + 8 + 10 * _SIGHTINGS
        self.study = lru_cache(max(_CACHED_BYTES // (2 * planes * example["matte"].size), 1))(
            self._study
        )

    def _study(self, scene: Scene) -> Studied:
        numbers = range(len(scene.lights))
        lit = np.array([cv2.merge([scene[f"light_{n}"], scene[f"highlight_{n}"]]) for n in numbers])
        sky = cv2.merge([scene["sky"], scene["matte"]])
        shape = cv2.merge([scene["normals"], scene["depth"]])
        rng = np.random.default_rng(zlib.crc32(scene.path.name.encode(errors="replace")))
        found = (self._sight(scene, lit, sky, rng) for _ in range(_SIGHTINGS))
        halves = (torch.from_numpy(x).half() for x in (lit, sky, shape))
        return Studied(scene, *halves, tuple(filter(None, found)))  # type: ignore[call-arg, arg-type]

    def _sight(
        self, scene: Scene, lit: Floats, sky: Floats, rng: np.random.Generator
    ) -> Sighting | None:
        size = len(sky)
        key = rng.choice([n for n, light in enumerate(scene.lights) if light.direction[2] > 0.3])
        picture = lit[key, ..., :3] + sky[..., :3] * log_uniform(rng, 0.03, 1)
        level = np.average(luminance(picture), weights=scene["face"] + 1e-6) + 1e-6
        picture = picture / level + scale(camera.background(rng, size), 1 - sky[..., 3])
        zoom = int(rng.choice([1, 2, 3]))
        codes = SRGB.encode((picture * rng.uniform(0.1, 0.3)).astype(np.float32))
        photo = Pyramid(cv2.resize(codes, None, fx=zoom, fy=zoom), SRGB)
        if len(faces := find_faces(photo)) != 1:
            return None
        person = read_person(photo, faces[0], find_silhouette(photo, faces[0], faces))
        pose = person.head.pose
        if abs(np.log(pose.scale / zoom * WIDTH_CM / size)) > _SCALE_ERROR:
            return None
        frame, box = Frame.over(photo.box, (size, size)), head_box(pose, self._span)
        centre = frame.photo_to_frame(_middle(box))
        return Sighting(
            centre, pose.scale / zoom, torch.from_numpy(sight.guides(person, frame)).half()
        )


def _middle(box: Box) -> Floats:
    return np.array([box.left + box.right - 1, box.top + box.bottom - 1]) / 2
