"""Sentences as unit vectors, each computed once and kept in the cache."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from data_tools.images.index import open_index
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from fridgesnap_ml.core.backbones.spec import Backbone, TextTower
from fridgesnap_ml.core.features.store import INT8_VERSION
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.core.runtime.compiled import SessionPool, cached_or_compiled
from fridgesnap_ml.core.runtime.onnx_runtime import OnnxSession

_BATCH = 64


def embed_texts(backbone: Backbone, texts: Sequence[str]) -> np.ndarray:
    """A row for each text. The text tower is loaded only if one is new."""
    if backbone.text is None:
        raise InputError(f"{backbone.name} cannot read names")
    kind = f"text-{fingerprint([backbone.weights, backbone.graph_version, INT8_VERSION])}"
    with open_index() as index:
        if new := [text for text in dict.fromkeys(texts) if index.get(kind, text) is None]:
            encode = _compiled_encoder(backbone.text(backbone), kind)
            with progress(None, "Reading names", len(new), "name") as bar:
                for batch in (new[at : at + _BATCH] for at in range(0, len(new), _BATCH)):
                    vectors = unit_length(encode(batch)).astype("<f4")
                    index.put_all(
                        (kind, t, v.tobytes()) for t, v in zip(batch, vectors, strict=True)
                    )
                    bar.update(len(batch))
        return np.array([np.frombuffer(index.require(kind, text), "<f4") for text in texts])


def _compiled_encoder(tower: TextTower, key: str) -> Callable[[Sequence[str]], np.ndarray]:
    """The tower in 8-bit integers. TensorFlow is loaded only if the cache lacks it."""

    def compile() -> bytes:
        from fridgesnap_ml.core.runtime.onnx_int8 import convert_to_int8

        return convert_to_int8(tower.graph())

    return partial(tower.encode, SessionPool(cached_or_compiled(key, compile), OnnxSession))


def mean_embeddings(backbone: Backbone, groups: Sequence[Sequence[str]]) -> np.ndarray:
    """A vector of unit length for each group of texts, such as the prompts of one class."""
    vectors = embed_texts(backbone, [text for group in groups for text in group])
    ends = np.cumsum([len(group) for group in groups])
    return unit_length(np.array([part.sum(axis=0) for part in np.split(vectors, ends[:-1])]))
