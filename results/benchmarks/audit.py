"""The audit against cleanlab and cleanvision, on packs25 with wrong labels and non-food added."""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
from PIL import ImageOps
from scipy.stats import iqr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors

from data_tools.datasets.health import audit
from data_tools.datasets.manifest import load_manifest
from data_tools.images.decode import read_photo
from data_tools.images.find import find_photos
from data_tools.support import cli
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.classification.linear.probe import probe_features
from results.benchmarks.common import benchmark_parser, record

_SHARE = 0.05


def _spoil(data: Path, folder: Path) -> tuple[set[str], set[str]]:
    """Write the class folders, and return the names of the swapped and of the non-food photos."""
    photos, rng = load_manifest(data / "packs25").photos, np.random.default_rng(0)
    classes, count = sorted({photo.label for photo in photos}), round(_SHARE * len(photos))
    wrong = set(rng.choice(len(photos), count, replace=False))

    def place(path: Path, label: str, name: str) -> str:
        (folder / label).mkdir(exist_ok=True)
        # At one size, so that the size alone cannot give a stray photo away.
        ImageOps.fit(read_photo(path), (256, 256)).save(folder / label / f"{name}.jpg", quality=95)
        return f"{label}/{name}.jpg"

    names = [
        place(
            p.path,
            rng.choice([c for c in classes if c != p.label]) if at in wrong else p.label,
            str(at),
        )
        for at, p in enumerate(photos)
    ]
    strays = rng.permutation(np.array(list(find_photos(data / "non-food"))))[:count]
    return {names[at] for at in wrong}, {
        place(p, rng.choice(classes), f"n{at}") for at, p in enumerate(strays)
    }


def _peers(folder: Path) -> dict[str, set[str]]:
    """cleanlab gets the same features as ours, and a logistic regression's out-of-fold answers."""
    from cleanlab.filter import find_label_issues
    from cleanvision import Imagelab

    manifest = load_manifest(folder)
    features = probe_features(BEST, manifest.photos)
    regression = LogisticRegression(C=100, max_iter=300)
    answers = cross_val_predict(regression, features, manifest.targets, method="predict_proba")
    # Its Datalab's rule for outliers. Datalab itself does not run with our version of PyArrow.
    distances = (
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(features).kneighbors()[0].mean(1)
    )
    is_outlier = distances > np.percentile(distances, 75) + 1.7 * iqr(distances)
    flags = find_label_issues(manifest.targets, answers, n_jobs=1) | is_outlier
    images = Imagelab(str(folder), verbose=False)
    images.find_issues(verbose=False)
    faults = images.issues.filter(like="is_").drop(
        columns=["is_near_duplicates_issue", "is_exact_duplicates_issue"]
    )
    return {
        "cleanlab": {p.name for p, flag in zip(manifest.photos, flags, strict=True) if flag},
        "cleanvision": {
            Path(p).relative_to(folder).as_posix() for p in faults.index[faults.any(axis=1)]
        },
    }


def main(arguments: Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        swapped, non_food = _spoil(arguments.data, Path(scratch))
        problems = audit(scratch).problems
        ours = problems[problems.problem.isin(["doubted label", "off-topic", "blurred", "dark"])]
        flagged = {"ours": set(ours.name), **_peers(Path(scratch))}
    record(
        "benchmarks/audit",
        (
            {
                "tool": tool,
                "flagged": len(names),
                "swapped_found": len(names & swapped) / len(swapped),
            }
            | {"non_food_found": len(names & non_food) / len(non_food)}
            | {"precision": len(names & (swapped | non_food)) / max(1, len(names))}
            for tool, names in flagged.items()
        ),
    )


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("audit", __doc__), main)
