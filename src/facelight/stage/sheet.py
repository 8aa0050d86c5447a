"""A contact sheet: a look at a set before hours are spent training on it."""

from pathlib import Path

import cv2
import numpy as np

from facelight.media.color import SRGB
from facelight.media.photo import Photo
from facelight.renders import SPLITS, Scene, scene_paths

_MOST_SCENES = 24
_CELL = 128


def write_contact_sheet(folder: Path) -> int:
    """Two scenes a row: sky, the first and last random lights, and normals. Returns the count."""
    paths = scene_paths(folder, *SPLITS)
    strips = []
    for index in np.linspace(0, len(paths) - 1, min(len(paths), _MOST_SCENES)).round():
        scene = Scene(paths[int(index)])
        matte = scene["matte"][..., None]
        names = ("sky", "light_1", f"light_{len(scene.lights) - 1}")
        cells = [SRGB.encode(scene[name] + 0.1 * (1 - matte).clip(0, 1)) for name in names]
        cells.append(cv2.convertScaleAbs((scene["normals"] + 1) * matte, alpha=127.5))
        cells = [cv2.resize(cell, (_CELL, _CELL), interpolation=cv2.INTER_AREA) for cell in cells]
        strips.append(np.hstack(cells))
    if strips:
        strips += [np.zeros_like(strips[0])] * (len(strips) % 2)
        sheet = np.hstack([np.vstack(strips[::2]), np.vstack(strips[1::2])])
        Photo(sheet).save(folder / "contact-sheet.png")
    return len(paths)
