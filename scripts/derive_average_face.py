"""Derive `src/facelight/face/average_face.npz` from the ICT Face Model Light (see NOTICE).

    python scripts/derive_average_face.py ICT_FOLDER

The folder holds `generic_neutral_mesh.obj` and `landmarks_68.json`. The mean head is drawn from
the front, the landmark model is run on the drawing, and its landmarks are stored with the
head's depth and normals.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from facelight.arrays import blur, mix, unit
from facelight.face.landmarks import find_faces
from facelight.face.raster import rasterize
from facelight.media.color import SRGB
from facelight.media.frames import Pyramid

OUTPUT = Path(__file__).parent.parent / "src" / "facelight" / "face" / "average_face.npz"
DRAWN, SIDE_CM = 1280, 32.0  # the drawing, centred on the model's origin
STORED, STORED_CM = 160, 20.0  # the stored maps, cut from its middle
PER_CM = DRAWN / SIDE_CM
VERTEX_SPACING_CM = 0.9
EYEBALL = (0.8, 0.75, 0.7)
MATERIALS = {
    "M_Face": (0.55, 0.33, 0.24),
    "M_BackHead": (0.55, 0.33, 0.24),
    "M_ScleraLeft": EYEBALL,
    "M_ScleraRight": EYEBALL,
}
# MediaPipe's landmarks round the face, and the 68-point scheme's parts.
OVAL = [
    *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
]
BROWS, EYES = (np.s_[17:22], np.s_[22:27]), (np.s_[36:42], np.s_[42:48])
LIPS, NOSTRILS = np.s_[48:60], np.s_[31:36]


def read_obj(path):
    """Vertices in cm, triangles of skin and eyeballs, and a linear colour for each vertex."""
    vertices, triangles, colors, material = [], [], {}, None
    for kind, *words in filter(None, map(str.split, path.read_text().splitlines())):
        if kind == "v":
            vertices.append([float(word) for word in words])
        elif kind == "usemtl":
            material = words[0]
        elif kind == "f" and material in MATERIALS:
            ring = [int(word.split("/")[0]) - 1 for word in words]
            triangles += [[ring[0], ring[k], ring[k + 1]] for k in range(1, len(ring) - 1)]
            colors |= dict.fromkeys(ring, MATERIALS[material])
    painted = [colors.get(index, (0, 0, 0)) for index in range(len(vertices))]
    return np.array(vertices), np.array(triangles), np.array(painted)


def vertex_normals(vertices, triangles):
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    normals = np.zeros_like(vertices)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    return unit(normals)


def stroke(points, width_cm, *, filled=False):
    """A soft mask of a line, or of a shape and its outline, on the drawing."""
    mask, outline = np.zeros((DRAWN, DRAWN), np.float32), [points[:, :2].astype(np.int32)]
    cv2.polylines(mask, outline, filled, 1, max(round(width_cm * PER_CM), 1))
    if filled:
        cv2.fillPoly(mask, outline, 1)
    return blur(mask, 0.08 * PER_CM)


def paint(albedo, parts):
    """Brows, lashes, irises and lips: the model has no texture, and landmarks need them."""
    layers = [(stroke(parts[LIPS], 0, filled=True), (0.42, 0.15, 0.13))]
    for brow, eye in zip(BROWS, EYES, strict=True):
        iris = stroke(parts[eye][[1, 2, 4, 5]].mean(axis=0)[None].repeat(2, axis=0), 1.15)
        layers.append((iris * stroke(parts[eye], 0.1, filled=True), (0.04, 0.025, 0.02)))
        layers.append((stroke(parts[eye][:4], 0.15), (0.06, 0.04, 0.03)))
        layers.append((stroke(parts[brow], 0.6), (0.12, 0.07, 0.05)))
    for mask, color in layers:
        albedo = albedo + mask[..., None] * (np.float32(color) - albedo)
    return albedo


def find_landmarks(albedo, normals, covered):
    """The mean over several soft lights, made symmetric, in pixels; and each one's mirror twin."""
    found = []
    for light in unit(np.array([(x, y, 1.0) for x in (-0.4, 0, 0.4) for y in (0, 0.3, 0.6)])):
        shading = 0.2 + np.maximum(normals @ light, 0)[..., None]
        linear = np.where(covered[..., None], albedo * shading, 0.2).astype(np.float32)
        (face,) = find_faces(Pyramid(SRGB.encode(linear), SRGB))
        found.append(face.landmarks)
    landmarks = np.mean(found, axis=0)
    mirrored = landmarks * [-1, 1, 1] + [DRAWN - 1, 0, 0]
    _, twin = linear_sum_assignment(cdist(landmarks, mirrored, "sqeuclidean"))
    return (landmarks + mirrored[twin]) / 2, twin


def coarse_mesh(landmarks):
    """Triangles on an evenly spaced subset of the landmarks, outline and nearest first."""
    chosen = list(OVAL)
    for index in np.argsort(-landmarks[:, 2]):
        if cdist(landmarks[[index], :2], landmarks[chosen, :2]).min() > VERTEX_SPACING_CM:
            chosen.append(index)
    return np.array(chosen)[Delaunay(landmarks[chosen, :2]).simplices]


def stored(image):
    margin = round((SIDE_CM - STORED_CM) / 2 * PER_CM)
    middle = image[margin:-margin, margin:-margin]
    return cv2.resize(middle, (STORED, STORED), interpolation=cv2.INTER_AREA).astype(np.float16)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    vertices, triangles, colors = read_obj(folder / "generic_neutral_mesh.obj")
    centre = np.array([(DRAWN - 1) / 2, (DRAWN - 1) / 2, 0])
    points = vertices * [PER_CM, -PER_CM, PER_CM] + centre
    values = np.column_stack([vertex_normals(vertices, triangles), colors, vertices[:, 2]])
    drawing, covered = rasterize(points, triangles, values, (DRAWN, DRAWN))
    normals, albedo, depth = drawing[..., :3], drawing[..., 3:6], drawing[..., 6]
    parts = points[json.loads((folder / "landmarks_68.json").read_text())]

    found, twins = find_landmarks(paint(albedo, parts), normals, covered)
    landmarks = (found - centre) / [PER_CM, -PER_CM, PER_CM]
    columns, rows = np.rint(found[:, :2]).astype(int).T
    landmarks[:, 2] += np.median(depth[rows, columns] - landmarks[:, 2])
    # Eyes, nostrils and mouths move and differ, so the mean head's own would mislead.
    normals = np.ascontiguousarray(normals)
    for part, width, sigma in [
        *((eye, 0.5, 0.5) for eye in EYES),
        (NOSTRILS, 1.8, 0.45),
        (LIPS, 1, 0.8),
    ]:
        moving = blur(stroke(parts[part], width, filled=True), 0.25 * PER_CM)
        normals = unit(mix(normals, blur(normals, sigma * PER_CM), moving))
    depth = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, np.ones((round(0.5 * PER_CM), 1), np.uint8))
    features = [stroke(parts[LIPS], 0.5, filled=True), stroke(parts[NOSTRILS], 0.9)]
    features += [stroke(parts[eye], 1.2, filled=True) for eye in EYES]
    features += [stroke(parts[brow], 1.5) for brow in BROWS]
    face = stroke(found[OVAL], 0, filled=True)
    skin = face * (1 - stroke(found[[*OVAL, OVAL[0]]], 1.2)) * (1 - np.max(features, axis=0))
    np.savez_compressed(
        OUTPUT,
        side_cm=STORED_CM,
        landmarks=landmarks.astype(np.float32),
        triangles=coarse_mesh(landmarks).astype(np.int16),
        twins=twins.astype(np.int16),
        normals=stored(normals),
        depth=stored(depth),
        skin=stored(skin),
    )


if __name__ == "__main__":
    main()
