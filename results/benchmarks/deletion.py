"""Check Grad-CAM on a run's test photos: hiding what a map marks should lower the probability."""

from argparse import Namespace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from data_tools.images.decode import read_photo, to_square
from data_tools.support import cli
from data_tools.support.console import print_table, progress
from data_tools.support.files import write_csv
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runtime.hardware import describe_hardware

_HIDDEN_SHARES = (0.1, 0.3, 0.5, 0.7)


def deletion_score(
    classifier: Classifier, pixels: np.ndarray, heat: np.ndarray, index: int
) -> float:
    """The class's mean probability as the hottest pixels are greyed out. Lower is better."""
    rank = np.argsort(np.argsort(-heat, axis=None, kind="stable")).reshape(heat.shape) / heat.size
    hidden = [np.where(rank[..., None] < share, 127, pixels) for share in _HIDDEN_SHARES]
    return float(classifier.probabilities(np.array(hidden))[:, index].mean())


def parser() -> cli.Parser:
    parser = cli.Parser("results.benchmarks.deletion", __doc__)
    parser.add_argument("runs", metavar="RUN", nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="CSV file to write")
    parser.add_argument("--photos", type=cli.positive, default=20)
    return parser


def main(arguments: Namespace) -> None:
    rows = []
    for run in map(Run, arguments.runs):
        classifier, rng = load_classifier(run.model_path), np.random.default_rng(0)
        paths = pd.Series(run.photos("test")).sample(frac=1, random_state=0)
        photos = []
        for path in progress(paths[: arguments.photos], "Hiding"):
            photo = read_photo(path)
            pixels = to_square(photo, classifier.card.size)
            # As smooth as a real map: scattered noise would destroy the picture, not hide a part.
            maps = {"random": cv2.resize(rng.random((7, 7)), pixels.shape[:2])}
            for method in ("gradcam", "gradcam++"):
                explanation = classifier.explain(photo, method=method)
                maps[method] = explanation.coarse_map
            index = classifier.card.class_index(explanation.label)
            photos.append(
                {key: deletion_score(classifier, pixels, heat, index) for key, heat in maps.items()}
            )
        scores = pd.DataFrame(photos)
        gain = scores.random - scores.gradcam
        rows.append(
            {"backbone": "+".join(classifier.card.weights), "photos": len(scores), **scores.mean()}
            | {"gradcam_gain_se": gain.sem(), "data": run.data.title, "seed": 0}
        )
    print_table("Mean probability left (lower is better)", pd.DataFrame(rows))
    write_csv(arguments.out, pd.DataFrame(rows).assign(hardware=describe_hardware()))


if __name__ == "__main__":
    cli.run(parser, main)
