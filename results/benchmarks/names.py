"""The default recipe from names and from a few photos, and how often models say "none of these"."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from data_tools.datasets.inspection import inspect_unlabelled
from data_tools.datasets.manifest import Manifest, load_manifest
from data_tools.formats.listing import Photo
from data_tools.support import cli
from fridgesnap_ml import load_classifier, vocabulary
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.classification.linear.open_set import OpenSetScore
from fridgesnap_ml.classification.linear.probe import fit_probe, probe_features
from fridgesnap_ml.classification.metrics import top_k_accuracy
from fridgesnap_ml.classification.serving.classifier import Classifier, is_known
from fridgesnap_ml.classification.serving.evaluation import model_spelling
from results.benchmarks.common import benchmark_parser, record

_DRAWS = 3


def _some(manifest: Manifest, count: int | None, draw: int) -> np.ndarray:
    rows = np.random.default_rng(draw).permutation(manifest.indices("train", "val"))
    return np.concatenate(
        [rows[manifest.targets[rows] == at][:count] for at in range(len(manifest.classes))]
    )


def _curve(manifest: Manifest) -> Iterator[dict]:
    features, test = probe_features(BEST, manifest.photos), manifest.indices("test")

    def accuracy(count: int | None, with_names: bool) -> float:
        draws = [_some(manifest, count, draw) for draw in range(_DRAWS if count else 1)]
        fits = (
            fit_probe(BEST.reader if with_names else None, features, manifest, rows)
            for rows in draws
        )
        answers = [fit.blend.head.logits(features[test]).argmax(axis=1) for fit in fits]
        return float(np.mean(answers == manifest.targets[test]))

    for count in (0, 1, 5, 20, None):
        yield {"data": manifest.title, "photos_a_class": "all" if count is None else count} | {
            "names_and_photos": accuracy(count, True),
            "photos_alone": accuracy(count, False) if count != 0 else None,
        }


def _groups(manifest: Manifest, others: dict[str, list[Photo]], non_food: list[Photo]) -> dict:
    """The photos that a model of these classes should know, and those that it should not."""
    own = set(map(vocabulary.find, manifest.classes))

    def is_own(photo: Photo) -> bool:
        name = vocabulary.find(photo.label)
        return bool(name and own & {*vocabulary.with_kinds(name)})

    return {
        "kept_test": [p for p in manifest.photos if p.split == "test"],
        "kept_in_a_fridge": list(filter(is_own, others["fridge"])),
        "kept_in_a_shop": list(filter(is_own, others["shop"])),
        "rejected_non_food": non_food,
        "rejected_left_out_classes": [p for p in others["web"] if not is_own(p)],
        "rejected_other_packs": [p for p in others["shop"] if not is_own(p)],
    }


def _shares(groups: dict, knows: Callable[[list[Photo]], np.ndarray]) -> dict:
    return {
        name: np.mean(knows(photos) == name.startswith("kept")) if photos else None
        for name, photos in groups.items()
    }


def main(arguments: Namespace) -> None:
    data = arguments.data
    web, shop = load_manifest(data / "fridgesnap9"), load_manifest(data / "packs25")
    record("classification/learning_curve", [*_curve(web), *_curve(shop)])

    fridge = load_manifest(data / "food-scenes/one-fridge").photos
    non_food = inspect_unlabelled(data / "non-food").photos
    others = {
        "fridge": fridge,
        "shop": shop.photos[::2],
        "web": [p for p in web.photos if p.split == "test"],
    }
    five = web.classes[::2]
    fewer = replace(web, photos=[p for p in web.photos if p.label in five], listed=tuple(five))
    rows = []
    for manifest, count in [(web, None), (web, 5), (web, 0), (fewer, None), (fewer, 0)]:
        open_set = fit_probe(
            BEST.reader, probe_features(BEST, manifest.photos), manifest, _some(manifest, count, 0)
        ).open_set

        def knows(photos: list[Photo], open_set: OpenSetScore = open_set) -> np.ndarray:
            return open_set.score(probe_features(BEST, photos)) >= 0

        named = {
            "model": "best",
            "classes": len(manifest.classes),
            "photos_a_class": "all" if count is None else count,
        }
        rows.append(named | _shares(_groups(manifest, others, non_food), knows))

    def answers(model: Classifier, photos: list[Photo]) -> np.ndarray:
        return np.array(list(model.stream(photo.path for photo in photos)))

    mobile = load_classifier(arguments.runs / "mobile")
    shares = _shares(
        _groups(web, others, non_food), lambda photos: is_known(answers(mobile, photos))
    )
    record(
        "classification/known",
        [*rows, {"model": "mobile", "classes": 9, "photos_a_class": "all", **shares}],
    )

    foods, rows = load_classifier("foods"), []
    products = load_manifest(data / "food-scenes/products").photos
    for name, photos in {
        "fridgesnap9, test": others["web"][::2],
        "products, crops": products[::2],
    }.items():
        given = answers(foods, photos)
        wanted = np.array(
            [foods.card.classes.index(model_spelling(foods.card, p.label)) for p in photos]
        )
        tops = {f"top{k}": top_k_accuracy(given[:, :-1], wanted, k) for k in (1, 3)}
        rows.append({"data": name, "photos": len(photos), **tops, "known": is_known(given).mean()})
    rows.append(
        {
            "data": "non-food",
            "photos": len(non_food),
            "known": is_known(answers(foods, non_food)).mean(),
        }
    )
    record("classification/foods", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("names", __doc__), main)
