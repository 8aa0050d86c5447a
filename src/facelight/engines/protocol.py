"""What the compositor needs of an engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from facelight.arrays import Floats
from facelight.face.person import Person
from facelight.lighting.estimate import LightEstimate
from facelight.lighting.light import Light


@dataclass(frozen=True, eq=False)
class Maps:
    """In linear sRGB, relit = photo * gain + add. Each is (H, W, 3), and linear in the lights.

    gain and add lie on the person's head frame; body_gain carries on over their body frame.
    """

    gain: Floats
    add: Floats
    body_gain: Floats


class Reading(Protocol):
    """What an engine made of one person."""

    @property
    def light(self) -> LightEstimate:
        """The photo's own light."""

    def maps(self, lights: Sequence[Light], ambient: float) -> Maps:
        """The change from the photo's own light to this one."""


Engine: TypeAlias = Callable[[Person], Reading]
