"""Everything that is known of one person before any light is considered."""

from collections.abc import Sequence
from dataclasses import dataclass

from facelight.arrays import Floats, Pixels
from facelight.face.average import FittedFace, Pose, fit_average_face
from facelight.face.geometry import Surface, body_surface, head_frame, head_surface
from facelight.face.landmarks import Face
from facelight.face.matte import Matte, matte_of_mask, refine_matte
from facelight.face.segment import find_silhouette, silhouette_of_mask
from facelight.media.frames import Pyramid


@dataclass(frozen=True, eq=False)
class Person:
    """crop, cover and fitted lie on the head's frame.

    crop: (H, W, 3), the photo in linear sRGB. cover: (H, W), the rough silhouette.
    """

    face: Face
    matte: Matte
    head: Surface
    body: Surface
    crop: Floats
    cover: Floats
    fitted: FittedFace


def read_person(
    photo: Pyramid, face: Face, everyone: Sequence[Face], mask: Pixels | None = None
) -> Person:
    if mask is None:
        silhouette = find_silhouette(photo, face, everyone)
        matte = refine_matte(photo, silhouette)
    else:
        silhouette = silhouette_of_mask(mask, face, everyone)
        matte = matte_of_mask(mask, silhouette)
    pose = Pose.of(face)
    frame = head_frame(pose, photo.box)
    fitted = fit_average_face(face, pose, frame)
    body = body_surface(silhouette.cover, silhouette.frame, pose)
    cover = frame.take(silhouette.cover, silhouette.frame)
    head = head_surface(fitted, frame, body)
    return Person(face, matte, head, body, photo.linear(frame), cover, fitted)
