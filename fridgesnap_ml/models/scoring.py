"""A saved classifier's scores on labelled photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.datasets.listing import Photo
from data_tools.datasets.sources import list_source
from data_tools.support.console import progress, say
from data_tools.support.errors import InputError
from fridgesnap_ml import metrics
from fridgesnap_ml.models.classifier import Classifier, load_classifier


@dataclass(frozen=True)
class Evaluation:
    data: str
    scores: dict[str, float]
    per_class: pd.DataFrame
    left_out: dict[str, str]


def held_out_photos(data: str | Path, classes: list[str]) -> tuple[str, list[Photo]]:
    """A title and the photos to score: the test split if there is one, else val, else all."""
    listing = list_source(data)
    given = {photo.split for photo in listing.photos}
    split = next((name for name in ("test", "val", "train") if name in given), "")
    photos = [photo for photo in listing.photos if photo.split == split]
    if not photos:
        raise InputError(f"{data} has no labelled photos; put each class's photos in a folder")
    if unknown := sorted({photo.label for photo in photos} - set(classes)):
        raise InputError(f"the model has no class {unknown[0]!r}; it has {', '.join(classes)}")
    return f"{listing.title}, {f'{split} split' if split else 'all photos'}", photos


def evaluate(model: str | Path | Classifier, data: str | Path) -> Evaluation:
    """Score a model on labelled folders, or on any other `--data` source.

    >>> evaluate("runs/best/model.keras", "new-photos").scores["accuracy"]
    """
    classifier = model if isinstance(model, Classifier) else load_classifier(model)
    classes = classifier.card.classes
    title, photos = held_out_photos(data, classes)
    answers = progress(classifier.stream(photo.path for photo in photos), "Scoring", len(photos))
    rows, labels, left_out = [], [], {}
    for photo, answer in zip(photos, answers, strict=True):
        if isinstance(answer, np.ndarray):
            rows.append(answer)
            labels.append(classes.index(photo.label))
        else:
            left_out[photo.name] = answer.cause
            say(f"Left out {answer}")
    if not rows:
        raise InputError(f"none of the photos in {data} could be read")
    logits, targets = np.log(np.maximum(rows, 1e-38)), np.array(labels)
    counts = metrics.confusion(targets, logits.argmax(axis=1), len(classes))
    return Evaluation(
        title, metrics.summary(logits, targets), metrics.per_class(counts, classes), left_out
    )
