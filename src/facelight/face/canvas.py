"""Two grids that cover a person between them: a fine one on the head, a coarse one on all."""

from dataclasses import dataclass

from facelight.arrays import Floats, mix
from facelight.media.frames import Box, Frame


@dataclass(frozen=True, eq=False)
class Canvas:
    """crop: (H, W, 3) on `head`, the photo in linear sRGB.

    near: (H, W) on `head`: 1 about the head, and 0 where that frame ends inside the photo.
    """

    head: Frame
    body: Frame
    crop: Floats
    near: Floats

    def blend(self, on_head: Floats, on_body: Floats) -> Floats:
        """A map on the head's frame that fades into its counterpart on the body's."""
        return mix(self.head.take(on_body, self.body), on_head, self.near)

    def sample(self, blended: Floats, on_body: Floats, box: Box) -> Floats:
        """The two maps as one, at the photo's own pixels."""
        near = self.head.box & box
        if near == box:
            return Frame.over(box).take(blended, self.head)
        values = Frame.over(box).take(on_body, self.body)
        if near.area:
            values[near.inside(box)] = Frame.over(near).take(blended, self.head)
        return values
