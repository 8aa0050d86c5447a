"""Rendering a set: which scenes it has, and the work of making those that are missing."""

import hashlib
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from tqdm import tqdm

from facelight.arrays import smoothstep
from facelight.errors import NoFaceError, ReadError, SettingError
from facelight.face.geometry import AIM_CM, HEAD_DROP_CM
from facelight.lighting.light import Light
from facelight.renders import WIDTH_CM, SetSettings, save_scene
from facelight.stage import sampling
from facelight.stage.blender import Blender, running
from facelight.stage.people import Model, find_people, is_morphable, load_person
from facelight.stage.skins import Skin
from facelight.threads import usable_cores

_VALIDATION_SHARE = 0.12
_MORPHABLE_WEIGHT = 16  # a morphable model gets this many people's worth of scenes
_ROUGHNESS = (0.35, 0.6)
_FACE_CENTRE = np.array([0, -0.5, 9.0])


@dataclass(frozen=True)
class Sitting:
    """Scenes of one person, rendered after one import."""

    name: str
    model: Path
    scenes: tuple[Path, ...]


def split_of(name: str, settings: SetSettings, is_many: bool) -> str:
    """By name alone, so that more people or more shards never move anyone."""
    if any(fnmatch(name.lower(), f"*{pattern.lower()}*") for pattern in settings.test):
        return "test"
    return "val" if not is_many and _digest(name) % 1000 < 1000 * _VALIDATION_SHARE else "train"


def plan(
    people: Path, out: Path, settings: SetSettings, scenes: int, shard: tuple[int, int]
) -> list[Sitting]:
    """The sittings of shard i of n, counted from 1, whether or not they are done."""
    found, sittings = find_people(people), []
    for pattern in settings.test:
        if not any(
            split_of(name, replace(settings, test=(pattern,)), True) == "test" for name in found
        ):
            raise SettingError(f"no model in {people} matches the test pattern {pattern!r}")
    for name, path in found.items():
        folder = out / split_of(name, settings, is_morphable(path))
        stem = f"{re.sub(r'[^A-Za-z0-9]+', '_', path.stem)[:60]}-{_digest(name) % 16**6:06x}"
        for turn in range(_MORPHABLE_WEIGHT if is_morphable(path) else 1):
            files = tuple(folder / f"{stem}-{turn}-{k}.npz" for k in range(scenes))
            sittings.append(Sitting(name, path, files))
    # Mixed, so that a set that is cut short is still varied.
    sittings.sort(key=lambda sitting: _digest(sitting.scenes[0].name))
    return sittings[shard[0] - 1 :: shard[1]]


def render_set(
    sittings: list[Sitting],
    settings: SetSettings,
    skins: Sequence[Skin],
    command: list[str],
    jobs: int | None,
    passed_over: Callable[[str, Exception], None],
) -> None:
    """Render what is missing. A model that cannot be used is reported, and the rest go on."""
    total = sum(len(sitting.scenes) for sitting in sittings)
    missing = (replace(s, scenes=tuple(p for p in s.scenes if not p.exists())) for s in sittings)
    waiting = [sitting for sitting in missing if sitting.scenes]
    done = total - sum(len(sitting.scenes) for sitting in waiting)
    jobs, stop, queue = min(jobs or usable_cores(), len(waiting)), threading.Event(), iter(waiting)
    if not jobs:
        return

    def work() -> None:
        try:
            with running(command, max(usable_cores() // jobs, 1)) as blender:
                for sitting in queue:
                    sit(blender, sitting)
        except BaseException:
            stop.set()
            raise

    def sit(blender: Blender, sitting: Sitting) -> None:
        if stop.is_set():
            return
        try:
            model = load_person(blender, sitting.model)
        except (NoFaceError, ReadError) as error:
            with bar.external_write_mode():
                passed_over(sitting.name, error)
            bar.total = (bar.total or 0) - len(sitting.scenes)
            return
        for path in sitting.scenes:
            if not stop.is_set():
                _render_scene(blender, model, skins, settings, path)
                bar.update()

    with tqdm(total=total, initial=done, unit="scene") as bar, ThreadPoolExecutor(jobs) as pool:
        try:
            for future in [pool.submit(work) for _ in range(jobs)]:
                future.result()
        finally:
            stop.set()


def _render_scene(
    blender: Blender, model: Model, skins: Sequence[Skin], settings: SetSettings, path: Path
) -> None:
    rng = np.random.default_rng([settings.seed, _digest(path.name)])
    is_wide = settings.sampling == "wide"
    placement = sampling.sample_placement(rng, is_wide)
    lights = [Light(), *sampling.sample_lights(rng, settings.lights, placement, is_wide)]
    skull = HEAD_DROP_CM * placement.head[:, 1] * (1, 1, 0)
    body, props = (
        replace(part, vertices=part.vertices + skull)
        for part in sampling.sample_person(model, placement, rng, is_wide, skins)
    )
    # The face is nearer than the origin, and it is the face that sets a photo's scale.
    camera_cm = 100 * placement.camera_metres
    width_cm = WIDTH_CM * camera_cm / (camera_cm - AIM_CM)
    blender.arrange(body, props, rng.uniform(*_ROUGHNESS) if is_wide else 0.6, camera_cm, width_cm)

    aim, quality = skull + np.array([0, 0, AIM_CM]), (settings.size, settings.samples)
    sky = blender.render(None, aim, *quality, sky=1)
    from_face = np.linalg.norm((sky.points - skull) @ placement.head - _FACE_CENTRE, axis=2)
    pictures = {
        "sky": sky.rgb,
        "matte": sky.matte,
        "normals": sky.normals,
        "depth": sky.points[..., 2],
        "face": smoothstep(7.5, 6, from_face) * sky.matte,
    }
    for number, light in enumerate(lights):
        lit = blender.render(light, aim, *quality)
        pictures |= {f"light_{number}": lit.rgb, f"highlight_{number}": lit.highlight}
    save_scene(path, lights, sampling.paper_count(settings.lights, is_wide), pictures)


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])
