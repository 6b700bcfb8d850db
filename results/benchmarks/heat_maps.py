"""Check heat maps: the hottest point should be on the food, and hiding the heat should matter."""

from argparse import Namespace
from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd

import fridgesnap_ml as api
from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.sources import read_source
from data_tools.formats.listing import Listing
from data_tools.images.decode import read_photo, to_square
from data_tools.support import cli
from data_tools.support.console import progress
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.detection.boxes import area
from results.benchmarks.common import benchmark_parser, record

_HIDDEN_SHARES = (0.1, 0.3, 0.5, 0.7)
_PHOTOS = 40
_LARGEST_BOXES = 0.6  # of the photo; around a larger food, any point would do


def deletion_score(
    classifier: Classifier, pixels: np.ndarray, heat: np.ndarray, index: int
) -> float:
    """The class's mean probability as the hottest pixels are greyed out. Lower is better."""
    rank = np.argsort(np.argsort(-heat, axis=None, kind="stable")).reshape(heat.shape) / heat.size
    hidden = [np.where(rank[..., None] < share, 127, pixels) for share in _HIDDEN_SHARES]
    return float(classifier.probabilities(np.array(hidden))[:, index].mean())


def _scores(classifier: Classifier, data: Listing, methods: list[str]) -> Iterator[dict]:
    """For photos with boxes of one of the classifier's foods."""
    cases = []
    for photo in sorted(data.photos, key=lambda photo: photo.digest):
        boxes = [(shape.label.lower(), box) for shape, box in data.shapes[photo.name].boxes()]
        if label := next((name for name, _ in boxes if name in classifier.classes), None):
            own = np.array([box for name, box in boxes if name == label])
            if area(own).sum() < _LARGEST_BOXES:
                cases.append((photo.path, label, own))
    rng, side = np.random.default_rng(0), classifier.card.size
    for path, label, own in progress(cases[:_PHOTOS], "Explaining"):
        picture = read_photo(path)
        is_answer = classifier.predict(picture).label == label
        # As smooth as a real map: scattered noise would destroy the picture, not hide a part.
        maps = {"random": rng.random((7, 7))}
        maps |= {x: classifier.explain(picture, label, method=x).coarse_map for x in methods}
        for method, coarse in maps.items():
            heat = cv2.resize(coarse, (side, side))
            y, x = (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / side
            on_food = ((own[:, :2] <= (x, y)) & ((x, y) <= own[:, 2:])).all(axis=1).any()
            pixels, index = to_square(picture, side), classifier.classes.index(label)
            left = deletion_score(classifier, pixels, heat, index)
            if_answer = float(on_food) if is_answer else np.nan
            pointing = {"on_the_food": on_food, "where_it_is_the_answer": if_answer}
            yield {"method": method, **pointing, "probability_left": left}


def main(arguments: Namespace) -> None:
    data, rows = readable_boxes(read_source(arguments.data / "food-scenes/products")), []
    for run, second in {"paper": "gradcam++", "mobile": "gradcam++", "best": "patches"}.items():
        classifier = api.load_classifier(arguments.runs / run)
        scores = pd.DataFrame(_scores(classifier, data, ["gradcam", second]))
        for method, own in scores.groupby("method", sort=False):
            means = own.drop(columns="method").mean()
            rows.append({"model": run, "method": method, "photos": len(own), **means})
    record("classification/heat_maps", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("heat_maps", __doc__), main)
