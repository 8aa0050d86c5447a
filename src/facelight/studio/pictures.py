"""Pictures for a browser."""

import cv2

from facelight.arrays import Pixels

_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 88]


def jpeg_of(srgb: Pixels) -> bytes:
    """From (H, W, 3) uint8."""
    return cv2.imencode(".jpg", cv2.cvtColor(srgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()
