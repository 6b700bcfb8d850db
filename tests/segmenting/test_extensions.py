"""Other encoders, losses and networks, and cross-validation."""

import keras
import numpy as np
import pytest
from keras import layers

import segmentation
from fridgesnap_ml.core.backbones.attach import attach
from segmentation.models import paper, zoo
from segmentation.models.encoders import stages_of
from segmentation.models.objectives import own_pixel_loss, pixel_loss

LABELS = np.array([[[0, 1, 255]]])
LOGITS = np.log(np.array([[[[0.8, 0.2], [0.5, 0.5], [0.1, 0.9]]]], "float32"))


def test_each_loss_by_hand():
    first, second = -np.log(0.8), -np.log(0.5)
    dice = 1 - (2 * 0.8 / (1 + 1.3 + 1) + 2 * 0.5 / (1 + 0.7 + 1)) / 2
    focal = (0.2**2 * first + 0.5**2 * second) / 2
    assert float(pixel_loss(LABELS, LOGITS, ["dice", "focal"])) == pytest.approx(dice + focal)
    weighted = pixel_loss(LABELS, LOGITS, weights=np.array([1, 3], "float32"))
    assert float(weighted) == pytest.approx((first + 3 * second) / 4)
    own = own_pixel_loss(keras.losses.CategoricalCrossentropy(reduction="sum"), (1, 3, 2), False)
    assert float(own(LABELS, LOGITS)) == pytest.approx(first + second, abs=1e-5)


def test_resnets_skips_are_its_stages(pretrained):
    pixels = keras.Input((None, None, 3))
    encoder = attach(pixels, pretrained("resnet34_a1"))
    stages = stages_of(pixels, encoder.feature_map)
    names = {id(layer.output): layer.name.partition(".")[2] for layer in encoder.layers}
    skips = [names[id(stages[stride].output)] for stride in (2, 4, 8, 16)]
    assert skips == ["stem", "layer1", "layer2", "layer3"]


def test_any_encoder_takes_odd_sizes_and_can_be_frozen(tiny):
    pixels = keras.Input((None, None, 3))
    model = keras.Model(pixels, paper.encoder_unet(pixels, 3, "tiny"))
    assert model(np.zeros((1, 45, 50, 3))).shape == (1, 45, 50, 3)
    paper.freeze(model, "encoder")
    frozen = [layer.name for layer in model.layers if layer.weights and not layer.trainable]
    assert [name.partition(".")[0] for name in frozen] == ["tiny"] * 4


def test_a_transformer_is_refused_as_an_encoder(pretrained):
    with pytest.raises(segmentation.InputError, match="choose a convolutional backbone"):
        paper.encoder_unet(keras.Input((None, None, 3)), 3, pretrained("dinov2_small").name)


def test_the_command_takes_an_encoder_and_a_loss(tiny, tmp_path, command):
    options = "--backbones tiny --loss focal+dice --class-weights --size 32 --epochs 1 --limit 12"
    status = command("segmentation.train", "--data", "sample", "--out", tmp_path, *options.split())
    assert status[0] == 0, status
    row = segmentation.Run(tmp_path).table("trials").iloc[0]
    assert (row.model, row.backbone, row.loss) == ("unet", "tiny", "dice+focal")
    exported = segmentation.export(tmp_path / "model.keras", tmp_path.parent / "encoder-export")
    assert exported.scores["probability_moved"] < 1e-4


def test_an_own_network_is_cross_validated_and_saved_as_it_was_scored(tmp_path, uncompiled):
    def shallow(classes, size):
        steps = [layers.Rescaling(1 / 64, -2), layers.Conv2D(8, 2, 2), layers.Conv2D(classes, 1)]
        return keras.Sequential([keras.Input((size, size, 3)), *steps])

    options = {"size": 32, "epochs": 1, "limit": 20, "folds": 2}
    run = segmentation.train("sample", tmp_path, shallow, loss=keras.losses.Dice(), **options)
    score = segmentation.evaluate(run.folder, run.folder / "split.csv").scores["miou"]
    assert score == pytest.approx(run.table("scores").miou[0], abs=1e-4)
    assert run.table("folds").set_index("fold").photos["mean"] == 20


def test_an_own_loss_is_handed_what_the_network_outputs(tmp_path, uncompiled):
    def network(activation):
        def build(classes, size):
            steps = [layers.Rescaling(1 / 64, -2), layers.Conv2D(classes, 1, activation=activation)]
            return keras.Sequential([keras.Input((size, size, 3)), *steps])

        return build

    def dice(labels, probabilities):
        truth = keras.ops.one_hot(labels, probabilities.shape[-1])
        return 1 - 2 * keras.ops.sum(truth * probabilities) / keras.ops.sum(truth + probabilities)

    options = {"size": 32, "epochs": 3, "limit": 20, "loss": dice, "learning_rate": 0.1}
    run = segmentation.train("sample", tmp_path / "a", network("softmax"), **options)
    losses = [epoch["train_loss"] for epoch in run.records()[0].history]
    assert 0 < losses[-1] < losses[0] < 1
    with pytest.raises(segmentation.InputError, match="and logits, and does not fall"):
        segmentation.train("sample", tmp_path / "b", network(None), **options)


def test_the_frozen_multilabel_model_has_the_papers_size(pretrained):
    pretrained("resnet34_a1")
    model = zoo.build("multilabel", 104)

    def trainable():
        return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)

    paper.freeze(model, "nothing")
    assert round(trainable() / 1e6, 1) == 21.3
    paper.freeze(model, "encoder")
    assert trainable() == 52_839
