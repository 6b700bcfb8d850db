"""SigLIP 2's embeddings of photos and texts, and the search of photos by either."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from data_tools.images.find import PHOTO_SUFFIXES
from data_tools.images.index import open_index
from data_tools.images.inputs import Images, InputImage, OneImage, all_images, one_image
from data_tools.support.console import progress, say
from data_tools.support.errors import InputError, UnreadableImageError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.extract import PhotoFile, cached_features, make_extractor
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.features.text import embed_texts
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.core.serving.results import Result

_BACKBONE = get_backbone(BEST.backbones[0])
SPEC = FeatureSpec(_BACKBONE, BEST.size, pooled=True, int8=True)  # the features that `best` caches


@dataclass(frozen=True, eq=False)
class Match(Result):
    """A photo that a search found.

    Attributes:
        score: The cosine between it and the query. Words score far lower than a photo does, so
            compare scores only within one search.
    """

    score: float = 0.0

    def _draw(self, photo: Image.Image) -> Image.Image:
        from data_tools.images.drawing import for_display, with_caption

        return with_caption(for_display(photo), [f"{self.score:.3f}"])

    def _fields(self) -> dict[str, Any]:
        return {"score": self.score}


def embed(images: Images) -> np.ndarray:
    """SigLIP 2's image embeddings. Those of files are kept in the cache.

    Args:
        images: One or many photos, which must all be readable.

    Returns:
        A float32 row of 768 values and unit length for each photo.

    >>> (embed("lunch.jpg") @ embed_text(["a tomato", "a car"]).T).argmax()
    np.int64(0)
    """
    vectors, errors = _embed(all_images(images))
    if errors:
        raise next(iter(errors.values()))
    return vectors


def embed_text(texts: str | Iterable[str]) -> np.ndarray:
    """SigLIP 2's text embeddings, in the same space as `embed`. It reads many languages.

    Args:
        texts: One or many.

    Returns:
        A float32 row of 768 values and unit length for each text.

    >>> embed_text("a ripe banana").shape
    (1, 768)
    """
    return embed_texts(_BACKBONE, [texts] if isinstance(texts, str) else list(texts))


def search(images: Images, query: str | OneImage, top: int = 10) -> list[Match]:
    """Find the photos that are most like some words, or most like another photo.

    Args:
        images: The photos to search, usually a folder. Their embeddings are cached.
        query: Words, or one photo. A string is a photo's path if it ends in a photo's suffix.
        top: How many to return.

    Returns:
        A `Match` for each, best first.

    >>> search("photos", "a red tomato", top=1)[0].path.parent.name
    'tomato'
    """
    if top < 1:
        raise InputError(f"top must be at least 1, got {top}")
    photos = all_images(images)
    if isinstance(query, str) and Path(query).suffix.lower() not in PHOTO_SUFFIXES:
        if not query.strip():
            raise InputError("the query is empty")
        wanted = embed_text(f"a photo of {query.strip()}.")[0]
    else:
        wanted = embed(one_image(query))[0]
    vectors, errors = _embed(photos)
    for at, error in errors.items():
        say(f"Left out {photos[at].name}: {error.cause}")
    scores = vectors @ wanted
    ranked = (at for at in np.argsort(-scores, kind="stable").tolist() if at not in errors)
    return [Match(photos[at], float(scores[at])) for at in ranked][:top]


def _embed(photos: list[InputImage]) -> tuple[np.ndarray, dict[int, UnreadableImageError]]:
    """A row for each photo, and by position the errors of those that could not be read."""
    vectors = np.zeros((len(photos), _BACKBONE.channels), np.float32)
    errors, files = {}, {}
    paths = {at: photo.path for at, photo in enumerate(photos) if photo.path}
    with open_index() as index:
        for (at, path), facts in zip(paths.items(), index.inspect([*paths.values()]), strict=True):
            if isinstance(facts, UnreadableImageError):
                errors[at] = facts
            else:
                files[at] = PhotoFile(path, facts.digest)
    if files:
        vectors[list(files)] = cached_features(SPEC, [*files.values()])[:][:, : _BACKBONE.channels]

    def decode(at: int) -> np.ndarray:
        try:
            return photos[at].square(SPEC.size)[np.newaxis]
        except UnreadableImageError as error:
            errors[at] = error
            return np.zeros((1, SPEC.size, SPEC.size, 3), np.uint8)

    if in_memory := [at for at in range(len(photos)) if at not in paths]:
        rows = make_extractor(SPEC)(thread_map(decode, in_memory))
        for at, row in zip(in_memory, progress(rows, "Embedding", len(in_memory)), strict=True):
            vectors[at] = row[0, : _BACKBONE.channels]
    return unit_length(vectors), errors
