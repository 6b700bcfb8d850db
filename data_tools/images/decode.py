"""The project's one image decoder: any ordinary file to upright 8-bit sRGB."""

import hashlib
import io
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from data_tools.images.colour import to_srgb, without_extras
from data_tools.support.errors import InputError, UnreadableImageError, one_line

MAX_PIXELS = 250_000_000
MAX_BYTES = 2_000_000_000
# Part of every cache key: raise it when a change here alters decoded pixels.
DECODER_VERSION = 4

ImageSource = str | Path | IO[bytes]

# `Image.open` would hold photos to Pillow's own pixel limit, and need HEIF to be registered. Both
# are settings of the whole process, so we call each format's class ourselves.
_OPENERS = (
    (rb"\xff\xd8\xff", JpegImagePlugin.jpeg_factory),
    (rb"\x89PNG", PngImagePlugin.PngImageFile),
    (rb"GIF8", GifImagePlugin.GifImageFile),
    (rb"RIFF....WEBP", WebPImagePlugin.WebPImageFile),
    (rb"BM", BmpImagePlugin.BmpImageFile),
    (rb"II[*+]\0|MM\0[*+]", TiffImagePlugin.TiffImageFile),
    (rb"....ftyp.{0,40}avi[fs]", AvifImagePlugin.AvifImageFile),
    (rb"....ftyp(hei|hev|m[is]f1)", pillow_heif.HeifImageFile),
)
_END_OF_JPEG = b"\xff\xd9"
_STRIP_PIXELS = 4_000_000
# Threads decode photos above this size one at a time, so that their memory does not add up.
_HUGE_PIXELS, _HUGE_LOCK = 50_000_000, threading.RLock()


def read_bytes(path: str | Path) -> bytes:
    """An image file's content. Any failure is an `UnreadableImageError`."""
    with _failures_named(str(path)):
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError(f"over {MAX_BYTES // 10**9} GB")
        return Path(path).read_bytes()


def looks_like_image(path: Path) -> bool:
    """Whether a file starts as one of the formats that we read."""
    try:
        with path.open("rb") as file:
            _open(file)
    except (OSError, ValueError, EOFError, RuntimeError, Image.DecompressionBombError):
        return False
    return True


@contextmanager
def open_image(source: ImageSource, name: str | None = None) -> Iterator[Image.Image]:
    """Open an image by its content. Any failure inside becomes an `UnreadableImageError`."""
    if isinstance(source, str | Path):
        name, content = name or str(source), read_bytes(source)
    else:
        source.seek(0)
        name, content = name or "the image", source.read()
    with _failures_named(name):
        if not content:
            raise ValueError("empty file")
        with _open(io.BytesIO(content)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"over {MAX_PIXELS // 10**6} megapixels")
            with _HUGE_LOCK if image.width * image.height > _HUGE_PIXELS else nullcontext():
                is_jpeg = isinstance(image, JpegImagePlugin.JpegImageFile)
                if is_jpeg and _lacks_only_its_end_marker(content):
                    yield _open(io.BytesIO(content + _END_OF_JPEG))
                else:
                    yield image


def _open(file: IO[bytes]) -> Image.Image:
    start = file.read(64)
    file.seek(0)
    for signature, opener in _OPENERS:
        if re.match(signature, start, re.DOTALL):
            try:
                return opener(file)
            except (SyntaxError, IndexError, TypeError, struct.error) as error:
                raise UnidentifiedImageError from error
    raise UnidentifiedImageError


@contextmanager
def _failures_named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(name, "over Pillow's limit on pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError(name, "not an image in a format that we read") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or one_line(error)
        raise UnreadableImageError(name, cause) from error


def _lacks_only_its_end_marker(jpeg: bytes) -> bool:
    """Whether a JPEG's pixels are complete although its end marker is missing.

    A truncated file decodes differently when other bytes are appended. A complete one ignores them.
    """
    if jpeg.rfind(_END_OF_JPEG) > jpeg.rfind(b"\xff\xda"):  # the marker follows the last scan
        return False

    def pixels_with(filler: bytes) -> bytes:
        padded = _open(io.BytesIO(jpeg + filler + _END_OF_JPEG))
        return hashlib.sha256(padded.tobytes()).digest()

    return pixels_with(b"") == pixels_with(b"\xa5\x5a\xc3" * 400)


def read_photo(
    source: ImageSource, at_least: int | None = None, name: str | None = None
) -> Image.Image:
    """Decode a photo as upright sRGB, with any transparency composited on white.

    Args:
        source: A path, or an open binary file.
        at_least: Shrink a large photo by a whole factor that keeps both sides this long.
        name: What an error calls it. By default, its path.

    >>> read_photo("lunch.jpg").mode
    'RGB'
    """
    with open_image(source, name) as image:
        return upright_rgb(image, at_least)


def upright_size(source: ImageSource) -> tuple[int, int]:
    """The width and height that `read_photo` gives, from the file's header."""
    (width, height), orientation = size_and_orientation(source)
    return (height, width) if orientation > 4 else (width, height)


def size_and_orientation(source: ImageSource) -> tuple[tuple[int, int], int]:
    """The width and height of the stored pixels, and the EXIF orientation that turns them."""
    with open_image(source) as image:
        orientation = stored_orientation(image)
        return image.size, orientation if orientation in range(1, 9) else 1


def stored_orientation(image: Image.Image) -> int:
    """The EXIF orientation that still has to be applied to an open image."""
    # Pillow turns a TIFF as it loads it.
    return 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)


def oriented(image: Image.Image, orientation: int) -> Image.Image:
    """The image turned as an EXIF orientation asks."""
    if orientation == 1:
        return image
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)


def read_for_model(source: ImageSource, size: int) -> Image.Image:
    """The photo at the scale that every command decodes it at, so that they all answer alike."""
    return read_photo(source, at_least=2 * size)


def read_square(source: ImageSource, size: int) -> np.ndarray:
    """What a model sees: the whole photo squeezed to `(size, size, 3)` uint8."""
    return to_square(read_for_model(source, size), size)


def to_square(photo: Image.Image, size: int) -> np.ndarray:
    return np.asarray(photo.resize((size, size), Image.Resampling.BILINEAR))


def upright_rgb(image: Image.Image, at_least: int | None = None) -> Image.Image:
    """Decode a freshly opened image, a strip at a time, so that it is never copied whole."""
    if at_least:
        image.draft(None, (at_least, at_least))
    convert = without_extras(image)
    image.load()
    width, height = image.size
    factor = max(1, min(width, height) // at_least) if at_least else 1
    rows = factor * max(1, _STRIP_PIXELS // (width * factor))
    result = Image.new("RGB", (-(-width // factor), -(-height // factor)))
    for top in range(0, height, rows):
        strip = convert(image.crop((0, top, width, min(top + rows, height))))
        strip = to_srgb(strip.reduce(factor), image.info.get("icc_profile"))
        result.paste(strip, (0, top // factor))
    return oriented(result, stored_orientation(image))
