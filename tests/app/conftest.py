import pytest

from data_tools.images.decode import read_square
from fridgesnap_ml import load_classifier
from fridgesnap_ml.app import collection
from fridgesnap_ml.app.camera import Camera
from fridgesnap_ml.app.cookbook import BUILT_IN, read_cookbook
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import Fridge
from fridgesnap_ml.app.server import create_app
from fridgesnap_ml.classification.serving.classifier import Guess
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.detection.findings import Found


class MeanColour:
    """Stands in for the image embedding, which needs a large download."""

    def __init__(self, classifier):
        pass

    def __call__(self, pixels, features=None):
        return unit_length(pixels.mean(axis=(1, 2)) - 128)

    def of_file(self, path):
        return self(read_square(path, 16)[None])[0]


def found(box, **probabilities):
    guesses = tuple(Guess(*each) for each in probabilities.items())
    return Found(guesses, box, 0.5)


class TwoFoods:
    def find(self, photo, classifier):
        width, height = photo.size
        left, right = (0, 0, width // 2, height), (width // 2, 0, width, height)
        return [found(left, milk=0.9, kefir=0.1)], [found(right, lime=0.3, kiwi=0.2)]

    def name_at(self, photo, classifier, point):
        return found((0, 0, photo.width // 4, photo.height // 4), butter=0.8, ghee=0.1)


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "fridge.sqlite")


@pytest.fixture
def fridge(database):
    return Fridge(database)


@pytest.fixture
def make_app(exported, database, monkeypatch):
    monkeypatch.setattr(collection, "Embedder", MeanColour)

    def make(collect=None, recipes=BUILT_IN, shelf=False, **options):
        classifier = load_classifier(exported)
        kept = collect and collection.Collection(collect, classifier)
        camera = Camera(classifier, TwoFoods() if shelf else None, kept)
        return create_app(camera, database, read_cookbook(recipes), **options)

    return make
