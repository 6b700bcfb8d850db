"""The task of naming every food in a photo, and its recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.task import Guessing
from fridgesnap_ml.core.backbones.registry import registered_weights
from fridgesnap_ml.core.export.source import Interface
from fridgesnap_ml.core.tasks.one_model import OneModelTask
from fridgesnap_ml.core.tasks.registry import get_task
from fridgesnap_ml.core.training.recipe import Recipe, limit_setting
from fridgesnap_ml.multilabel.model import MultiLabelClassifier

if TYPE_CHECKING:
    from data_tools.datasets.folds import Fold
    from data_tools.datasets.photo_set import PhotoSet
    from data_tools.datasets.sources import Data
    from data_tools.formats.listing import Listing
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.serving.http import Route
    from fridgesnap_ml.core.tasks.tally import Tally
    from fridgesnap_ml.multilabel.data import LabelSets


@dataclass(frozen=True, kw_only=True)
class Best(Recipe, Probe):
    """The backbone of the classifier `best`, under a sigmoid for each class."""

    command: str = "train"
    score = "test_f1"
    limit: int | None = limit_setting()

    def stored(self) -> dict[str, Any]:
        names = ("backbones", "size", "limit", "split_seed", "folds")
        settings = {"recipe": self.name, "multilabel": True} | {x: getattr(self, x) for x in names}
        settings["classes"] = fingerprint(self.descriptions) if self.descriptions else None
        return settings | registered_weights(self.backbones)

    def prepared(self, data: "Data | None", out: Path | None) -> "tuple[Self, Data | None]":
        from data_tools.datasets.sources import read_source

        if data is None:
            raise InputError(f"{option('multilabel')} needs photos, to choose its thresholds on")
        is_a_path = isinstance(data, str | Path)
        return self, data if is_a_path else read_source(
            data, "several labels", [*self.descriptions]
        )

    def load(
        self, data: "Data | None", run_folder: Path | None, fold: "Fold | None"
    ) -> "LabelSets":
        from data_tools.datasets.sources import read_source
        from fridgesnap_ml.multilabel.data import load_label_sets

        assert data is not None
        listing, named = read_source(data, "several labels"), list(self.descriptions)
        return load_label_sets(listing, named, self.limit, self.split_seed, run_folder, fold)

    def fit(self, run: "Run", dataset: "LabelSets") -> None:
        from fridgesnap_ml.core.training.cluster import extracting_on
        from fridgesnap_ml.multilabel.training import fit

        with extracting_on(self.ray, run):
            fit(SeveralLabels(), run, dataset, self, self.descriptions)


class SeveralLabels(OneModelTask):
    """Let a photo have any number of labels."""

    switch = "multilabel"
    wanted = "several labels"
    recipes: ClassVar[Mapping[str, Recipe]] = {"best": Best(name="best")}
    predictor = Guessing()
    model_type = MultiLabelClassifier
    activation = "sigmoid"
    title = "Several labels"
    headline: ClassVar[Mapping[str, str]] = {"map": "mAP", "f1": "F1"}
    how_to_read = (
        "map is the mean average precision, and macro_f1 the mean F1, over the classes that test "
        "shows. f1 and the multilabel scores pool every photo and class."
    )

    def routes(self, model: MultiLabelClassifier) -> Mapping[str, "Route"]:
        from fridgesnap_ml.core.serving.http import Route, array_of, list_of

        guesses = array_of(label="string", probability="number")
        fields = {"labels": list_of("string"), "predictions": guesses}
        return {"/predict": Route("Name every food", model.predict, fields, {"top": Guessing.top})}

    def interface(self, model: MultiLabelClassifier) -> Interface:
        return Interface(["probabilities"], __package__)

    def test_set(
        self, listing: "Listing", model: MultiLabelClassifier, limit: int | None, split_seed: int
    ) -> "LabelSets":
        from fridgesnap_ml.multilabel.data import label_sets_to_score

        return label_sets_to_score(listing, model.card, limit, split_seed)

    def run_data(self, run: "Run") -> "LabelSets":
        from fridgesnap_ml.multilabel.data import LabelSets, label_sets_of

        if "label" in run.table("split"):
            return run.photo_set(LabelSets)
        return label_sets_of(get_task("segmenter").run_data(run))  # the paper's learns from masks

    def tally(self, dataset: "PhotoSet", classes: Sequence[str]) -> "Tally":
        from fridgesnap_ml.multilabel.scores import LabelSetTally

        return LabelSetTally(dataset, classes)
