"""Time facelight through each of its interfaces, beside its targets and the codecs' own time.

python benchmarks/speed.py [--peer-ms MS] [--peer-cold-ms MS] [--photo FILE] [--clip FILE] [PART...]

The peer's figures are DPR's, taken on the same machine just before: its 512 px network alone, and
a new process that loads and runs it once. Each PART is one of: photos video folders studio
recognition growth. By default all are timed.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import facelight
from facelight import Light, Look
from facelight.media.clips import open_clip, writing_clip
from facelight.media.pictures import Picture
from facelight.recognition.crops import LAYOUTS
from facelight.recognition.match import Matcher, Template

SAMPLE = Path(__file__).parent.parent / "examples" / "portrait.jpg"
FRAMES, PHOTOS, DRAG_SECONDS = 120, 100, 4
DRAG = """async (seconds) => {
  const context = document.querySelector("#picture").getContext("2d"), draw = context.drawImage;
  const handle = document.querySelector(".handle"), end = performance.now() + 1000 * seconds;
  let drawn = 0;
  context.drawImage = (...given) => (drawn++, draw.apply(context, given));
  for (let step = 0; performance.now() < end; step++) {
    const key = step % 40 < 20 ? "ArrowRight" : "ArrowLeft";
    handle.dispatchEvent(new KeyboardEvent("keydown", { key }));
    await new Promise(requestAnimationFrame);
  }
  return drawn;
}"""


def milliseconds(work, runs, warm=True):
    """The median, after one run to warm up."""
    times = []
    for _ in range(runs + warm):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times[warm:]))


def row(name, value, unit="ms", most=None, least=None):
    target = most or least
    is_met = target and (value <= most if most else value >= least)
    verdict = (
        f"  {'<=' if most else '>='} {target:.1f}: {'met' if is_met else 'MISSED'}"
        if target
        else ""
    )
    print(f"{name:58}{value:8.1f} {unit:5}{verdict}", flush=True)
    return value


def new_lights(count):
    """Never the same twice, since a portrait remembers its last few."""
    return [Light(random.uniform(-70, 70), random.uniform(0, 40)) for _ in range(count)]


def command(*words):
    subprocess.run([sys.executable, "-m", "facelight", *words], check=True, capture_output=True)


def scaled(photo, longest=None, megapixels=None):
    zoom = longest / max(photo.shape) if longest else (1e6 * megapixels / photo[..., 0].size) ** 0.5
    return cv2.resize(
        photo, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )


def jpeg(pixels, path):
    Image.fromarray(pixels).save(path, quality=92)
    return path


def swaying(photo, count, size=(1280, 720)):
    """Frames of a bust that never stops moving, with sensor noise."""
    left, top, right, bottom = facelight.analyze(photo).faces[0].box
    zoom, noise = 0.33 * size[1] / (bottom - top), np.empty((*size[::-1], 3), np.uint8)
    for number in range(count):
        turn = cv2.getRotationMatrix2D(
            ((left + right) / 2, (top + bottom) / 2), 3 * np.sin(number / 13), zoom
        )
        turn[:, 2] += np.multiply(size, (0.5 + 0.03 * np.sin(number / 9), 0.4)) - (
            (left + right) / 2,
            (top + bottom) / 2,
        )
        frame = cv2.warpAffine(photo, turn, size, borderMode=cv2.BORDER_REPLICATE)
        yield cv2.add(frame, cv2.randu(noise, (0,) * 3, (6,) * 3))


def save_clip(frames, path):
    pictures = (Picture.of_rgb(x, n, Fraction(1, 30)) for n, x in enumerate(frames))
    with writing_clip(path, first := next(pictures), Fraction(30)) as writer:
        for picture in itertools.chain([first], pictures):
            writer.write(picture)
    return path


def photos(photo, scratch, args):
    small, out, peer = scaled(photo, 512), scratch / "out.jpg", args.peer_ms or 0
    large, little = (
        jpeg(scaled(photo, megapixels=12), scratch / "12.jpg"),
        jpeg(small, scratch / "a.jpg"),
    )
    portrait, sky = facelight.analyze(small), scratch / "sky.hdr"
    row(
        "512 px array, face finding included",
        milliseconds(lambda: facelight.relight(small), 40),
        most=peer / 5,
    )
    row(
        "  with the harmonic engine",
        milliseconds(lambda: facelight.relight(small, engine="harmonic"), 20),
    )
    row(
        "another light on that portrait",
        milliseconds(lambda: portrait.relight(new_lights(1)), 40),
        most=peer / 12,
    )
    cv2.imwrite(sky, np.random.default_rng(0).pareto(1, (512, 1024, 1)).astype("f").repeat(3, 2))
    row(
        "a 1k environment, read and put on it",
        milliseconds(lambda: portrait.relight(Look.environment(sky, random.random())), 5),
    )
    row("its light, read off to match others to", milliseconds(portrait.look, 3))
    floor = milliseconds(lambda: Image.open(large).save(out, quality=92), 3)
    row(
        "12 MP JPEG, file to file",
        milliseconds(lambda: facelight.relight(large).save(out), 3),
        most=4 * floor,
    )
    row("  Pillow's decode and encode of it", floor)
    cold = milliseconds(lambda: command("relight", little, "-o", out, "--overwrite"), 3)
    row("command line, cold, 512 px", cold, most=(args.peer_cold_ms or 0) / 2)
    row("command line, cold, inspect", milliseconds(lambda: command("inspect", little), 1))
    row("command line, --help", milliseconds(lambda: command("--help"), 3))


def video(photo, scratch, args):
    clips = {"swaying": list(swaying(photo, FRAMES))}
    if args.clip:
        with open_clip(args.clip) as clip:
            shown = (item.rgb for item in clip if isinstance(item, Picture))
            tall = [
                scaled(x, round(720 * max(x.shape) / len(x)))
                for x in itertools.islice(shown, FRAMES)
            ]
        sides = np.array([0, 1]) * (1280 - tall[0].shape[1]) % 2 + (1280 - tall[0].shape[1]) // 2
        clips[args.clip.name] = [np.pad(x, ((0, 0), sides, (0, 0)), "edge") for x in tall]
    facelight.relight(photo)
    for name, frames in clips.items():
        relight = facelight.Stream().relight
        each = milliseconds(lambda f=frames, r=relight: [r(x).size for x in f], 1, False) / len(
            frames
        )
        row(
            f"720p frame, codec apart, {name}", each, most=min(1000 / 30, (args.peer_ms or 1e9) / 6)
        )
        source, out = save_clip(frames, scratch / "in.mp4"), scratch / "out.mp4"
        took = milliseconds(
            lambda s=source, o=out: command("relight", s, "-o", o, "--overwrite"), 1, False
        )
        row("  file to file, from a cold start", 1000 * len(frames) / took, "fps")
        took = milliseconds(lambda s=source, o=out: transcode(s, o), 1, False)
        row("  its decode and encode alone", 1000 * len(frames) / took, "fps")


def transcode(source, out):
    with open_clip(source) as clip, writing_clip(out, clip.first, clip.rate) as writer:
        for picture in clip:
            writer.write(picture)


def folders(photo, scratch, _):
    (scratch / "in").mkdir()
    first = jpeg(scaled(photo, 1600), scratch / "in" / "0.jpg")
    for number in range(1, PHOTOS):
        os.link(first, first.with_stem(str(number)))
    one, two = (
        milliseconds(
            lambda n=n: command("relight", scratch / "in", "-o", scratch / n, "--jobs", n), 1, False
        )
        for n in "12"
    )
    row(f"a folder of {PHOTOS} photos of 1,600 px, on two cores", two / 1000, "s")
    row("  its speed over one core's", one / two, "times", least=1.7)


def studio(photo, scratch, _):
    from browser import chromium, post, settled, studio_process

    large = jpeg(scaled(photo, megapixels=16), scratch / "16.jpg")
    with studio_process() as (address, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 1140})
        page.goto(address, wait_until="networkidle")
        took = milliseconds(
            lambda: (page.set_input_files("#photo-file", large), settled(page)), 1, False
        )
        row("studio: a 16 MP photo opened and drawn", took)
        page.wait_for_load_state("networkidle")
        rate = page.evaluate(DRAG, DRAG_SECONDS) / DRAG_SECONDS
        row("studio: moving a light on it, at 1,000 px, in Chromium", rate, "fps", least=25)
        browser.close()
        key = json.loads(post(f"{address}api/photos", large.read_bytes()))["key"]
        looks = [
            json.dumps({"look": {"lights": [{"azimuth": n - 40}]}}).encode() for n in range(80)
        ]
        with ThreadPoolExecutor(2) as pool:
            draw = partial(post, f"{address}api/photos/{key}/preview")
            took = milliseconds(lambda: list(pool.map(draw, looks)), 1, False)
        row("  the server alone", 1000 * len(looks) / took, "fps", least=25)


def recognition(photo, *_):
    small = scaled(photo, 512)
    crop = np.asarray(facelight.normalize(small, method="none"))
    for method in ("detail", "uniform"):
        took = milliseconds(lambda m=method: facelight.normalize(crop, cropped=True, method=m), 100)
        row(f"normalize a 168 x 192 crop, {method}", took, most=5)
    row("normalize a 512 px photo", milliseconds(lambda: facelight.normalize(small), 20))
    rng, size = np.random.default_rng(0), (84, 96)
    gallery = [Template(x, None) for x in rng.integers(0, 256, (10_000, 84 * 96), "u1")]
    scores = Matcher("detail").scores(gallery[:1000], gallery, LAYOUTS["tight"], size)
    row("identify 1,000 probes among 10,000", milliseconds(lambda: list(scores), 1, False))


def growth(photo, *_):
    small = scaled(photo, 512)
    portrait, crowd = facelight.analyze(small), np.tile(small, (2, 5, 1))
    sizes = [scaled(photo, megapixels=n) for n in (3, 30)]
    pairs = {
        "pixels": [lambda x=x: facelight.relight(x) for x in sizes],
        "faces, each with its pixels": [lambda x=x: facelight.relight(x) for x in (small, crowd)],
        "lights": [lambda n=n: portrait.relight(new_lights(n)) for n in (1, 10)],
    }
    for name, (few, many) in pairs.items():
        row(f"ten times the {name}", milliseconds(many, 1) / milliseconds(few, 3), "times", most=10)


def main():
    parts = {f.__name__: f for f in (photos, video, folders, studio, recognition, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--peer-ms", type=float)
    parser.add_argument("--peer-cold-ms", type=float)
    parser.add_argument("--photo", type=Path, default=SAMPLE, help="scaled to each size")
    parser.add_argument("--clip", type=Path, help="a real one, scaled and padded to 720p")
    args = parser.parse_args()
    photo = np.asarray(Image.open(args.photo).convert("RGB"))
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts or parts:
            parts[name](photo, Path(scratch), args)


if __name__ == "__main__":
    main()
