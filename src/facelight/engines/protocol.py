"""What the compositor needs of an engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from facelight.arrays import Floats
from facelight.face.canvas import Canvas
from facelight.face.geometry import Surface
from facelight.face.person import Person
from facelight.lighting.estimate import LightEstimate
from facelight.lighting.light import Light
from facelight.media.frames import Box, Pyramid


@dataclass(frozen=True, eq=False)
class Maps:
    """In linear sRGB, relit = photo * gain + add. Each is (H, W, 3), and linear in the lights.

    gain and add lie on the reading's canvas; body_gain carries on over the person's body frame.
    glints: more to add, at the photo's own pixels. old_glints: what the gain must not act on.
    """

    gain: Floats
    add: Floats
    body_gain: Floats
    glints: Sequence[tuple[Box, Floats]] = ()
    old_glints: Sequence[tuple[Box, Floats]] = ()


class Reading(Protocol):
    """What an engine made of one person."""

    @property
    def canvas(self) -> Canvas: ...

    @property
    def head(self) -> Surface:
        """The shape that it lights."""

    @property
    def light(self) -> LightEstimate:
        """The photo's own light."""

    def maps(self, lights: Sequence[Light], ambient: float, surround: Floats | None = None) -> Maps:
        """The change from the photo's own light to this one. surround: (9, 3) harmonics."""


Engine: TypeAlias = Callable[[Person, Pyramid], Reading]
