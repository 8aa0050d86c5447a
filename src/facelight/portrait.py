"""The public calls: analyse a photo once, relight it many times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import cv2
import numpy as np

from facelight.arrays import Pixels
from facelight.compose import relit_photo
from facelight.engines import choose_engine
from facelight.engines.match import look_of
from facelight.engines.protocol import Engine
from facelight.face.landmarks import Face, faces_in, pick_faces
from facelight.face.matte import matte_of_mask, refine_matte
from facelight.face.person import read_person
from facelight.face.segment import find_silhouette, silhouette_of_mask
from facelight.lighting.checks import check_names
from facelight.lighting.look import Lights, Look, Settings
from facelight.lighting.presets import DEFAULT_PRESET
from facelight.media.files import PathLike
from facelight.media.frames import Pyramid
from facelight.media.photo import Photo, to_codes
from facelight.media.read import Source, name_of, read, read_mask
from facelight.sitter import Sitter
from facelight.threads import beside, in_parallel
from facelight.views import VIEWS, paint


@dataclass(frozen=True, eq=False, repr=False)
class Portrait:
    """An analysed photo. It never changes, so threads may share it."""

    photo: Photo
    faces: tuple[Sitter, ...]

    def __repr__(self) -> str:
        return f"<Portrait of {len(self.faces)} in {self.photo!r}>"

    def relight(self, lights: Lights = DEFAULT_PRESET, **settings: Unpack[Settings]) -> Photo:
        """The photo under `lights`: a list, a preset's name or a `Look`.

        settings: `ambient`, `keep`, `exposure`, `strength`, `background` and `fill`, as in `Look`.
        """
        look = Look.of(lights, **settings)
        return relit_photo(self.photo, in_parallel(lambda f: f.change(look), self.faces), look)

    def look(self) -> Look:
        """The light of the largest face, to put on other portraits."""
        face = max(self.faces, key=lambda one: one.person.face.height)
        return look_of(face.person, face.reading)

    def layer(self, relit: Photo) -> Photo:
        """The change as a 16-bit layer: in Linear Light mode on the original it gives `relit`."""
        before, after = (to_codes(photo.pixels) for photo in (self.photo, relit))
        half = 0.5 * 65535 / np.iinfo(before.dtype).max
        pixels = cv2.addWeighted(after, half, before, -half, 32768, dtype=cv2.CV_16U)
        return replace(self.photo, pixels=pixels, alpha=None, metadata={})

    def view(self, name: str) -> Photo:
        """A picture of the analysis: `normals`, `depth`, `matte`, `albedo` or `shading`."""
        check_names([name], VIEWS, "view")
        if name == "albedo":
            return replace(self.relight([], ambient=1), metadata={})
        people = [(face.person, face.reading, face.matte) for face in self.faces]
        return Photo(paint(name, people, self.photo.size), was_grey=name in ("depth", "matte"))


def analyze(
    source: Source,
    *,
    engine: str | None = None,
    model: PathLike | None = None,
    device: str = "auto",
    face: int | Sequence[int] | None = None,
    mask: Source | None = None,
) -> Portrait:
    """Find the people in a photo, their shape and their light.

    source: a path, a PIL image or an RGB array.
    engine: `neural`, the default, or `harmonic`. model: a file from `facelight export` instead.
    device: where a network runs: `cpu`, `gpu`, or `auto` for a GPU if ONNX Runtime has one.
    face: which faces to relight, counted from 0 at the left; by default all.
    mask: a matte to use in place of the one found: white, or opaque, on the person.
    """
    read_light = choose_engine(engine, model, device)
    photo = read(source)
    matte = None if mask is None else read_mask(mask, photo.size)
    pyramid = Pyramid.of(photo)
    everyone = faces_in(pyramid, name_of(source))
    numbers = pick_faces(face, everyone)
    sitters = in_parallel(lambda n: _seat(pyramid, everyone, n, matte, read_light), numbers)
    return Portrait(photo, tuple(sitters))


def relight(
    source: Source,
    lights: Lights = DEFAULT_PRESET,
    *,
    engine: str | None = None,
    model: PathLike | None = None,
    device: str = "auto",
    face: int | Sequence[int] | None = None,
    mask: Source | None = None,
    **settings: Unpack[Settings],
) -> Photo:
    """`analyze`, then `Portrait.relight`."""
    look = Look.of(lights, **settings)
    return analyze(source, engine=engine, model=model, device=device, face=face, mask=mask).relight(
        look
    )


def _seat(
    photo: Pyramid, everyone: Sequence[Face], number: int, mask: Pixels | None, engine: Engine
) -> Sitter:
    face = everyone[number]
    if mask is None:
        silhouette = find_silhouette(photo, face, everyone)
        matte = beside(lambda: refine_matte(photo, silhouette, face))
    else:
        silhouette = silhouette_of_mask(mask, face, everyone)
        matte = beside(lambda: matte_of_mask(mask, silhouette))
    person = read_person(photo, face, silhouette)
    return Sitter(number, person, engine(person, photo), matte.result())
