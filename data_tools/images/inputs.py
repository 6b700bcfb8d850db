"""The one adapter from whatever a caller holds, a photo or many, to photos that can be decoded."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from data_tools.images.colour import as_8_bit, white_level
from data_tools.images.decode import (
    MAX_BYTES,
    read_photo,
    stored_orientation,
    to_square,
    upright_rgb,
    upright_size,
)
from data_tools.images.find import find_photos
from data_tools.support.errors import InputError, UnreadableImageError
from data_tools.support.files import printable


@dataclass(frozen=True, eq=False)
class InputImage:
    """One photo that a caller gave: a file, a file's bytes, or a copy of its pixels."""

    name: str  # its path, or "image-0" for the first of those in memory
    source: Path | bytes | Image.Image = field(repr=False)

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the upright photo."""
        if not isinstance(self.source, Image.Image):
            return upright_size(self._file())
        width, height = self.source.size
        return (
            (height, width) if stored_orientation(self.source) in (5, 6, 7, 8) else (width, height)
        )

    def read(self, at_least: int | None = None) -> Image.Image:
        """Upright sRGB. A large photo is shrunk by a factor that keeps both sides `at_least`."""
        if isinstance(self.source, Image.Image):
            try:
                return upright_rgb(self.source, at_least)
            except ValueError as error:
                raise UnreadableImageError(self.name, str(error)) from error
        return read_photo(self._file(), at_least, self.name)

    def square(self, size: int) -> np.ndarray:
        """What a model sees: the whole photo squeezed to `(size, size, 3)` uint8."""
        return to_square(self.read(2 * size), size)

    def _file(self) -> Path | IO[bytes]:
        assert not isinstance(self.source, Image.Image)
        return self.source if isinstance(self.source, Path) else io.BytesIO(self.source)


OneImage: TypeAlias = str | os.PathLike | Image.Image | np.ndarray | bytes | IO[bytes] | InputImage
Images: TypeAlias = OneImage | Iterable[OneImage]


def read_image(image: OneImage) -> Image.Image:
    """Decode one photo as every model here sees it.

    Args:
        image: A path, a Pillow image, an RGB array, a file's bytes, or an open file.

    Returns:
        An upright sRGB Pillow image, with any transparency composited on white.

    >>> read_image("lunch.jpg").mode
    'RGB'
    """
    return one_image(image).read()


def is_one_image(value: Any) -> bool:
    """Whether a value is a single photo, and not a folder, a batch or a list of them."""
    if isinstance(value, str | os.PathLike):
        return not Path(value).expanduser().is_dir()
    if isinstance(value, InputImage | Image.Image | bytes | bytearray | memoryview):
        return True
    return hasattr(value, "read") or (_is_pixels(value) and len(value.shape) in (2, 3))


def one_image(image: Any, number: int = 0) -> InputImage:
    if isinstance(image, InputImage):
        return image
    if not is_one_image(image):
        given = f"the folder {image}" if isinstance(image, str | os.PathLike) else _kind(image)
        raise InputError(
            f"a photo is a path, a Pillow image, an RGB array, bytes or an open file, got {given}"
        )
    if isinstance(image, str | os.PathLike):
        return InputImage(printable(Path(image)), Path(image).expanduser())
    name = f"image-{number}"
    if isinstance(image, Image.Image):
        try:
            return InputImage(name, image.copy())
        except (OSError, ValueError) as error:
            raise InputError(f"the Pillow image {name} cannot be loaded: {error}") from error
    if hasattr(image, "read"):
        return InputImage(name, _content(image))
    if isinstance(image, bytes | bytearray | memoryview):
        return InputImage(name, bytes(image))
    return InputImage(name, _from_array(np.asarray(image)))


def each_image(images: Any) -> Iterator[InputImage]:
    """Each photo in turn, with folders opened. An iterator is read only as far as is asked."""
    for number, image in enumerate(_flattened(images)):
        yield one_image(image, number)


def all_images(images: Any) -> list[InputImage]:
    return list(each_image(images))


def given_paths(images: Any) -> list[Path]:
    """The files and folders that a caller named, which no output may replace."""
    items = images if isinstance(images, list | tuple) else [images]
    return [Path(item) for item in items if isinstance(item, str | os.PathLike)]


def _flattened(images: Any) -> Iterator[Any]:
    is_table = isinstance(images, Mapping) or hasattr(images, "columns")
    if is_one_image(images) or is_table or not isinstance(images, Iterable | os.PathLike):
        yield images
    elif isinstance(images, str | os.PathLike):
        if not (photos := list(find_photos(Path(images).expanduser()))):
            raise InputError(f"no photos found in {images}")
        yield from photos
    else:
        for item in images:
            yield from _flattened(item)


def _is_pixels(value: Any) -> bool:
    """Whether it is an array or a tensor of numbers."""
    if not (hasattr(value, "shape") and hasattr(value, "dtype") and hasattr(value, "__array__")):
        return False
    return getattr(value.dtype, "kind", "f") in "buif"


def _kind(value: Any) -> str:
    return f"an array of shape {value.shape}" if _is_pixels(value) else type(value).__name__


def _content(file: IO[bytes]) -> bytes:
    if isinstance(file, io.TextIOBase):
        raise InputError('a photo\'s file must be opened in binary, with "rb"')
    if getattr(file, "seekable", bool)():
        file.seek(0)  # a buffer that was just written to stands at its end
    return file.read(MAX_BYTES)


def _from_array(pixels: np.ndarray) -> Image.Image:
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if channels not in (1, 3, 4) or not pixels.size:
        raise InputError(
            f"an array's shape must be (height, width, 3), with channels last, got {pixels.shape}"
        )
    try:
        levels = pixels if pixels.dtype == np.uint8 else as_8_bit(pixels, white_level(pixels))
    except ValueError as error:
        raise InputError(f"the array is not a photo: {error}") from error
    return Image.fromarray(
        np.array(levels[..., 0] if channels == 1 and levels.ndim == 3 else levels)
    )
