"""Faces followed from frame to frame."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from facelight.arrays import Floats, smoothstep
from facelight.face.landmarks import Face, find_faces, fit_landmarks, is_same
from facelight.media.color import to_8_bit
from facelight.media.frames import Frame, Pyramid

_SEARCH_SECONDS = (0.1, 1.0)  # between searches: while nobody is followed, and otherwise
_THOROUGH_SECONDS = 2.0  # between searches for faces that fill the frame or lie on their side
_FADE_SECONDS = 0.3
_LEAST_SCORE = 0.5
_MOST_MISSED = 4  # searches; landmarks can cling to a spot that the face has left
_JITTER = (0.002, 0.012)  # face heights: a move that is noise, and one that is surely real
_SLOWEST = 0.08  # the share of even the smallest move that is followed in each frame
_THUMBNAIL = (32, 18)
_CUT = 22.0  # mean change of a thumbnail, in code values


@dataclass(eq=False)
class Track:
    """presence: from 0 to 1, fading in once the face is found and out once it is lost."""

    face: Face
    presence: float
    is_seen: bool = True
    missed: int = 0


@dataclass(eq=False)
class Tracker:
    tracks: list[Track] = field(default_factory=list)
    _thumbnail: Floats | None = None
    _size: tuple[int, int] = (0, 0)
    _since_search: float = 0.0
    _since_thorough: float = 0.0

    def follow(self, photo: Pyramid, seconds: float) -> list[Track]:
        """The faces in a frame that comes that long after the last, from left to right."""
        is_cut = self._is_cut(photo)
        if is_cut:
            self.tracks = []
        was_seen = sum(track.is_seen for track in self.tracks)
        for track in self.tracks:
            if track.is_seen:
                _refit(track, photo)
        seen = sum(track.is_seen for track in self.tracks)
        self._since_search += seconds
        self._since_thorough += seconds
        if is_cut or seen < was_seen or self._since_search >= _SEARCH_SECONDS[seen > 0]:
            self._search(photo, is_cut)
        for track in self.tracks:
            step = seconds / _FADE_SECONDS
            track.presence = (
                min(track.presence + step, 1) if track.is_seen else track.presence - step
            )
        self.tracks = [track for track in self.tracks if track.is_seen or track.presence > 1e-6]
        return sorted(self.tracks, key=lambda track: track.face.centre[0])

    def _is_cut(self, photo: Pyramid) -> bool:
        view = Frame.over(photo.box, (4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1]))
        small = cv2.resize(to_8_bit(photo.codes(view)), _THUMBNAIL, interpolation=cv2.INTER_AREA)
        before, self._thumbnail = self._thumbnail, small
        size, self._size = self._size, (photo.box.width, photo.box.height)
        return before is None or size != self._size or cv2.absdiff(before, small).mean() > _CUT

    def _search(self, photo: Pyramid, is_cut: bool) -> None:
        is_thorough = is_cut or self._since_thorough >= _THOROUGH_SECONDS
        self._since_search, self._since_thorough = 0, self._since_thorough * (not is_thorough)
        found = find_faces(photo, thorough=is_thorough)
        for track in self.tracks:
            again = next((face for face in found if is_same(face, track.face)), None)
            found = [face for face in found if face is not again]
            track.missed = 0 if again else track.missed + is_thorough
            if again and not track.is_seen:
                track.face, track.is_seen = again, True
            track.is_seen &= track.missed < _MOST_MISSED
        self.tracks += [Track(face, float(is_cut)) for face in found]
        # Two faces that cross can leave both tracks on one of them.
        self.tracks = [
            track
            for number, track in enumerate(self.tracks)
            if not any(is_same(track.face, other.face) for other in self.tracks[:number])
        ]


def _refit(track: Track, photo: Pyramid) -> None:
    old = track.face
    new = fit_landmarks(photo, old.centre, old.height, old.roll)
    if np.linalg.norm(new.centre - old.centre) > 0.1 * old.height:
        new = fit_landmarks(photo, new.centre, new.height, new.roll)
    if new.score < _LEAST_SCORE or not new.shows_in(photo.box):
        track.is_seen = False
        return
    # Small moves are mostly noise and are followed slowly; large ones at once, so nothing trails.
    moves = new.landmarks - old.landmarks
    distances = np.linalg.norm(moves[:, :2], axis=1) / old.height
    share = smoothstep(*_JITTER, np.maximum(distances / 2, distances.mean()))
    track.face = Face(old.landmarks + moves * np.maximum(share, _SLOWEST)[:, None], new.score)
