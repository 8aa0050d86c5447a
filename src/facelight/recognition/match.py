"""Similarity between faces, as matrix products over blocks of a bounded size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facelight.arrays import Floats, Indices, Pixels
from facelight.media.color import SRGB
from facelight.recognition.crops import Crop, Layout, average_shape
from facelight.recognition.normalize import Normalized

SUBSPACE = "subspace"

_BLOCK_VALUES = 2**23  # floats in one side of a product


@dataclass(frozen=True, eq=False)
class Template:
    """What is kept of a face for matching. grey: (D,) uint8. valid: (D,) bool, or all of it."""

    grey: Pixels
    valid: Indices | None


@dataclass(frozen=True)
class Matcher:
    """method: a normaliser, matched by normalised correlation, or `subspace`."""

    method: str
    drop_outliers: bool = False

    def template(self, crop: Crop, size: tuple[int, int], *, enrol: bool) -> Template:
        # Under uniform light a face is its albedo, from which its harmonic images follow.
        method = self.method if self.method != SUBSPACE else "uniform" if enrol else "none"
        face = Normalized.of(crop, method)
        grey = cv2.transform(face.pixels, np.full((1, 3), 1 / 3))
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        valid = None
        if self.drop_outliers:
            valid = cv2.resize(face.outliers.view(np.uint8), size).ravel() == 0
        return Template(grey.ravel(), valid)

    def scores(
        self,
        probes: Sequence[Template],
        gallery: Sequence[Template],
        layout: Layout,
        size: tuple[int, int],
    ) -> Iterator[Floats]:
        """One (G,) row for each probe; higher is more alike."""
        rows = max(_BLOCK_VALUES // (size[0] * size[1]), 9)
        compare: Callable[[Sequence[Template]], Callable[[Sequence[Template]], Floats]]
        columns = rows
        if self.method == SUBSPACE:
            basis = average_shape(layout, size).basis.reshape(-1, 9)
            compare, columns = (lambda block: subspace_cosines(block, basis)), rows // 9
        else:
            compare = masked_correlations if self.drop_outliers else correlations
        for start in range(0, len(probes), rows):
            against = compare(probes[start : start + rows])
            blocks = (gallery[at : at + columns] for at in range(0, len(gallery), columns))
            yield from np.hstack([against(block) for block in blocks])


def correlations(probes: Sequence[Template]) -> Callable[[Sequence[Template]], Floats]:
    """A function from G templates to (P, G) normalised correlations."""
    left = _unit_rows(_centred(probes))
    return lambda gallery: left @ _unit_rows(_centred(gallery)).T


def masked_correlations(probes: Sequence[Template]) -> Callable[[Sequence[Template]], Floats]:
    """The same over the pixels that are outliers in neither image of a pair."""

    def masked(templates: Sequence[Template]) -> tuple[Floats, Floats, Floats]:
        valid = np.array([template.valid for template in templates], np.float32)
        values = _centred(templates) * valid
        return valid, values, values * values

    p_valid, p, p_squared = masked(probes)

    def against(gallery: Sequence[Template]) -> Floats:
        g_valid, g, g_squared = (matrix.T for matrix in masked(gallery))
        count, p_sum, g_sum = p_valid @ g_valid + 1e-6, p @ g_valid, p_valid @ g
        p_spread = (p_squared @ g_valid - p_sum**2 / count).clip(1, None)
        g_spread = (p_valid @ g_squared - g_sum**2 / count).clip(1, None)
        return (p @ g - p_sum * g_sum / count) / np.sqrt(p_spread * g_spread)

    return against


def subspace_cosines(
    probes: Sequence[Template], basis: Floats
) -> Callable[[Sequence[Template]], Floats]:
    """The same for the angle to each albedo's 9D subspace: 1 - cosine^2 is the squared distance.

    basis: (D, 9), the harmonic images of an albedo of 1.
    """
    left = _unit_rows(SRGB.decode(np.array([probe.grey for probe in probes])))
    products = (basis[:, :, None] * basis[:, None]).reshape(-1, 81).astype(float)

    def against(gallery: Sequence[Template]) -> Floats:
        albedos = SRGB.decode(np.array([template.grey for template in gallery]))
        grams = ((albedos * albedos) @ products).reshape(-1, 9, 9) + 1e-6 * np.eye(9)
        images = (albedos[:, None] * basis.T).reshape(-1, len(basis))
        along = np.linalg.inv(np.linalg.cholesky(grams)) @ (images @ left.T).reshape(
            -1, 9, len(left)
        )
        return np.sqrt((along * along).sum(axis=1)).T

    return against


def _centred(templates: Sequence[Template]) -> Floats:
    values = np.array([template.grey for template in templates]).astype(np.float32)
    values -= values.mean(axis=1, keepdims=True)
    return values


def _unit_rows(values: Floats) -> Floats:
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + np.float32(1e-6)
    return values
