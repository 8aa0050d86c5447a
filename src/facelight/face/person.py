"""Everything that is known of one person before any light is considered."""

from dataclasses import dataclass
from functools import cached_property

from facelight.arrays import Floats, mix
from facelight.face.average import FittedFace, Pose, fit_average_face
from facelight.face.geometry import Surface, body_surface, head_box, head_frame, head_surface
from facelight.face.landmarks import Face
from facelight.face.segment import Silhouette
from facelight.media.frames import Box, Frame, Pyramid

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

    @cached_property
    def near(self) -> Floats:
        """On the head's frame: 1 about the head, and 0 where the frame ends inside the photo."""
        pose = self.head.pose
        return self.head.frame.fade(head_box(pose), _FADE_CM * pose.scale)

    def blend(self, on_head: Floats, on_body: Floats) -> Floats:
        """A map on the head's frame that fades into its counterpart on the body's."""
        return mix(self.head.frame.take(on_body, self.body.frame), on_head, self.near)

    def sample(self, blended: Floats, on_body: Floats, box: Box) -> Floats:
        """The two maps as one, at the photo's own pixels."""
        values = Frame.over(box).take(on_body, self.body.frame)
        if (near := self.head.frame.box & box).area:
            values[near.inside(box)] = Frame.over(near).take(blended, self.head.frame)
        return values


def read_person(photo: Pyramid, face: Face, silhouette: Silhouette) -> Person:
    pose = Pose.of(face)
    frame = head_frame(pose, photo.box)
    fitted = fit_average_face(face, pose, frame)
    body = body_surface(silhouette.cover, silhouette.frame, pose)
    head = head_surface(fitted, frame, body)
    return Person(face, silhouette, head, body, photo.linear(frame), fitted)
