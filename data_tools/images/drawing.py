"""Heat maps and captions, drawn on the upright photo at its own aspect ratio."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

_SHORTEST, LONGEST_SIDE = 448, 1280
Colour = tuple[int, int, int]


def for_display(photo: Image.Image) -> Image.Image:
    """The photo at a size that suits a caption and a screen."""
    side = min(max(*photo.size, _SHORTEST), LONGEST_SIDE)
    return (
        ImageOps.scale(photo, side / max(photo.size))
        if min(photo.size) * side >= max(photo.size)
        else photo
    )


def heat_overlay(photo: Image.Image, heat: np.ndarray) -> Image.Image:
    photo = for_display(photo)
    spread = np.asarray(Image.fromarray(heat).resize(photo.size, Image.Resampling.BILINEAR))
    colours = Image.fromarray(mpl.colormaps["turbo"](spread, bytes=True)[..., :3])
    return Image.blend(photo, colours, 0.45)


def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


def with_boxes(
    photo: Image.Image, boxes: Sequence[tuple[str, str, Sequence[float]]]
) -> Image.Image:
    """Draw each caption's box, which is in shares of the photo, in the colour of its label."""
    picture = for_display(photo).copy()
    size, draw = max(12, max(picture.size) // 48), ImageDraw.Draw(picture, "RGBA")
    labels, font = list(dict.fromkeys(label for _, label, _ in boxes)), _font(size)
    placed = [
        (" ".join(caption.split()), mpl.colormaps["Dark2"](labels.index(label) % 8, bytes=True),
         np.multiply(box, picture.size * 2).tolist())
        for caption, label, box in reversed(boxes)
    ]  # fmt: skip
    for _, colour, box in placed:
        draw.rectangle(box, outline=tuple(map(int, colour)), width=max(2, size // 7))
    for caption, colour, (left, top, _, _) in placed:
        width = font.getlength(caption) + 6
        left, top = max(0, min(left, picture.width - width)), max(0, top - size - 4)
        draw.rectangle((left, top, left + width, top + size + 4), (*map(int, colour[:3]), 225))
        draw.text((left + 3, top + size / 2 + 2), caption, "white", font, "lm")
    return picture


def with_caption(picture: Image.Image, lines: Sequence[str]) -> Image.Image:
    """Write a few lines in the picture's top left corner."""
    picture, size = picture.copy(), _text_size(picture)
    font, draw, height = _font(size), ImageDraw.Draw(picture, "RGBA"), round(size * 1.5)
    for number, line in enumerate(lines):
        top, text = number * height, " ".join(line.split())
        draw.rectangle((0, top, font.getlength(text) + size, top + height - 1), (0, 0, 0, 170))
        draw.text((size / 2, top + height / 2), text, "white", font, "lm")
    return picture


def above_legend(picture: Image.Image, entries: Sequence[tuple[str, Colour | None]]) -> Image.Image:
    """The picture, with a band below it that shows each entry beside any colour."""
    size = _text_size(picture)
    font, height = _font(size), round(size * 1.6)
    places, left, top = [], 0.0, picture.height
    for text, _ in entries:
        width = height + font.getlength(text) + size
        if left and left + width > picture.width:
            left, top = 0, top + height
        places.append((left, top))
        left += width
    sheet = Image.new("RGB", (picture.width, top + height), "white")
    sheet.paste(picture)
    draw = ImageDraw.Draw(sheet)
    for (text, colour), (left, top) in zip(entries, places, strict=True):
        if colour:
            draw.rectangle((left + 4, top + 4, left + height - 5, top + height - 5), colour)
        draw.text((left + height, top + height / 2), " ".join(text.split()), "black", font, "lm")
    return sheet


def _text_size(picture: Image.Image) -> int:
    return max(13, max(picture.size) // 36)
