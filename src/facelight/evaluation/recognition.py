"""Recognition rates by subset, with one frontally lit gallery photo a person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facelight.arrays import Floats, Pixels
from facelight.errors import FacelightError, ReadError
from facelight.evaluation.datasets import Shot, Sitting, read_dataset
from facelight.evaluation.results import WORST_CASES, Example, Results
from facelight.lighting.checks import check_names
from facelight.media.frames import Pyramid
from facelight.recognition.crops import LAYOUTS, Alignment, Crop, given_crop
from facelight.recognition.filters import FILTERS
from facelight.recognition.match import SUBSPACE, Matcher
from facelight.recognition.normalize import DEFAULT_METHOD, Normalized
from facelight.threads import in_parallel

MATCHERS = {
    **{
        name + "-outliers" * dropped: Matcher(name, dropped)
        for name in ("none", "uniform", "frontal")
        for dropped in (False, True)
    },
    SUBSPACE: Matcher(SUBSPACE),
    **{name: Matcher(name) for name in FILTERS},
}

_LARGEST_CROP = 256  # pixels; a larger picture is a whole frame


@dataclass(frozen=True, eq=False)
class _Face:
    person: str
    shot: Shot
    stored: Crop

    @property
    def crop(self) -> Crop:
        """A copy, so that thousands of faces do not each keep their linear pixels."""
        return replace(self.stored)


def evaluate_recognition(
    data: Path, methods: Sequence[str] | None, report: Callable[[FacelightError], None]
) -> Results:
    methods = list(dict.fromkeys(methods or MATCHERS))
    check_names(methods, MATCHERS, "method")
    name, sittings = read_dataset(data)
    shown = DEFAULT_METHOD if DEFAULT_METHOD in methods else methods[0]
    rows, plots, worst = {}, [], []
    for condition in sorted({sitting.condition for sitting in sittings}):
        chosen = [s for s in sittings if s.condition == condition and s.for_recognition]
        faces = _of_one_size([face for s in chosen for face in _faces(s, report)], report)
        gallery = [face for face in faces if face.shot.is_frontal]
        enrolled = {face.person for face in gallery}
        probes = [face for face in faces if not face.shot.is_frontal and face.person in enrolled]
        if len(enrolled) < 2 or not probes:
            raise ReadError(f"{data} needs frontal photos of two people or more, and other flashes")
        subsets = np.array([face.shot.subset for face in probes])
        columns = {f"subset_{k}": subsets == k for k in np.unique(subsets)} | {"all": subsets > 0}
        is_own = np.array([[one.person == other.person for other in gallery] for one in probes])
        labels = [", ".join(filter(None, (condition, method))) for method in methods]
        for label, method in zip(labels, methods, strict=True):
            scores = _scores(MATCHERS[method], probes, gallery)
            is_right = is_own[np.arange(len(probes)), scores.argmax(axis=1)]
            rows[label] = {name: 100 * float(is_right[at].mean()) for name, at in columns.items()}
            if method == shown:
                margins = np.where(is_own, scores, -2).max(1) - np.where(is_own, -2, scores).max(1)
                for i in np.argsort(margins)[:WORST_CASES]:
                    rival = gallery[np.where(is_own[i], -2, scores[i]).argmax()]
                    worst.append(
                        _example(method, probes[i], gallery[is_own[i].argmax()], rival, margins[i])
                    )
        plots.append((f"Percent recognised {condition}".strip(), labels, list(columns)[:-1]))
    return Results(f"Recognition on {name}, in percent", rows, 1, plots, worst)


def _faces(sitting: Sitting, report: Callable[[FacelightError], None]) -> list[_Face]:
    """Whole frames are all cut where the frontally lit one has its face; the rest may be black."""
    front = next((shot for shot in sitting.shots if shot.is_frontal), None)
    alignment, faces = None, []
    try:
        if front is None:
            raise ReadError(f"{sitting.name} has no frontally lit photo")
        if max((first := front.photo()).size) > _LARGEST_CROP:
            alignment = Alignment.found(Pyramid.of(first), LAYOUTS["tight"], None, str(front.path))
    except FacelightError as error:
        report(error)
        return []
    for shot in sitting.shots:
        try:
            photo, name = shot.photo(), str(shot.path)
            if photo.size != first.size:
                raise ReadError(f"{name} is not the size of {front.path.name}")
            crop = alignment.crop(Pyramid.of(photo)) if alignment else given_crop(photo, None, name)
            faces.append(_Face(sitting.person, shot, crop))
        except FacelightError as error:
            report(error)
    return faces


def _of_one_size(faces: list[_Face], report: Callable[[FacelightError], None]) -> list[_Face]:
    sizes = [face.stored.size for face in faces]
    usual = max(set(sizes), key=sizes.count, default=(0, 0))
    for person in sorted({face.person for face in faces if face.stored.size != usual}):
        report(ReadError(f"the crops of {person} are not {usual[0]} x {usual[1]} like the others"))
    return [face for face in faces if face.stored.size == usual]


def _scores(matcher: Matcher, probes: list[_Face], gallery: list[_Face]) -> Floats:
    like = gallery[0].stored
    asked = in_parallel(lambda face: matcher.template(face.crop, like.size, enrol=False), probes)
    known = in_parallel(lambda face: matcher.template(face.crop, like.size, enrol=True), gallery)
    return np.array(list(matcher.scores(asked, known, like.layout, like.size)))


def _example(method: str, probe: _Face, own: _Face, rival: _Face, margin: float) -> Example:
    shown = MATCHERS[method].method.replace(SUBSPACE, "uniform")
    pictures: dict[str, Pixels] = {}
    for label, face in (("probe", probe), (f"{own.person} (right)", own), (rival.person, rival)):
        pictures |= {
            label: face.crop.srgb,
            f"{label}, {shown}": Normalized.of(face.crop, shown).pixels,
        }
    verdict = f"{'taken for' if margin < 0 else 'nearly taken for'} {rival.person}"
    return Example(f"{probe.shot.path.name}: {verdict} by {method}, margin {margin:.3f}", pictures)
