"""The project's one image decoder: any ordinary file to upright 8-bit RGB."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from data_tools.support.errors import UnreadableImageError, one_line

MAX_PIXELS = 250_000_000
# Part of every cache key: raise it when a change here alters decoded pixels.
DECODER_VERSION = 1

ImageSource = str | Path | IO[bytes]

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
# Pillow rescales these PNG sample depths to 8 bits, but not the colour declared transparent.
_PNG_KEY_SCALE = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # damaged metadata


@contextmanager
def open_image(source: ImageSource, name: str | None = None) -> Iterator[Image.Image]:
    """Open an image by its content. Any failure inside becomes an `UnreadableImageError`."""
    name = name or (str(source) if isinstance(source, str | Path) else "the image")
    try:
        with Image.open(source, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(name, f"over {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        empty = isinstance(source, str | Path) and Path(source).stat().st_size == 0
        raise UnreadableImageError(name, "empty file" if empty else "not an image") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or one_line(error)
        raise UnreadableImageError(name, cause) from error


def read_photo(source: ImageSource, at_least: int | None = None) -> Image.Image:
    """Decode a photo as upright RGB, with any transparency composited on white.

    With `at_least`, a large JPEG is decoded at a reduced scale that keeps both sides that long.

    >>> read_photo("lunch.heic").mode
    'RGB'
    """
    with open_image(source) as image:
        if at_least:
            image.draft(None, (at_least, at_least))
        return upright_rgb(image)


def read_for_model(source: ImageSource, size: int) -> Image.Image:
    """The photo at the scale that every command decodes it at, so that they all answer alike."""
    return read_photo(source, at_least=2 * size)


def read_square(source: ImageSource, size: int) -> np.ndarray:
    """What a model sees: the whole photo squeezed to `(size, size, 3)` uint8."""
    return to_square(read_for_model(source, size), size)


def to_square(photo: Image.Image, size: int) -> np.ndarray:
    return np.asarray(photo.resize((size, size), Image.Resampling.BILINEAR))


def upright_rgb(image: Image.Image) -> Image.Image:
    """Decode a freshly opened image."""
    _rescale_transparent_colour(image)
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _rescale_transparent_colour(image: Image.Image) -> None:
    if image.format == "PNG" and "transparency" in image.info:
        scale = _PNG_KEY_SCALE.get(image.tile[0].args)  # type: ignore[attr-defined]
        if scale:
            key = (np.array(image.info["transparency"]) * scale).astype(int)
            image.info["transparency"] = tuple(key.tolist()) if key.ndim else int(key)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    white = 1.0 if image.mode == "F" and values.max() <= 1 else 65535.0
    grey = np.clip(np.rint(values * np.float32(255 / white)), 0, 255).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)
