"""A saved classifier's scores on labelled photos."""

from dataclasses import dataclass, replace

import numpy as np

from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.summary import announce
from data_tools.formats.listing import Listing, Photo
from data_tools.support.console import progress, say
from data_tools.support.errors import InputError
from data_tools.support.names import class_key
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification import metrics
from fridgesnap_ml.classification.serving.classifier import Classifier, is_known
from fridgesnap_ml.core.runs.report import Evaluation
from fridgesnap_ml.core.serving.card import Card


@dataclass(frozen=True)
class HeldOut:
    """Photos that are fit to score a model on, and how many others it was trained on."""

    title: str
    photos: list[Photo]
    unreadable: dict[str, str]
    left_out_as_seen: int


def model_spelling(card: Card, label: str) -> str:
    """The model's class for a label, which may differ in case or number, or be another name."""
    for key in (str, class_key, vocabulary.words_of, vocabulary.find):
        wanted = key(label)
        same = [name for name in card.classes if wanted and key(name) == wanted]
        if len(same) == 1:
            return same[0]
    return card.classes[card.class_index(label)]


def split_to_score(listing: Listing) -> tuple[str, str]:
    """Test if there is one, else val, else all the photos; and the title of that choice."""
    given = {photo.split for photo in listing.photos}
    split = next((name for name in ("test", "val", "train") if name in given), "")
    return split, f"{listing.title}, {f'{split} split' if split else 'all photos'}"


def held_out_photos(listing: Listing, classifier: Classifier) -> HeldOut:
    """The photos of the split to score, less what the model was trained on."""
    split, title = split_to_score(listing)
    labels = sorted({photo.label for photo in listing.photos if photo.split == split})
    if not labels:
        raise InputError(
            f"{listing.root} has no labelled photos; put each class's photos in a folder"
        )
    spelling = {label: model_spelling(classifier.card, label) for label in labels}
    listing = inspect_listing(listing)[0]
    announce(listing, sorted({p.label for p in listing.photos}), listing.photos, listing.notes)
    scored = [replace(p, label=spelling[p.label]) for p in listing.photos if p.split == split]
    if not scored:
        raise InputError(f"none of the photos in {listing.root} could be read")
    unseen = classifier.training_photos.unseen(
        scored, [p for p in listing.photos if p.split != split]
    )
    return HeldOut(title, unseen, listing.left_out, len(scored) - len(unseen))


def evaluate_labels(classifier: Classifier, listing: Listing) -> Evaluation:
    """Score a model on photos with one label each, leaving out any that it was trained on."""
    classes = classifier.card.classes
    held_out = held_out_photos(listing, classifier)
    photos = held_out.photos
    answers = progress(classifier.stream(photo.path for photo in photos), "Scoring", len(photos))
    rows, labels, left_out = [], [], dict(held_out.unreadable)
    for photo, answer in zip(photos, answers, strict=True):
        if isinstance(answer, np.ndarray):
            rows.append(answer)
            labels.append(classes.index(photo.label))
        else:
            left_out[photo.name] = answer.cause
            say(f"Left out {answer}")
    if not rows:
        raise InputError(f"none of the photos in {listing.root} could be read")
    logits, targets = np.log(np.maximum(rows, 1e-38))[:, :-1], np.array(labels)
    by_class = metrics.per_class(targets, logits.argmax(axis=1), classes)
    scores = metrics.summary(logits, targets)
    scores |= metrics.share_with_interval(
        "known", float(is_known(np.array(rows)).mean()), len(rows)
    )
    scores["learnt_photos_left_out"] = held_out.left_out_as_seen
    return Evaluation(held_out.title, scores, by_class, left_out, classifier.training_photos.notes)
