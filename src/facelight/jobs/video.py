"""A clip, relit or normalised from file to file."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from facelight.errors import NoFaceError
from facelight.face.track import Tracker
from facelight.media.clips import Clip, writing_clip
from facelight.media.color import SRGB
from facelight.media.files import PathLike
from facelight.media.frames import Pyramid
from facelight.media.photo import Photo
from facelight.media.pictures import Picture
from facelight.recognition.crops import Alignment, Layout
from facelight.recognition.normalize import Normalized
from facelight.stream import Stream
from facelight.threads import ahead

_GREY = 128  # stands for a crop where there is no face


def relight_clip(
    clip: Clip, output: PathLike, stream: Stream, tagged: bool, progress: Callable[[], object]
) -> tuple[int, int]:
    """Returns how many frames there were, and how many had a face."""

    def followed() -> Iterator[Any]:
        for item in clip:
            if isinstance(item, Picture):
                yield item, stream.follow(Photo(item.rgb), item.seconds)
            else:
                yield item

    def relit(picture: Picture, plan: Any) -> tuple[Picture, bool]:
        if not plan[0]:
            return picture, False
        return picture.showing(stream.finish(Photo(picture.rgb), *plan).pixels), True

    with ahead(followed()) as items:
        results = (relit(*item) if isinstance(item, tuple) else item for item in items)
        return _write(clip, output, clip.first, results, tagged, progress)


def normalize_clip(
    clip: Clip,
    output: PathLike,
    method: str,
    layout: Layout,
    number: int | None,
    progress: Callable[[], object],
) -> tuple[int, int]:
    """A clip of the aligned crop of one face: by default the largest in each frame."""
    tracker, blank = Tracker(), np.full((*layout.size[::-1], 3), _GREY, np.uint8)

    def picture(pixels: Any, like: Picture) -> Picture:
        return Picture.of_rgb(pixels, like.frame.pts, like.frame.time_base, like.frame.duration)

    def cropped(source: Picture) -> tuple[Picture, bool]:
        photo = Pyramid(source.rgb, SRGB)
        seconds = float(source.frame.duration * source.frame.time_base)
        faces = [track.face for track in tracker.follow(photo, seconds) if track.is_seen]
        faces = faces if number is None else faces[number : number + 1]
        if not faces:
            return picture(blank, source), False
        crop = Alignment.of(max(faces, key=lambda face: face.height), layout).crop(photo)
        return picture(Normalized.of(crop, method).pixels, source), True

    results = (cropped(item) if isinstance(item, Picture) else item for item in clip)
    return _write(clip, output, picture(blank, clip.first), results, False, progress)


def _write(
    clip: Clip,
    output: PathLike,
    example: Picture,
    results: Iterable[Any],
    tagged: bool,
    progress: Callable[[], object],
) -> tuple[int, int]:
    """results: packets, and pictures each with whether it had a face."""
    frames = faces = 0
    with writing_clip(output, example, clip.rate, clip, tagged) as writer:
        for item in results:
            if isinstance(item, tuple):
                item, has_face = item
                frames, faces = frames + 1, faces + has_face
                progress()
            writer.write(item)
        if not faces:
            raise NoFaceError(f"no face found in {clip.path}")
    return frames, faces
