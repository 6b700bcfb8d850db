import errno
from functools import cache

import keras
import numpy as np
import pytest

from data_tools.support.errors import InputError
from fridgesnap_ml import load_classifier
from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.classification.paper.early_stopping import initial_weights
from fridgesnap_ml.classification.paper.model import paper_model
from fridgesnap_ml.core.backbones import attach, registry
from fridgesnap_ml.core.backbones.spec import PREPROCESSING
from fridgesnap_ml.core.features.extract import feature_model, make_extractor
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.serving.card import Card, save_model

PIXELS = np.random.RandomState(0).randint(0, 256, (1, 224, 224, 3)).astype("float32")
# The first pooled channels that timm and Transformers compute for those pixels.
FROM_PYTORCH = {
    "densenet121_tv": [0.0004, 0.0032, 0.004, 0.0067, 0.1334, 1.2165, 0.0018, 0.0028, 0.0828,
        0.0004, 0.0053, 0.0342, 0.0012, 0.0857, 0.0254, 0.0002],
    "resnet34_a1": [0.0023, 0.0, 0.0, 0.001, 2.0193, 0.0, 0.0, 0.0, 0.031, 0.0, 0.0, 0.2341,
        0.0222, 0.0014, 0.0, 0.0],
    "resnet50_a1": [0.009, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.3051, 0.0, 0.0, 0.0, 0.1758, 0.5842,
        0.0, 0.0, 0.0],
    "dinov2_small": [2.414, 0.3967, 1.8008, -1.5305, -1.2195, 2.033, 2.2652, -0.6281, -2.5703,
        -1.7164, 1.1719, -0.6776, -1.0466, -0.8589, -1.0315, 0.1323],
    "vgg16_tv": [0.0395, 0.0, 0.0, 0.0, 0.0, 0.0556, 0.0, 0.0491, 0.0, 0.0897, 0.0548, 1.568, 0.0,
        0.0004, 0.6865, 0.0508],
    "mobilenetv3_ra": [-0.1424, -0.239, 1.4115, 0.0, 0.2497, -0.1347, -0.0149, -0.0041],
    "efficientnet_b0_ra": [-0.2177, -0.1374, -0.1777, -0.1161, -0.1292, -0.1689, -0.1947, -0.0642],
    "siglip_base": [-0.1955, -0.2956, -0.0946, -0.2676, -0.1232, 0.0301, -1.0289, -0.5636],
    "siglip2_base": [0.0095, 0.2117, 0.1493, 0.0422, 0.0909, 0.1541, -0.2215, -0.0696],
    "inception_v3_tv": [0.4434, 0.1667, 0.1068, 0.1864, 0.0409, 0.0263, 0.4493, 1.5899],
}  # fmt: skip


@pytest.fixture
def seeded_downloads(monkeypatch):
    """Give each weights file that Keras asks for its own seeded values, in place of a download."""

    def load_weights(model, file_name):
        rng = np.random.default_rng(list(file_name.encode()))
        for weight in model.weights:
            if "kernel" in weight.name:
                is_depthwise = weight.shape[-1] == 1
                inputs = np.prod(weight.shape[: 2 if is_depthwise else 3])
                weight.assign((rng.random(weight.shape, "f4") - 0.5) * (18 / inputs) ** 0.5)

    monkeypatch.setattr("keras.src.utils.file_utils.get_file", lambda name, *_, **__: name)
    monkeypatch.setattr(keras.Model, "load_weights", load_weights)


@pytest.mark.filterwarnings("ignore:`input_shape` is undefined")
@pytest.mark.parametrize("name", paper.BACKBONES)
def test_the_papers_backbones_are_keras_applications_at_every_size(
    name, seeded_downloads, empty_cache, tmp_path, uncompiled
):
    backbone = registry.BACKBONES[name]
    module = getattr(keras.applications, name.removesuffix("121"))
    application = getattr(keras.applications, backbone.build.args[0])
    built = cache(lambda size: application(include_top=False, input_shape=(size, size, 3)))
    for size in sorted(paper.SIZES, reverse=True):
        pixels = PIXELS[:, :size, :size]
        plain = built(None if backbone.any_size else size)
        expected = np.asarray(plain(module.preprocess_input(pixels.copy())))
        (features,) = make_extractor(FeatureSpec(backbone, size))([pixels])
        assert expected.std() > 0
        np.testing.assert_allclose(features, expected, atol=1e-3 * np.abs(expected).max())
        assert 2 * expected.size < FeatureSpec(backbone, size).bytes_per_photo
        if size == paper.BASELINE.size:
            check_the_saved_model(
                paper.Trial(name, size, hidden_units=8), pixels, expected, tmp_path
            )


def check_the_saved_model(trial, pixels, feature_map, folder):
    """Its backbone is frozen, and gives `feature_map` after it is saved and loaded."""
    model = paper_model(trial, initial_weights(trial, feature_map.size, 3))
    assert {weight.path.split("/")[0] for weight in model.trainable_weights} == {"hidden", "logits"}
    layer = registry.BACKBONES[trial.backbone].map_layer
    save_model(folder / "m.keras", model, Card("classifier", list("abc"), trial.size, [layer], ""))
    graph = load_classifier(folder / "m.keras").engine.graph
    own = keras.Model(graph.input, graph.get_layer(layer).output)(pixels)
    np.testing.assert_allclose(own, feature_map, atol=1e-3 * np.abs(feature_map).max())


@pytest.mark.parametrize("name", FROM_PYTORCH)
def test_ported_weights_match_timm_and_transformers(name, pretrained):
    pooled = feature_model(FeatureSpec(pretrained(name), 224, pooled=True))(PIXELS)
    expected = FROM_PYTORCH[name]
    np.testing.assert_allclose(pooled[0, : len(expected)], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (ValueError("Incomplete or corrupted file detected"), "could not be downloaded whole"),
        (OSError(errno.ENOSPC, "No space left on device"), "could not be saved: No space"),
    ],
)
def test_a_failed_download_of_keras_weights_is_one_line(failure, message, monkeypatch):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr("keras.src.utils.file_utils.get_file", fail)
    with pytest.raises(InputError, match=message):
        feature_model(FeatureSpec(registry.BACKBONES["mobilenet"], 32))


def test_unit_scaling_only_divides():
    np.testing.assert_allclose(
        attach.preprocess(PIXELS, PREPROCESSING["unit"]), PIXELS / 255, atol=1e-6
    )
