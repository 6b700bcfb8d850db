"""Heat maps and captions, drawn on the upright photo at its own aspect ratio."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

_SHORTEST, LONGEST_SIDE = 448, 1280
_PLACES_TRIED = 16  # in each direction, for a caption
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
    picture: Image.Image,
    named: Sequence[tuple[str, str, Sequence[float]]],
    unnamed: Sequence[Sequence[float]] = (),
) -> Image.Image:
    """Draw each caption's box in the colour of its label, and the unnamed boxes in white.

    Boxes are in shares of the picture. No caption covers another.
    """
    picture = picture.copy()
    size, draw = max(12, max(picture.size) // 56), ImageDraw.Draw(picture, "RGBA")
    labels, font = list(dict.fromkeys(label for _, label, _ in named)), _font(size)
    for box in unnamed:
        corners = np.multiply(box, picture.size * 2).tolist()
        draw.rectangle(corners, outline=(255, 255, 255, 220), width=max(1, size // 12))
    placed = []
    for caption, label, box in named:
        colour = tuple(map(int, mpl.colormaps["Dark2"](labels.index(label) % 8, bytes=True)))
        corners = np.multiply(box, picture.size * 2).tolist()
        draw.rectangle(corners, outline=colour, width=max(2, size // 7))
        placed.append((" ".join(caption.split()), colour, corners))
    taken: list[list[float]] = []
    for caption, colour, corners in placed:
        extent = (font.getlength(caption) + 6, size + 4)
        taken.append(place := free_place(corners, extent, picture.size, taken))
        on_box = np.clip(place[:2], corners[:2], corners[2:]).tolist()
        draw.line((*place[:2], *on_box), colour, 2)
    for (caption, colour, _), place in zip(placed, taken, strict=True):
        draw.rectangle(place, (*colour[:3], 225))
        draw.text((place[0] + 3, (place[1] + place[3]) / 2), caption, "white", font, "lm")
    return picture


def free_place(
    box: Sequence[float],
    extent: tuple[float, float],
    limits: tuple[int, int],
    taken: Sequence[Sequence[float]],
) -> list[float]:
    """A rectangle of this extent that covers none of `taken`, as near as can be above the box."""
    steps = np.arange(-_PLACES_TRIED, _PLACES_TRIED + 1)
    offsets = np.stack(np.meshgrid(steps * extent[0] / 4, steps * extent[1] / 2), -1).reshape(-1, 2)
    offsets = offsets[np.argsort(np.hypot(*offsets.T), kind="stable")]
    above = np.array([box[0], box[1] - extent[1]])
    low = (above + offsets).clip(0, np.subtract(limits, extent).clip(0))
    places, others = np.hstack([low, low + extent]), np.reshape(taken, (-1, 1, 4))
    overlaps = (places[:, :2] < others[..., 2:]) & (places[:, 2:] > others[..., :2])
    return places[overlaps.all(axis=-1).sum(axis=0).argmin()].tolist()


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
