"""How small grey pictures have moved and changed."""

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, blur
from facelight.media.color import to_8_bit
from facelight.media.frames import Frame, Pyramid

STILL = (1.5, 4.0)  # the difference, in code values, that is noise, and that is motion


def grey_of(photo: Pyramid, frame: Frame) -> Pixels:
    return cv2.cvtColor(to_8_bit(photo.codes(frame)), cv2.COLOR_RGB2GRAY)


def difference(a: Floats, b: Floats) -> Floats:
    """(H, W), in code values, with most of the noise averaged away."""
    return np.abs(blur(cv2.subtract(a, b, dtype=cv2.CV_32F), 1.1))


def flow_back(now: Pixels, before: Pixels) -> Floats:
    """(H, W, 2), from each pixel to where it was."""
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    method.setFinestScale(1)
    return blur(method.calc(now, before, None), 1.0)  # type: ignore[call-overload]


def carried(image: Floats, flow: Floats) -> Floats:
    """A map of the earlier picture, moved onto the later. flow: at any size over the same view."""
    size = image.shape[1::-1]
    zoom: Floats = np.divide(size, flow.shape[1::-1], dtype=np.float32)
    flow = cv2.resize(flow * zoom, size)
    how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(image, flow, None, how, borderMode=cv2.BORDER_REPLICATE)
