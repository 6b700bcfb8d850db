"""Each photo's file of class indices, whether its data set has masks, colours or shapes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from data_tools.formats.class_list import ClassList
from data_tools.formats.listing import Listing
from data_tools.formats.shape_masks import draw_mask
from data_tools.formats.shapes import Annotated
from data_tools.images.decode import upright_size
from data_tools.images.masks import IGNORE
from data_tools.support.errors import InputError, one_line
from data_tools.support.files import cache_root, file_digest, fingerprint
from data_tools.support.names import class_key
from data_tools.support.scratch import atomic

_DRAWING_VERSION = 2  # part of each drawn mask's name: raise it when a change alters their pixels


class MaskSource:
    """The masks of a listing. Those that are not stored as indices are drawn into the cache.

    `classes` are those of its class list, or else background, and then any others of its shapes.
    """

    def __init__(self, listing: Listing) -> None:
        if not listing.has_outlines:
            raise InputError(
                f"{listing.title} was read as {listing.format}, and holds no outlines to learn "
                "or score masks with"
            )
        self._listing = listing
        first = listing.class_list.names if listing.class_list else ["background"]
        spellings = {class_key(name): name for name in first}
        for name in listing.classes:
            spellings.setdefault(class_key(name), name)
        self.classes = list(spellings.values())
        if len(self.classes) > IGNORE:
            raise InputError(
                f"{listing.title} has {len(self.classes)} classes, over the limit of {IGNORE}"
            )
        keys = list(spellings)
        self._indices = {name: keys.index(class_key(name)) for name in listing.classes}

    def is_drawn(self, name: str) -> bool:
        """Whether a photo's mask is made from its shapes, and so lies on the upright photo."""
        return name not in self._listing.masks or self._listing.has_drafted_masks

    def path(self, name: str) -> Path:
        """The mask of the photo of this name."""
        if name not in self._listing.masks:
            return _drawn(self._listing.shapes[name], self._indices)
        assert self._listing.class_list is not None
        return as_indices(self._listing.masks[name], self._listing.class_list)


def as_indices(mask: Path, class_list: ClassList) -> Path:
    """The mask itself if it holds indices, and otherwise its translation from colours or greys."""
    if not class_list.indices:
        return mask
    key = [file_digest(mask), sorted(class_list.indices.items())]
    return cached_mask(key, lambda: class_list.translate(mask))


def _drawn(annotated: Annotated, indices: dict[str, int]) -> Path:
    size = upright_size(annotated.photo)

    def draw() -> np.ndarray:
        try:
            labels = draw_mask(annotated, indices)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise InputError(f"its annotation is malformed ({one_line(error)})") from error
        return np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST))

    key = [repr(annotated.shapes), indices, annotated.size, annotated.orientation, size]
    return cached_mask(key, draw)


def cached_mask(key: object, make: Callable[[], np.ndarray]) -> Path:
    """A file in the cache with the class indices that `make` gives, made once for each key."""
    path = cache_root() / "data" / "drawn" / f"{fingerprint([_DRAWING_VERSION, key])}.png"
    if not path.exists():
        labels = make()
        with atomic(path) as draft:
            Image.fromarray(labels).save(draft)
    return path
