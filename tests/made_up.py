"""Made-up data for tests, and how far apart two pictures are."""

from pathlib import Path

import numpy as np
from PIL import Image

from facelight import Light
from facelight.arrays import blur
from facelight.face.geometry import HEAD_BOX_CM, head_box
from facelight.media.color import linear_to_srgb
from facelight.media.frames import Frame
from facelight.recognition.crops import LAYOUTS, average_shape
from facelight.renders import WIDTH_CM, SetSettings, save_scene


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b)).mean()


def save_crop(path, person, light, size=(84, 96), is_linear=False):
    """The average shape, with a random albedo for each person."""
    noise = blur(np.random.default_rng(person).normal(size=(96, 84)).astype("f"), 1.5)
    normals = average_shape(LAYOUTS["tight"], (84, 96)).normals
    linear = (0.4 * np.exp(noise) * (0.05 + np.maximum(normals @ light.direction, 0))).clip(0, 1)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    codes = np.rint(255 * (linear if is_linear else linear_to_srgb(linear))).astype("u1")
    Image.fromarray(codes).resize(size).save(path, "ppm" if ".pgm" in str(path) else None)


def save_set(folder, portrait, size):
    """A set of one scene, shaded by hand from the portrait's own normals."""
    person = portrait.faces[0].person
    box = head_box(person.head.pose)
    frame = Frame.square(
        np.array([box.left + box.right, box.top + box.bottom]) / 2,
        box.width * WIDTH_CM / HEAD_BOX_CM,
        0,
        size,
    )
    matte = frame.take(person.silhouette.cover, person.silhouette.frame, outside=0)
    albedo, normals, face = (
        frame.take(x, person.head.frame)
        for x in (person.crop, person.head.normals, person.fitted.cover)
    )
    lights = [Light(), Light(-60, distance=1.1), Light(60, distance=1.1)]
    pictures = {"sky": albedo * matte[..., None] / 2, "matte": matte, "face": face}
    pictures |= {"normals": normals, "depth": frame.take(person.head.depth, person.head.frame)}
    for number, light in enumerate(lights):
        pictures[f"light_{number}"] = (
            pictures["sky"] * np.maximum(normals @ light.direction, 0)[..., None]
        )
        pictures[f"highlight_{number}"] = 0 * matte
    SetSettings(size, 1, 2, "paper", 0, ()).claim(folder)
    save_scene(folder / "train" / "one.npz", lights, 2, pictures)
    return folder
