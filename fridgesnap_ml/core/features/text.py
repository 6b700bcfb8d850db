"""Sentences as unit vectors, each computed once and kept in the cache."""

from collections.abc import Sequence

import numpy as np

from data_tools.images.index import open_index
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.core.runtime.hardware import full_precision
from fridgesnap_ml.core.runtime.host import building_models

_BATCH = 16


def embed_texts(backbone: Backbone, texts: Sequence[str]) -> np.ndarray:
    """A row for each text. The text tower is loaded only if one is new."""
    if backbone.text is None:
        raise InputError(f"{backbone.name} cannot read names")
    kind = f"text-{fingerprint([backbone.weights, backbone.graph_version])}"
    with open_index() as index:
        if new := [text for text in dict.fromkeys(texts) if index.get(kind, text) is None]:
            with building_models():
                encode = backbone.text(backbone)
            with full_precision(), progress(None, "Reading names", len(new), "name") as bar:
                for batch in (new[at : at + _BATCH] for at in range(0, len(new), _BATCH)):
                    vectors = unit_length(encode(batch)).astype("<f4")
                    index.put_all(
                        (kind, t, v.tobytes()) for t, v in zip(batch, vectors, strict=True)
                    )
                    bar.update(len(batch))
        return np.array([np.frombuffer(index.require(kind, text), "<f4") for text in texts])
