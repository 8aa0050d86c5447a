"""Normalisers that filter the picture: facelight's default, and three classic baselines.

Each gives (H, W) in [0, 1]. Widths are in pixels of a 168 x 192 tight crop.
"""

from collections.abc import Callable

import cv2
import numpy as np

from facelight.arrays import Floats, blur
from facelight.media.color import luminance
from facelight.recognition.crops import LAYOUTS, Crop

_BLACK = 0.01  # of the mean, added before the logarithm
_TEXTURE_BAND, _TEXTURE_AREA = (1.7, 5.0), 4.0
_EDGE_BAND, _EDGE_AREA, _EDGE_SURROUND = (1.0, 2.0), 4.0, 20.0
_FAINTEST_EDGE = 0.02
_EDGE_WEIGHT = 1.2
_GREY_SPREAD = 0.14  # the result's standard deviation


def detail(crop: Crop) -> Floats:
    """Fine texture with its contrast made even, darkened where edges are dense.

    Light multiplies, so band-passed log brightness is mostly the skin's own, and dividing by its
    local size keeps a shadow's edge from outweighing it. That texture matches only in register.
    Where the edges lie holds when the head moves, and when light from another side reverses them.
    """
    half = 0.5 / _zoom(crop)
    size = [max(round(side * half), 8) for side in crop.size]
    seen = cv2.resize(luminance(crop.linear), size, interpolation=cv2.INTER_AREA)
    seen = seen + np.float32(_BLACK * seen.mean() + 1e-6)

    def band(fine: float, coarse: float) -> Floats:
        log = np.log(blur(seen, fine / 2))
        return log - blur(log, coarse / 2)

    texture = band(*_TEXTURE_BAND)
    contrast = blur(np.abs(texture), _TEXTURE_AREA / 2)
    texture = np.tanh(texture / (0.8 * contrast + np.float32(0.04 * contrast.mean() + 1e-4)))
    edges = np.log(blur(np.abs(band(*_EDGE_BAND)), _EDGE_AREA / 2) + np.float32(_FAINTEST_EDGE))
    edges = _standard(edges - blur(edges, _EDGE_SURROUND / 2))
    both = 0.5 + _GREY_SPREAD * _standard(texture - _EDGE_WEIGHT * edges)
    return cv2.resize(both, crop.size)


def tan_triggs(crop: Crop) -> Floats:
    """Gamma, a difference of Gaussians, and contrast equalisation (Tan and Triggs, 2010)."""
    alpha, tau = 0.1, 10
    image = luminance(crop.linear) ** 0.2
    image = blur(image, 2 * _zoom(crop)) - blur(image, 4 * _zoom(crop))
    for limit in (np.inf, tau):
        image = image / (np.mean(np.minimum(np.abs(image), limit) ** alpha) ** (1 / alpha) + 1e-6)
    return 0.5 + 0.5 * np.tanh(image / tau)


def weberfaces(crop: Crop) -> Floats:
    """Each pixel's relative difference from its neighbours (Wang et al., 2011)."""
    image = blur(luminance(crop.linear), 2 * _zoom(crop)) + np.float32(1e-4)
    excitation = 9 * (image - cv2.blur(image, (3, 3))) / image
    return 0.5 + np.arctan(4 * excitation) / np.pi


def gradientfaces(crop: Crop) -> Floats:
    """The arctangent of the ratio of the gradients (Zhang et al., 2009)."""
    image = blur(luminance(crop.linear), 1.5 * _zoom(crop))
    across, down = cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
    return cv2.phase(across, down) / (2 * np.pi)


FILTERS: dict[str, Callable[[Crop], Floats]] = {
    "detail": detail,
    "tan-triggs": tan_triggs,
    "weberfaces": weberfaces,
    "gradientfaces": gradientfaces,
}


def _zoom(crop: Crop) -> float:
    """How much larger this crop's face is than a tight crop's."""
    tight = LAYOUTS["tight"]
    own, usual = crop.layout.anchors(crop.size), tight.anchors(tight.size)
    return float(np.ptp(own, axis=0).sum() / np.ptp(usual, axis=0).sum())


def _standard(image: Floats) -> Floats:
    return (image - image.mean()) / (image.std() + np.float32(1e-3))
