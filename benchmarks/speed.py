"""Time facelight through each of its interfaces, beside its targets and the codecs' own time.

python benchmarks/speed.py [--peer-ms MS] [--peer-cold-ms MS] [--photos FOLDER] [--clip FILE]
                           [PART...]

The peer's figures are DPR's, taken on the same machine just before: its 512 px network alone, and
a new process that loads and runs it once. Each PART is one of: photos video folders studio
recognition growth. By default all are timed.
"""

import argparse
import itertools
import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
from browser import chromium, post, settled, studio_process
from inputs import copies, jpeg, save_clip, scaled, swaying
from measure import command, in_turns, milliseconds, row
from PIL import Image

import facelight
from facelight import Light, Look
from facelight.media.clips import open_clip, writing_clip
from facelight.media.pictures import Picture
from facelight.recognition.crops import LAYOUTS
from facelight.recognition.match import Matcher, Template

SAMPLE = Path(__file__).parent.parent / "examples" / "portrait.jpg"
FRAMES, PHOTOS, DRAG_SECONDS, MOST_MEGABYTES = 120, 100, 4, 1500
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


def new_lights(count):
    """Never the same twice, since a portrait remembers its last few."""
    return [Light(random.uniform(-70, 70), random.uniform(0, 40)) for _ in range(count)]


def cold(*words):
    return 1000 * np.median([command(*words)[0] for _ in range(3)])


def file_to_file(source, out):
    """Our milliseconds, and Pillow's to decode and encode the same JPEG."""
    works = (
        lambda: facelight.relight(source).save(out),
        lambda: Image.open(source).save(out, quality=92),
    )
    return in_turns(works, 5)


def photos(photo, scratch, args):
    small, out, peer = scaled(photo, 512), scratch / "out.jpg", args.peer_ms
    portrait, sky = facelight.analyze(small), scratch / "sky.hdr"
    cv2.imwrite(sky, np.random.default_rng(0).pareto(1, (512, 1024, 1)).astype("f").repeat(3, 2))
    works = {
        "512 px array, face finding included": (lambda: facelight.relight(small), peer / 5),
        "  with the harmonic engine": (lambda: facelight.relight(small, engine="harmonic"), 0),
        "another light on that portrait": (lambda: portrait.relight(new_lights(1)), peer / 12),
        "a 1k panorama, read and put on it": (
            lambda: portrait.relight(Look.environment(sky, random.random())),
            0,
        ),
        "its light, read off to match others to": (portrait.look, 0),
    }
    for name, (work, most) in works.items():
        row(name, milliseconds(work, 30), most=most)
    ours, floor = file_to_file(jpeg(scaled(photo, megapixels=12), scratch / "12.jpg"), out)
    row("12 MP JPEG, file to file", ours, most=4 * floor)
    row("  Pillow's decode and encode of it", floor)
    little = jpeg(small, scratch / "512.jpg")
    took = cold("relight", little, "-o", out, "--overwrite")
    row("command line, cold, 512 px", took, most=args.peer_cold_ms / 2)
    row("command line, cold, inspect", cold("inspect", little))
    row("command line, --help", cold("--help"))
    if args.photos:
        others(sorted(args.photos.glob("*.jpg")), out, peer)


def others(paths, out, peer):
    pictures = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    times = in_turns([partial(facelight.relight, scaled(x, 512)) for x in pictures], 5)
    row(f"{len(paths)} other photos at 512 px, median", np.median(times), most=peer / 5)
    row("  the slowest", max(times))
    for path, pixels in zip(paths, pictures, strict=True):
        if (megapixels := pixels[..., 0].size / 1e6) >= 9:
            ours, floor = file_to_file(path, out)
            most = 4 * floor * (megapixels >= 12)
            row(f"{path.name}, {megapixels:.0f} MP, file to file", ours, most=most)
            row("  Pillow's decode and encode of it", floor)


def video(photo, scratch, args):
    clips = {"swaying": list(swaying(photo, FRAMES))}
    if args.clip:
        with open_clip(args.clip) as clip:
            shown = (item.rgb for item in clip if isinstance(item, Picture))
            first = itertools.islice(shown, FRAMES)
            tall = [scaled(x, round(720 * max(x.shape) / len(x))) for x in first]
        left = (1280 - tall[0].shape[1]) // 2
        margins = (0, 0), (left, 1280 - tall[0].shape[1] - left), (0, 0)
        clips[args.clip.name] = [np.pad(x, margins, "edge") for x in tall]
    for name, frames in clips.items():
        each = milliseconds(partial(stream, frames), 3) / len(frames)
        row(f"720p frame, codec apart, {name}", each, most=args.peer_ms / 6)
        row("  which is", 1000 / each, "fps", least=30)
        source, out = save_clip(frames, scratch / "in.mp4"), scratch / "out.mp4"
        seconds, _ = command("relight", source, "-o", out, "--overwrite")
        row("  file to file, from a cold start", len(frames) / seconds, "fps")
        took = milliseconds(partial(transcode, source, out), 0)
        row("  its decode and encode alone", 1000 * len(frames) / took, "fps")


def stream(frames):
    relight = facelight.Stream().relight
    for frame in frames:
        relight(frame)


def transcode(source, out):
    with open_clip(source) as clip, writing_clip(out, clip.first, clip.rate) as writer:
        for picture in clip:
            writer.write(picture)


def folders(photo, scratch, _):
    source = copies(jpeg(scaled(photo, 1600), scratch / "1600.jpg"), PHOTOS, scratch / "in")
    one, two = (command("relight", source, "-o", scratch / n, "--jobs", n)[0] for n in "12")
    row(f"a folder of {PHOTOS} photos of 1,600 px, on two cores", two, "s")
    row("  its speed over one core's", one / two, "times", least=1.7)


def studio(photo, scratch, _):
    large = jpeg(scaled(photo, megapixels=16), scratch / "16.jpg")
    with studio_process() as (address, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 1140})
        page.goto(address, wait_until="networkidle")
        took = milliseconds(lambda: (page.set_input_files("#photo-file", large), settled(page)), 0)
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
            took = milliseconds(lambda: list(pool.map(draw, looks)), 0)
        row("  the server alone", 1000 * len(looks) / took, "fps", least=25)


def recognition(photo, *_):
    small = scaled(photo, 512)
    crop = np.asarray(facelight.normalize(small, method="none"))
    for method in ("detail", "uniform"):
        took = milliseconds(lambda m=method: facelight.normalize(crop, cropped=True, method=m), 100)
        row(f"normalize a 168 x 192 crop, {method}", took, most=5)
    row("normalize a 512 px photo", milliseconds(lambda: facelight.normalize(small), 20))
    large = scaled(photo, megapixels=12)
    row("normalize a 12 MP photo", milliseconds(lambda: facelight.normalize(large), 5))
    rng, size = np.random.default_rng(0), (84, 96)
    gallery = [Template(x, None) for x in rng.integers(0, 256, (10_000, 84 * 96), "u1")]
    scores = Matcher("detail").scores(gallery[:1000], gallery, LAYOUTS["tight"], size)
    row("identify 1,000 probes among 10,000", milliseconds(lambda: list(scores), 0))


def growth(photo, scratch, _):
    small = scaled(photo, 512)
    portrait, out = facelight.analyze(small), scratch / "grown.jpg"

    def report(name, times, peaks):
        row(f"ten times the {name}: time", times[1] / times[0], "times", most=10)
        row(f"  memory, from {peaks[0]:.0f} MB", peaks[1], "MB", min(10 * peaks[0], MOST_MEGABYTES))

    def peak(pixels, *words):
        source = jpeg(pixels, scratch / "growing.jpg")
        return command("relight", source, "-o", out, "--overwrite", *words)[1]

    pairs = {
        "pixels, 5 to 50 MP": [scaled(photo, megapixels=n) for n in (5, 50)],
        "faces, each with its pixels": [small, np.tile(small, (2, 5, 1))],
    }
    for name, pair in pairs.items():
        times = in_turns([partial(facelight.relight, x) for x in pair], 5)
        report(name, times, [peak(x) for x in pair])
    times = in_turns([lambda n=n: portrait.relight(new_lights(n)) for n in (1, 10)], 9)
    options = [[f"--light=azimuth={5 * k}" for k in range(n)] for n in (1, 10)]
    report("lights", times, [peak(small, *words) for words in options])

    clips = [save_clip(swaying(photo, n, (320, 180)), scratch / f"{n}.mp4") for n in (300, 3000)]
    runs = [command("relight", clip, "-o", clip.with_suffix(".mov")) for clip in clips]
    report("frames, 10 to 100 s", *zip(*runs, strict=True))
    little = jpeg(scaled(photo, 320), scratch / "320.jpg")
    shoots = [copies(little, n, scratch / f"{n} photos") for n in (100, 1000)]
    runs = [command("relight", shoot, "-o", shoot / "out") for shoot in shoots]
    report("files, 100 to 1,000", *zip(*runs, strict=True))

    data, held = jpeg(scaled(photo, 1000), scratch / "1000.jpg").read_bytes(), []
    with studio_process() as (address, process):
        for _ in range(200):
            key = json.loads(post(f"{address}api/photos", data))["key"]
            post(f"{address}api/photos/{key}/preview", b'{"look": {"lights": [{}]}}')
            held.append(psutil.Process(process.pid).memory_info().rss / 1e6)
    row(f"the studio after 200 photos, from {held[19]:.0f} MB after 20", held[-1], "MB")


def main():
    parts = {f.__name__: f for f in (photos, video, folders, studio, recognition, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--peer-ms", type=float, default=0)
    parser.add_argument("--peer-cold-ms", type=float, default=0)
    parser.add_argument("--photo", type=Path, default=SAMPLE, help="scaled to each size")
    parser.add_argument("--photos", type=Path, help="a folder of other JPEGs, to time as well")
    parser.add_argument("--clip", type=Path, help="a real one, scaled and padded to 720p")
    args = parser.parse_args()
    photo = np.asarray(Image.open(args.photo).convert("RGB"))
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts or parts:
            parts[name](photo, Path(scratch), args)


if __name__ == "__main__":
    main()
