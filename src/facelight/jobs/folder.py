"""A task done to every photo of a folder, in a way that can be stopped and finished later."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from facelight.errors import FacelightError, ReadError, SettingError, WriteError
from facelight.jobs.manifest import FILE_NAME, Manifest, digest, manifest_in
from facelight.jobs.tasks import Task
from facelight.jobs.workers import Workers
from facelight.media.files import (
    PARTIAL_NAMES,
    Encoded,
    check_writable,
    make_folder,
    reading,
    write_atomically,
    writing,
)
from facelight.media.formats import (
    CLIP_SUFFIXES,
    SIGNATURE_BYTES,
    SUFFIXES,
    format_to_read,
    photos_in,
    suffix_of,
)

_SPARE = 2  # photos that wait their turn, so that no worker waits for a disk


@dataclass(frozen=True)
class Item:
    source: Path
    outputs: tuple[Path, ...]


@dataclass(frozen=True)
class Outcome:
    """`skipped` is a photo that an earlier run finished."""

    item: Item
    status: Literal["done", "skipped", "failed"]
    problem: str = ""


def plan(source: Path, output: Path, masks: Path | None = None) -> list[Item]:
    """Each photo under its own name in `output`, and with .png added to it in `masks`."""
    if suffix_of(output) in (*SUFFIXES, *CLIP_SUFFIXES) and not output.is_dir():
        raise SettingError(f"{source} is a directory, so the output must be one, and not {output}")
    root, folders = source.resolve(), [path.resolve() for path in (output, masks) if path]
    if len({root, *folders}) <= len(folders):
        raise SettingError("the input and each output need a folder of their own")
    inner = [folder for folder in folders if folder.is_relative_to(root)]
    paths = photos_in(source)
    below = {source / parent for path in paths for parent in path.relative_to(source).parents[:-1]}
    inner += [folder.resolve() for folder in below if (folder / FILE_NAME).exists()]
    items = []
    for path in paths:
        if any(map(path.resolve().is_relative_to, inner)):
            continue
        name = path.relative_to(source)
        as_png = name.with_name(f"{name.name}.png")
        main = output / (name if suffix_of(path) in SUFFIXES else as_png)
        items.append(Item(path, (main, masks / as_png) if masks else (main,)))
    if not items:
        raise ReadError(f"{source} holds no photos outside {output}")
    sources = {os.path.realpath(item.source) for item in items}
    for path in (path for item in items for path in item.outputs):
        if os.path.realpath(path) in sources:
            raise SettingError(f"{path} is both a photo to read and a result to write")
    return items


def run_folder(
    items: Sequence[Item], output: Path, task: Task, workers: Workers, overwrite: bool
) -> Iterator[Outcome]:
    """One outcome for each item, in the order in which they end."""
    make_folder(output)
    with manifest_in(output) as manifest:
        for folder in {path.parent for item in items for path in item.outputs}:
            for partial in folder.glob(PARTIAL_NAMES):
                with writing(partial):
                    partial.unlink()
        yield from _Run(manifest, task, workers, overwrite).outcomes(items)


class _Run:
    def __init__(self, manifest: Manifest, task: Task, workers: Workers, overwrite: bool) -> None:
        self._manifest, self._task, self._workers = manifest, task, workers
        self._settings, self._overwrite = task.digest(), overwrite
        self._running: dict[Future[list[bytes] | str], tuple[Item, str]] = {}

    def outcomes(self, items: Sequence[Item]) -> Iterator[Outcome]:
        # A photo that keeps its own name has the first claim to it.
        claims = {item.outputs[0]: item for item in sorted(items, key=_keeps_its_name)}
        suspects: list[Item] = []
        for item in items:
            if (owner := claims[item.outputs[0]]) is not item:
                problem = f"{item.source} would be written over the result of {owner.source.name}"
                yield Outcome(item, "failed", problem)
            elif ended := self._start(item):
                yield ended
            yield from self._collect(self._workers.count + _SPARE - 1, suspects)
        yield from self._collect(0, suspects)
        # A worker's death takes its neighbours' photos with it, so each gets a try alone.
        for item in suspects:
            guilty: list[Item] = []
            yield from filter(None, [self._start(item)])
            yield from self._collect(0, guilty)
            if guilty:
                problem = f"the process that worked on {item.source} died, perhaps out of memory"
                yield Outcome(item, "failed", problem)

    def _start(self, item: Item) -> Outcome | None:
        """None if it is now being worked on."""
        try:
            with reading(item.source), item.source.open("rb") as file:
                format_to_read(item.source, head := file.read(SIGNATURE_BYTES))
                data = head + file.read()
            source = digest(data)
            done = [self._is_done(path, source) for path in item.outputs]
            if all(done):
                return Outcome(item, "skipped")
        except FacelightError as error:
            return Outcome(item, "failed", str(error))
        call = self._task, Encoded(str(item.source), data), [str(path) for path in item.outputs]
        self._running[self._workers.submit(_attempt, *call)] = item, source
        return None

    def _is_done(self, output: Path, source: str) -> bool:
        """Raises if the file that is there must not be replaced."""
        origins = self._manifest.origins(output) if output.is_file() else []
        if (source, self._settings) in origins:
            return True
        is_stale = any(settings == self._settings for _, settings in origins)
        if origins and not (is_stale or self._overwrite):
            raise WriteError(
                f"{output} was made with other settings; pass --overwrite to replace it"
            )
        if os.path.lexists(output):
            check_writable(output, overwrite=is_stale or self._overwrite)
        return False

    def _collect(self, most_left: int, died: list[Item]) -> Iterator[Outcome]:
        while True:
            timeout = None if len(self._running) > most_left else 0
            if not (ended := wait(self._running, timeout, FIRST_COMPLETED).done):
                return
            for future in ended:
                item, source = self._running.pop(future)
                try:
                    yield self._finish(item, source, future.result())
                except self._workers.deaths:
                    died.append(item)

    def _finish(self, item: Item, source: str, results: list[bytes] | str) -> Outcome:
        if isinstance(results, str):
            return Outcome(item, "failed", results)
        try:
            for path, data in zip(item.outputs, results, strict=True):
                make_folder(path.parent)
                self._manifest.record(path, data, source, self._settings)
                write_atomically(path, data)
        except FacelightError as error:
            return Outcome(item, "failed", str(error))
        return Outcome(item, "done")


def _keeps_its_name(item: Item) -> bool:
    return item.source.name == item.outputs[0].name


def _attempt(task: Task, source: Encoded, outputs: Sequence[str]) -> list[bytes] | str:
    """The results, or what went wrong. No one photo may end the whole job."""
    try:
        return task(source, outputs)
    except FacelightError as error:
        return str(error)
    except Exception as error:
        return f"cannot work on {source.name}: {type(error).__name__}: {error}"
