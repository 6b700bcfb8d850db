"""The nine ways in which a photo comes back changed from the web."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

EDITS = (
    "recompressed", "resized", "format", "brightness", "mirrored",
    "turned", "border", "caption", "cropped",
)  # fmt: skip
_WORDS = ("stock photo", "Easy recipe!", "example.com", "FRESH & TASTY", "(c) 2021 Foodies")


def save_edit(photo: Image.Image, edit: str, stem: Path, rng: np.random.Generator) -> Path:
    """Write an edited copy, with the edit's strength drawn from `rng`."""
    suffix = rng.choice([".png", ".webp"]) if edit == "format" else ".jpg"
    path = stem.with_name(stem.name + suffix)
    quality = int(rng.integers(25, 60)) if edit == "recompressed" else 88
    _apply(photo, edit, rng).save(path, quality=quality)
    return path


def _apply(photo: Image.Image, edit: str, rng: np.random.Generator) -> Image.Image:
    width, height = photo.size
    match edit:
        case "resized":
            return ImageOps.scale(photo, rng.choice([0.5, 0.6, 0.75, 1.5]))
        case "brightness":
            return ImageEnhance.Brightness(photo).enhance(
                1 + rng.choice([-1, 1]) * rng.uniform(0.15, 0.35)
            )
        case "mirrored":
            return ImageOps.mirror(photo)
        case "turned":
            return photo.rotate(rng.choice([90, 270]), expand=True)
        case "border":
            colour = str(rng.choice(["white", "black", "grey", "crimson"]))
            return ImageOps.expand(photo, round(max(photo.size) * rng.uniform(0.03, 0.15)), colour)
        case "caption":
            return _caption(photo, rng)
        case "cropped":
            area = rng.uniform(0.7, 0.9)
            across = area ** rng.choice([0.5, 0.5, rng.uniform()])
            w, h = width * across, height * area / across
            left, top = rng.uniform(0, width - w), rng.uniform(0, height - h)
            return photo.crop((left, top, left + w, top + h))
    return photo


def _caption(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    width, height = photo.size
    layer = Image.new("RGBA", photo.size)
    draw, text = ImageDraw.Draw(layer), str(rng.choice(_WORDS))
    font = ImageFont.load_default(max(8, min(photo.size) * rng.uniform(0.07, 0.13)))
    style = rng.integers(3)
    if style == 0:
        top = height * rng.uniform(0.8, 0.9)
        draw.rectangle((0, top, width, height), (0, 0, 0, int(rng.choice([150, 255]))))
        draw.text((width / 2, (top + height) / 2), text, "white", font, "mm")
    elif style == 1:
        draw.text((width / 2, height / 2), text, (255, 255, 255, 150), font, "mm")
    else:
        ink = str(rng.choice(["white", "yellow", "red"]))
        place = (width * 0.05, height * rng.choice([0.1, 0.88]))
        draw.text(place, text, ink, font, "lm", stroke_width=1, stroke_fill="black")
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")
