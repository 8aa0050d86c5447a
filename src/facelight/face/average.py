"""The average face, and its fit to a face's landmarks (Qing et al., section 2.1)."""

import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from facelight.arrays import Floats, Indices, scale
from facelight.face.landmarks import Face
from facelight.face.raster import rasterize
from facelight.media.frames import Frame

_FLIP_ROWS = np.array([1, -1, 1])  # rows count down, and y up


@dataclass(frozen=True, eq=False)
class AverageFace:
    """The ICT mean head from the front, in cm about the middle of the skull.

    landmarks: (468, 3). triangles: (T, 3), a coarse mesh on them.
    twins: (468,), the landmark that mirrors each.
    shape: (S, S, 4): normal and depth, over a square of `side_cm`.
    skin: (S, S), 1 on skin, and 0 on eyes, brows, nostrils, lips and the outline.
    """

    landmarks: Floats
    triangles: Indices
    twins: Indices
    shape: Floats
    skin: Floats
    side_cm: float

    def cm_to_map(self, cm: Floats) -> Floats:
        """Right of, or below, the middle of the skull -> the column, or row, in the maps."""
        return cm * (len(self.skin) / self.side_cm) + (len(self.skin) - 1) / 2


@cache
def average_face() -> AverageFace:
    with files("facelight.face").joinpath("average_face.npz").open("rb") as file:
        stored = dict(np.load(file))
    return AverageFace(
        stored["landmarks"].astype(float),
        stored["triangles"],
        stored["twins"],
        np.dstack([stored["normals"], stored["depth"]]).astype(np.float32),
        stored["skin"].astype(np.float32),
        float(stored["side_cm"]),
    )


@dataclass(frozen=True, eq=False)
class Pose:
    """Where the average head lies in the photo.

    rotation: (3, 3), from the head's axes to the viewer's.
    centre: column and row of the middle of the skull.
    scale: photo pixels to the centimetre.
    """

    rotation: Floats
    centre: Floats
    scale: float

    @classmethod
    def of(cls, face: Face) -> "Pose":
        """The least-squares similarity from the average landmarks to the face's (Umeyama, 1991)."""
        average, seen = average_face().landmarks, face.landmarks * _FLIP_ROWS
        a, b = average - average.mean(axis=0), seen - seen.mean(axis=0)
        u, singular, vt = np.linalg.svd(b.T @ a)
        signs = np.array([1, 1, np.sign(np.linalg.det(u @ vt))])
        rotation, scale = (u * signs) @ vt, float(singular @ signs / np.sum(a * a))
        centre = seen.mean(axis=0) - scale * rotation @ average.mean(axis=0)
        return cls(rotation, (centre * _FLIP_ROWS)[:2], scale)

    @property
    def angles(self) -> tuple[float, float, float]:
        """Degrees of yaw (toward the viewer's right), pitch (up) and roll (clockwise)."""
        (x, y, z), (right, up, _) = self.rotation[:, 2], self.rotation[:, 1]
        yaw, pitch = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
        return math.degrees(yaw), math.degrees(pitch), math.degrees(math.atan2(right, up))


@dataclass(frozen=True, eq=False)
class FittedFace:
    """The average face on a frame; every map is 0 off the face.

    shape: (H, W, 4): normal, and depth in cm before the middle of the skull.
    height: (H, W): y on the average face, in cm.
    mirror: the column and the row of the same spot on the face's other side, each (H, W).
    """

    shape: Floats
    height: Floats
    mirror: tuple[Floats, Floats]
    cover: Floats
    skin: Floats


def skin_samples(skin: Floats, count: int) -> Indices:
    """About that many flat indices, spread evenly over the skin of an (H, W) map."""
    everywhere = np.flatnonzero(skin > 0.3)
    return everywhere[:: max(len(everywhere) // count, 1)]


def fit_average_face(face: Face, pose: Pose, frame: Frame) -> FittedFace:
    """Warp the average face's maps onto the landmarks, and turn them with the head."""
    average = average_face()
    points = np.column_stack([frame.photo_to_frame(face.landmarks[:, :2]), face.landmarks[:, 2]])
    values = np.column_stack([average.landmarks[:, :2], points[average.twins, :2]])
    drawn, covered = rasterize(points, average.triangles, values, frame.size)
    x, y, other_column, other_row = cv2.split(drawn)
    column, row = average.cm_to_map(x), average.cm_to_map(-y)
    cover = covered.astype(np.float32)

    turn = np.zeros((4, 4))
    turn[:3, :3], turn[3, 3] = pose.rotation, pose.rotation[2, 2]
    shape = cv2.transform(cv2.remap(average.shape, column, row, cv2.INTER_LINEAR), turn)
    shape[..., 3] += x * float(pose.rotation[2, 0]) + y * float(pose.rotation[2, 1])
    shape = scale(shape, cover)
    skin = cv2.remap(average.skin, column, row, cv2.INTER_LINEAR) * cover
    return FittedFace(shape, y, (other_column, other_row), cover, skin)
