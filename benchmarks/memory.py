"""Measure peak memory as the work grows. Linux and macOS only.

python benchmarks/memory.py [PART...]

Each PART is one of: large folders clips studio. By default all are measured.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from speed import SAMPLE, jpeg, row, save_clip, scaled, swaying

# Measured from a small process, since a child starts with its parent's peak.
MEASURE = """import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "facelight", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def peak(name, *words, most=None):
    """Of the largest of the command's processes."""
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *words])
    megabytes = int(printed) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    row(f"{name}, in {time.perf_counter() - start:.1f} s", megabytes, "MB", most)


def large(photo, scratch):
    source = jpeg(scaled(photo, megapixels=50), scratch / "50.jpg")
    peak("a 50 MP photo", "relight", source, "-o", scratch / "out.jpg", most=1500)


def folders(photo, scratch):
    first = jpeg(scaled(photo, 320), scratch / "first.jpg")
    for count in (100, 1000):
        (folder := scratch / str(count)).mkdir()
        for number in range(count):
            os.link(first, folder / f"{number}.jpg")
        peak(f"a folder of {count} photos", "relight", folder, "-o", folder / "out")


def clips(photo, scratch):
    for seconds in (10, 100):
        clip = save_clip(swaying(photo, 30 * seconds, (320, 180)), scratch / f"{seconds}.mp4")
        peak(f"a clip of {seconds} s", "relight", clip, "-o", clip.with_suffix(".mov"))


def studio(photo, scratch):
    from browser import post, studio_process

    data = jpeg(scaled(photo, 1000), scratch / "studio.jpg").read_bytes()
    with studio_process() as (address, process):
        for count in range(1, 201):
            key = json.loads(post(f"{address}api/photos", data))["key"]
            post(f"{address}api/photos/{key}/preview", b'{"look": {"lights": [{}]}}')
            if count in (20, 200):
                held = psutil.Process(process.pid).memory_info().rss / 1e6
                row(f"the studio after {count} photos", held, "MB")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (large, folders, clips, studio)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](np.asarray(Image.open(SAMPLE)), Path(folder))
