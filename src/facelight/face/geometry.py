"""A person's shape: the average face, carried on over an inflated silhouette."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelight.arrays import Floats, blur, mix, smoothstep, spread, unit
from facelight.face.average import FittedFace, Pose
from facelight.media.frames import Box, Frame

HEAD_BOX_CM = 38.0  # the side of the square that engines see
HEAD_DROP_CM = 3.0  # from the middle of the skull down to that square's centre
AIM_CM = 9.0  # and forward to where lights are aimed

_FACE_BOX_CM = 22.0  # a square that holds the face alone is centred on the skull
_HEAD_PIXELS_PER_CM = (2.4, 10.0)
_BODY_CELL_CM = 1.7
_MOST_BODY_CELLS = 256
_BODY_REACH_CM = 7.5  # parts much wider than this are flat in the middle, as a chest is
_BODY_DEPTH = 0.65  # of the inflated height, so that the neck lies behind the chin


@dataclass(frozen=True, eq=False)
class Surface:
    """Shape on a frame. Axes: x to the viewer's right, y up, z toward the camera.

    normals: (H, W, 3), unit. depth: (H, W), cm before the middle of the skull.
    Both carry on smoothly past the person's outline.
    """

    frame: Frame
    pose: Pose
    normals: Floats
    depth: Floats

    @cached_property
    def pixels_per_cm(self) -> float:
        return self.pose.scale / self.frame.step

    @cached_property
    def points(self) -> Floats:
        """(H, W, 3), in cm from the front of the head, which is where lights are aimed."""
        column, row = self.frame.photo_to_frame(self.pose.centre).tolist()
        points = np.empty_like(self.normals)
        points[..., 0] = (np.arange(self.frame.size[0]) - column) / self.pixels_per_cm
        points[..., 1] = (row - np.arange(self.frame.size[1])[:, None]) / self.pixels_per_cm
        points[..., 2] = self.depth - AIM_CM
        return points


def drop_cm(side_cm: float) -> float:
    """From the middle of the skull down to the centre of a square that wide about the head."""
    return HEAD_DROP_CM * (side_cm - _FACE_BOX_CM) / (HEAD_BOX_CM - _FACE_BOX_CM)


def head_box(pose: Pose, side_cm: float = HEAD_BOX_CM) -> Box:
    """Head and shoulders, or less, whether or not the photo holds all of them."""
    centre = drop_cm(side_cm) * pose.rotation[:2, 1] * [-1, 1]
    return Box.around(pose.centre + (centre + np.array([[-0.5], [0.5]]) * side_cm) * pose.scale)


def head_frame(pose: Pose, photo: Box) -> Frame:
    """The grid that engines work on: finer for a face with more pixels, up to a limit."""
    pixels_per_cm = np.clip(pose.scale**0.5, *_HEAD_PIXELS_PER_CM)
    return Frame.scaled(head_box(pose) & photo, pose.scale / pixels_per_cm)


def body_surface(silhouette: Floats, on: Frame, pose: Pose) -> Surface:
    """Blow a silhouette up like a balloon: a disc becomes a dome, and a strip a cylinder."""
    box = on.box
    step = max(_BODY_CELL_CM * pose.scale, max(box.width, box.height) / _MOST_BODY_CELLS)
    frame, cell_cm = Frame.scaled(box, step), step / pose.scale
    inside = frame.take(blur(silhouette, max(0.4 * step / on.step, 0.5)), on)
    # A little past the outline, so that no visible pixel faces quite sideways.
    inside = smoothstep(0.02, 0.3, blur(inside, 0.7))
    squared = blur(_inflate(inside, cell_cm), 0.7)
    height = cv2.sqrt(squared)
    across, down = (
        cv2.Sobel(squared, -1, *axis, scale=1 / (16 * cell_cm), borderType=cv2.BORDER_REPLICATE)
        for axis in ((1, 0), (0, 1))
    )
    normals = unit(cv2.merge([-across, down, height + 0.5]))
    return Surface(
        frame, pose, unit(spread(normals, (inside * inside) ** 2, 0.8)), height * _BODY_DEPTH
    )


def _inflate(inside: Floats, cell_cm: float) -> Floats:
    """Squared height u in cm^2, from laplacian(u) = u / reach^2 - 4 inside and u = 0 outside."""
    rows, columns = inside.shape
    squared = np.zeros_like(inside)
    if min(rows, columns) > 12:
        half = cv2.resize(inside, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA)
        squared = cv2.resize(_inflate(half, 2 * cell_cm), (columns, rows))
    neighbours = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)
    share = inside / (4 + (cell_cm / _BODY_REACH_CM) ** 2)
    for _ in range(8):
        squared = share * cv2.filter2D(
            squared, -1, neighbours, delta=4 * cell_cm**2, borderType=cv2.BORDER_REPLICATE
        )
    return squared


def head_surface(face: FittedFace, frame: Frame, body: Surface) -> Surface:
    """The fitted face, blended into the body's shape over hair, ears and neck."""
    cm = body.pose.scale / frame.step
    around = blur(frame.take(cv2.merge([body.normals, body.depth]), body.frame), 0.5 * cm)
    carried = spread(face.shape, face.cover, 0.5 * cm)
    inner = smoothstep(0.5, 0.95, blur(face.cover, 0.4 * cm))
    shape = mix(carried, blur(face.shape, 0.12 * cm), inner)

    # Above the cheeks the skull carries the face's shape on; below, the jaw ends it.
    up = blur(face.cover * smoothstep(-2, 4, face.height), 1.6 * cm)
    reach = np.maximum(smoothstep(0.02, 0.7, up), smoothstep(0.1, 0.95, blur(face.cover, 0.7 * cm)))
    shape = mix(around, shape, reach)
    return Surface(frame, body.pose, unit(shape[..., :3]), np.ascontiguousarray(shape[..., 3]))
