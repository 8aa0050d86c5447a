"""Photos, folders and clips of any size, made from one portrait."""

import itertools
import os
from fractions import Fraction

import cv2
import numpy as np
from PIL import Image

import facelight
from facelight.media.clips import writing_clip
from facelight.media.pictures import Picture


def scaled(photo, longest=None, megapixels=None):
    zoom = longest / max(photo.shape) if longest else (1e6 * megapixels / photo[..., 0].size) ** 0.5
    return cv2.resize(
        photo, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )


def jpeg(pixels, path):
    Image.fromarray(pixels).save(path, quality=92)
    return path


def swaying(photo, count, size=(1280, 720)):
    """Frames of a bust that never stops moving, with sensor noise."""
    left, top, right, bottom = facelight.analyze(photo).faces[0].box
    zoom, noise = 0.33 * size[1] / (bottom - top), np.empty((*size[::-1], 3), np.uint8)
    for number in range(count):
        turn = cv2.getRotationMatrix2D(
            ((left + right) / 2, (top + bottom) / 2), 3 * np.sin(number / 13), zoom
        )
        turn[:, 2] += np.multiply(size, (0.5 + 0.03 * np.sin(number / 9), 0.4)) - (
            (left + right) / 2,
            (top + bottom) / 2,
        )
        frame = cv2.warpAffine(photo, turn, size, borderMode=cv2.BORDER_REPLICATE)
        yield cv2.add(frame, cv2.randu(noise, (0,) * 3, (6,) * 3))


def save_clip(frames, path):
    pictures = (Picture.of_rgb(x, n, Fraction(1, 30)) for n, x in enumerate(frames))
    with writing_clip(path, first := next(pictures), Fraction(30)) as writer:
        for picture in itertools.chain([first], pictures):
            writer.write(picture)
    return path


def copies(source, count, folder):
    folder.mkdir()
    for number in range(count):
        os.link(source, folder / f"{number}.jpg")
    return folder
