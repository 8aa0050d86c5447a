"""The parts of a look that depend on the light that a face already has."""

import math
from dataclasses import replace

import numpy as np

from facelight.arrays import smoothstep
from facelight.lighting.estimate import LightEstimate
from facelight.lighting.harmonics import ATTENUATION
from facelight.lighting.light import Light
from facelight.lighting.look import Look, as_table

_PLEASANT = 2.0  # the bright side over the dark, which needs no fill
_ON_BRIGHT_SIDE, _ON_DARK_SIDE = 0.55, 0.85  # how much of the fill reaches each
_FILL_OFF_AXIS = math.radians(25)
_FILL_AMBIENT = 0.35  # its share that comes from all round, and so reaches every hollow
_ALIKE = (0.16, 0.03)  # how far apart two lights are when they differ, and when they are the same


def adapted(look: Look, own: LightEstimate) -> Look:
    """The plain look that `look` means for a face under the light `own`."""
    if look.reference:
        look = _spared(look, own)
    return _filled(look, own) if look.fill else look


def _spared(look: Look, own: LightEstimate) -> Look:
    """A face's own light is the best copy of a reference that it is already like."""
    wanted, has = (ATTENUATION[:, None] * x for x in (np.array(look.reference), own.colors))
    kept = float(smoothstep(*_ALIKE, np.array(np.linalg.norm(wanted - has) / np.linalg.norm(has))))
    return replace(
        look,
        lights=[replace(x, intensity=x.intensity * (1 - kept)) for x in look.lights if kept < 1],
        ambient=look.ambient * (1 - kept),
        surround=as_table(np.array(look.surround) * (1 - kept)),
        keep=min(look.keep + kept, 1),
    )


def _filled(look: Look, own: LightEstimate) -> Look:
    """A soft light from the dark side, as strong as it takes; the bright side stays as it was."""
    dark, bright = own.extremes
    lift = look.fill * max(bright / _PLEASANT - dark, 0)
    if not lift:
        return look
    intensity = lift / (_ON_DARK_SIDE - _ON_BRIGHT_SIDE * dark / bright)
    x, y, _ = own.key.direction.tolist()
    aside = math.tan(_FILL_OFF_AXIS) / max(math.hypot(x, y), 0.5)
    power = min(intensity * (1 - _FILL_AMBIENT), 100)
    fill = Light.toward((-x * aside, -y * aside / 2, 1), intensity=power, size=80)
    return replace(
        look,
        lights=[*look.lights, fill],
        ambient=min(look.ambient + intensity * _FILL_AMBIENT, 100),
        keep=look.keep * max(1 - intensity * _ON_BRIGHT_SIDE / bright, 0),
    )
