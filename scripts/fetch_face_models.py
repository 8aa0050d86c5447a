"""Build hook: copy Google's face models from the MediaPipe wheel into the package.

Git holds none of them, and the installed package never needs a network.
"""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The last release that ships the models. Only data is taken, so one wheel serves every machine.
DOWNLOAD = [
    *("download", "mediapipe==0.10.21", "--quiet", "--no-deps", "--only-binary=:all:"),
    *("--platform=manylinux_2_28_x86_64", "--python-version=3.11"),
]
SHA256 = {
    "face_detection/face_detection_full_range_sparse.tflite": (
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
    ),
    "face_detection/face_detection_short_range.tflite": (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
    ),
    "face_landmark/face_landmark.tflite": (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
    ),
    "selfie_segmentation/selfie_segmentation.tflite": (
        "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c"
    ),
}


def is_genuine(name: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == SHA256[name]


class FaceModelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        folder = Path(self.root, "src", "facelight", "face", "models")
        files = {name: folder / Path(name).name for name in SHA256}
        if all(f.exists() and is_genuine(name, f.read_bytes()) for name, f in files.items()):
            return
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([sys.executable, "-m", "pip", *DOWNLOAD, "-d", scratch], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                for name, file in files.items():
                    data = wheel.read(f"mediapipe/modules/{name}")
                    if not is_genuine(name, data):
                        raise RuntimeError(f"{name} does not have its pinned SHA-256")
                    file.write_bytes(data)
