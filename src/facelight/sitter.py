"""One analysed person."""

from dataclasses import dataclass

import numpy as np

from facelight.arrays import Floats
from facelight.compose import Change
from facelight.engines.protocol import Reading
from facelight.face.matte import Matte
from facelight.face.person import Person
from facelight.lighting.adapt import adapted
from facelight.lighting.estimate import LightEstimate
from facelight.lighting.look import Look


@dataclass(frozen=True, eq=False)
class Sitter:
    """One chosen face. number: its place among all the photo's faces, from 0 at the left."""

    number: int
    person: Person
    reading: Reading
    matte: Matte

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the face, in pixels of the upright photo."""
        box = self.person.face.box
        return box.left, box.top, box.right, box.bottom

    @property
    def landmarks(self) -> Floats:
        """MediaPipe's (468, 3): column, row, and depth toward the camera, in pixels."""
        return self.person.face.landmarks

    @property
    def angles(self) -> tuple[float, float, float]:
        """Degrees of yaw (toward the viewer's right), pitch (up) and roll (clockwise)."""
        return self.person.head.pose.angles

    @property
    def light(self) -> LightEstimate:
        """The photo's own light on this face."""
        return self.reading.light

    def change(self, look: Look) -> Change:
        """What the compositor is to do to this person."""
        own = adapted(look, self.light) if look.fill or look.reference else look
        surround = np.array(own.surround) if own.surround else None
        maps = self.reading.maps(own.lights, own.ambient, surround)
        return Change.of(self.reading.canvas, self.matte, maps, own)
