"""Does dividing the pixels by 255 explain why the paper's ResNet50 learns nothing?

timm's weights expect pixels near that range, so `--scaling unit` is a small error for them. Keras's
ResNet50 and VGG16 expect 0-255 less the mean, so to them such a photo is the mean colour with a
255th of its contrast. The "faint" rows show that same picture to our weights.
"""

from argparse import Namespace
from dataclasses import replace

from data_tools.datasets.manifest import load_manifest
from data_tools.support import cli
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.early_stopping import fit_head
from fridgesnap_ml.classification.paper.trial import feature_spec
from fridgesnap_ml.classification.reports.evidence import score_splits
from fridgesnap_ml.core.backbones.spec import Preprocessing
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.features.store import FeatureSpec
from results.benchmarks.common import benchmark_parser, record

_PHOTOS_A_CLASS = 60
_SHOWN = ("train_accuracy", "test_accuracy", "test_photos")


def _faint(spec: FeatureSpec) -> FeatureSpec:
    deviation = tuple(255 * each for each in spec.backbone.preprocessing.deviation)
    backbone = replace(spec.backbone, preprocessing=Preprocessing((0.0,) * 3, deviation))
    return replace(spec, backbone=backbone)


def main(arguments: Namespace) -> None:
    manifest = load_manifest(arguments.data / "fridgesnap9", _PHOTOS_A_CLASS)
    rows = []
    for trial in (Trial("resnet50_a1"), Trial("vgg16_tv")):
        native = feature_spec(trial)
        specs = {"native": native, "unit": replace(native, scaling="unit"), "faint": _faint(native)}
        for pixels, spec in specs.items():
            fitted = fit_head(trial, cached_features(spec, manifest.photos), manifest)
            scores = score_splits(manifest, fitted.logits)
            row = {"backbone": trial.backbone, "pixels": pixels, "seed": trial.seed}
            rows.append(row | {name: scores[name] for name in _SHOWN} | {"data": manifest.title})
    record("classification/scaling", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("scaling", __doc__), main)
