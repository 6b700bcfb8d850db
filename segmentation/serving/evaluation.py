"""Scores of a model, or of another tool's masks, by the benchmark's protocol."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from data_tools.datasets.mask_set import MaskSet, Pair
from data_tools.datasets.mask_sources import as_indices
from data_tools.formats.class_list import ClassList, read_class_list
from data_tools.formats.listing import Photo
from data_tools.formats.mask_files import class_list_for
from data_tools.images.find import find_photos
from data_tools.images.masks import IGNORE, orientation_for, read_labels, resize_labels, turned
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.names import class_key
from fridgesnap_ml.core.runs.intervals import Scores
from fridgesnap_ml.core.runs.report import confusion_table
from fridgesnap_ml.core.tasks.tally import Tally
from segmentation.metrics import counts, scores
from segmentation.serving.segmenter import labels_at


class PixelTally(Tally):
    """An answer is a map of logits, or a mask at the photo's own size."""

    score, class_score = "miou", "iou"

    def __init__(self, dataset: MaskSet, classes: Sequence[str]) -> None:
        super().__init__(dataset, classes)
        self._pairs = dataset.only("test").with_classes(self.classes).masks
        self._pixels: list[counts.Counts] = []
        self._boundaries: list[counts.Counts] = []
        self._losses: list[tuple[float, int]] = []
        self._confusion = np.zeros((len(classes), len(classes)), np.int64)

    def _count(self, photo: Photo, answer: np.ndarray) -> str:
        truth, classes = self._pairs[photo.path].labels(), len(self.classes)
        if answer.ndim == 3:
            self._losses.append(scores.pixel_loss(answer, resize_labels(truth, len(answer))))
            answer = labels_at(answer, truth.shape)
        matrix = counts.confusion_matrix(truth, answer, classes)
        self._confusion += matrix
        self._pixels.append(counts.from_confusion(matrix))
        self._boundaries.append(counts.count_boundaries(truth, answer, classes))
        return f"mIoU {scores.mean_iou(self._pixels[-1:]):.3f}" if matrix.any() else ""

    def main_score(self, at: np.ndarray) -> float:
        return scores.mean_iou([self._pixels[each] for each in at])

    def scores(self, at: np.ndarray) -> Scores:
        pixels, boundaries = ([x[each] for each in at] for x in (self._pixels, self._boundaries))
        return scores.segmentation_scores(pixels, boundaries)

    def summary(self) -> Scores:
        if not self._confusion.any():
            raise InputError("every pixel of the test masks is 255, which means unlabelled")
        result = super().summary()
        if self._losses:
            total, pixels = np.sum(self._losses, axis=0)
            result["loss"] = float(total / pixels)
        return result

    def per_class(self) -> pd.DataFrame:
        table = scores.per_class(self._pixels, self._boundaries)
        table.insert(0, "class", self.classes)
        return table

    def confusion(self) -> pd.DataFrame:
        return confusion_table(self._confusion, self.classes)


def tally_of_folder(folder: Path, dataset: MaskSet) -> PixelTally:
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

    def predicted(pair: Pair, path: Path) -> np.ndarray:
        labels, truth = read_labels(as_indices(path, own)), pair.labels()
        labels = turned(labels, orientation_for(pair.photo.path, path, labels))
        labels = cv2.resize(labels, truth.shape[::-1], interpolation=cv2.INTER_NEAREST)
        labels = np.where(labels == IGNORE, 1, labels) if len(own.names) == 2 else labels
        if (worst := labels[truth != IGNORE].max(initial=0)) >= len(own.names):
            raise InputError(f"{path}: the label {worst} is outside the class list")
        return indices.take(labels.astype(np.uint8))

    test, tally = dataset.part("test"), PixelTally(dataset, dataset.classes)
    for pair, path in zip(progress(test, "Scoring"), _mask_paths(masks, test), strict=True):
        tally.add(pair.photo, predicted(pair, path))
    return tally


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
