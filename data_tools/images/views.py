"""Fixed views of a photo. Each follows from the photo's content, so its features can be cached."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from data_tools.images.decode import to_square


@dataclass(frozen=True)
class View:
    """View 0 is the whole photo. Any other is a random crop, and an odd one is also mirrored."""

    number: int = 0

    def key(self, digest: str) -> str:
        """The digest that stands for this view of a photo."""
        if not self.number:
            return digest
        return hashlib.sha256(f"{digest} {self.name}".encode()).hexdigest()

    @property
    def name(self) -> str:
        return f"view {self.number}"

    def pixels(self, picture: Image.Image, digest: str, size: int) -> np.ndarray:
        if not self.number:
            return to_square(picture, size)
        rng = np.random.default_rng(int(self.key(digest), 16))
        extent = rng.uniform(0.5, 0.85) + rng.uniform(0, 0.15, 2)
        corner = (1 - extent) * rng.random(2)
        left, top, right, bottom = np.multiply((*corner, *(corner + extent)), picture.size * 2)
        picture = picture.crop((int(left), int(top), math.ceil(right), math.ceil(bottom)))
        return to_square(ImageOps.mirror(picture) if self.number % 2 else picture, size)


WHOLE = View()
