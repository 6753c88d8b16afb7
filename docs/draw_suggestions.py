"""Draw suggestions.jpg: sample photos of scikit-image and scikit-learn, annotated with no model.

python docs/draw_suggestions.py
"""

import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data
from sklearn.datasets import load_sample_image

import metaclassify

WIDTH, HEIGHT, GAP = 360, 240, 16

PHOTOS = [
    (data.chelsea(), "Stefan van der Walt, CC0"),
    (load_sample_image("china.jpg"), "danielbuechele, CC BY 2.0"),
    (data.coffee(), "Rachel Michetti, CC0"),
    (load_sample_image("flower.jpg"), "vultilion, CC BY 2.0"),
]

classifier, font = metaclassify.from_names(), ImageFont.load_default
picture = Image.new("RGB", (len(PHOTOS) * (WIDTH + GAP) + GAP, HEIGHT + 110), "white")
draw = ImageDraw.Draw(picture)
for place, (pixels, credit) in enumerate(PHOTOS):
    left = GAP + place * (WIDTH + GAP)
    picture.paste(ImageOps.fit(Image.fromarray(pixels), (WIDTH, HEIGHT)), (left, GAP))
    draw.text((left, GAP + HEIGHT + 4), f"Photo: {credit}", "#666", font(13))
    labels = textwrap.fill(", ".join(classifier.predict(pixels).labels), 30)
    draw.text((left, GAP + HEIGHT + 26), labels, "black", font(24))
picture.save(Path(__file__).with_name("suggestions.jpg"), quality=85)
