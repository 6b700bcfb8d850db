"""The task of naming the one food in a photo."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from data_tools.images.inputs import InputImage
from data_tools.support import cli
from fridgesnap_ml.classification.recipes import RECIPES, OwnNetwork
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.core.export.source import Interface
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.tasks.predictor import Predictor
from fridgesnap_ml.core.tasks.registry import get_task, load_model
from fridgesnap_ml.core.tasks.task import Task
from fridgesnap_ml.core.training.own_network import Builder, name_of
from fridgesnap_ml.core.training.recipe import Recipe

if TYPE_CHECKING:
    import keras

    from data_tools.datasets.manifest import Manifest
    from data_tools.datasets.photo_set import PhotoSet
    from data_tools.formats.listing import Listing
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.runs.record import Record
    from fridgesnap_ml.core.serving.http import Route
    from fridgesnap_ml.core.tasks.tally import Tally


@dataclass(frozen=True)
class Guessing(Predictor):
    top: int = setting(3, "How many guesses to give for each photo.", cli.positive, metavar="N")

    def results(self, model: SavedModel, images: Iterable[InputImage]) -> Iterator[Any]:
        return model.results(images, top=self.top)


class OneLabel(Task):
    wanted = "labels"
    recipes: ClassVar[Mapping[str, Recipe]] = RECIPES
    plain_recipe = "paper-baseline"
    predictor: ClassVar[Predictor] = Guessing()
    model_type = Classifier

    def own_recipe(self, build: Builder) -> Recipe:
        return OwnNetwork(name=name_of(build), build=build)

    def write_model(
        self, run: "Run", dataset: "Manifest", graph: "keras.Model", card: Card, record: "Record"
    ) -> Classifier:
        from fridgesnap_ml.classification.training.own_model import write_own_model

        fields = {
            name: getattr(card, name) for name in ("cam_layers", "weights", "training_photos")
        }
        title = "the mean of its members' probabilities"
        return write_own_model(run, dataset, graph, record, title, **fields)

    def write_report(self, run: "Run", trial: str) -> None:
        from fridgesnap_ml.classification.reports.page import write_report

        write_report(run, trial)

    def print_run(self, run: "Run") -> None:
        from fridgesnap_ml.classification.reports.tables import print_run

        print_run(run)

    def ready_model(self) -> Classifier:
        from fridgesnap_ml.classification.serving.foods import foods_model

        return load_model(foods_model())

    def routes(self, model: Classifier) -> Mapping[str, "Route"]:
        from fridgesnap_ml.core.serving.http import Route, array_of

        guesses = array_of(label="string", probability="number")
        fields = {"known": {"type": "boolean"}, "predictions": guesses}
        route = Route("Name the food in a photo", model.predict, fields, {"top": Guessing.top})
        return {"/predict": route, **get_task("detector").routes(model)}

    def interface(self, model: Classifier) -> Interface:
        layers = {layer.name for layer in model.keras_model.layers}
        outputs = [name for name in ("probabilities", "known") if name in layers]
        templates = f"{__package__}.serving"
        return Interface(outputs, templates, picks_one_class=True, pages={"onnx": "index.html"})

    def for_data(self, listing: "Listing") -> Task:
        return get_task("detector") if listing.shapes else self

    def test_set(
        self, listing: "Listing", model: Classifier, limit: int | None, split_seed: int
    ) -> "PhotoSet":
        from fridgesnap_ml.classification.serving.evaluation import labelled_test_set

        return labelled_test_set(listing, model.card, limit, split_seed)

    def run_data(self, run: "Run") -> "PhotoSet":
        from data_tools.datasets.manifest import Manifest

        return run.photo_set(Manifest)

    def tally(self, dataset: "PhotoSet", classes: Sequence[str]) -> "Tally":
        from fridgesnap_ml.classification.serving.evaluation import LabelTally

        return LabelTally(dataset, classes)
