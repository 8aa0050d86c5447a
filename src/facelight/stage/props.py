"""Hair and glasses, made to fit a head. Lengths are cm on the average face's axes."""

import cv2
import numpy as np

from facelight.arrays import Floats, blur, dot, smoothstep, unit
from facelight.stage.blender import Props

EYES = ([33, 133], [362, 263])  # the corners of each, among the landmarks
HAIR_COLORS = np.array(
    [(0.012, 0.01, 0.009), (0.045, 0.025, 0.015), (0.12, 0.06, 0.03), (0.4, 0.27, 0.13), (0.4,) * 3]
)

_LOCKS, _JOINTS = 1400, 16
_BUMPS = 20  # cells across the skull, seen from above
_BRIDGE = 168


class _Skull:
    """An ellipsoid about the head, with its bumps. Below its middle it carries on straight down."""

    def __init__(self, vertices: Floats) -> None:
        top = vertices[(vertices[:, 1] > 2) & (np.abs(vertices[:, 0]) < 14)]
        low, high = np.percentile(top, [0.5, 99.5], axis=0)
        self.centre = np.array([(low[0] + high[0]) / 2, 3.0, (low[2] + high[2]) / 2])
        self.radii = high - self.centre
        scaled = (top[top[:, 1] > 3] - self.centre) / self.radii
        bumps = np.ones((_BUMPS, _BUMPS), np.float32)
        np.maximum.at(bumps, self._cell(scaled), np.linalg.norm(scaled, axis=1))
        self._bumps = blur(cv2.dilate(bumps, np.ones((3, 3), np.uint8)), 1.0)

    def normals(self, points: Floats) -> Floats:
        return unit(self._spokes(points) / self.radii**2)

    def onto(self, points: Floats, lift: Floats) -> Floats:
        """(N, 3) points moved to (N, 1) times the surface's distance from the middle."""
        scaled = self._spokes(points) / self.radii
        wanted = lift * self._bumps[self._cell(scaled)][:, None]
        return points + self._spokes(points) * (wanted / np.hypot.reduce(scaled, 1)[:, None] - 1)

    def _spokes(self, points: Floats) -> Floats:
        return np.maximum(points - self.centre, (-np.inf, 0, -np.inf))

    def _cell(self, scaled: Floats) -> tuple[Floats, ...]:
        return tuple(np.rint((unit(scaled)[:, ::2].T + 1) / 2 * (_BUMPS - 1)).astype(int))


def hair(head: Floats, color: Floats, length: float, rng: np.random.Generator) -> Props:
    """Ribbons that grow from the scalp, follow the skull, and fall clear of the face.

    head: (N, 3), the model's vertices.
    """
    skull, roots = _Skull(head), unit(rng.normal(size=(4 * _LOCKS, 3)))
    hairline = rng.uniform(0.4, 0.6) * smoothstep(0.1, 0.7, roots[:, 2])
    roots = roots[roots[:, 1] > hairline - 0.6 * smoothstep(0.1, -0.6, roots[:, 2])][:_LOCKS]
    count = len(roots)
    volume = rng.uniform(0.03, 0.2) * rng.random((count, 1))
    side = np.sign(roots[:, 0] + 0.1 * rng.normal(size=count) - rng.uniform(-0.35, 0.35))
    step = length / _JOINTS * rng.uniform(0.7, 1, (count, 1))
    at, joints, outward = skull.centre + roots * skull.radii, [], []
    for joint in range(_JOINTS):
        at = skull.onto(at, 1.01 + volume * min(joint / 3, 1))
        normal = skull.normals(at)
        joints.append(at)
        outward.append(normal)
        # Hair in front is combed to the side and back, or it would hide the face.
        in_front = smoothstep(0.1, 0.6, normal[:, 2])
        comb = np.column_stack([side * (0.3 + in_front), in_front - 1, -0.9 * in_front])
        comb += 0.12 * rng.normal(size=at.shape)
        at = at + step * unit(comb - normal * dot(comb, normal)[:, None])

    spine, normals = np.stack(joints, axis=1), np.stack(outward, axis=1)
    across = np.cross(np.gradient(spine, axis=1), normals + 0.3 * rng.normal(size=(count, 1, 3)))
    across = across / (np.linalg.norm(across, axis=2, keepdims=True) + 1e-9)
    across *= 0.22 * np.linspace(1, 0.25, _JOINTS)[:, None]
    shades = color * np.exp(0.3 * rng.normal(size=(count, 1)))
    return _sheets(np.stack([spine - across, spine + across], axis=2), shades)


def glasses(landmarks: Floats, rng: np.random.Generator) -> Props:
    """Two rims, a bridge and two arms, with no lenses."""
    left, right = (landmarks[corners].mean(axis=0) for corners in EYES)
    y, z = (left[1] + right[1]) / 2 - 0.2, landmarks[_BRIDGE, 2] + 0.7
    width, height, squareness = rng.uniform((2.3, 1.4, 0.55), (2.7, 2.2, 1))
    angles = np.linspace(0, 2 * np.pi, 24)
    ring = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    ring = np.sign(ring) * np.abs(ring) ** squareness * (width, height, 0)
    x = width + 0.8
    paths = [np.linspace((-0.8, y + 0.6, z), (0.8, y + 0.6, z), 24)]
    for sign in (-1, 1):
        paths.append(ring + np.array([sign * x, y, z]))
        rim, hinge, ear = (x + width, y + 0.6, z), (7.6, y + 0.6, z - 1.2), (8.2, y + 0.3, -1)
        arm = np.vstack([np.linspace(rim, hinge, 4)[:-1], np.linspace(hinge, ear, 21)])
        paths.append(arm * (sign, 1, 1))
    spine = np.stack(paths)
    along = np.gradient(spine, axis=1)
    u = np.cross(along, (0.3, 0.2, 1.0))
    u, v = (w / np.linalg.norm(w, axis=2, keepdims=True) for w in (u, np.cross(along, u)))
    round_it = [np.cos(a) * u + np.sin(a) * v for a in np.linspace(0, 2 * np.pi, 7)]
    tubes = spine[:, :, None] + rng.uniform(0.07, 0.25) * np.stack(round_it, axis=2)
    return _sheets(tubes, np.tile(rng.random(3) ** 2 * rng.choice([0.03, 0.3]), (len(paths), 1)))


def _sheets(grids: Floats, colors: Floats) -> Props:
    """(K, rows, columns, 3) grids of points, with one colour each, as quads."""
    index = np.arange(grids[..., 0].size).reshape(grids.shape[:3])
    corners = [index[:, :-1, :-1], index[:, :-1, 1:], index[:, 1:, 1:], index[:, 1:, :-1]]
    quads = np.stack(corners, axis=-1).reshape(-1, 4)
    return Props(grids.reshape(-1, 3), quads, np.repeat(colors, index[0].size, axis=0))
