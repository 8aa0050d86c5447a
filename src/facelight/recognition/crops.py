"""Aligned face crops, each with the average face's normals laid over it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, spread, unit
from facelight.errors import ReadError
from facelight.face.average import Pose, average_face, fit_average_face
from facelight.face.landmarks import Face, faces_in, pick_faces
from facelight.lighting.checks import check_names
from facelight.lighting.harmonics import harmonic_basis
from facelight.media.color import ColorSpace
from facelight.media.frames import Frame, Pyramid
from facelight.media.photo import Photo, to_codes

_CROP_SIDES = (16, 1024)
_ANCHORS = ([33, 133], [362, 263], [61, 291, 13])  # the landmarks of each eye, and of the mouth


@dataclass(frozen=True)
class Layout:
    """Where a crop has its face. All but `size` are shares of the crop's width or height."""

    size: tuple[int, int]
    eye_column: float  # of the eye at the left; the other mirrors it
    eye_row: float
    mouth_row: float

    def anchors(self, size: tuple[int, int]) -> Floats:
        """(3, 2): eyes and mouth, in the pixels of a crop of that size."""
        eyes = [(self.eye_column, self.eye_row), (1 - self.eye_column, self.eye_row)]
        return np.array([*eyes, (0.5, self.mouth_row)]) * size - 0.5


LAYOUTS = {
    "tight": Layout((168, 192), 0.21, 0.245, 0.755),  # brows to chin, as Extended Yale B's crops
    "arcface": Layout((112, 112), 0.343, 0.465, 0.828),
}


@dataclass(frozen=True, eq=False)
class Shape:
    """normals: (H, W, 3). skin: (H, W), 1 where the albedo is about constant."""

    normals: Floats
    skin: Floats

    @cached_property
    def basis(self) -> Floats:
        """(H, W, 9): the harmonic images of a face whose albedo is 1."""
        return np.ascontiguousarray(harmonic_basis(self.normals))


@dataclass(frozen=True, eq=False)
class Crop:
    """codes: (H, W, 3), in `space`. fitted: the shape, where landmarks gave one."""

    codes: Pixels
    space: ColorSpace
    layout: Layout
    fitted: Shape | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.codes.shape[1], self.codes.shape[0]

    @cached_property
    def srgb(self) -> Pixels:
        return self.space.to_srgb(self.codes)

    @cached_property
    def linear(self) -> Floats:
        return self.space.to_linear_srgb(self.codes)

    @property
    def shape(self) -> Shape:
        return self.fitted or average_shape(self.layout, self.size)


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where the crop of one face lies in a photo."""

    layout: Layout
    frame: Frame
    shape: Shape

    @classmethod
    def of(cls, face: Face, layout: Layout) -> "Alignment":
        # As complex numbers, the least-squares similarity is one division.
        wanted, seen = (
            p @ (1, 1j) for p in (layout.anchors(layout.size), _anchors(face.landmarks))
        )
        turn = np.vdot(centred := wanted - wanted.mean(), seen) / np.vdot(centred, centred)
        shift = seen.mean() - turn * wanted.mean()
        rows = [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
        frame = Frame(np.array(rows), layout.size)
        fitted = fit_average_face(face, Pose.of(face), frame)
        normals = unit(spread(fitted.shape[..., :3], fitted.cover, 1.5))
        return cls(layout, frame, Shape(normals, fitted.skin))

    @classmethod
    def found(cls, photo: Pyramid, layout: Layout, face: int | None, name: str) -> "Alignment":
        """Of face number `face`, by default the largest."""
        faces = faces_in(photo, name, all_sizes=face is not None)
        chosen = (faces[number] for number in pick_faces(face, faces))
        return cls.of(max(chosen, key=lambda one: one.height), layout)

    def crop(self, photo: Pyramid) -> Crop:
        return Crop(photo.codes(self.frame), photo.space, self.layout, self.shape)


def layout_named(name: str | None, size: tuple[int, int] = (0, 1)) -> Layout:
    """By default `arcface` for a square crop, and otherwise `tight`."""
    if name is None:
        name = "arcface" if size[0] == size[1] else "tight"
    check_names([name], LAYOUTS, "layout")
    return LAYOUTS[name]


def given_crop(photo: Photo, layout: str | None, name: str) -> Crop:
    """A crop that is already aligned. Nothing is detected, so it may be all but black."""
    least, most = _CROP_SIDES
    if not least <= min(photo.size) <= max(photo.size) <= most:
        raise ReadError(
            f"{name} is {photo.size[0]} x {photo.size[1]} pixels; "
            f"an aligned crop has {least} to {most} a side"
        )
    return Crop(to_codes(photo.pixels), photo.space, layout_named(layout, photo.size))


def crop_of(photo: Photo, cropped: bool, layout: str | None, face: int | None, name: str) -> Crop:
    """The photo itself if it is `cropped`, and otherwise the face that is found in it."""
    if cropped:
        return given_crop(photo, layout, name)
    pyramid = Pyramid.of(photo)
    return Alignment.found(pyramid, layout_named(layout), face, name).crop(pyramid)


@lru_cache(maxsize=4)
def average_shape(layout: Layout, size: tuple[int, int]) -> Shape:
    """The average face from the front, with its eyes and mouth where the layout has them."""
    average = average_face()
    on_map = average.cm_to_map(_anchors(average.landmarks) * (1, -1))
    to_crop = cv2.getAffineTransform(on_map.astype("f"), layout.anchors(size).astype("f"))
    normals, skin = (
        cv2.warpAffine(image, to_crop, size) for image in (average.shape[..., :3], average.skin)
    )
    is_head = (normals[..., 2] > 0.2).astype(np.float32)
    return Shape(unit(spread(normals, is_head, 1.5)), skin)


def _anchors(landmarks: Floats) -> Floats:
    return np.array([landmarks[indices, :2].mean(axis=0) for indices in _ANCHORS])
