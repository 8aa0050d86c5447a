"""Time facelight through the library and the command line.

python benchmarks/speed.py [--peer-ms MS] [--photo FILE]

MS is the time of DPR's 512 px network, taken on the same machine just before.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import facelight
from facelight.recognition.crops import LAYOUTS
from facelight.recognition.match import Matcher, Template

SAMPLE = Path(__file__).parent.parent / "examples" / "portrait.jpg"
PEER_SHARE = 1 / 8
CROP_MS = 5


def milliseconds(work, runs):
    """The median, after one run to warm up."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times[1:]))


def command(*words):
    subprocess.run([sys.executable, "-m", "facelight", *words], check=True, capture_output=True)


def match_many():
    """1,000 probes against 10,000 gallery templates of the size that `identify` keeps."""
    rng, size = np.random.default_rng(0), (84, 96)
    gallery = [Template(row, None) for row in rng.integers(0, 256, (10_000, 84 * 96), "u1")]
    return lambda: list(Matcher("detail").scores(gallery[:1000], gallery, LAYOUTS["tight"], size))


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-ms", type=float)
    parser.add_argument("--photo", type=Path, default=SAMPLE, help="scaled to each size")
    args = parser.parse_args()
    photo = np.asarray(Image.open(args.photo).convert("RGB"))
    longest, megapixels = max(photo.shape[:2]), photo[..., 0].size / 1e6
    small = cv2.resize(photo, None, None, *[512 / longest] * 2, cv2.INTER_AREA)
    large, out = scratch / "large.jpg", scratch / "out.jpg"
    Image.fromarray(cv2.resize(photo, None, None, *[(12 / megapixels) ** 0.5] * 2)).save(
        large, quality=92
    )
    portrait = facelight.analyze(small)
    crop = np.asarray(facelight.normalize(small, method="none"))

    def row(name, work, runs, target=None):
        took = milliseconds(work, runs)
        verdict = (
            f" (target {target:.1f}: {'met' if took <= target else 'missed'})" if target else ""
        )
        print(f"{name:50}{took:8.1f} ms{verdict}", flush=True)

    budget = args.peer_ms and PEER_SHARE * args.peer_ms
    row("512 px array, face finding included", lambda: facelight.relight(small), 100, budget)
    row("another light on that portrait", portrait.relight, 100)
    row("12 MP JPEG, file to file", lambda: facelight.relight(large).save(out), 5)
    row("  Pillow's decode and encode of it", lambda: Image.open(large).save(out, quality=92), 5)
    for name, source in (("512 px", SAMPLE), ("12 MP", large)):
        row(
            f"command line, cold, {name}",
            lambda s=source: command("relight", s, "-o", out, "--overwrite"),
            3,
        )
    row("command line, --help", lambda: command("--help"), 5)
    for method in ("detail", "uniform"):
        row(
            f"normalize a 168 x 192 crop, {method}",
            lambda m=method: facelight.normalize(crop, cropped=True, method=m),
            200,
            CROP_MS,
        )
    row("normalize a 512 px photo", lambda: facelight.normalize(small), 50)
    row("match 1,000 probes against 10,000", match_many(), 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
