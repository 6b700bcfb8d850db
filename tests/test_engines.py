"""A model gives the same answers on every engine, and so on every machine."""

import numpy as np
import pytest
from PIL import Image

import fridgesnap_ml as fs
from data_tools.datasets.sample import draw_plate
from fridgesnap_ml import vocabulary
from fridgesnap_ml.core.runtime.compiled import is_compiled
from fridgesnap_ml.core.serving import engines
from fridgesnap_ml.detection.two_stage import finder


class WithoutFeatures(engines.Engine):
    """As an exported file is."""

    def __init__(self, engine):
        self._engine = engine

    def __call__(self, pixels):
        return self._engine(pixels)


def test_every_engine_finds_the_same_foods_by_the_same_rules(named, pretrained, monkeypatch):
    pretrained("owlvit_base")
    compiled = fs.load_classifier(named.folder)
    in_keras = engines.KerasEngine(compiled.keras_model)
    models = [fs.Classifier(compiled.card, x) for x in (in_keras, WithoutFeatures(compiled.engine))]
    picture, mask = draw_plate(["banana"], np.random.default_rng(3))
    photo = picture.resize((320, 320), box=Image.fromarray(mask).getbbox())
    # Make this model one that knows all foods, and any photo a fridge or none.
    monkeypatch.setattr(vocabulary, "foods", lambda: dict.fromkeys(compiled.classes))
    monkeypatch.setattr(vocabulary, "not_chilled", lambda: ["banana"])

    def banana(model, least_cosine):
        monkeypatch.setattr(finder, "_FRIDGE_COSINE", least_cosine)
        (result,) = fs.detect(model, photo, threshold=0)
        (guess,) = [x for x in result.foods[0].candidates if x.label == "banana"]
        return np.log(guess.probability / (1 - guess.probability))

    in_a_fridge = banana(compiled, -1)
    assert banana(compiled, 1) > in_a_fridge + 2
    for model in models:
        assert banana(model, -1) == pytest.approx(in_a_fridge, abs=1)
        np.testing.assert_allclose(
            model.answers(np.uint8([photo.resize((192, 192))])),
            compiled.answers(np.uint8([photo.resize((192, 192))])),
            atol=0.02,
        )


def test_a_machine_with_a_gpu_compiles_when_asked(trained, empty_cache, monkeypatch):
    monkeypatch.setattr(engines, "use_cpu_kernels", lambda: False)
    classifier, pixels = fs.load_classifier(trained.folder), np.full((1, 48, 48, 3), 90)
    key, expected = (
        engines.content_key(trained.model_path, classifier.card),
        classifier.answers(pixels),
    )
    assert not is_compiled(key)
    classifier.compile_for_cpu()
    assert is_compiled(key)
    np.testing.assert_allclose(classifier.answers(pixels), expected, atol=1e-4)
