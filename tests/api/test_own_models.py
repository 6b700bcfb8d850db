"""A user's own Keras model, saved as one of ours."""

import keras
import numpy as np
import pytest
from keras import layers

import fridgesnap_ml as fs
import segmentation
from data_tools.images.decode import read_square


def nested_model(outputs=3, activation="softmax"):
    keras.utils.set_random_seed(0)
    base = keras.Sequential([keras.Input((32, 32, 3)), layers.Conv2D(8, 3, activation="relu")])
    pixels = keras.Input((32, 32, 3))
    pooled = layers.GlobalAveragePooling2D()(base(layers.Rescaling(1 / 64, -2)(pixels)))
    return keras.Model(pixels, layers.Dense(outputs, activation)(pooled))


def test_a_nested_model_is_scored_compared_explained_and_exported(trained, photos, tmp_path):
    data, model = fs.load_dataset(photos), nested_model()
    assert list(data.table.split) == list(trained.table("split").split)
    model.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy")
    model.fit(data.tf_dataset("train", 32, 8), epochs=5, verbose=0, shuffle=False)
    run = fs.save_classifier(model, data.classes, tmp_path / "run", trained_on=data)

    images, labels = data.arrays("test", 32)
    expected = model.predict_on_batch(images.astype("float32"))
    classifier = fs.load_classifier(run.model_path)
    np.testing.assert_allclose(classifier.probabilities(images), expected, atol=1e-4)
    accuracy = (expected.argmax(axis=1) == labels).mean()
    assert fs.evaluate(classifier, photos).scores["accuracy"] == pytest.approx(accuracy)
    gain = accuracy - trained.table("trials").test_accuracy[0]
    assert fs.compare(trained.folder, run.folder).scores["gain"] == pytest.approx(gain, abs=1e-3)
    assert classifier.explain(images[0]).heatmap.max() == pytest.approx(1, abs=0.05)
    assert fs.export(run.model_path, tmp_path / "phone").scores["agreement"] == 1


def test_one_sigmoid_serves_two_classes_and_other_counts_are_refused(photos, tmp_path, uncompiled):
    model, path = nested_model(1, "sigmoid"), photos / "NA" / "0.png"
    with pytest.raises(fs.InputError, match="1 outputs, for 3 classes"):
        fs.save_classifier(model, ["a", "b", "c"], tmp_path / "run")
    run = fs.save_classifier(model, ["stale", "fresh"], tmp_path / "run")
    guesses = {g.label: g.probability for g in fs.predict(run.folder, path)[0].guesses}
    expected = float(model(read_square(path, 32)[None].astype("float32"))[0, 0])
    assert guesses["fresh"] == pytest.approx(expected, abs=1e-4)


def test_a_model_that_keras_saved_again_is_not_called_damaged(trained, photos, tmp_path):
    original = fs.load_classifier(trained.model_path)
    original.keras_model.save(tmp_path / "again.keras")
    with pytest.raises(fs.InputError, match="save_classifier") as refusal:
        fs.load_classifier(tmp_path / "again.keras")
    assert "damaged" not in str(refusal.value)
    run = fs.save_classifier(tmp_path / "again.keras", original.classes, tmp_path / "run")
    pixels = read_square(photos / "NA" / "0.png", 48)[None]
    again = fs.load_classifier(run.folder).answers(pixels)
    np.testing.assert_allclose(again, original.answers(pixels), atol=1e-3)


def test_a_segmenter_of_any_size_gives_its_own_masks(tmp_path):
    model = keras.Sequential([keras.Input((None, None, 3)), layers.Conv2D(2, 1, use_bias=False)])
    model.set_weights([np.array([[[[0, 1], [1, 0], [0, 0]]]], "float32")])  # red beats green
    segmenter = segmentation.save_segmenter(model, ["table", "tomato"], tmp_path, size=32)
    photo = np.zeros((64, 96, 3), np.uint8)
    photo[:, :24, 0], photo[:, 24:, 1] = 255, 255
    (result,) = segmentation.predict(segmenter, photo)
    np.testing.assert_array_equal(result.mask, photo[..., 0] > 0)
    assert result.to_dict()["shares"][0]["share_of_photo"] == 0.25


@keras.saving.register_keras_serializable("tests")
class Squash(layers.Layer):
    def call(self, x):
        return keras.ops.sigmoid(x)


@keras.saving.register_keras_serializable("tests")
class Forgetful(layers.Layer):
    factor = 1  # which get_config leaves out

    def call(self, x):
        return x * self.factor


def ending_in(activation, *last):
    model = nested_model(1, activation)
    return keras.Sequential([keras.Input((32, 32, 3)), model, *last])


@pytest.mark.parametrize(
    ("activation", "last"),
    [
        ("sigmoid", layers.Flatten),
        ("sigmoid", lambda: layers.Reshape(())),
        ("sigmoid", lambda: layers.Rescaling(-1, 1)),
        (None, Squash),
    ],
)
def test_a_sigmoid_is_one_whatever_follows_it(activation, last, photos, tmp_path, uncompiled):
    model, path = ending_in(activation, last()), photos / "NA" / "0.png"
    classifier = fs.load_classifier(fs.save_classifier(model, ["stale", "fresh"], tmp_path).folder)
    pixels = read_square(path, 32)[None].astype("float32")
    expected = np.asarray(model(pixels)).item()
    assert classifier.probabilities(pixels)[0, 1] == pytest.approx(expected, abs=1e-4)
    assert [classifier.explain(path, name).coarse_map.max() for name in classifier.classes] == [
        1,
        1,
    ]


def test_a_model_that_would_answer_otherwise_once_saved_is_refused(tmp_path):
    with pytest.raises(fs.InputError, match="must end in logits"):
        fs.save_classifier(ending_in("sigmoid", layers.Rescaling(100)), ["a", "b"], tmp_path)
    forgetful = Forgetful()
    forgetful.factor = -9
    with pytest.raises(fs.InputError, match="answers differently"):
        fs.save_classifier(ending_in(None, forgetful), ["a", "b"], tmp_path)


def test_a_model_saved_without_its_data_may_have_learnt_any_photo(
    trained, photos, tmp_path, uncompiled
):
    run = fs.save_classifier(nested_model(), trained.data.classes, tmp_path / "own")
    both = fs.ensemble([trained, run], tmp_path / "both")
    assert both.photos("test") == []
    assert "saved without trained_on=" in both.report_path.read_text()
    for model in (run, both):
        assert "not known" in fs.evaluate(model.folder, photos).notes[0]
    assert fs.evaluate(trained.folder, photos).notes == []
    with pytest.raises(fs.InputError, match="not known"):
        fs.compare(trained.folder, run.folder)
