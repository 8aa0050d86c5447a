"""Face data sets, as their publishers lay them out."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facelight.arrays import Pixels
from facelight.errors import ReadError
from facelight.lighting.light import Light
from facelight.media.color import linear_to_srgb
from facelight.media.formats import photos_in
from facelight.media.photo import Photo
from facelight.media.read import read

STROBE_SIZE = 3.0  # degrees

_SUBSET_EDGES = (12.5, 27.0, 55.0, 78.0)  # degrees off the camera's axis; subset 5 lies beyond
_PIE_SUBSETS = {  # Qing et al., section 3
    1: (6, 7, 8, 9, 11, 12, 20),
    2: (5, 10, 13, 14, 19, 21),
    3: (4, 15, 18, 22),
    4: (2, 3, 16, 17),
}
_PIE_AMBIENT = {"illum": "ambient off", "lights": "ambient on"}
_PIE_FRONTAL, _MULTI_PIE_FRONTAL = 11, 7


@dataclass(frozen=True)
class Shot:
    """light: None where the data set's names do not give it. is_linear: so are its values."""

    path: Path
    subset: int
    is_frontal: bool = False
    light: Light | None = None
    is_linear: bool = False

    def photo(self) -> Photo:
        photo = read(self.path)
        if not self.is_linear:
            return photo
        white = np.iinfo(photo.pixels.dtype).max
        table: Pixels = np.rint(linear_to_srgb(np.arange(white + 1) / white) * white)
        return replace(photo, pixels=table.astype(photo.pixels.dtype)[photo.pixels])


@dataclass(frozen=True)
class Sitting:
    """One person, who holds still while each flash fires.

    condition: sittings are matched only within one. for_recognition: the pose is frontal.
    """

    person: str
    name: str
    condition: str
    for_recognition: bool
    shots: tuple[Shot, ...] = ()


def read_dataset(folder: Path) -> tuple[str, list[Sitting]]:
    """The data set's name, known by the names of its files, and its sittings."""
    paths = photos_in(folder)
    for name, parse in _READERS.items():
        shots = defaultdict(list)
        for sitting, shot in filter(None, map(parse, paths)):
            shots[sitting].append(shot)
        if shots:
            return name, [
                replace(sitting, shots=_with_frontal(own)) for sitting, own in shots.items()
            ]
    raise ReadError(f"{folder} has no files named as those of {', '.join(_READERS)} are")


def off_axis(light: Light) -> float:
    return float(np.degrees(np.arccos(light.direction[2])))


def _with_frontal(shots: list[Shot]) -> tuple[Shot, ...]:
    """The flash nearest the camera stands in for a frontal one that misfired."""
    angles = {shot: off_axis(shot.light) for shot in shots if shot.light and shot.subset < 3}
    front = min(angles, key=lambda shot: angles[shot], default=None)
    return tuple(replace(shot, is_frontal=True) if shot is front else shot for shot in shots)


def _strobe(path: Path, azimuth: float, elevation: float, is_linear: bool) -> Shot:
    light = Light(azimuth, elevation, size=STROBE_SIZE)
    subset = 1 + int(np.searchsorted(_SUBSET_EDGES, off_axis(light)))
    return Shot(path, subset, light=light, is_linear=is_linear)


def _yale(path: Path) -> tuple[Sitting, Shot] | None:
    """yaleB01_P00A+035E-20.pgm. Ambient frames do not match, and nor do misfires, named .bad."""
    if not (name := re.fullmatch(r"(yaleB\d+)_P(\d+)A([+-]\d+)E([+-]\d+)", path.stem)):
        return None
    person, pose, azimuth, elevation = name.groups()
    # Yale's positive azimuth is the image's left.
    shot = _strobe(path, -int(azimuth), int(elevation), is_linear=True)
    return Sitting(person, f"{person}_P{pose}", "", int(pose) == 0), shot


def _pie(path: Path) -> tuple[Sitting, Shot] | None:
    """04000/illum/27_11.ppm, where 27 is the frontal camera and `lights` has the room lit."""
    folders = path.absolute().parent.parts[-2:]
    person = next((part for part in folders if re.fullmatch(r"04\d{3}", part)), None)
    ambient = next((_PIE_AMBIENT[part] for part in folders if part in _PIE_AMBIENT), None)
    if not (person and ambient and (name := re.fullmatch(r"27_(\d\d)", path.stem))):
        return None
    flash = int(name[1])
    subset = next((subset for subset, flashes in _PIE_SUBSETS.items() if flash in flashes), None)
    sitting = Sitting(person, f"{person} {ambient}", ambient, True)
    return (sitting, Shot(path, subset, flash == _PIE_FRONTAL)) if subset else None


def _multi_pie(path: Path) -> tuple[Sitting, Shot] | None:
    """001_01_01_051_07.png: person, session, recording, the frontal camera, and flash 1 to 13.

    Those flashes stand 15 degrees apart at head height; the pictures say which way they run.
    """
    name = re.fullmatch(r"(\d{3})_(\d\d)_(\d\d)_051_(0[1-9]|1[0-3])", path.stem)
    if not name:
        return None
    person, session, recording, flash = name.groups()
    sitting = Sitting(
        person, f"{person}_{session}_{recording}", f"session {session}", recording == "01"
    )
    return sitting, _strobe(path, 15 * (int(flash) - _MULTI_PIE_FRONTAL), 0, is_linear=False)


MULTI_PIE = "Multi-PIE"
_READERS: dict[str, Callable[[Path], tuple[Sitting, Shot] | None]] = {
    "Extended Yale B": _yale,
    "CMU-PIE": _pie,
    MULTI_PIE: _multi_pie,
}
