"""What an audit needs a model for: off-topic photos, wrong labels and classes that overlap."""

import itertools
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.metrics import confusion_matrix

from data_tools.datasets.manifest import Manifest
from data_tools.formats.listing import Photo
from data_tools.support.errors import InputError, option
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.classification.linear.probe import class_names, fit_linear, probe_features
from fridgesnap_ml.core.backbones.registry import get_backbone

_OFF_TOPIC_BELOW = -0.5
_SUSPECT_BELOW = 0.08
_OVERLAP_SHARE, _OVERLAP_PHOTOS = 0.12, 4


def content_problems(photos: list[Photo]) -> list[tuple[str, str, str]]:
    """Each photo is judged by a `best` model that saw neither it nor a copy of it. Worst first."""
    manifest = Manifest("", Path(), photos, {}, False)
    try:
        features = probe_features(BEST, photos)
    except InputError as error:
        raise InputError(f"{error}; {option('quick')} audits without a model") from error
    classes, targets = manifest.classes, manifest.targets
    names = class_names(get_backbone(BEST.backbones[0]), manifest, features.shape[1])
    logits = fit_linear(names, features, manifest, np.arange(len(photos))).held_out_logits
    probabilities, foodness = softmax(logits, axis=1), names.foodness(features)
    own, predicted = probabilities[np.arange(len(photos)), targets], logits.argmax(axis=1)
    # A class that is not food would fail the food check, so its photos are compared with each other
    # instead.
    usual = np.array([np.median(foodness[targets == at]) for at in range(len(classes))])
    off_topic = foodness < np.minimum(_OFF_TOPIC_BELOW, usual[targets] - 1)
    suspect = (own < _SUSPECT_BELOW) & (predicted != targets) & ~off_topic

    problems = [
        ("off-topic", photos[at].name, f"labelled {photos[at].label}, and seems to show no food")
        for at in np.argsort(foodness)
        if off_topic[at]
    ]
    problems += [
        (
            "doubted label",
            photos[at].name,
            f"labelled {photos[at].label}, and looks like {classes[predicted[at]]}",
        )
        for at in np.argsort(own)
        if suspect[at]
    ]
    counts = confusion_matrix(targets, predicted, labels=range(len(classes)))
    return problems + _overlaps(classes, counts)


def _overlaps(classes: list[str], counts: np.ndarray) -> list[tuple[str, str, str]]:
    found, sizes, foods = [], counts.sum(axis=1), list(map(vocabulary.find, classes))
    for a, b in itertools.combinations(range(len(classes)), 2):
        confused, photos = counts[a, b] + counts[b, a], sizes[a] + sizes[b]
        is_often = confused >= max(_OVERLAP_PHOTOS, _OVERLAP_SHARE * 2 * min(sizes[a], sizes[b]))
        if is_often or (foods[a] and foods[a] == foods[b]):
            detail = (
                f"{confused} of their {photos} photos are taken for the other; merge them in review"
            )
            found.append(("overlapping classes", f"{classes[a]} and {classes[b]}", detail))
    return found
