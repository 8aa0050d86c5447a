"""3D people: found in a folder, imported, and moved onto the average head."""

import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from facelight.arrays import Floats, Indices
from facelight.errors import NoFaceError, ReadError, SetupError
from facelight.face.average import Pose, average_face
from facelight.face.landmarks import find_faces
from facelight.lighting.light import Light
from facelight.media.color import SRGB
from facelight.media.files import reading, visible_files
from facelight.media.frames import Pyramid
from facelight.stage.blender import Blender, Props

SUFFIXES = (".glb", ".gltf", ".fbx", ".obj")
MORPHS = "morphs.npz"

_TEXTURE = re.compile(r".*(col|diffuse|albedo).*\.(jpe?g|png)", re.IGNORECASE)
# Films and cards round the eyes, which are invisible only with textures of their own.
_FILMS = re.compile(r"lash|occlusion|lacrimal|blend|cornea|tear", re.IGNORECASE)
_Z_UP_TO_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
_HEIGHTS_CM = (172, 40)  # of a whole figure, and of a bust
_CROWN_CM = 13
_PREVIEW = 192, 4  # pixels and samples
_PREVIEW_CM, _FAR_CM = 44.0, 2000.0
_CLAY = (0.55, 0.36, 0.28)


@dataclass(frozen=True, eq=False)
class Model:
    """vertices: (N, 3). Once aligned they are in cm on the average face's axes.

    identities, expressions: (M, N, 3) offsets. materials: (N,), each vertex's material's name.
    is_bare: it has no colours of its own. landmarks: (468, 3), once aligned.
    """

    vertices: Floats
    identities: Floats
    expressions: Floats
    expression_names: list[str]
    materials: Indices
    is_bare: bool
    landmarks: Floats

    def moved(self, matrix: Floats, offset: Floats) -> "Model":
        turn = matrix.T.astype(np.float32)
        return replace(
            self,
            vertices=self.vertices @ turn + offset.astype(np.float32),
            identities=self.identities @ turn,
            expressions=self.expressions @ turn,
        )

    def made_of(self, pattern: re.Pattern[str]) -> Indices:
        """(N,), whether each vertex's material has such a name."""
        names, which = np.unique(self.materials, return_inverse=True)
        return np.array([bool(pattern.search(name)) for name in names])[which]


def find_people(folder: Path) -> dict[str, Path]:
    """Model files by name: the path within the folder."""
    paths = [path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise ReadError(f"{folder} holds no glTF, FBX or OBJ file")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def is_morphable(path: Path) -> bool:
    """Whether a file of identities and expressions lies beside this OBJ."""
    return path.suffix.lower() == ".obj" and path.with_name(MORPHS).exists()


def load_person(blender: Blender, path: Path) -> Model:
    textures = [file for file in sorted(path.parent.iterdir()) if _TEXTURE.fullmatch(file.name)]
    stored = blender.load(_decoded(path, blender.scratch), next(iter(textures), None))
    vertices, morphs = stored["vertices"], stored["morphs"].astype(np.float32)
    names, is_bare = stored["morph_names"].tolist(), bool(stored["is_bare"])
    model = Model(vertices, morphs[:0], morphs, names, stored["materials"], is_bare, np.zeros(0))
    model = model.moved(_Z_UP_TO_Y_UP, np.zeros(3))
    if is_morphable(path):
        model = _with_morphs(model, path.with_name(MORPHS))
    if is_bare:
        films = model.made_of(_FILMS)
        model.vertices[films] = model.vertices.mean(axis=0)
        model.identities[:, films] = model.expressions[:, films] = 0
    return _aligned(blender, model)


def _decoded(path: Path, scratch: Path) -> Path:
    """Blender does not read glTF that is compressed with meshopt."""
    with reading(path), path.open("rb") as file:
        if b"_meshopt_compression" not in file.read(2**22):
            return path
    gltfpack, plain = shutil.which("gltfpack"), scratch / "plain.glb"
    if gltfpack is None:
        raise SetupError(f"{path} is compressed with meshopt; run: npm install -g gltfpack")
    command = [gltfpack, "-i", str(path.absolute()), "-o", str(plain), "-noq"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ReadError(f"gltfpack cannot decode it: {done.stderr.strip()}")
    return plain


def _with_morphs(model: Model, path: Path) -> Model:
    try:
        with reading(path), np.load(path) as stored:
            identities, expressions = (stored[k].astype("f") for k in ("identity", "expression"))
            names = stored["expression_names"].tolist()
    except (KeyError, ValueError) as error:
        raise ReadError(f"{path} needs identity, expression and expression_names") from error
    if {identities.shape[1:], expressions.shape[1:]} != {model.vertices.shape}:
        raise ReadError(f"{path} does not have the model's {len(model.vertices)} vertices")
    return replace(model, identities=identities, expressions=expressions, expression_names=names)


def _aligned(blender: Blender, model: Model) -> Model:
    """Look for a face on a figure or a bust, from each side, with the product's own finder."""
    for degrees in (0, 180, 90, -90):
        for height_cm in _HEIGHTS_CM:
            turn = cv2.Rodrigues(np.radians([0.0, degrees, 0.0]))[0]
            turned = model.vertices @ turn.T
            scale = height_cm / max(np.ptp(turned[:, 1]), 1e-9)
            head = scale * turned[scale * (turned[:, 1].max() - turned[:, 1]) < 20]
            offset = (0, _CROWN_CM, 0) - (head.min(axis=0) + head.max(axis=0)) / 2
            offset[1] = _CROWN_CM - head[:, 1].max()
            rough = _onto_average(blender, model.moved(scale * turn, offset))
            if exact := rough and _onto_average(blender, rough):
                return exact
    raise NoFaceError("no face found on it")


def _onto_average(blender: Blender, model: Model) -> Model | None:
    tints = np.broadcast_to(_CLAY if model.is_bare else 1.0, model.vertices.shape)
    body = replace(Props.none(), vertices=model.vertices, tints=tints)
    blender.arrange(body, Props.none(), 0.6, _FAR_CM, _PREVIEW_CM)
    view = blender.render(Light(elevation=35, size=40), np.zeros(3), *_PREVIEW, sky=0.6)
    grey = 0.2 * (1 - view.matte[..., None])
    faces = find_faces(Pyramid(SRGB.encode(0.8 * view.rgb + grey), SRGB))
    if len(faces) != 1 or abs((pose := Pose.of(faces[0])).angles[0]) > 40:
        return None
    size, average = _PREVIEW[0], average_face().landmarks
    columns, rows = np.rint(faces[0].landmarks[:, :2]).astype(int).clip(0, size - 1).T
    points, cm = view.points[rows, columns], _PREVIEW_CM / size
    # An open scan shows a hollow face from behind.
    seen = view.matte[rows, columns] > 0.5
    depths = points[seen, 2], (average @ pose.rotation[2])[seen]
    if seen.mean() < 0.5 or np.cov(*depths)[0, 1] <= 0:
        return None
    scale = pose.scale * cm
    centre = np.append((pose.centre - (size - 1) / 2) * (cm, -cm), 0)
    centre[2] = np.median(points[:, 2] - scale * average @ pose.rotation[2])
    matrix = pose.rotation.T / scale
    points[:, :2] = (faces[0].landmarks[:, :2] - (size - 1) / 2) * (cm, -cm)
    return replace(model.moved(matrix, -matrix @ centre), landmarks=(points - centre) @ matrix.T)
