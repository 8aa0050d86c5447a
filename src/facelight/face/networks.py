"""Google's face models, run by LiteRT."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import cv2

from facelight.arrays import Floats, Pixels
from facelight.threads import free_cores

_MOST_THREADS = 2  # these models are too small for more
_LOADING = threading.Lock()


class Network:
    """One model that takes a square RGB picture. It loads on first use, once for each busy thread.

    black: the input value for code 0, where 255 is 1.
    """

    def __init__(self, name: str, size: int, black: float = 0.0) -> None:
        self.name, self.size, self._black = name, size, black
        self._idle: dict[int, list[tuple[Any, int, list[int]]]] = {}
        if hasattr(os, "register_at_fork"):
            # A forked child would wait for ever on an interpreter's threads, which it lacks.
            os.register_at_fork(before=self._idle.clear)

    def __call__(self, srgb: Pixels) -> list[Floats]:
        """(size, size, 3) uint8 -> the model's outputs, without their batch axis."""
        scaled = cv2.addWeighted(
            srgb, (1 - self._black) / 255, srgb, 0, self._black, None, cv2.CV_32F
        )
        threads = min(free_cores(), _MOST_THREADS)
        idle = self._idle.setdefault(threads, [])
        try:
            loaded = idle.pop()
        except IndexError:
            loaded = self._load(threads)
        interpreter, source, results = loaded
        interpreter.set_tensor(source, scaled[None])
        interpreter.invoke()
        outputs = [interpreter.get_tensor(result)[0] for result in results]
        idle.append(loaded)
        return outputs

    def _load(self, threads: int) -> tuple[Any, int, list[int]]:
        from ai_edge_litert.interpreter import Interpreter

        model = files("facelight.face").joinpath("models", f"{self.name}.tflite").read_bytes()
        with _LOADING, _without_native_log():
            interpreter = Interpreter(model_content=model, num_threads=threads)
            interpreter.allocate_tensors()
        results = [output["index"] for output in interpreter.get_output_details()]
        return interpreter, interpreter.get_input_details()[0]["index"], results


@contextmanager
def _without_native_log() -> Iterator[None]:
    """LiteRT announces its CPU delegate on standard error, and has no setting to stop that."""
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)
