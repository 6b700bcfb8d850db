"""What the report needs from the photos and the model, copied into the run folder."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import softmax

from data_tools.datasets.manifest import Manifest
from data_tools.datasets.splits import leaked
from data_tools.formats.listing import Photo
from data_tools.images.decode import read_photo
from data_tools.support.console import progress
from data_tools.support.files import write_json
from data_tools.support.pages import photo_uri
from data_tools.support.scratch import atomic
from fridgesnap_ml.classification.linear.open_set import OpenSetScore
from fridgesnap_ml.classification.metrics import split_scores, summary
from fridgesnap_ml.core.runs.folder import Run

if TYPE_CHECKING:
    from fridgesnap_ml.classification.serving.classifier import Classifier

_PICTURES, _HEAT_MAPS = 18, 4
_PCA_POINTS = 2000


def score_splits(manifest: Manifest, logits: np.ndarray) -> dict[str, float]:
    """Accuracy and loss on each split, from every photo's logits, and the effect of any leak."""
    scores: dict[str, float] = {}
    if not len(manifest.indices("test")):
        return scores
    for split in ("train", "val", "test"):
        if len(index := manifest.indices(split)):
            scores |= split_scores(split, logits[index], manifest.targets[index])
    on_test = summary(logits[index], manifest.targets[index])
    scores |= {
        f"test_{key}": on_test[key] for key in ("photos", "top3_accuracy", "calibration_error")
    }
    if (leaks := np.array(leaked(manifest.photos))[index]).any():
        scores["leaked_test_photos"] = int(leaks.sum())
        if len(clean := index[~leaks]):
            right = logits[clean].argmax(axis=1) == manifest.targets[clean]
            scores["test_accuracy_without_leaks"] = float(right.mean())
    if manifest.withheld:
        photos = [manifest.photos[at] for at in index]
        labels = np.array([manifest.withheld.get(photo.name, photo.label) for photo in photos])
        predicted = np.array(manifest.classes)[logits[index].argmax(axis=1)]
        if (kept := labels != "").any():
            scores["test_accuracy_if_corrected"] = float((predicted == labels)[kept].mean())
    return scores


def known_scores(
    manifest: Manifest, open_set: OpenSetScore, features: np.ndarray, kept: np.ndarray
) -> dict[str, float]:
    """The open-set threshold, and the shares of held-out and of test photos that it accepts."""
    scores = {"known_threshold": open_set.threshold}
    if len(test := manifest.indices("test")):
        scores["val_known"] = float(kept.mean())
        scores["test_known"] = float((open_set.score(features[test]) >= 0).mean())
    return scores


def save_test_logits(run: Run, key: str, logits: np.ndarray) -> None:
    with atomic(run.trial_path(key, ".npy")) as draft:
        np.save(draft, logits.astype(np.float32))


def write_evidence(
    run: Run,
    manifest: Manifest,
    key: str,
    title: str,
    classifier: "Classifier",
    features: np.ndarray,
    held_out_logits: np.ndarray,
) -> None:
    """Write the predictions, the suspected label errors and, last, `evidence.json`.

    `key` names the trial. `features` are of every photo, and `held_out_logits` of those in train
    and validation.
    """
    test, seen = manifest.indices("test"), manifest.indices("train", "val")
    predictions = prediction_table(manifest, test, np.load(run.trial_path(key, ".npy")))
    suspects = prediction_table(manifest, seen, held_out_logits)
    # Skip classes with one photo, since there is nothing to compare that photo with.
    suspects = suspects[
        (suspects.label != suspects.predicted) & suspects.label.duplicated(keep=False)
    ]
    suspects = suspects.sort_values("label_probability", kind="stable")
    run.write_table("doubted_labels", suspects)
    if len(test):
        run.write_table("predictions", predictions)
        run.write_table("pca", _principal_components(manifest, test, features))

    def pictures(rows: pd.DataFrame) -> list[tuple[str, str]]:
        return [
            (
                photo_uri(read_photo(manifest.photos[row.Index].path, 192), 160),
                f"{row.path}\nlabelled {row.label}\n{row.predicted} {row.probability:.0%}",
            )
            for row in rows.head(_PICTURES).itertuples()
        ]

    ranked = predictions.sort_values("probability", ascending=False, kind="stable")
    right = ranked.label == ranked.predicted
    # Show the photo of median confidence. The most confident one would flatter the maps.
    typical = [rows.index[len(rows) // 2] for _, rows in ranked.groupby("label")]
    evidence = {
        "trial": key,
        "title": title,
        "mistakes": pictures(ranked[~right]),
        "doubted": pictures(suspects),
        "gradcam": _gradcam_row(classifier, [manifest.photos[at] for at in typical[:_HEAT_MAPS]]),
    }
    write_json(run.folder / "evidence.json", evidence)


def prediction_table(manifest: Manifest, index: np.ndarray, logits: np.ndarray) -> pd.DataFrame:
    probabilities = softmax(logits, axis=1)
    columns = {
        "path": [manifest.photos[at].name for at in index],
        "label": [manifest.photos[at].label for at in index],
        "predicted": [manifest.classes[best] for best in probabilities.argmax(axis=1)],
        "probability": probabilities.max(axis=1),
        "label_probability": probabilities[np.arange(len(index)), manifest.targets[index]],
    }
    return pd.DataFrame(columns, index=index)


def _principal_components(
    manifest: Manifest, test: np.ndarray, features: np.ndarray
) -> pd.DataFrame:
    from sklearn.utils.extmath import randomized_svd

    shown = np.sort(np.random.default_rng(0).permutation(test)[:_PCA_POINTS])
    pooled = features[shown] - features[shown].mean(axis=0)
    points = pooled @ randomized_svd(pooled, 2, random_state=0)[2].T
    labels = [manifest.photos[at].label for at in shown]
    return pd.DataFrame({"label": labels, "pc1": points[:, 0], "pc2": points[:, -1]})


def _gradcam_row(classifier: "Classifier", photos: list[Photo]) -> list[tuple[str, str]]:
    if not (photos and classifier.can_explain):
        return []
    from data_tools.images.drawing import heat_overlay

    row = []
    for photo in progress(photos, "Explaining"):
        shown = classifier.explain(photo.path, photo.label)
        picture = heat_overlay(read_photo(photo.path, 448), shown.coarse_map)
        caption = f"{shown.label} {shown.probability:.0%}\n{shown.method_title}"
        row.append((photo_uri(picture, 160), caption))
    return row
