"""The record, in an output folder, of what was made there, from what, and how."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from facelight.errors import WriteError
from facelight.media.files import reading

FILE_NAME = ".facelight-manifest.sqlite"
MANIFEST_VERSION = 1


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Manifest:
    """An output is known by its content, and is recorded just before it gets its name. So after a
    kill at any moment, a file that is there is in the record, and one that was edited is not.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._folder = database, folder

    def origins(self, output: Path) -> list[tuple[str, str]]:
        """The digests of the sources and settings that are known to give this file as it is."""
        with reading(output), output.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        query = "SELECT source, settings FROM outputs WHERE name = ? AND content = ?"
        return self._database.execute(query, (self._name(output), content)).fetchall()

    def record(self, output: Path, data: bytes, source: str, settings: str) -> None:
        row = self._name(output), digest(data), source, settings
        self._database.execute("INSERT OR IGNORE INTO outputs VALUES (?, ?, ?, ?)", row)

    def _name(self, output: Path) -> bytes:
        return os.fsencode(Path(os.path.relpath(output, self._folder)).as_posix())


@contextmanager
def manifest_in(folder: Path) -> Iterator[Manifest]:
    """It is locked for as long as it is open, so two runs never share a folder."""
    path = folder / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > MANIFEST_VERSION:
                raise WriteError(f"{path} has version {version}; this reads {MANIFEST_VERSION}")
            database.executescript(
                "PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS outputs (name, content, source, settings,"
                " PRIMARY KEY (name, content, source, settings)) WITHOUT ROWID;"
                f"PRAGMA user_version = {MANIFEST_VERSION}"
            )
            yield Manifest(database, folder)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise WriteError(f"another facelight is writing into {folder}") from error
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise WriteError(f"{path} is damaged; delete it, and pass --overwrite") from error
        raise WriteError(f"cannot write {path}: {error}") from error
