import keras
import numpy as np
import pytest

from fridgesnap_ml.core.runtime.hardware import set_precision
from fridgesnap_ml.core.serving.card import Card, save_model
from segmentation import load_segmenter
from segmentation.models import light, paper, zoo
from segmentation.models.objectives import pixel_loss

PIXELS = np.random.default_rng(0).uniform(0, 255, (1, 45, 50, 3)).astype("float32")


def test_the_simple_fcn_has_the_papers_size():
    model = zoo.build("fcn", 104, 256)
    assert model.count_params() == 89_064
    # The paper's 46.70 GMAC a batch counts each bias as an operation too.
    macs = zoo.layer_table(model).macs.sum() + 256 * 256 * (64 + 128 + 104)
    assert 8 * macs / 1e9 == pytest.approx(46.70, abs=0.005)


@pytest.mark.parametrize("network", ["fcn", "unet-no-skips", "unet-residual", "resnet34-unet"])
def test_odd_sizes_work_after_reloading(network, shallow, tmp_path, uncompiled):
    model = zoo.build(network, 3)
    save_model(tmp_path / "m.keras", model, Card("segmenter", list("abc"), 32, [], ""))
    logits = load_segmenter(tmp_path / "m.keras").outputs(PIXELS)
    assert logits.shape == (1, 45, 50, 3)
    np.testing.assert_allclose(logits, model(PIXELS), atol=1e-5)


def test_the_residual_unet_starts_where_the_unet_ended_and_thaws_in_stages():
    plain, residual = zoo.build("unet", 3), zoo.build("unet-residual", 3)
    zoo.copy_matching(plain, residual)
    np.testing.assert_allclose(residual(PIXELS), plain(PIXELS), atol=1e-6)
    names = ["encoder1.conv1", "bottleneck.conv1", "bottleneck.bn1", "decoder1.conv1"]
    names += ["shortcut.encoder1", "shortcut.bottleneck", "shortcut.decoder1"]
    for frozen, expected in {
        "encoder": [0, 0, 0, 1, 0, 0, 1],
        "shallow": [0, 1, 0, 1, 0, 1, 1],
    }.items():
        paper.freeze(residual, frozen)
        assert [residual.get_layer(name).trainable for name in names] == expected
    assert not any(
        isinstance(x, keras.layers.Concatenate) for x in zoo.build("unet-no-skips", 3).layers
    )


def test_augmentation_moves_photo_and_mask_together():
    from segmentation.models.augment import make_augmenter

    labels = np.zeros((4, 64, 64), np.int32)
    labels[:, 10:40, 5:30], labels[:, 45:, 40:] = 103, 255
    pixels, moved = make_augmenter(64, 1)(
        np.repeat(labels[..., None], 3, -1).astype("float32"), labels
    )
    assert set(np.unique(moved)) == {0, 103, 255}
    assert (np.abs(pixels[..., 0] - moved) < 50).mean() > 0.97
    assert (moved != labels).mean() > 0.05


@pytest.mark.parametrize("network", zoo.NETWORKS)
def test_every_network_trains_under_xla_in_mixed_precision(network, shallow):
    """This is how Keras runs them on one GPU."""
    pixels, labels, loss = PIXELS[:, :28, :28], np.ones((1, 28, 28), "int32"), pixel_loss
    if network == "light":
        model = light.decoder_model(2, 3)
        pixels, labels = (np.ones((1, 2, 2, 1152), "float32"), pixels), labels[:, :8, :8]
    else:
        model = zoo.build(network, 3)
        paper.freeze(model, "shallow")
    if network == "multilabel":
        labels, loss = np.ones((1, 2)), keras.losses.BinaryCrossentropy(from_logits=True)
    set_precision(model, "mixed_float16")
    model.compile(keras.optimizers.SGD(0.01), loss, jit_compile=True, auto_scale_loss=False)
    top = [layer for layer in model.layers if layer.weights][-1]
    assert np.isfinite(model.train_on_batch(pixels, labels))
    assert top.bias.numpy()[1] > 0
