"""Download and compile everything now, so that later commands work offline."""

import os
from argparse import Namespace

from data_tools.support import cli
from data_tools.support.console import say
from data_tools.support.files import cache_root
from fridgesnap_ml.core.options import MODEL_HELP

# Those of `mobile`, the default segmenter and the paper's ResNet34 models. `foods` brings `best`'s.
_BACKBONES = ("efficientnet_b0_ra", "dinov2_small", "resnet34_a1")


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.prepare", __doc__)
    parser.add_argument(
        "models",
        metavar="MODEL",
        nargs="*",
        default=["foods"],
        help=f"{MODEL_HELP} (default: foods)",
    )
    parser.add_list(
        "--backbones", str, f"the weights to train with (default: {' '.join(_BACKBONES)})"
    )
    return parser


def main(arguments: Namespace) -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"  # only it can compile a model
    from PIL import Image

    from fridgesnap_ml.classification.serving.loading import load_classifier
    from fridgesnap_ml.core.backbones.registry import get_backbone
    from fridgesnap_ml.core.features.extract import feature_model
    from fridgesnap_ml.core.features.store import FeatureSpec
    from fridgesnap_ml.core.runtime.host import building_models
    from fridgesnap_ml.detection.prediction import detect

    backbones = [get_backbone(name) for name in arguments.backbones or _BACKBONES]
    for model in arguments.models:
        say(f"Preparing {model} to predict and to detect")
        classifier = load_classifier(model)
        classifier.compile_for_cpu()
        detect(classifier, Image.new("RGB", (64, 64)))
    for backbone in backbones:
        say(f"Fetching {backbone.name}")
        with building_models():
            feature_model(FeatureSpec(backbone, 224))
    print(f"Ready. To predict and serve on another machine, copy {cache_root()} there.")


if __name__ == "__main__":
    cli.run(parser, main)
