"""The photos that the studio has open: a few, each under a name that only its own tab knows."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import replace
from functools import lru_cache, partial

from facelight.portrait import Portrait
from facelight.proof import Proof

MOST_PHOTOS = 6
_MOST_BYTES = 1_500_000_000  # of pixels; the newest photo stays whatever its size
_PROOFS = 4  # for each photo: the picture, its thumbnails, and parts at full size


class Opened:
    """The names are for the browser to save files under."""

    def __init__(self, result_name: str, lights_name: str, portrait: Portrait) -> None:
        self.result_name, self.lights_name, self.portrait = result_name, lights_name, portrait
        self.proof = lru_cache(_PROOFS)(partial(Proof.of, portrait))

    def only(self, faces: list[int] | None) -> Portrait:
        chosen = (face for face in self.portrait.faces if faces is None or face.number in faces)
        return replace(self.portrait, faces=tuple(chosen))


class Shelf:
    def __init__(self) -> None:
        self._opened: OrderedDict[str, Opened] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, opened: Opened) -> str:
        """Its key. The photos that were used longest ago make room."""
        key = secrets.token_urlsafe(16)
        with self._lock:
            self._opened[key] = opened
            while len(self._opened) > 1 and self._is_full():
                self._opened.popitem(last=False)
        return key

    def get(self, key: str) -> Opened | None:
        with self._lock:
            if key in self._opened:
                self._opened.move_to_end(key)
            return self._opened.get(key)

    def remove(self, key: str) -> None:
        with self._lock:
            self._opened.pop(key, None)

    def _is_full(self) -> bool:
        size = sum(opened.portrait.photo.pixels.nbytes for opened in self._opened.values())
        return len(self._opened) > MOST_PHOTOS or size > _MOST_BYTES
