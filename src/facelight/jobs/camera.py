"""A camera, relit as it runs. Only its newest frame is ever worked on, so nothing lags."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Generic, TypeVar

import cv2

from facelight.arrays import Pixels
from facelight.errors import ReadError
from facelight.media.color import to_8_bit
from facelight.media.photo import Photo
from facelight.stream import Stream

_WANTED_SIZE = (1280, 720)

Value = TypeVar("Value")


class Latest(Generic[Value]):
    """A slot for one value. Each reader gets the newest, and misses those that it was slow for."""

    def __init__(self) -> None:
        self._changed, self._values = threading.Condition(), list[Value]()
        self.count, self.is_closed = 0, False

    def put(self, value: Value) -> None:
        with self._changed:
            self._values, self.count = [value], self.count + 1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Value]:
        seen = 0
        while True:
            with self._changed:
                while self.count == seen and not self.is_closed:
                    self._changed.wait(0.5)  # in steps, so that Ctrl-C is heard everywhere
                if self.count == seen:
                    return
                seen, (value,) = self.count, self._values
            yield value


class Camera:
    """source: a camera's number, or a clip that is played at its own speed in place of one."""

    def __init__(self, source: str, stream: Stream) -> None:
        self._source, self._stream = source, stream
        self._frames: Latest[tuple[Pixels, float]] = Latest()
        self.shown = 0

    @property
    def taken(self) -> int:
        return self._frames.count

    def __iter__(self) -> Iterator[Pixels]:
        """Relit frames, (H, W, 3) uint8 RGB, until the source ends."""
        problems: list[Exception] = []

        def capture() -> None:
            frames = _from_device if self._source.isdecimal() else _from_clip
            try:
                with closing(frames(self._source)) as source:
                    for frame in source:
                        if self._frames.is_closed:
                            return
                        self._frames.put(frame)
            except Exception as error:
                problems.append(error)
            finally:
                self._frames.close()

        thread = threading.Thread(target=capture, daemon=True)
        thread.start()
        try:
            for pixels, seconds in self._frames:
                self.shown += 1
                yield to_8_bit(self._stream.relight(Photo(pixels), seconds).pixels)
        finally:
            self._frames.close()
            thread.join(2)
        if problems:
            raise problems[0]


def _from_device(number: str) -> Generator[tuple[Pixels, float]]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    device = cv2.VideoCapture(min(int(number), 999))
    try:
        if not device.isOpened():
            raise ReadError(f"cannot open camera {number}; is it plugged in, free and allowed?")
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw 720p is slow on USB
        device.set(cv2.CAP_PROP_FRAME_WIDTH, _WANTED_SIZE[0])
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, _WANTED_SIZE[1])
        while (taken := device.read())[0]:
            yield cv2.cvtColor(taken[1], cv2.COLOR_BGR2RGB), time.monotonic()
        raise ReadError(f"camera {number} stopped sending pictures")
    finally:
        device.release()


def _from_clip(path: str) -> Generator[tuple[Pixels, float]]:
    from facelight.media.clips import open_clip
    from facelight.media.pictures import Picture

    with open_clip(path) as clip:
        began = time.monotonic() - clip.first.seconds
        for picture in (item for item in clip if isinstance(item, Picture)):
            time.sleep(max(began + picture.seconds - time.monotonic(), 0))
            yield picture.rgb, picture.seconds
