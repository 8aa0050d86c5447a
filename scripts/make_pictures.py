"""Make the picture of the presets that the docs show."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import facelight
from facelight.lighting.presets import PRESETS

ROOT = Path(__file__).parent.parent
CROP, SIDE, COLUMNS = (92, 8, 352, 268), 260, 3

portrait = facelight.analyze(ROOT / "examples" / "portrait.jpg")
photos = {"original": portrait.photo} | {name: portrait.relight(name) for name in PRESETS}
sheet = Image.new("RGB", (SIDE * COLUMNS, SIDE * -(-len(photos) // COLUMNS)))
pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
for index, (name, photo) in enumerate(photos.items()):
    x, y = SIDE * (index % COLUMNS), SIDE * (index // COLUMNS)
    sheet.paste(Image.fromarray(np.asarray(photo)).crop(CROP), (x, y))
    pen.rectangle((x, y, x + pen.textlength(name, font) + 12, y + 24), "black")
    pen.text((x + 6, y + 3), name, "white", font)
sheet.save(ROOT / "docs" / "images" / "presets.jpg", quality=90, subsampling=0)
