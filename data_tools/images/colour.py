"""From any of Pillow's modes and colour profiles to opaque 8-bit sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

# Pillow rescales these PNG sample depths to 8 bits, but not the colour declared transparent.
_PNG_KEY_SCALE = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}
_ROUNDING_LEVELS = 3  # the copies of sRGB in circulation differ by this much
# Bicubic and Lanczos resizing overshoot at sharp edges. As shares of the range, these are the most
# that one value may lie outside it, and the most that all may on average.
_LARGEST_OVERSHOOT, _MEAN_OVERSHOOT = 0.5, 0.01
_NEARLY_BLACK = 1 / 16  # of the range


def white_level(values: np.ndarray) -> float:
    """The value that means white among these pixels: 1, 255 or 65,535.

    Raises `ValueError` where no scale fits them, or where the one that does makes them black.
    """
    low, high = float(values.min()), float(values.max())
    is_float = values.dtype.kind in "bf"
    white = 255.0
    if is_float and high <= 1 + _LARGEST_OVERSHOOT:
        white = 1.0
    elif not is_float and high > 255 * (1 + _LARGEST_OVERSHOOT):
        white = 65535.0
    outside = np.abs(values - values.clip(0, white)) if low < 0 or high > white else np.zeros(1)
    fits = outside.max() <= _LARGEST_OVERSHOOT * white and outside.mean() <= _MEAN_OVERSHOOT * white
    # These are more likely normalised floats, or a camera's 10 or 12 bits, than a black photo.
    is_black = high < _NEARLY_BLACK * white and (white > 255 or (white > 1 and is_float))
    if not (fits and np.isfinite(high)) or is_black:
        raise ValueError(
            f"its values run from {low:g} to {high:g}, and must span 0 to 255, 0 to 1 as floats, "
            "or 0 to 65,535 as integers; pass the photo without normalising it"
        )
    return white


def as_8_bit(values: np.ndarray, white: float) -> np.ndarray:
    return np.rint(values * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def without_extras(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """Return a function that converts any strip of an opened image to opaque L, RGB or CMYK."""
    if image.format == "PNG" and "transparency" in image.info:
        scale = _PNG_KEY_SCALE.get(image.tile[0].args)  # type: ignore[attr-defined]
        if scale:
            key = (np.array(image.info["transparency"]) * scale).astype(int)
            image.info["transparency"] = tuple(key.tolist()) if key.ndim else int(key)
    is_wide = image.mode.startswith(("I", "F"))
    white = white_level(np.asarray(image)) if is_wide else 255

    def convert(part: Image.Image) -> Image.Image:
        if is_wide:
            values = np.asarray(part)
            grey = as_8_bit(values, white)
            if "transparency" in part.info:
                grey[values == part.info["transparency"]] = 255
            return Image.fromarray(grey)
        if part.has_transparency_data:
            backdrop = Image.new("RGBA", part.size, "white")
            part = Image.alpha_composite(backdrop, part.convert("RGBA"))
        return part if part.mode in ("L", "RGB", "CMYK") else part.convert("RGB")

    return convert


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Apply an embedded ICC profile. One that is damaged, or for another mode, is passed over."""
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Without its cache of the last pixel, threads can share a transform.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
        return transform if _changes_colours(transform, mode) else None
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def _changes_colours(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """Whether a profile differs from sRGB. Its name cannot tell: Display P3's may say "sRGB"."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 255, 8)] * 3), axis=-1)
    probe = Image.fromarray(grid.reshape(1, -1, 3).astype(np.uint8)).convert(mode)
    before, after = np.asarray(probe.convert("RGB"), int), np.asarray(transform.apply(probe), int)
    return bool(np.abs(after - before).max() > _ROUNDING_LEVELS)
