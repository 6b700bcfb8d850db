"""What tasks share whose runs each train one model, and score it by F1."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.tasks.task import Task

if TYPE_CHECKING:
    import keras

    from data_tools.datasets.photo_set import PhotoSet
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.runs.record import Record
    from fridgesnap_ml.core.tasks.tally import Tally

_PICTURES = 6


class OneModelTask(Task):
    """Its subclasses give the report's wording.

    Attributes:
        title: The page's.
        headline: The scores that the first sentence states, each with its title.
        how_to_read: What the scores mean.
    """

    title: ClassVar[str]
    headline: ClassVar[Mapping[str, str]]
    how_to_read: ClassVar[str]

    def write_model(
        self,
        run: "Run",
        dataset: "PhotoSet",
        graph: "keras.Model",
        card: Card,
        record: "Record",
        tally: "Tally | None" = None,
    ) -> SavedModel:
        model, tally, scores = self.save_scored(run.model_path, graph, card, dataset, tally=tally)
        pictures = []
        if tally:
            run.write_table("per_class", tally.per_class())
            pictures = [_write_predictions(run, model, tally)]
        run.write_record(replace(record, results=record.results | scores, pictures=pictures))
        return model

    def write_report(self, run: "Run", trial: str) -> None:
        from fridgesnap_ml.core.runs.one_model import write_report

        write_report(run, self.title, self.headline, self.how_to_read)

    def print_run(self, run: "Run") -> None:
        from fridgesnap_ml.core.runs.one_model import print_run

        print_run(run, self.headline)


def _write_predictions(run: "Run", model: SavedModel, tally: "Tally") -> list[tuple[str, str]]:
    """Write what was said of each test photo, and return pictures of the worst answers."""
    import pandas as pd

    from data_tools.support.pages import photo_uri

    rows = [
        (photo.name, "; ".join(tally.dataset.shown(photo)), said, tally.main_score(np.array([at])))
        for at, (photo, said) in enumerate(zip(tally.photos, tally.said, strict=True))
    ]
    table = pd.DataFrame(rows, columns=["path", "label", "predicted", "f1"])
    run.write_table("predictions", table)
    return [
        (
            photo_uri(model.predict(tally.photos[row.Index].path).plot(), 480),
            f"{row.path}\nlabelled: {row.label or 'none'}",
        )
        for row in table.query("f1 < 1").nsmallest(_PICTURES, "f1").itertuples()
    ]
