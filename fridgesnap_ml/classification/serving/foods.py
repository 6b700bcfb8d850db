"""The ready classifier `foods`, which is built from names on first use."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from data_tools.images.decode import DECODER_VERSION
from data_tools.support.console import say
from data_tools.support.files import cache_root, fingerprint
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.classification.serving.search import SPEC
from fridgesnap_ml.core.features.extract import compiled_backbone
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.serving.model import FOODS

_VERSION = 3  # part of its folder's name: raise it when a change here alters its answers


def foods_model() -> Path:
    """Built from the names of everyday groceries on first use, and then kept in the cache."""
    classes = {food.name: food.other_names for food in vocabulary.foods().values()}
    key = fingerprint([_VERSION, DECODER_VERSION, vars(BEST), classes, vocabulary.not_food()])
    folder = cache_root() / "models" / f"{FOODS}-{key}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "model.keras").exists():
            say(f"Building {FOODS} from {len(classes)} names. It takes a minute or two, once.")
            _build_from_names(folder / "model.keras", classes)
    return folder


@building_models()
def _build_from_names(path: Path, classes: Mapping[str, Sequence[str]]) -> None:
    from data_tools.datasets.manifest import Manifest
    from fridgesnap_ml.classification.linear import model, probe
    from fridgesnap_ml.classification.serving.saving import write_classifier

    manifest = Manifest("class names", Path(), [], {}, False, listed=tuple(classes))
    no_features = probe.probe_features(BEST, [])
    fitted = probe.fit_probe(BEST.reader, no_features, manifest, np.arange(0), classes)
    graph = model.probe_model(*model.attach_probe(BEST), fitted.blend.head, fitted.open_set)
    # The cache may be copied to another machine, so this is the same with a GPU as without.
    key = SPEC.key
    compiled_backbone(SPEC)
    write_classifier(
        path, graph, manifest, BEST.backbones, {}, quantize=BEST.quantize, compiled_backbone=key
    )
