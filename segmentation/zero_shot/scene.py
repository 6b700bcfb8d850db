"""What the frozen backbones see in one photo."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from PIL import Image

from data_tools.images.decode import to_square
from data_tools.images.inputs import InputImage
from data_tools.support.parallel import cores, once
from fridgesnap_ml.core.backbones.registry import DINO_BLOCKS, SIGLIP_PATCHES, get_backbone
from fridgesnap_ml.core.features.extract import shared_backbone
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.numerics import softmax, unit_length

SIZE, SIDE = 448, 32  # the photo's side as DINOv2 sees it, in pixels and in patches
DETAIL = 2 * SIZE  # a photo is read at this size or more, so that a small food gives a sharp crop
READER = get_backbone("siglip2_base")
CROP_SIZE = 192  # as in the default classifier, so that they share one compiled model
_PATCHES_SIZE = 384
_SPECS = (
    FeatureSpec(DINO_BLOCKS, SIZE, int8=True),
    FeatureSpec(SIGLIP_PATCHES, _PATCHES_SIZE, int8=True),
    FeatureSpec(READER, CROP_SIZE, pooled=True, int8=True),
)
_AFFINITY_TEMPERATURE = 0.1
_LOCAL_SPREAD = 3.0  # in patches


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo as a grid of `SIDE` by `SIDE` patches, in rows.

    Attributes:
        photo: The upright photo.
        tokens: DINOv2's, by patch and block, at unit length.
        embeddings: SigLIP 2's for each patch, which can be compared with texts.
    """

    photo: Image.Image
    tokens: np.ndarray
    embeddings: np.ndarray

    @cached_property
    def similarity(self) -> np.ndarray:
        """The cosine between each two patches, in DINOv2's last block."""
        last = np.ascontiguousarray(self.tokens[:, -1])
        return last @ last.T

    @cached_property
    def affinity(self) -> np.ndarray:
        """Weights that average a value over the patches that look like each patch.

        SigLIP's patches know names but are noisy, and DINOv2's know which belong together. The
        idea is ProxyCLIP's (Lan et al. 2024).
        """
        return self.affinity_to(slice(None))

    def affinity_to(self, patches: np.ndarray | slice) -> np.ndarray:
        """The same weights, over some of the patches only."""
        return softmax(self.similarity[:, patches] / _AFFINITY_TEMPERATURE)

    def local_affinity_to(self, patches: np.ndarray) -> np.ndarray:
        """Like `affinity_to`, but nearer patches count for more."""
        rows, columns = np.divmod(np.arange(SIDE**2, dtype=np.float32), SIDE)
        squared = sum(np.square(np.subtract.outer(x, x[patches])) for x in (rows, columns))
        alike = self.similarity[:, patches] / _AFFINITY_TEMPERATURE
        return softmax(alike - squared / (2 * _LOCAL_SPREAD**2))


class Backbones:
    """The three compiled models. Threads may share them."""

    def __init__(self) -> None:
        self._dino, self._patches, self._crops = map(shared_backbone, _SPECS)

    def scene(self, photo: Image.Image) -> Scene:
        tokens = self._dino.one_of_many(to_square(photo, SIZE))
        embeddings = unit_length(self._patches.one_of_many(to_square(photo, _PATCHES_SIZE)))
        return Scene(
            photo,
            unit_length(tokens.reshape(SIDE**2, 3, -1)),
            resized(embeddings, SIDE).reshape(SIDE**2, -1),
        )

    def embed(self, crop: np.ndarray) -> np.ndarray:
        return unit_length(self._crops.one_of_many(crop)[: READER.channels])


shared_backbones = once(Backbones)


@lru_cache(cores())  # `leftovers` looks at a tray's first photo twice in a row
def read_scene(image: InputImage) -> Scene:
    return shared_backbones().scene(image.read(DETAIL))


def resized(grid: np.ndarray, side: int) -> np.ndarray:
    """A square grid with any number of channels, resized bilinearly."""
    places = ((np.arange(side) + 0.5) * len(grid) / side - 0.5).clip(0, len(grid) - 1)
    weights = (1 - np.abs(places[:, None] - np.arange(len(grid)))).clip(0).astype(np.float32)
    return np.einsum("yi,xj,ij...->yx...", weights, weights, grid, optimize=True)
