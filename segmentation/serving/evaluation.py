"""Scores of a model, or of another tool's masks, by the benchmark's protocol."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from data_tools.datasets.mask_set import MaskSet, Pair, load_masks, unchanged_image
from data_tools.datasets.mask_sources import as_indices
from data_tools.datasets.sources import Data, read_source
from data_tools.datasets.splits import leaked
from data_tools.formats.class_list import ClassList, read_class_list
from data_tools.formats.drafts import draft_notes
from data_tools.formats.mask_files import class_list_for
from data_tools.images.find import find_photos
from data_tools.images.masks import IGNORE, orientation_for, read_labels, resize_labels, turned
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.names import class_key
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.runs.intervals import with_intervals
from fridgesnap_ml.core.runs.report import Evaluation
from fridgesnap_ml.core.serving.engines import ENGINES
from fridgesnap_ml.core.serving.model import is_ready_model
from segmentation.metrics import counts, scores
from segmentation.serving.loading import load_segmenter
from segmentation.serving.segmenter import Segmenter, labels_at


def evaluate(
    model: str | Path | Segmenter, data: Data, limit: int | None = None, split_seed: int = 0
) -> Evaluation:
    """Score a saved model, or a folder of `<stem>.png` masks, on a data set's test split.

    Args:
        model: "foods", a model's file or folder, a loaded segmenter, or a folder of masks from
            another tool.
        data: Any data set with masks or outlines, or images with masks, which are all scored.
            Photos that the model was trained on are left out.
        limit: Use at most this many photos in all, as a run with that limit did.
        split_seed: Decides the test split of data that gives none.

    Returns:
        An `Evaluation`, whose scores include "miou".

    >>> evaluate("trays/masks", "trays").scores["miou"]
    1.0
    """
    folder = Path(model) if isinstance(model, str | Path) else None
    if (
        folder
        and not is_ready_model(model)
        and folder.is_dir()
        and not any((folder / f"model{suffix}").exists() for suffix in ENGINES)
    ):
        dataset = load_masks(data, limit, split_seed, test_only=True)
        return _score_folder(folder, dataset)
    segmenter = load_segmenter(model)
    dataset, seen = held_out_pairs(segmenter, data, limit, split_seed)
    result = score_model(segmenter, dataset)
    result.scores["learnt_photos_left_out"] = seen
    return replace(result, notes=segmenter.training_photos.notes + result.notes)


def held_out_pairs(
    segmenter: Segmenter, data: Data, limit: int | None = None, split_seed: int = 0
) -> tuple[MaskSet, int]:
    """The test pairs that a model was not trained on, and the number that it was."""
    run_folder = segmenter.path.parent if segmenter.path else None
    listing = read_source(data, "outlines", segmenter.classes)
    scores_all = segmenter.card.from_names or not isinstance(data, str | Path)
    if scores_all and not any(photo.split for photo in listing.photos):
        listing = replace(listing, photos=[replace(p, split="test") for p in listing.photos])
    dataset = load_masks(listing, limit, split_seed, run_folder, test_only=True)
    dataset = dataset.with_classes(segmenter.card.classes)
    test = dataset.part("test")
    others = [pair.photo for pair in dataset.pairs if pair.photo.split != "test"]
    unseen = set(segmenter.training_photos.unseen([pair.photo for pair in test], others))
    return replace(dataset, pairs=[p for p in test if p.photo in unseen]), len(test) - len(unseen)


def score_model(segmenter: Segmenter, dataset: MaskSet) -> Evaluation:
    test = dataset.part("test")
    outputs = thread_map(lambda pair: segmenter.logits_of(unchanged_image(pair.photo)), test)
    if segmenter.card.kind == "multi-label":
        logits = np.array(list(progress(outputs, "Scoring", len(test))))
        true = np.array([pair.foods(len(dataset.classes)) for pair in test])
        loss = {"loss": scores.multilabel_loss(logits, true)}
        result = with_intervals(
            lambda at: scores.multilabel_scores(true[at], logits[at] > 0), len(test)
        )
        return Evaluation(dataset.title, result | loss, None)
    losses = []

    def predictions() -> Iterable[tuple[np.ndarray, np.ndarray]]:
        for logits, truth in zip(outputs, thread_map(Pair.labels, test), strict=True):
            losses.append(scores.pixel_loss(logits, resize_labels(truth, len(logits))))
            yield truth, labels_at(logits, truth.shape)

    evaluation = _score_masks(dataset, predictions())
    total, pixels = np.sum(losses, axis=0)
    evaluation.scores["loss"] = float(total / pixels)
    return evaluation


def _score_masks(dataset: MaskSet, masks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Evaluation:
    classes, pixels, boundaries = len(dataset.classes), [], []
    for truth, predicted in progress(masks, "Scoring", len(dataset.part("test"))):
        pixels.append(counts.count_pixels(truth, predicted, classes))
        boundaries.append(counts.count_boundaries(truth, predicted, classes))
    if not counts.pool(pixels).true.any():
        raise InputError("every pixel of the test masks is 255, which means unlabelled")

    def of_photos(positions: np.ndarray) -> dict[str, float]:
        return scores.segmentation_scores(
            *([x[at] for at in positions] for x in (pixels, boundaries))
        )

    result = with_intervals(of_photos, len(pixels))
    photos = [pair.photo for pair in dataset.pairs]
    leaks = [leak for p, leak in zip(photos, leaked(photos), strict=True) if p.split == "test"]
    if any(leaks):
        result["leaked_photos"] = sum(leaks)
        if clean := [image for image, leak in zip(pixels, leaks, strict=True) if not leak]:
            without = with_intervals(
                lambda positions: {
                    "miou_without_leaks": scores.mean_iou([clean[at] for at in positions])
                },
                len(clean),
            )
            result = without | result
    table = scores.per_class(pixels, boundaries)
    table.insert(0, "class", dataset.classes)
    notes = draft_notes((pair.photo for pair in dataset.part("test")), dataset.drafts)
    return Evaluation(dataset.title, result, table, dataset.left_out, notes)


def _score_folder(folder: Path, dataset: MaskSet) -> Evaluation:
    """Masks go by the folder's own class list, if it has one, and otherwise by the data set's."""
    masks = folder / "masks" if (folder / "masks").is_dir() else folder
    list_file = class_list_for(masks, folder.parent if folder.name == "masks" else folder)
    own = read_class_list(list_file) if list_file else ClassList(dataset.classes)
    known = set(map(class_key, dataset.classes))
    others = [name for name in own.names[1:] if class_key(name) not in known]
    if others and len(others) == len(own.names) - 1:
        raise InputError(f"{list_file} lists none of the foods of {dataset.title}")
    dataset = dataset.with_classes([*dataset.classes, *others])
    keys = list(map(class_key, dataset.classes))
    indices = np.zeros(IGNORE + 1, np.uint8)
    indices[1 : len(own.names)] = [keys.index(class_key(name)) for name in own.names[1:]]

    def truth_and_prediction(pair: Pair, path: Path) -> tuple[np.ndarray, np.ndarray]:
        labels, truth = read_labels(as_indices(path, own)), pair.labels()
        labels = turned(labels, orientation_for(pair.photo.path, path, labels))
        labels = cv2.resize(labels, truth.shape[::-1], interpolation=cv2.INTER_NEAREST)
        labels = np.where(labels == IGNORE, 1, labels) if len(own.names) == 2 else labels
        if (worst := labels[truth != IGNORE].max(initial=0)) >= len(own.names):
            raise InputError(f"{path}: the label {worst} is outside the class list")
        return truth, indices.take(labels.astype(np.uint8))

    test = dataset.part("test")
    return _score_masks(dataset, map(truth_and_prediction, test, _mask_paths(masks, test)))


def _mask_paths(folder: Path, test: list[Pair]) -> list[Path]:
    files = defaultdict(list)
    for path in find_photos(folder):
        files[path.stem].append(path)
    for stem, photos in Counter(pair.photo.path.stem for pair in test).items():
        if len(files[stem]) != 1 or photos != 1:
            raise InputError(
                f"{folder} has {len(files[stem])} masks named {stem}.png, for {photos} test "
                "photos; each needs exactly one"
            )
    return [files[pair.photo.path.stem][0] for pair in test]
