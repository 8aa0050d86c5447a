"""Real faces as skins for a model that has no texture."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from facelight.arrays import Floats, blur, smoothstep
from facelight.engines.source import read_source_light
from facelight.errors import ReadError
from facelight.face.average import average_face
from facelight.face.landmarks import find_faces
from facelight.face.person import read_person
from facelight.face.raster import rasterize
from facelight.face.segment import find_silhouette
from facelight.media.formats import photos_in
from facelight.media.frames import Pyramid
from facelight.media.read import read

_INNER_LIPS = [13, 14]
_MOST_GAP_CM = 0.25  # between them; teeth would be painted on the model's lips
_MOST_TURN = 20  # degrees
_UNLIT = 0.75  # the share of the photo's shading that is taken out, in stops
_PIXELS_PER_CM, _SIDE_CM = 8, 28


@dataclass(frozen=True, eq=False)
class Skin:
    """pattern: (H, W, 3), albedo over `tone`. landmarks: (468, 2), in its pixels."""

    pattern: Floats
    tone: Floats
    landmarks: Floats

    def on(self, points: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
        """The pattern at (N, 2) points of a model, and how far each lies inside the face.

        landmarks: (468, 3), the model's own, in cm like the points.
        """
        side, flip = _SIDE_CM * _PIXELS_PER_CM, np.array([1, -1, 1]) * _PIXELS_PER_CM
        corners = landmarks * flip + side / 2
        where, covered = rasterize(corners, average_face().triangles, self.landmarks, (side, side))
        inside = smoothstep(0.55, 0.98, blur(covered.astype(np.float32), 0.6 * _PIXELS_PER_CM))
        front = cv2.remap(self.pattern, where, None, cv2.INTER_LINEAR)
        columns, rows = np.rint(points * flip[:2] + side / 2).astype(int).clip(0, side - 1).T
        return front[rows, columns], (inside * covered)[rows, columns]


def read_skins(folder: Path) -> list[Skin]:
    """From the photos that show one face, from the front, with its mouth closed."""
    skins = [skin for path in photos_in(folder) if (skin := _skin_of(Pyramid.of(read(path))))]
    if not skins:
        raise ReadError(f"{folder} holds no photo of one face, from the front, with closed lips")
    return skins


def _skin_of(photo: Pyramid) -> Skin | None:
    if len(faces := find_faces(photo)) != 1:
        return None
    (face,) = faces
    person = read_person(photo, face, find_silhouette(photo, face, faces))
    gap = np.linalg.norm(np.diff(face.landmarks[_INNER_LIPS], axis=0)) / person.head.pose.scale
    if gap > _MOST_GAP_CM or np.abs(person.head.pose.angles).max() > _MOST_TURN:
        return None
    source = read_source_light(person)
    albedo = person.crop / np.maximum(source.shading, 0.4) ** _UNLIT
    tone = np.average(albedo.reshape(-1, 3), axis=0, weights=person.fitted.skin.ravel())
    landmarks = person.head.frame.photo_to_frame(face.landmarks[:, :2])
    return Skin((albedo / tone).astype(np.float32), tone, landmarks)
