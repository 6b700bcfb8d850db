"""A task: what is asked of a photo. The tools in `core.tools` are written against this class.

Commands read their flags from it before anything heavy is loaded, so a task's methods import what
they need themselves.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from data_tools.support.cli import DATA_HELP
from data_tools.support.console import progress
from data_tools.support.errors import InputError, UnreadableImageError, option
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.serving.card import Card, attach_card
from fridgesnap_ml.core.serving.engines import engine_after_training
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.tasks.predictor import Predictor
from fridgesnap_ml.core.training.own_network import Builder
from fridgesnap_ml.core.training.recipe import Recipe

if TYPE_CHECKING:
    import keras

    from data_tools.datasets.choice import Wanted
    from data_tools.datasets.photo_set import PhotoSet
    from data_tools.datasets.sources import Data
    from data_tools.formats.listing import Listing, Photo
    from fridgesnap_ml.core.export.source import Interface
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.runs.intervals import Scores
    from fridgesnap_ml.core.runs.record import Record
    from fridgesnap_ml.core.serving.http import Route
    from fridgesnap_ml.core.tasks.tally import Tally


class Task(ABC):
    """Its targets, its models and their outputs, its results and its scores.

    Attributes:
        package: The one whose `train` trains it.
        switch: The keyword that chooses it there, if its recipes' names do not.
        wanted: What the readers of data look for.
        data_help: What `--data` may be.
        recipes: By name, with the default first.
        plain_recipe: The one that reads the data for `load_dataset`, if the default does not suit.
        predictor: The settings of `predict`, and the files that it writes.
        model_type: The class of its loaded models, which make its results.
        activation: What turns a graph's layer "logits" into probabilities.
        averaged_layers: Those of a member, if it has them, that `averaged` is given.
    """

    package: ClassVar[str] = "fridgesnap_ml"
    switch: ClassVar[str] = ""
    wanted: ClassVar["Wanted"]
    data_help: ClassVar[str] = DATA_HELP
    recipes: ClassVar[Mapping[str, Recipe]]
    plain_recipe: ClassVar[str | None] = None
    predictor: ClassVar[Predictor] = Predictor()
    model_type: ClassVar[type[SavedModel]]
    activation: ClassVar[str] = "softmax"
    averaged_layers: ClassVar[tuple[str, ...]] = ("logits", "known")

    # Training

    def recipe(self, name: str | Builder | None, settings: Mapping[str, Any]) -> Recipe:
        """The recipe of this name, or for a user's own network, with their settings."""
        if name is None or isinstance(name, str):
            if (recipe := self.recipes.get(name or next(iter(self.recipes)))) is None:
                known = ", ".join(self.recipes)
                raise InputError(f"{option(self.switch)} has no recipe {name!r}; it has {known}")
        elif callable(name) and not hasattr(name, "layers"):
            recipe = self.own_recipe(name)
        else:
            raise InputError("a recipe is a name, or a function that builds a new Keras model")
        if unknown := recipe.unknown(settings):
            others = [key for key, each in self.recipes.items() if unknown in each.described()]
            if others:
                raise InputError(
                    f"{option(unknown)} does not apply to {recipe.name}; it is for "
                    f"{', '.join(others)}"
                )
        return recipe.with_settings(**settings)

    def own_recipe(self, build: Builder) -> Recipe:
        raise InputError(f"{option(self.switch)} cannot train a network of your own")

    def averaged(
        self, pixels: "keras.KerasTensor", members: Sequence[dict[str, "keras.KerasTensor"]]
    ) -> "keras.Model":
        """An ensemble's graph, given each member's outputs by name, in one order of classes."""
        from fridgesnap_ml.core.tasks.averaging import averaged

        return averaged(pixels, members, self.activation)

    @abstractmethod
    def write_model(
        self, run: "Run", dataset: Any, graph: "keras.Model", card: Card, record: "Record"
    ) -> SavedModel:
        """Make a trained graph the run's model."""

    def save_scored(
        self,
        path: Path,
        graph: "keras.Model",
        card: Card,
        dataset: "PhotoSet",
        model: SavedModel | None = None,
        tally: "Tally | None" = None,
    ) -> "tuple[SavedModel, Tally | None, Scores]":
        """Save a graph with any test scores in its card. Give its model or tally if at hand."""
        with atomic(path) as draft:
            graph.save(draft)
            model = model or self.model_type(card, engine_after_training(draft, card, graph))
            tally = (tally or self.tallied(model, dataset)) if dataset.only("test").photos else None
            scores = {f"test_{name}": x for name, x in tally.summary().items()} if tally else {}
            attach_card(draft, replace(card, scores=scores))
        return model, tally, scores

    @abstractmethod
    def write_report(self, run: "Run", trial: str) -> None:
        """Write `trials.csv` and the page, where `trial` is the one that became the model."""

    @abstractmethod
    def print_run(self, run: "Run") -> None: ...

    # Answering

    def open(self, path: Path, card: Card) -> SavedModel:
        return self.model_type.open(path, card)

    def ready_model(self) -> SavedModel:
        """The model that "foods" means."""
        raise InputError("this task has no ready model")

    @abstractmethod
    def routes(self, model: Any) -> Mapping[str, "Route"]:
        """What `serve` answers, by path."""

    @abstractmethod
    def interface(self, model: Any) -> "Interface":
        """The outputs of an export."""

    # Scoring

    def for_data(self, listing: "Listing") -> "Task":
        """The task by which this one's models are scored on such data."""
        return self

    @abstractmethod
    def test_set(
        self, listing: "Listing", model: Any, limit: int | None, split_seed: int
    ) -> "PhotoSet":
        """A listing's checked photos. Those to score are in the split "test"."""

    @abstractmethod
    def run_data(self, run: "Run") -> "PhotoSet":
        """A run's photos, with their targets and in its splits."""

    def answers(self, model: Any, photos: Sequence["Photo"]) -> Iterator[Any]:
        """What a `Tally` takes for each photo, or the error of one that cannot be read."""
        return model.stream(photo.path for photo in photos)

    @abstractmethod
    def tally(self, dataset: Any, classes: Sequence[str]) -> "Tally": ...

    def tallied(
        self, model: SavedModel, dataset: "PhotoSet", classes: Sequence[str] | None = None
    ) -> "Tally":
        """Run a model on the test photos. `classes` may give its classes other names."""
        tally, photos = self.tally(dataset, classes or model.classes), dataset.only("test").photos
        answers = progress(self.answers(model, photos), "Scoring", len(photos))
        for photo, answer in zip(photos, answers, strict=True):
            if isinstance(answer, UnreadableImageError):  # it was readable when it was checked
                raise answer
            tally.add(photo, answer)
        return tally

    def tally_of_files(
        self, model: object, data: "Data", limit: int | None, split_seed: int
    ) -> "Tally | None":
        """If `model` is a folder of another tool's answers, their tally."""
        return None
