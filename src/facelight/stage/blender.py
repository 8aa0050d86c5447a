"""Blender as a separate process, so that its Python and its licence stay its own."""

import json
import os
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR

from facelight.arrays import Floats, Indices, dot
from facelight.errors import ReadError, SetupError
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE

_WORKER = Path(__file__).with_name("worker.py")
_REPLY = "facelight reply: "
_METRES = 0.01  # a centimetre


@dataclass(frozen=True, eq=False)
class Props:
    """Extra geometry. vertices: (N, 3) in cm. quads: (Q, 4). tints: (N, 3), linear albedo."""

    vertices: Floats
    quads: Indices
    tints: Floats

    @classmethod
    def none(cls) -> "Props":
        return cls(np.zeros((0, 3)), np.zeros((0, 4), int), np.zeros((0, 3)))

    def __add__(self, other: "Props") -> "Props":
        return Props(
            np.vstack([self.vertices, other.vertices]),
            np.vstack([self.quads, other.quads + len(self.vertices)]),
            np.vstack([self.tints, other.tints]),
        )


@dataclass(frozen=True, eq=False)
class Render:
    """Linear light, premultiplied by the matte. points: (S, S, 3) in cm; highlight: (S, S)."""

    rgb: Floats
    matte: Floats
    normals: Floats
    points: Floats
    highlight: Floats


def find_blender(given: str | None) -> list[str]:
    """The command that starts the worker, in Blender itself or in a Python that has `bpy`."""
    name = given or os.environ.get("FACELIGHT_BLENDER") or "blender"
    program = shutil.which(name)
    if program is None:
        raise SetupError(
            f"cannot find {name}; pass --blender with the path of Blender 5, "
            "or of a Python 3.11 that has run: pip install bpy==5.0.1"
        )
    if Path(program).name.lower().startswith("python"):
        return [program, "-I", str(_WORKER)]
    return [program, "--background", "--factory-startup", "--python", str(_WORKER)]


class Blender:
    """scratch: a folder for the files that pass between the two processes."""

    def __init__(self, process: subprocess.Popen[str], scratch: Path) -> None:
        self._process, self.scratch = process, scratch

    def load(self, path: Path, texture: Path | None) -> dict[str, Any]:
        """Returns the model's vertices, shape keys and materials, in Blender's own axes."""
        out = self.scratch / "model.npz"
        image = str(texture.absolute()) if texture else None
        if problem := self._ask("load", path=str(path.absolute()), texture=image, out=str(out)):
            raise ReadError(f"Blender cannot import it: {problem}")
        with np.load(out) as stored:
            return dict(stored)

    def arrange(
        self, body: Props, props: Props, roughness: float, camera_cm: float, width_cm: float
    ) -> None:
        """body: the model's vertices and their tints. The camera sees `width_cm` at the origin."""
        path = self.scratch / "scene.npz"
        np.savez(
            path,
            vertices=(body.vertices * _METRES).astype(np.float32),
            tints=body.tints.astype(np.float32),
            prop_vertices=props.vertices * _METRES,
            prop_quads=props.quads,
            prop_tints=props.tints.astype(np.float32),
        )
        view = {"distance": camera_cm * _METRES, "width": width_cm * _METRES}
        self.require("arrange", arrays=str(path), roughness=roughness, **view)

    def render(
        self, light: Light | None, aim: Floats, size: int, samples: int, sky: float = 0.0
    ) -> Render:
        """A white light of intensity 1 at the point `aim` (cm), and an even sky."""
        lamp = light and {
            "at": (aim * _METRES + light.direction * light.distance).tolist(),
            "radius": light.distance * float(np.sin(np.radians(light.size) / 2)),
            "distance": light.distance,
        }
        out = self.scratch / "render.exr"
        self.require("render", out=str(out), size=size, samples=samples, seed=0, sky=sky, lamp=lamp)
        with OpenEXR.File(str(out), separate_channels=True) as file:
            planes = {
                name.partition(".")[2]: channel.pixels
                for part in file.parts
                for name, channel in part.channels.items()
            }

        def layer(name: str, channels: str) -> Floats:
            return np.dstack([planes[f"{name}.{channel}"] for channel in channels])

        glossy = dot(layer("Glossy Direct", "RGB") * layer("Glossy Color", "RGB"), LUMINANCE)
        return Render(
            layer("Combined", "RGB").clip(0, None),
            planes["Combined.A"],
            layer("Normal", "XYZ"),
            layer("Position", "XYZ") / _METRES,
            glossy,
        )

    def require(self, action: str, **arguments: Any) -> None:
        if problem := self._ask(action, **arguments):
            raise SetupError(f"Blender failed: {problem}")

    def _ask(self, action: str, **arguments: Any) -> str | None:
        """What went wrong, if anything."""
        assert self._process.stdin and self._process.stdout
        said: deque[str] = deque(maxlen=2)
        with suppress(BrokenPipeError):  # its last words, read below, say why
            print(json.dumps({"do": action, **arguments}), file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith(_REPLY):
                return json.loads(line.removeprefix(_REPLY))
            said.append(line.strip())
        raise SetupError(f"Blender stopped: {' '.join(said) or 'it gave no reason'}")


@contextmanager
def running(command: list[str], threads: int) -> Iterator[Blender]:
    with (
        tempfile.TemporaryDirectory(prefix="facelight-") as scratch,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            blender = Blender(process, Path(scratch))
            blender.require("configure", threads=threads)
            yield blender
        finally:
            process.kill()
            with suppress(BrokenPipeError):
                process.communicate()
