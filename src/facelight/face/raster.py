"""Triangles to pixels."""

import cv2
import numpy as np

from facelight.arrays import Floats, Indices

_SUBPIXEL_BITS = 4


def rasterize(
    points: Floats, triangles: Indices, values: Floats, size: tuple[int, int]
) -> tuple[Floats, Indices]:
    """Interpolate vertex values over a mesh, with nearer triangles hiding farther ones.

    points: (N, 3): column, row, and depth toward the camera. triangles: (T, 3). values: (N, C).
    Returns (rows, columns, C), 0 off the mesh, and where the mesh is.
    """
    corners = np.concatenate([points[triangles, :2], np.ones((len(triangles), 3, 1))], axis=2)
    has_area = np.flatnonzero(np.abs(np.linalg.det(corners)) > 1e-2)
    order = has_area[np.argsort(points[triangles[has_area], 2].sum(axis=1))]
    corners, at_corners = corners[order], values[triangles[order]]

    nearest = np.zeros(size[::-1], np.int32)
    outlines = np.rint(corners[..., :2] * 2**_SUBPIXEL_BITS).astype(np.int32)
    for number, outline in enumerate(outlines, start=1):
        cv2.fillConvexPoly(nearest, outline, number, cv2.LINE_8, _SUBPIXEL_BITS)

    covered = nearest > 0
    rows, columns = np.nonzero(covered)
    planes = np.linalg.solve(corners, at_corners)
    # A sliver's pixels may lie outside it, where its plane runs far past its corners' values.
    limits = np.stack([at_corners.min(axis=1), at_corners.max(axis=1)], axis=1)
    table = np.concatenate([planes, limits], axis=1).astype(np.float32).transpose(1, 2, 0)
    across, down, offset, low, high = table.take(nearest[covered] - 1, axis=2)
    inside = across * columns.astype(np.float32) + down * rows.astype(np.float32) + offset
    image = np.zeros((*nearest.shape, values.shape[1]), np.float32)
    image[rows, columns] = np.minimum(np.maximum(inside, low), high).T
    return image, covered
