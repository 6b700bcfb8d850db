"""Our recipes: a linear head on pooled features, from photos, class names or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.formats.listing import Photo
from data_tools.images.views import WHOLE, View
from data_tools.support.errors import InputError
from fridgesnap_ml.classification.linear.blend import Blend, fit_blend
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.linear.lda import Linear, fit_temperature
from fridgesnap_ml.classification.linear.names import Names
from fridgesnap_ml.classification.linear.open_set import (
    OpenSetScore,
    fit_subspace_score,
    principal_subspace,
)
from fridgesnap_ml.classification.linear.pooled import unit_parts
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.features.extract import cached_features, compiled_backbone, fastest_spec
from fridgesnap_ml.core.features.store import FeatureSpec

Descriptions = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class FittedProbe:
    """A head and its open-set score. `kept` says which held-out photos that score accepted."""

    blend: Blend
    open_set: OpenSetScore
    kept: np.ndarray


def feature_specs(recipe: Probe) -> list[FeatureSpec]:
    """Joined backbones are compiled together in float32, so only a single one may use integers."""
    backbones = [get_backbone(name) for name in recipe.backbones]
    if len(backbones) == 1:
        return [fastest_spec(backbones[0], recipe.size, pooled=True)]
    return [FeatureSpec(backbone, recipe.size, pooled=True) for backbone in backbones]


def compiled_backbone_key(recipe: Probe) -> str:
    """The cache key of the 8-bit backbone that gives a recipe's features, or "" if none does."""
    spec = feature_specs(recipe)[0]
    if not spec.int8:
        return ""
    compiled_backbone(spec)  # a model from names alone has extracted nothing yet
    return spec.key


def probe_features(recipe: Probe, photos: Sequence[Photo], view: View = WHOLE) -> np.ndarray:
    specs = feature_specs(recipe)
    if not photos:  # only a zero-shot model has no photos, and SigLIP gives two vectors
        return np.empty((0, 2 * specs[0].backbone.channels), np.float32)
    pooled = [cached_features(spec, photos, view)[:] for spec in specs]
    return unit_parts(pooled, [spec.backbone for spec in specs])


def class_names(
    reader: Backbone, manifest: Manifest, width: int, descriptions: Descriptions | None = None
) -> Names:
    """Embed the manifest's class names with the text tower of `reader`."""
    return Names(reader, {c: (descriptions or {}).get(c, ()) for c in manifest.classes}, width)


def fit_linear(
    names: Names | None, features: np.ndarray, manifest: Manifest, rows: np.ndarray
) -> Blend:
    """Fit the head on `rows` of a manifest, given the features of all its photos."""
    shape = features.shape[1], len(manifest.classes)
    prior = names.head() if names else Linear(np.zeros(shape, "f4"), np.zeros(shape[1], "f4"))
    return fit_blend(features[rows], manifest.targets[rows], manifest.groups[rows], prior)


def fit_probe(
    reader: Backbone | None,
    features: np.ndarray,
    manifest: Manifest,
    rows: np.ndarray,
    descriptions: Descriptions | None = None,
) -> FittedProbe:
    """The head and its open-set score. With a `reader`, the class names count too."""
    names = class_names(reader, manifest, features.shape[1], descriptions) if reader else None
    without_photos = set(manifest.classes) - {manifest.photos[at].label for at in rows}
    if names and without_photos and not names.are_words:
        raise InputError(
            f"the class {min(without_photos)!r} has no photos, and its name does not say what it "
            "looks like; add photos, or a description after a colon"
        )
    blend = fit_linear(names, features, manifest, rows)
    features, targets, groups = features[rows], manifest.targets[rows], manifest.groups[rows]
    is_right = blend.held_out_logits.argmax(axis=1) == targets
    if names:
        return FittedProbe(blend, *names.open_set(features, targets, groups, is_right))
    return FittedProbe(blend, *fit_subspace_score(features, targets, groups, is_right))


def fit_probe_on_tuned(features: np.ndarray, manifest: Manifest) -> tuple[FittedProbe, float]:
    """A probe on the features of a network that we trained, and its validation accuracy.

    Calibrate on validation only, because that network was trained on the rest.
    """
    seen, val = manifest.indices("train", "val"), manifest.indices("val")
    blend, is_val = fit_linear(None, features, manifest, seen), np.isin(seen, val)
    logits, targets = blend.held_out_logits[is_val], manifest.targets[val]
    temperature = fit_temperature(logits, targets)
    head = Linear(blend.head.kernel / temperature, blend.head.bias / temperature)
    train = manifest.indices("train")
    open_set = principal_subspace(features[train], manifest.targets[train])
    distances, is_right = open_set.distance(features[val]), logits.argmax(axis=1) == targets
    open_set = open_set.keeping(distances, is_right)
    blend = replace(blend, head=head, held_out_logits=blend.held_out_logits / temperature)
    return FittedProbe(blend, open_set, distances <= open_set.threshold), float(is_right.mean())
