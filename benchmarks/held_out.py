"""Score an engine in colour, on rendered people whom it never trained on.

python benchmarks/held_out.py SET [--engine NAME]

SET is from `facelight render`; its val and test people are used. Each is given four skin tones in
turn, photographed under one light and a sky, and relit to its other lights.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import facelight
from facelight.arrays import scale
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import LUMINANCE, SRGB, linear_to_srgb, luminance
from facelight.renders import scenes_in
from facelight.training.pairs import PAPER_COLORS

# Linear albedo; the exposure is the same for all, so dark skin is dark in the photo.
TONES = {
    "dark": (0.08, 0.045, 0.03),
    "brown": (0.22, 0.12, 0.07),
    "tan": (0.42, 0.25, 0.17),
    "light": (0.62, 0.43, 0.35),
}
COLORS = ("white", "red", "green", "blue", "yellow", "magenta", "cyan")
ZOOM, EXPOSURE, TARGETS = 2, 0.6, 5


def pictures(scene, tone):
    """The sky's picture and each light's, with the skin's albedo changed and its gloss kept."""
    sky, sheen = scene["sky"], 0.03 * scene["matte"][..., None]
    sheen = np.minimum(sheen, 0.65 * sky)
    factor = np.float32(tone / np.median((sky - sheen)[scene["face"] > 0.5], axis=0))
    lit = [
        (scene[f"light_{n}"], scene[f"highlight_{n}"][..., None]) for n in range(len(scene.lights))
    ]
    return [EXPOSURE * ((x - s).clip(0) * factor + s) for x, s in [(sky, sheen), *lit]]


def errors(scene, tone, engine, rng):
    """For each target: its groups, its MSE, and its RMS error over the face's own brightness."""
    sky, *lit = pictures(scene, TONES[tone])
    source = lit[rng.integers(1 + scene.paper_lights)] + 0.3 * sky
    photo = SRGB.encode(source + scale(np.full_like(sky, 0.15), 1 - scene["matte"]))
    try:
        portrait = facelight.analyze(cv2.resize(photo, None, fx=ZOOM, fy=ZOOM), engine=engine)
    except facelight.NoFaceError:
        return
    face, default = scene["face"] > 0.5, lit[0] + DEFAULT_AMBIENT * sky
    # Exposure is relative to the photo.
    level = np.sqrt(np.mean(luminance(source)[face] ** 2) / np.mean(luminance(default)[face] ** 2))
    brightness = linear_to_srgb(level * default[face] @ LUMINANCE).mean()
    for number in rng.choice(np.arange(1, len(lit)), TARGETS, replace=False):
        for color in {0, rng.integers(1, len(COLORS))}:
            light = replace(scene.lights[number], color=PAPER_COLORS[color])
            relit = np.asarray(portrait.relight([light], ambient=0.1))
            relit = cv2.resize(relit, face.shape, interpolation=cv2.INTER_AREA)[face] / 255
            truth = level * (lit[number] * light.linear_rgb + 0.1 * sky)[face]
            error = np.mean((relit - linear_to_srgb(truth.clip(0, 1))) ** 2)
            groups = [f"colour: {COLORS[color]}"]
            if not color:
                place = "outside, behind" if light.direction[2] < 0 else "outside, in front"
                groups += [
                    f"tone: {tone}",
                    f"position: {'in the paper volume' if in_volume(light) else place}",
                    f"people: {scene.path.parent.name}",
                ]
            yield groups, error, np.sqrt(error) / brightness


def in_volume(light):
    x, forward, up = light.to_paper()[:3]
    return max(abs(x), abs(up), forward) <= 1 and forward >= 0.4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--engine")
    args = parser.parse_args()
    rows = defaultdict(list)
    for seed, scene in enumerate(scenes_in(args.set, "val") + scenes_in(args.set, "test")):
        for tone in TONES:
            for groups, *figures in errors(scene, tone, args.engine, np.random.default_rng(seed)):
                for group in groups:
                    rows[group].append(figures)
    means = {group: np.mean(figures, axis=0) for group, figures in sorted(rows.items())}
    for group, (mse, relative) in means.items():
        print(f"{group:32}{len(rows[group]):5} pairs  MSE {mse:.4f}  relative {relative:.3f}")
    by_tone = [means[f"tone: {tone}"][1] for tone in TONES]
    print(f"worst tone over best: {max(by_tone) / min(by_tone):.2f} (target 1.25)")


if __name__ == "__main__":
    main()
