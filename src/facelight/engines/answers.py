"""The small network that lights a shape, and the limits that real photos need put on it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from facelight.arrays import Floats
from facelight.engines import sight
from facelight.lighting.light import Light

_KEPT = 4  # so that moving one light does not ask the network about the others again
_CRISPER, _SOFT_SIZE = 2.5, 45.0
_MOST_DIRECT, _MOST_NEARER = 1.3, 0.4  # of a far light, and more for one a metre away
_GRAZING_SHEEN = 0.3  # the most, over the skin's brightness, for a light straight behind


def answers(
    lighter: Callable[..., list[Floats]], relief: Floats, pixels_per_cm: float
) -> Callable[[Light], Sequence[Floats]]:
    """A function from a light, whose colour and intensity it passes over, to four (S, S) planes:
    direct light, bounced light, sheen, and the logit of being out of shadow.
    """
    remembered = lru_cache(_KEPT)(partial(_answer, lighter, relief, pixels_per_cm))
    return lambda light: remembered(replace(light, intensity=1, color="white"))


def _answer(
    lighter: Callable[..., list[Floats]], relief: Floats, pixels_per_cm: float, light: Light
) -> Sequence[Floats]:
    horizon = sight.horizon(relief, pixels_per_cm, light.direction)
    ((direct, bounce, sheen, logit),) = lighter(horizon=horizon[None], light=sight.describe(light))
    # The network blurs a shadow whose place it doubts. A small light's edge is sharp anywhere.
    logit *= 1 + _CRISPER * max(1 - light.size / _SOFT_SIZE, 0) ** 2
    # It has learned that hollows gain most from a frontal light, and overdoes that in long hair.
    direct = direct.clip(0, _MOST_DIRECT + _MOST_NEARER / light.distance)
    if (behind := -float(light.direction[2])) > 1e-3:
        # Smooth rendered skin mirrors a grazing light, which pores and down would scatter.
        sheen = _GRAZING_SHEEN / behind * np.tanh(sheen * (behind / _GRAZING_SHEEN))
    return direct, bounce, sheen, logit
