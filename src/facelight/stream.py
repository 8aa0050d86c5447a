"""The public call for video: frames relit one after another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from facelight.compose import Change, background_gain, relit_photo
from facelight.engines import choose_engine
from facelight.errors import SettingError
from facelight.face.landmarks import face_numbers
from facelight.face.track import Track, Tracker
from facelight.lighting.look import Lights, Look, Settings
from facelight.lighting.presets import DEFAULT_PRESET
from facelight.media.files import PathLike
from facelight.media.frames import Pyramid
from facelight.media.photo import Photo
from facelight.media.read import Source, read
from facelight.steady import SteadyChange, faded
from facelight.threads import in_parallel

_USUAL_SECONDS = 1 / 30


class Stream:
    """Relights the frames of one clip or camera, in order. It is for one thread at a time.

    The arguments are those of `facelight.relight`. faces: how many the last frame had relit.
    """

    def __init__(
        self,
        lights: Lights = DEFAULT_PRESET,
        *,
        engine: str | None = None,
        model: PathLike | None = None,
        device: str = "auto",
        face: int | Sequence[int] | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        self._look, self._engine = Look.of(lights, **settings), choose_engine(engine, model, device)
        self._chosen = None if face is None else face_numbers(face)
        self._tracker, self._seconds = Tracker(), -_USUAL_SECONDS
        self._people: dict[Track, SteadyChange] = {}
        self.faces = 0

    def relight(self, frame: Source, seconds: float | None = None) -> Photo:
        """The next frame, relit; or as it is, if it shows no face.

        seconds: its time in the clip; by default a thirtieth of a second after the last one's.
        """
        photo = read(frame)
        return self.finish(photo, *self.follow(photo, seconds))

    def follow(self, photo: Photo, seconds: float | None) -> tuple[list[Change], Look]:
        """The first half of `relight`. The second may run beside the next frame's first."""
        if seconds is not None and not np.isfinite(seconds):
            raise SettingError(f"seconds must be a number, got {seconds}")
        now = self._seconds + _USUAL_SECONDS if seconds is None else seconds
        step = now - self._seconds if now > self._seconds else _USUAL_SECONDS
        self._seconds, pyramid, look = now, Pyramid.of(photo), self._look
        tracks = self._tracker.follow(pyramid, step)
        everyone = [track.face for track in tracks]
        if self._chosen is not None:
            # A person keeps the light once they have it, wherever they walk.
            free = len(self._chosen) > sum(track in self._people for track in tracks)
            tracks = [
                track
                for number, track in enumerate(tracks)
                if track in self._people or (free and number in self._chosen)
            ]
        self._people = {t: self._people.get(t) or SteadyChange(self._engine, look) for t in tracks}
        self.faces = len(tracks)
        most = max((track.presence for track in tracks), default=0)
        shown = replace(look, strength=look.strength * most)

        def change(track: Track) -> Change:
            whole = self._people[track].next(pyramid, track.face, everyone, step, track.is_seen)
            return faded(whole, track.presence, background_gain(look), background_gain(shown))

        return in_parallel(change, tracks), shown

    @staticmethod
    def finish(photo: Photo, changes: Sequence[Change], look: Look) -> Photo:
        return relit_photo(photo, changes, look) if changes else photo
