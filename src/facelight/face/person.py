"""Everything that is known of one person before any light is considered."""

from dataclasses import dataclass
from functools import cached_property

from facelight.arrays import Floats
from facelight.face.average import FittedFace, Pose, fit_average_face
from facelight.face.canvas import Canvas
from facelight.face.geometry import Surface, body_surface, head_box, head_frame, head_surface
from facelight.face.landmarks import Face
from facelight.face.segment import Silhouette
from facelight.media.frames import Pyramid

_FADE_CM = 6.0  # over which the head's maps give way to the body's


@dataclass(frozen=True, eq=False)
class Person:
    """crop and fitted lie on the head's frame. crop: (H, W, 3), the photo in linear sRGB."""

    face: Face
    silhouette: Silhouette
    head: Surface
    body: Surface
    crop: Floats
    fitted: FittedFace
    is_filmed: bool = False

    @cached_property
    def canvas(self) -> Canvas:
        pose, frame = self.head.pose, self.head.frame
        near = frame.fade(head_box(pose), _FADE_CM * pose.scale)
        return Canvas(frame, self.body.frame, self.crop, near)


def read_person(photo: Pyramid, face: Face, silhouette: Silhouette) -> Person:
    pose = Pose.of(face)
    frame = head_frame(pose, photo.box)
    fitted = fit_average_face(face, pose, frame)
    body = body_surface(silhouette.cover, silhouette.frame, pose)
    head = head_surface(fitted, frame, body)
    return Person(face, silhouette, head, body, photo.linear(frame), fitted)
