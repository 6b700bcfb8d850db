"""The food in a photo, divided into regions that are each large enough to name."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from data_tools.images.crop import crop_box
from fridgesnap_ml.core.numerics import unit_length
from segmentation.zero_shot.scene import CROP_SIZE, SIDE, Scene, shared_backbones

_SAME_FOOD = 0.3  # groups of patches are merged up to this cosine distance
_PER_PATCH = 0.01  # added to that distance for each patch that lies between them
_FEWEST_PATCHES = 4  # a smaller region is dropped
_MOST_REGIONS = 10  # the largest are kept, since each costs a crop through SigLIP
_GREY = (127, 127, 127)


def find_regions(scene: Scene, is_food: np.ndarray) -> list[np.ndarray]:
    """The patches of each region, largest first."""
    patches = np.flatnonzero(is_food)
    if len(patches) < _FEWEST_PATCHES:
        return []
    tokens = unit_length(scene.affinity[patches] @ scene.tokens[:, -1])
    distances = squareform((1 - tokens @ tokens.T).clip(0), checks=False)
    distances = distances + _PER_PATCH * pdist(np.column_stack(np.divmod(patches, SIDE)))
    clusters = fcluster(linkage(distances, "average"), _SAME_FOOD, "distance")
    regions = sorted((patches[clusters == each] for each in np.unique(clusters)), key=len)[::-1]
    return [region for region in regions[:_MOST_REGIONS] if len(region) >= _FEWEST_PATCHES]


def embed_regions(scene: Scene, regions: Sequence[np.ndarray]) -> np.ndarray:
    """The mean embedding of two crops of each region: in its surroundings, and alone on grey.

    The first has the context that tells what a dish is, and the second keeps a neighbour from
    lending its name.
    """
    backbones, embeddings = shared_backbones(), []
    for region in regions:
        rows, columns = np.divmod(region, SIDE)
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / SIDE
        inside = np.zeros((SIDE, SIDE), np.uint8)
        inside[rows, columns] = 255
        stencil = Image.fromarray(inside).resize(scene.photo.size, Image.Resampling.BILINEAR)
        crop, stencil = (crop_box(each, box.tolist(), CROP_SIZE) for each in (scene.photo, stencil))
        alone = Image.composite(crop, Image.new("RGB", crop.size, _GREY), stencil)
        embeddings.append(np.mean([backbones.embed(np.asarray(x)) for x in (crop, alone)], axis=0))
    return np.array(embeddings)
