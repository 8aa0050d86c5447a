"""Array types and the few operations on maps that every layer uses."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs lose the dtype, so these names tell the reader and not the type checker.
Floats: TypeAlias = NDArray[Any]  # float32, unless a docstring says otherwise
Pixels: TypeAlias = NDArray[Any]  # uint8 or uint16 code values, not linear light
Indices: TypeAlias = NDArray[Any]  # integers or booleans

_WIDEST_DIRECT_BLUR = 3.0  # pixels; past it, a blur is cheaper at a lower resolution

# glibc returns freed memory to the system until it has seen one large block freed. Without this,
# every temporary array is paged in afresh, which costs more than the arithmetic on it.
np.empty(2**24, np.uint8)


def smoothstep(low: float, high: float, x: Floats) -> Floats:
    """0 at `low`, 1 at `high`, and a cubic with level ends between."""
    t = ((x - low) * (1 / (high - low))).clip(0, 1)
    cubic = t * -2  # the rest is done in place, which keeps it in the processor's cache
    cubic += 3
    cubic *= t
    cubic *= t
    return cubic


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def log_uniform(rng: "np.random.Generator", low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def dot(a: Floats, b: Floats) -> Floats:
    """The dot product of (..., 3) vectors."""
    return (a * b) @ np.ones(3, a.dtype)


def unit(vectors: Floats) -> Floats:
    """(..., 3) scaled to length 1."""
    inverse = 1 / np.sqrt(dot(vectors, vectors) + 1e-12)
    return scale(vectors, inverse) if vectors.ndim == 3 else vectors * inverse[..., None]


def blur(image: Floats, sigma: float) -> Floats:
    """A Gaussian blur of (H, W) or (H, W, C), at a cost that does not grow with `sigma` pixels."""
    rows, columns = image.shape[:2]
    if sigma > _WIDEST_DIRECT_BLUR and min(rows, columns) >= 8:
        half = cv2.resize(image, ((columns + 1) // 2, (rows + 1) // 2))
        return cv2.resize(blur(half, (sigma**2 - 1) ** 0.5 / 2), (columns, rows))
    taps = 2 * int(2.4 * sigma + 0.8) + 1
    return cv2.GaussianBlur(image, (taps, taps), float(sigma), borderType=cv2.BORDER_REPLICATE)


def scale(image: Floats, plane: Floats) -> Floats:
    """(H, W) or (H, W, C) times (H, W). Much faster than broadcasting over so short an axis."""
    return image * (plane if image.ndim == 2 else cv2.merge([plane] * image.shape[2]))


def mix(a: Floats, b: Floats, share_of_b: Floats) -> Floats:
    """Blend two maps of one shape by an (H, W) weight."""
    return cv2.blendLinear(a, b, 1 - share_of_b, share_of_b)


def spread(image: Floats, weight: Floats, sigma: float) -> Floats:
    """The weighted local mean of (H, W) or (H, W, C), carried on where the weight is 0.

    Each pixel takes the smallest neighbourhood, from `sigma` pixels up, that holds any weight.
    """
    rows, columns = weight.shape
    if sigma < 1.5 or min(rows, columns) < 8:
        return _fill(blur(scale(image, weight), sigma), blur(weight, sigma))
    total, mass = (
        blur(cv2.resize(x, (columns // 2, rows // 2)), sigma / 2)
        for x in (scale(image, weight), weight)
    )
    return cv2.resize(_fill(total, mass), (columns, rows))


def _fill(total: Floats, mass: Floats) -> Floats:
    """total / mass, borrowing from ever wider neighbourhoods where the mass runs out."""
    rows, columns = mass.shape
    if max(rows, columns) <= 12:
        wider = total.sum((0, 1)) / (mass.sum() + 1e-12)
    else:
        wider = _fill(*(cv2.pyrDown(cv2.pyrDown(x)) for x in (total, mass)))
        wider = cv2.resize(wider, (columns, rows))
    borrowed = 0.02
    return scale(total + borrowed * wider, 1 / (mass + borrowed))
