"""A person's rough silhouette, and which of its pixels are theirs in a group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, mix
from facelight.face.landmarks import Face
from facelight.face.networks import Network
from facelight.media.frames import Box, Frame, Pyramid
from facelight.threads import in_parallel

_NETWORK = Network("selfie_segmentation", 256)

# Rectangles about a face's centre, in face heights: across, and down the body.
_BODY = np.array([(-4.0, -3.0), (4.0, 10.0)])
_BUST = np.array([(-2.0, -1.6), (2.0, 2.4)])
_CLOSE_ENOUGH = 6.0  # face heights; in a wider view the bust gets a second, closer one
_MOST_DOUBT = 0.12  # unsure pixels, as a share of the person's, past which the model looks twice
_MOST_CELLS = 768

_HEAD_CLAIM = 0.75  # face heights by which a head outbids a body behind it
_CLAIM_PER_DROP = 0.15  # a body's claim weakens downward, so the row in front wins its own torso
_CLAIM_SOFTNESS = 0.1  # face heights


@dataclass(frozen=True, eq=False)
class Silhouette:
    """cover: (H, W), how surely a pixel shows this person or one they touch.

    own: (H, W), the share of such a pixel that is this person's; None if they touch nobody.
    """

    frame: Frame
    cover: Floats
    own: Floats | None


def find_silhouette(photo: Pyramid, face: Face, everyone: Sequence[Face]) -> Silhouette:
    reach, bust_reach = _window(face, _BODY), _window(face, _BUST)
    body, bust = reach & photo.box, bust_reach & photo.box
    is_wide = max(body.width, body.height) > _CLOSE_ENOUGH * face.height
    closest = bust if is_wide else body
    frame = _grid(body, math.sqrt(closest.area) / _NETWORK.size)
    views = [body, bust] if is_wide else [body]
    cover, *closer = in_parallel(lambda box: _segment(photo, face, box, frame), views)
    if closer:
        cover = mix(cover, closer[0], frame.fade(bust_reach, 0.5 * face.height))
    _add_inner_face(cover, face, frame)

    _, parts = cv2.connectedComponents((cover > 0.5).view(np.uint8))
    joined = (parts == _part_under(face, parts, frame)).view(np.uint8)
    cover *= cv2.dilate(joined, np.ones((7, 7), np.uint8))
    cover *= frame.fade(reach, 0.7 * face.height)
    rivals = [
        other for other in everyone if other is not face and _part_under(other, joined, frame)
    ]
    return Silhouette(frame, cover, _ownership(face, rivals, frame))


def silhouette_of_mask(mask: Pixels, face: Face, everyone: Sequence[Face]) -> Silhouette:
    """The same from the user's own matte, (H, W) uint8: all of it goes to the nearest face."""
    whole, margin = Box(0, 0, mask.shape[1], mask.shape[0]), math.ceil(0.3 * face.height)
    tight = whole.where(mask)
    box = whole & Box(
        tight.left - margin, tight.top - margin, tight.right + margin, tight.bottom + margin
    )
    frame = _grid(box, face.height / 48)
    cover = cv2.resize(mask[box.inside()], frame.size, interpolation=cv2.INTER_AREA)
    rivals = [other for other in everyone if other is not face]
    return Silhouette(frame, cover / np.float32(255), _ownership(face, rivals, frame))


def about_face(face: Face, frame: Frame) -> tuple[Floats, Floats]:
    """Each pixel's place in face heights from the face's centre: across, and down the body."""
    to_face = np.column_stack([np.eye(2), -face.centre]) @ frame.to_photo
    (a, b, c), (d, e, f) = (_upright_to_photo(face).T @ to_face / face.height).tolist()
    x, y = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in frame.size), sparse=True)
    return a * x + c + b * y, d * x + f + e * y


def _grid(box: Box, step: float) -> Frame:
    return Frame.scaled(box, max(step, 1, max(box.width, box.height) / _MOST_CELLS))


def _quarter_turns(face: Face) -> int:
    """How the photo lies: a head is rarely tilted 60 degrees on an upright body."""
    return round(face.roll / (math.pi / 2)) if abs(face.roll) > math.radians(60) else 0


def _upright_to_photo(face: Face) -> Floats:
    return np.linalg.matrix_power(np.array([[0.0, -1], [1, 0]]), _quarter_turns(face) % 4)


def _window(face: Face, corners: Floats) -> Box:
    return Box.around(face.centre + corners @ _upright_to_photo(face).T * face.height)


def _segment(photo: Pyramid, face: Face, box: Box, onto: Frame) -> Floats:
    view, turns = Frame.over(box, (_NETWORK.size, _NETWORK.size)), _quarter_turns(face)
    upright = np.rot90(photo.srgb(view), turns)
    (cover,) = _NETWORK(upright)
    if np.count_nonzero(abs(cover - 0.5) < 0.3) > _MOST_DOUBT * np.count_nonzero(cover > 0.5):
        # Among clutter, and in grey photos, the model errs, and errs elsewhere in a mirror.
        cover = np.minimum(cover, _NETWORK(upright[:, ::-1])[0][:, ::-1])
    return onto.take(np.ascontiguousarray(np.rot90(cover[..., 0], -turns)), view)


def _add_inner_face(cover: Floats, face: Face, frame: Frame) -> None:
    """The face is always the person's, even where the model loses it in shadow."""
    inner = face.centre + 0.9 * (face.landmarks[:, :2] - face.centre)
    cv2.fillConvexPoly(cover, cv2.convexHull(frame.photo_to_frame(inner).astype(np.int32)), 1)


def _part_under(face: Face, parts: Floats, frame: Frame) -> float:
    """The commonest value under those of the face's landmarks that the frame holds; else 0."""
    cells = np.rint(frame.photo_to_frame(face.landmarks[::8, :2])).astype(int)
    columns, rows = cells[np.all((cells >= 0) & (cells < frame.size), axis=1)].T
    return float(np.bincount(parts[rows, columns].astype(int), minlength=1).argmax())


def _ownership(face: Face, rivals: Sequence[Face], frame: Frame) -> Floats | None:
    """A soft split by nearness to each head and to the line of the body under it."""
    if not rivals:
        return None
    coarse = Frame.scaled(frame.box, 4 * frame.step)

    def distance(to: Face) -> Floats:
        across, down = about_face(to, coarse)
        to_body = np.hypot(across, np.minimum(down, 0)) + _CLAIM_PER_DROP * abs(down)
        return np.minimum(to_body, np.hypot(across, down) - _HEAD_CLAIM)

    mine = distance(face)
    lead = (np.minimum((mine - distance(rival)) / _CLAIM_SOFTNESS, 30) for rival in rivals)
    own = 1 / (1 + sum(map(np.exp, lead), np.zeros_like(mine)))
    return frame.take(own.astype(np.float32), coarse)
