"""A rendered set on disk: what the stage writes and training reads.

SET/set.json                      the version, and the settings that made it
SET/{train,val,test}/NAME.npz     one scene each
"""

import io
import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from facelight.arrays import Floats
from facelight.errors import ReadError
from facelight.lighting.checks import check_unchanged
from facelight.lighting.light import Light
from facelight.media.files import make_folder, reading, write_atomically

SET_VERSION = 1
SPLITS = ("train", "val", "test")
WIDTH_CM = 42.0  # of a scene, at the head: the engines' crop and a margin


@dataclass(frozen=True)
class SetSettings:
    """Everything that decides what a scene of a given name looks like."""

    size: int
    samples: int
    lights: int
    sampling: str
    seed: int
    test: tuple[str, ...]
    skins: int = 0

    def claim(self, folder: Path) -> None:
        """Start a set in `folder`, or check that the one there was made the same way."""
        if (folder / "set.json").exists():
            check_unchanged(asdict(self.of(folder)), asdict(self), f"{folder} was rendered")
        for split in SPLITS:
            make_folder(folder / split)
        text = json.dumps({"version": SET_VERSION, **asdict(self)}, indent=2)
        write_atomically(folder / "set.json", f"{text}\n".encode())

    @classmethod
    def of(cls, folder: Path) -> Self:
        path = folder / "set.json"
        try:
            with reading(path):
                stored = json.loads(path.read_bytes())
            if (version := stored.pop("version")) != SET_VERSION:
                raise ReadError(f"{folder} is a set of version {version}; this reads {SET_VERSION}")
            return cls(**{**stored, "test": tuple(stored["test"])})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ReadError(f"{path} is damaged") from error


class Scene:
    """One posed person. Pictures are (S, S, C), linear, and premultiplied by the matte.

    lights: white and of intensity 1. The first is the default `Light()`, and the next
    `paper_lights` lie in the paper's volume.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        table = self["lights"].tolist()
        self.lights = [Light(a, e, size=size, distance=metres) for a, e, size, metres in table]
        self.paper_lights = int(self["paper_lights"])

    def __getitem__(self, name: str) -> Floats:
        """`sky`, `normals`, `depth` (cm), `matte`, `face`, `light_N` or `highlight_N`."""
        try:
            with reading(self.path), self.path.open("rb") as file, np.load(file) as stored:
                return stored[name].astype(np.float32)
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise ReadError(f"{self.path} is damaged; delete it and render again") from error


def save_scene(
    path: Path, lights: list[Light], paper_lights: int, pictures: dict[str, Floats]
) -> None:
    table = [(light.azimuth, light.elevation, light.size, light.distance) for light in lights]
    arrays = {name: picture.clip(-6e4, 6e4).astype("e") for name, picture in pictures.items()}
    data = io.BytesIO()
    np.savez_compressed(data, allow_pickle=False, lights=table, paper_lights=paper_lights, **arrays)
    write_atomically(path, data.getvalue())


def scene_paths(folder: Path, *splits: str) -> list[Path]:
    return sorted(path for split in splits for path in (folder / split).glob("[!.]*.npz"))


def scenes_in(folder: Path, split: str) -> list[Scene]:
    SetSettings.of(folder)
    return [Scene(path) for path in scene_paths(folder, split)]
