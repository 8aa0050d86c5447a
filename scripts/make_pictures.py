"""Make the pictures that the docs show. The studio's needs Chromium."""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import facelight
from facelight.lighting.presets import PRESETS

ROOT = Path(__file__).parent.parent
CROP, SIDE = (92, 8, 352, 268), 260


def save(picture, name):
    picture.convert("RGB").save(ROOT / "docs" / "images" / name, quality=90, subsampling=0)


def sheet(portrait, presets, columns):
    photos = {"original": portrait.photo} | {name: portrait.relight(name) for name in presets}
    picture = Image.new("RGB", (SIDE * columns, SIDE * -(-len(photos) // columns)))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    for index, (name, photo) in enumerate(photos.items()):
        x, y = SIDE * (index % columns), SIDE * (index // columns)
        picture.paste(Image.fromarray(np.asarray(photo)).crop(CROP), (x, y))
        pen.rectangle((x, y, x + pen.textlength(name, font) + 12, y + 24), "black")
        pen.text((x + 6, y + 3), name, "white", font)
    return picture


def studio():
    sys.path.append(str(ROOT / "benchmarks"))
    from browser import chromium, settled, studio_process

    with studio_process() as (address, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 780})
        page.goto(address, wait_until="networkidle")
        page.get_by_text("Try the sample").click()
        page.get_by_role("button", name="golden hour").click()
        settled(page)
        page.evaluate("document.querySelector('#panel').scrollTop = 0")
        page.wait_for_timeout(2000)  # for the thumbnails
        return Image.open(io.BytesIO(page.screenshot()))


portrait = facelight.analyze(ROOT / "examples" / "portrait.jpg")
save(sheet(portrait, PRESETS, 5), "presets.jpg")
save(sheet(portrait, ["rembrandt", "golden-hour", "split"], 4), "before-after.jpg")
save(studio(), "studio.jpg")
