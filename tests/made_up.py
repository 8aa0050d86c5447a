"""Made-up faces for tests: the average shape, with a random albedo for each person."""

from pathlib import Path

import numpy as np
from PIL import Image

from facelight.arrays import blur
from facelight.media.color import linear_to_srgb
from facelight.recognition.crops import LAYOUTS, average_shape


def save_crop(path, person, light, size=(84, 96), is_linear=False):
    noise = blur(np.random.default_rng(person).normal(size=(96, 84)).astype("f"), 1.5)
    normals = average_shape(LAYOUTS["tight"], (84, 96)).normals
    linear = (0.4 * np.exp(noise) * (0.05 + np.maximum(normals @ light.direction, 0))).clip(0, 1)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    codes = np.rint(255 * (linear if is_linear else linear_to_srgb(linear))).astype("u1")
    Image.fromarray(codes).resize(size).save(path, "ppm" if ".pgm" in str(path) else None)
