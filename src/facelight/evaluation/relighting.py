"""Relight one photo to the light of another, and compare the two."""

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from facelight.arrays import Indices, Pixels
from facelight.engines import EngineChoice, choose_engine
from facelight.errors import FacelightError, NoFaceError, ReadError, SetupError
from facelight.evaluation.cases import Case, read_cases
from facelight.evaluation.metrics import Comparison, load_lpips
from facelight.evaluation.results import WORST_CASES, Example, Results
from facelight.media.photo import Photo, to_codes
from facelight.media.read import read_mask
from facelight.portrait import Portrait, analyze

_UNCHANGED = "unchanged photo"


def evaluate_relighting(
    data: Path, engine: EngineChoice, report: Callable[[FacelightError], None]
) -> Results:
    choose_engine(**engine)
    name, cases = read_cases(data, report)
    metrics: dict[str, Callable[[Comparison], float]] = {
        "mse": lambda pair: pair.mse,
        "dssim": lambda pair: pair.dssim,
    }
    notes = []
    try:
        metrics["lpips"] = load_lpips()
    except SetupError as error:
        notes.append(f"LPIPS is left out: {error}.")

    scores, worst = defaultdict(list), list[tuple[float, Example]]()
    for source, own in groupby(cases, lambda case: case.source):
        try:
            portrait = analyze(source.photo(), **engine)
        except FacelightError as error:
            report(
                NoFaceError(f"no face found in {source.path}")
                if isinstance(error, NoFaceError)
                else error
            )
            continue
        for case in own:
            try:
                relit, unchanged = _compare(portrait, case)
            except FacelightError as error:
                report(error)
                continue
            for row, pair in ((case.task, relit), (f"{case.task}, {_UNCHANGED}", unchanged)):
                scores[row].append([metric(pair) for metric in metrics.values()])
            worst.append((relit.mse, _example(case, relit, unchanged)))
            worst = sorted(worst, key=lambda entry: -entry[0])[:WORST_CASES]
    if not scores:
        raise ReadError(f"no pair in {data} could be scored")
    rows = {
        row: {"pairs": len(values), **dict(zip(metrics, np.mean(values, 0).tolist(), strict=True))}
        for row, values in scores.items()
    }
    plots = [(f"{metric.upper()}: lower is better", list(rows), [metric]) for metric in metrics]
    return Results(
        f"Relighting on {name}", rows, 4, plots, [example for _, example in worst], notes
    )


def _compare(portrait: Portrait, case: Case) -> tuple[Comparison, Comparison]:
    """The relit photo, and the unchanged one, each against the truth."""
    truth = case.target.photo()
    if truth.size != portrait.photo.size:
        raise ReadError(f"{case.target.path} is not the size of {case.source.path}")
    mask = read_mask(case.mask, truth.size) > 0 if case.mask else _faces(portrait)
    relit, unchanged = (
        Comparison(_srgb(p), _srgb(truth), mask)
        for p in (portrait.relight(case.look), portrait.photo)
    )
    return relit, unchanged


def _srgb(photo: Photo) -> Pixels:
    return photo.space.to_srgb(to_codes(photo.pixels))


def _faces(portrait: Portrait) -> Indices:
    mask = np.zeros(portrait.photo.size[::-1], np.uint8)
    for face in portrait.faces:
        cv2.fillConvexPoly(mask, cv2.convexHull(face.landmarks[:, :2].astype(np.int32)), 1)
    return mask > 0


def _example(case: Case, relit: Comparison, unchanged: Comparison) -> Example:
    pictures = {"source": unchanged.result, "result": relit.result, "truth": relit.truth}
    return Example(
        f"{case.source.path.name} to {case.target.path.name}: MSE {relit.mse:.4f}",
        {
            label: np.broadcast_to(x * 255, (*x.shape[:2], 3)).astype(np.uint8)
            for label, x in pictures.items()
        },
    )
