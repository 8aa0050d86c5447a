"""Check that relighting changes only the light, on a folder of evenly lit, frontal portraits.

python benchmarks/only_the_light.py FOLDER [--engine NAME]
"""

import argparse
import operator
from pathlib import Path

import cv2
import numpy as np

import facelight
from facelight import Light

CHEEKS = (205, 425)  # landmarks at the viewer's left and right
CLEAR = 0.25  # face heights from the silhouette, past which a pixel is clear of the person
PARTS = {"skin": ([205], 1.5), "lip": ([14, 17], 0.4), "iris": ([159, 145], 0.7)}  # side, in cm
LEAST_CHROMA = 6
TARGETS = {
    "tone shift (L*)": (operator.le, 5),
    "detail correlation": (operator.ge, 0.9),
    "changed pixels clear of the person": (operator.le, 0),
    "lit cheek over the other": (operator.ge, 1.2),
}


def lightness(rgb):
    return cv2.cvtColor(np.asarray(rgb, np.float32) / 255, cv2.COLOR_RGB2Lab)[..., 0]


def measure(portrait):
    """The figures of TARGETS for one 8-bit sRGB portrait, and its face's median L*."""
    sitter, before = portrait.faces[0], np.asarray(portrait.photo)
    points, height = sitter.landmarks[:, :2].astype(np.int32), sitter.box[3] - sitter.box[1]
    face = cv2.fillConvexPoly(np.zeros(before.shape[:2], np.uint8), cv2.convexHull(points), 1) > 0
    frontal = np.asarray(portrait.relight([Light()]))
    sides = [np.asarray(portrait.relight([Light(azimuth=a)])) for a in (-60, 60)]

    tones = [lightness(image) for image in (before, frontal)]
    details = [(tone - cv2.GaussianBlur(tone, (0, 0), height / 100 + 1))[face] for tone in tones]
    outside = (np.asarray(portrait.view("matte"))[..., 0] < 128).astype(np.uint8)
    clear = cv2.distanceTransform(outside, cv2.DIST_L2, 3) > CLEAR * height

    def cheeks(image):
        r = height // 16
        return [image[y - r : y + r, x - r : x + r].mean() for x, y in points[list(CHEEKS)]]

    figures = (
        abs(np.median(tones[1][face]) - np.median(tones[0][face])),
        np.corrcoef(*details)[0, 1],
        sum((image != before).any(axis=2)[clear].sum() for image in (frontal, *sides)),
        min(np.divide(*cheeks(sides[0])), 1 / np.divide(*cheeks(sides[1]))),
    )
    return dict(zip(TARGETS, map(float, figures), strict=True)), float(np.median(tones[0][face]))


def hue_shifts(portrait):
    """Degrees of CIELAB hue under a white light, for each part that has a hue to keep."""
    points = portrait.faces[0].landmarks[:, :2]
    cm, shifts = portrait.faces[0].person.head.pose.scale, {}
    photos = portrait.photo, portrait.relight("loop")
    for name, (landmarks, side) in PARTS.items():
        size, middle = (round(side * cm),) * 2, points[landmarks].mean(axis=0).tolist()
        colors = [cv2.getRectSubPix(np.asarray(photo), size, middle) for photo in photos]
        labs = (cv2.cvtColor(x / np.float32(255), cv2.COLOR_RGB2Lab) for x in colors)
        before, after = (np.median(lab, axis=(0, 1))[1:] @ (1, 1j) for lab in labs)
        if abs(before) > LEAST_CHROMA:
            shifts[name] = abs(np.angle(after / before, deg=True))
    return shifts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--engine")
    args = parser.parse_args()
    paths = sorted(p for p in args.folder.iterdir() if p.suffix.lower() in (".jpg", ".png"))
    results, hues = {}, []
    for path in paths:
        portrait = facelight.analyze(path, engine=args.engine)
        results[path.name] = measure(portrait)
        hues.append(hue_shifts(portrait))
    tones = [tone for _, tone in results.values()]
    print(f"{len(paths)} portraits, with faces from L* {min(tones):.0f} to {max(tones):.0f}")
    missed = False
    for name, (holds, target) in TARGETS.items():
        values = {photo: figures[name] for photo, (figures, _) in results.items()}
        worst = (max if holds is operator.le else min)(values, key=values.get)
        missed |= not holds(values[worst], target)
        print(
            f"{name}: median {np.median(list(values.values())):.3f}, "
            f"worst {values[worst]:.3f} ({worst}), target {target}"
        )
    for name in PARTS:
        shifts = [one[name] for one in hues if name in one] or [np.nan]
        print(f"{name} hue shift: median {np.median(shifts):.1f}, worst {max(shifts):.1f} degrees")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
