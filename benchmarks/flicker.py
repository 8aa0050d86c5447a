"""Measure flicker on a still face with sensor noise.

python benchmarks/flicker.py PHOTO...
"""

import sys

import cv2
import numpy as np

import facelight

BLOCK, FRAMES, TARGET = 8, 60, 1.5


def noisy(pixels, count, sigma):
    """Frames with new noise of that many code values in each."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        noise = sigma * rng.standard_normal(pixels.shape, np.float32)
        yield np.rint(pixels + noise).clip(0, 255).astype(np.uint8)


def flicker(frames):
    """The mean change from frame to frame of the blocks' means."""
    rows, columns = (n // BLOCK for n in frames[0].shape[:2])
    cut = np.array(frames, np.float32)[:, : rows * BLOCK, : columns * BLOCK]
    blocks = cut.reshape(len(frames), rows, BLOCK, columns, BLOCK, 3).mean(axis=(2, 4, 5))
    return float(np.abs(np.diff(blocks, axis=0)).mean())


def main():
    for path in sys.argv[1:]:
        photo = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        photo = cv2.resize(photo, None, None, *[720 / len(photo)] * 2, cv2.INTER_AREA)
        left, top, right, bottom = np.clip(facelight.analyze(photo).faces[0].box, 0, None)
        face, ratios = np.s_[top:bottom, left:right], []
        for sigma in (2, 6):
            stream, frames = facelight.Stream(), list(noisy(photo, FRAMES, sigma))
            relit = [np.asarray(stream.relight(frame))[face] for frame in frames]
            ratios.append(flicker(relit) / flicker([frame[face] for frame in frames]))
        print(f"{path}: {ratios[0]:.2f} and {ratios[1]:.2f} times the input's (target {TARGET})")


if __name__ == "__main__":
    main()
