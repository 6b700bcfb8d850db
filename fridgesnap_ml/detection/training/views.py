"""Views of a photo whose boxes can follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from data_tools.formats.shapes import Shape
from data_tools.images.decode import to_square
from data_tools.images.views import View
from fridgesnap_ml.detection.boxes import area

_EXTENTS = 0.6, 1.25  # a window's least and greatest side, as a share of the photo's
_STRETCH = 0.15  # the most that the logarithm of each side changes beyond that
_RECOLOURING = 0.25  # the same for brightness, and for saturation
_LEAST_VISIBLE = 0.3  # a box with less of its area in the window is dropped


@dataclass(frozen=True)
class Window(View):
    """View 0 is the whole photo. Any other is a recoloured window, which may reach past its edges.

    An odd one is also mirrored.
    """

    @property
    def name(self) -> str:
        return f"window {self.number}"

    def pixels(self, picture: Image.Image, digest: str, size: int) -> np.ndarray:
        if not self.number:
            return to_square(picture, size)
        window, (brightness, saturation) = self._drawn(digest)
        left, top, right, bottom = np.round(window * (picture.size * 2)).tolist()
        picture = picture.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
        picture = Image.fromarray(to_square(picture, size))
        picture = ImageEnhance.Color(ImageEnhance.Brightness(picture).enhance(brightness)).enhance(
            saturation
        )
        return np.asarray(ImageOps.mirror(picture) if self.number % 2 else picture)

    def boxes(self, boxes: Sequence[Shape], digest: str) -> list[Shape]:
        """The boxes that it shows, in shares of the view."""
        if not self.number:
            return list(boxes)
        low, high = self._drawn(digest)[0].reshape(2, 2)
        shown = []
        for shape in boxes:
            box = ((np.reshape(shape.box, (2, 2)) - low) / (high - low)).ravel()
            if self.number % 2:
                box = np.array([1 - box[2], box[1], 1 - box[0], box[3]])
            if area(box.clip(0, 1)) > _LEAST_VISIBLE * area(box):
                shown.append(replace(shape, box=tuple(box.clip(0, 1))))
        return shown

    def _drawn(self, digest: str) -> tuple[np.ndarray, np.ndarray]:
        """The window in shares of the photo, and the factors on brightness and saturation."""
        rng = np.random.default_rng(int(self.key(digest), 16))
        extent = np.exp(rng.uniform(*np.log(_EXTENTS)) + rng.uniform(-_STRETCH, _STRETCH, 2))
        corner = (1 - extent) * rng.random(2)
        return np.r_[corner, corner + extent], np.exp(rng.uniform(-_RECOLOURING, _RECOLOURING, 2))
