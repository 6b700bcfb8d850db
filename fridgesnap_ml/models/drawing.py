"""Heat maps and captions, drawn on the upright photo at its own aspect ratio."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from data_tools.images.decode import read_for_model, read_photo
from data_tools.images.find import expand_paths, output_stems
from data_tools.support.console import progress, say
from data_tools.support.errors import InputError, UnreadableImageError
from data_tools.support.files import atomic, printable, require_outside
from fridgesnap_ml.models.card import Card
from fridgesnap_ml.models.classifier import Guess

_SHORTEST, _LONGEST = 448, 1280
Colour = tuple[int, int, int]


def for_display(photo: Image.Image) -> Image.Image:
    """The photo at a size that suits a caption and a screen."""
    side = min(max(*photo.size, _SHORTEST), _LONGEST)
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


def with_legend(picture: Image.Image, entries: Sequence[tuple[str, Colour | None]]) -> Image.Image:
    """Write each entry, beside any colour, in the picture's top left corner."""
    picture, size = picture.copy(), max(13, max(picture.size) // 36)
    font = ImageFont.truetype(Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
    draw, line = ImageDraw.Draw(picture, "RGBA"), round(size * 1.5)
    for number, (text, colour) in enumerate(entries):
        top, indent, text = number * line, line if colour else size // 3, " ".join(text.split())
        draw.rectangle(
            (0, top, indent + font.getlength(text) + size // 3, top + line - 1), (0, 0, 0, 170)
        )
        if colour:
            draw.rectangle((4, top + 4, line - 5, top + line - 5), colour)
        draw.text((indent, top + line / 2), text, "white", font, "lm")
    return picture


def save_picture(picture: Image.Image, path: Path) -> None:
    with atomic(path) as draft:
        picture.save(draft)


def for_each_photo(
    paths: Iterable[str | Path],
    out: Path,
    targets: Sequence[str],
    write: Callable[[Path, Image.Image, list[Path]], None],
) -> int:
    """Call `write` with each photo and its own output paths, and count the unreadable files.

    `targets` are patterns under `out`, such as `"masks/{}.png"`.
    """
    paths = list(paths)
    for folder in filter(Path.is_dir, map(Path, paths)):
        require_outside(out, folder)
    photos = expand_paths(paths)
    outputs = [[out / target.format(stem) for target in targets] for stem in output_stems(photos)]
    if clash := {p.resolve() for p in photos} & {p.resolve() for each in outputs for p in each}:
        raise InputError(
            f"{min(clash)} is an input, and would be overwritten; choose another --out"
        )
    unreadable = 0
    for path, files in zip(progress(photos, "Photos"), outputs, strict=True):
        try:
            photo = read_photo(path)
        except UnreadableImageError as error:
            say(f"Left out {error}")
            unreadable += 1
        else:
            write(path, photo, files)
    return unreadable


class Explainer(Protocol):
    card: Card

    def explain(
        self, photo: Image.Image, label: str | None, method: str
    ) -> tuple[np.ndarray, Guess]: ...


def write_explanations(
    model: Explainer,
    paths: Iterable[str | Path],
    out: str | Path,
    label: str | None = None,
    method: str = "gradcam",
) -> int:
    """Write `<stem>-<method>.png` for each photo, and count the unreadable files."""

    def write(path: Path, photo: Image.Image, files: list[Path]) -> None:
        heat, guess = model.explain(read_for_model(path, model.card.size), label, method)
        caption = f"{guess.label} {guess.probability:.1%}"
        save_picture(with_legend(heat_overlay(photo, heat), [(caption, None)]), files[0])
        print(f"{printable(files[0])}: {caption}")

    return for_each_photo(paths, Path(out), [f"{{}}-{method}.png"], write)
