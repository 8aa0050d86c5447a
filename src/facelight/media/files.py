"""Reading and writing whole files, with errors in plain words."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from facelight.errors import ReadError, WriteError

PathLike: TypeAlias = str | os.PathLike[str]

PARTIAL_NAMES = ".facelight-*.part"


@dataclass(frozen=True, eq=False)
class Encoded:
    """A file that is already in memory."""

    name: str
    data: bytes


def name_of_file(file: PathLike | Encoded) -> str:
    return file.name if isinstance(file, Encoded) else os.fspath(file)


@contextmanager
def opened(file: PathLike | Encoded) -> Iterator[BinaryIO]:
    if isinstance(file, Encoded):
        yield io.BytesIO(file.data)
        return
    with reading(file), Path(file).open("rb") as stream:
        yield stream


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn the system's errors about `path` into a `ReadError`."""
    try:
        yield
    except OSError as error:
        raise ReadError(f"cannot read {path}: {_reason(error)}") from error


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn the system's errors about `path` into a `WriteError`."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {path}: {_reason(error)}") from error


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def visible_files(folder: PathLike) -> list[Path]:
    """Every file in or under `folder`, sorted, but for hidden ones and those in hidden folders."""
    with reading(folder):
        entries = sorted(path for path in Path(folder).iterdir() if not path.name.startswith("."))
    files = []
    for path in entries:
        if not path.is_dir():
            files.append(path)
        elif not (path.is_symlink() and Path(folder).resolve().is_relative_to(path.resolve())):
            files += visible_files(path)
    return files


def make_folder(path: PathLike) -> None:
    with writing(path):
        if Path(path).exists() and not Path(path).is_dir():
            raise WriteError(f"cannot write into {path}: it is not a folder")
        Path(path).mkdir(parents=True, exist_ok=True)


def check_writable(path: PathLike, *, overwrite: bool) -> None:
    """Refuse, before any work is done, an output that could not or must not be written."""
    target = Path(path)
    with writing(path):
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise WriteError(f"cannot write {path}: it is {kind}")
        if not overwrite and os.path.lexists(target):
            raise WriteError(f"{path} already exists; pass --overwrite to replace it")
        if not target.parent.is_dir():
            raise WriteError(f"cannot write {path}: there is no folder {target.parent}")
        if not os.access(target.parent, os.W_OK):
            raise WriteError(f"cannot write {path}: permission denied")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well. Permissions are kept."""
    check_writable(path, overwrite=True)
    target = Path(os.path.realpath(path))
    partial = target.with_name(PARTIAL_NAMES.replace("*", secrets.token_hex(6)))
    with writing(path):
        try:
            with partial.open("x+b") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: PathLike, data: bytes) -> None:
    """Afterwards `path` holds all of `data`, or what it held before."""
    with replacing(path) as file:
        file.write(data)
