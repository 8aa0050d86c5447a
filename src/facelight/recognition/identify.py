"""Who is in each probe photo, among the people of a gallery."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facelight.errors import FacelightError, ReadError
from facelight.lighting.checks import check_names
from facelight.media.formats import photos_in
from facelight.media.read import read
from facelight.recognition.crops import crop_of, layout_named
from facelight.recognition.match import SUBSPACE, Matcher, Template
from facelight.recognition.normalize import METHODS
from facelight.threads import in_parallel

_TEMPLATE_SIZE = (84, 96)
_PROBES_AT_ONCE = 1024
_SAME_SHAPE = 0.02  # the most that two crops' proportions may differ


@dataclass(frozen=True)
class Match:
    """photo: the gallery photo of this person that is most like the probe."""

    person: str
    photo: Path
    score: float


@dataclass(frozen=True, eq=False)
class _Entry:
    path: Path
    size: tuple[int, int]
    template: Template


class Gallery:
    """A folder with a folder of photos for each person. report: told of each file passed over."""

    def __init__(
        self,
        folder: Path,
        matcher: Matcher,
        cropped: bool,
        layout: str | None,
        report: Callable[[FacelightError], None],
    ) -> None:
        check_names([matcher.method], [*METHODS, SUBSPACE], "method")
        self._matcher, self._cropped, self._report = matcher, cropped, report
        self._layout_name = layout
        layout_named(layout)

        paths = photos_in(folder)
        loose = [path for path in paths if path.parent == folder]
        if len(loose) == len(paths):
            raise ReadError(f"{folder} must hold a folder of photos for each person")
        for path in loose:
            report(ReadError(f"{path} is in no person's folder"))
        entries = self._read([path for path in paths if path.parent != folder], enrol=True)
        if not entries:
            raise ReadError(f"no photo in {folder} could be used")
        ((self._usual, _),) = Counter(entry.size for entry in entries).most_common(1)
        self._entries = self._of_usual_shape(entries)
        names = [entry.path.relative_to(folder).parts[0] for entry in self._entries]
        self._starts = [i for i, name in enumerate(names) if i == 0 or name != names[i - 1]]
        self._people = [names[start] for start in self._starts]
        folders = {path.name for path in folder.glob("[!._]*") if path.is_dir()}
        for name in sorted(folders - set(names)):
            report(ReadError(f"{folder / name} holds no photo that could be used"))

    def identify(self, probes: Sequence[Path], top: int) -> Iterator[tuple[Path, list[Match]]]:
        """The `top` people for each probe, best first."""
        gallery = [entry.template for entry in self._entries]
        layout = layout_named(self._layout_name, self._usual)
        ends = [*self._starts[1:], len(gallery)]
        for at in range(0, len(probes), _PROBES_AT_ONCE):
            entries = self._of_usual_shape(self._read(probes[at : at + _PROBES_AT_ONCE], False))
            rows = self._matcher.scores(
                [e.template for e in entries], gallery, layout, _TEMPLATE_SIZE
            )
            for entry, row in zip(entries, rows, strict=True):
                best, matches = np.maximum.reduceat(row, self._starts), []
                for person in np.argsort(-best, kind="stable")[:top]:
                    photo = self._starts[person] + row[self._starts[person] : ends[person]].argmax()
                    path = self._entries[photo].path
                    matches.append(Match(self._people[person], path, float(best[person])))
                yield entry.path, matches

    def _read(self, paths: Sequence[Path], enrol: bool) -> list[_Entry]:
        def entry(path: Path) -> _Entry | FacelightError:
            try:
                crop = crop_of(read(path), self._cropped, self._layout_name, None, str(path))
            except FacelightError as error:
                return error.with_traceback(None)
            return _Entry(
                path, crop.size, self._matcher.template(crop, _TEMPLATE_SIZE, enrol=enrol)
            )

        results = in_parallel(entry, paths)
        for result in results:
            if isinstance(result, FacelightError):
                self._report(result)
        return [result for result in results if isinstance(result, _Entry)]

    def _of_usual_shape(self, entries: list[_Entry]) -> list[_Entry]:
        kept, (width, height) = [], self._usual
        for entry in entries:
            if abs(entry.size[0] * height / (entry.size[1] * width) - 1) <= _SAME_SHAPE:
                kept.append(entry)
            else:
                self._report(
                    ReadError(
                        f"{entry.path} is {entry.size[0]} x {entry.size[1]} pixels and the "
                        f"gallery's crops are {width} x {height}; all must have one shape"
                    )
                )
        return kept
