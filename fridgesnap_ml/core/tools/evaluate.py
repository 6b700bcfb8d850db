"""Any model's scores, on photos that it did not learn from."""

from dataclasses import replace
from pathlib import Path

from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.sources import Data, read_source
from data_tools.formats.drafts import draft_notes
from data_tools.formats.listing import Listing
from fridgesnap_ml.core.runs.report import Evaluation
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, Model, find_model, get_task
from fridgesnap_ml.core.tasks.tally import Tally
from fridgesnap_ml.core.tasks.task import Task


def evaluate(
    model: Model,
    data: Data,
    limit: int | None = None,
    split_seed: int = 0,
    *,
    task: str = DEFAULT_TASK,
) -> Evaluation:
    """Score a model, leaving out the photos that it was trained on and their copies.

    Args:
        model: "foods", a model's file or folder, or a loaded model.
        data: Any data set. Only its test split is scored, if it has one. A classifier is scored on
            photos with boxes by the foods that `detect` finds in them.
        limit: Use at most this many photos: of each class for a classifier, and otherwise in all.
        split_seed: Decides which those are, and the test split of masks that have none.

    Returns:
        An `Evaluation`. Its scores include "accuracy" for one label, "map" for several, "f1" for
        several or for boxes, and "miou" for masks.

    >>> evaluate("runs/best", (["lunch.jpg"], ["tomato"])).scores["accuracy"]
    1.0
    """
    if tally := get_task(task).tally_of_files(model, data, limit, split_seed):
        return evaluation(tally)
    own_task, load = find_model(model, task)
    if isinstance(data, str | Path):  # a fault in the data shows before the model is loaded
        listing, loaded = read_source(data, own_task.wanted), load()
    else:
        listing = read_for(own_task, loaded := load(), data)
    own_task = own_task.for_data(listing)
    dataset = own_task.test_set(listing, loaded, limit, split_seed)
    test = unseen_test(loaded, dataset)
    result = evaluation(own_task.tallied(loaded, test))
    result.scores["learnt_photos_left_out"] = len(dataset.indices("test")) - len(test.photos)
    return replace(result, notes=loaded.training_photos.notes + result.notes)


def read_for(task: Task, model: SavedModel, data: Data) -> Listing:
    """Data to score a model on. Numbers in memory mean its classes, and all of those are scored."""
    listing = read_source(data, task.wanted, model.classes)
    if isinstance(data, str | Path) or any(photo.split for photo in listing.photos):
        return listing
    return replace(listing, photos=[replace(photo, split="test") for photo in listing.photos])


def unseen_test(model: SavedModel, dataset: PhotoSet) -> PhotoSet:
    """The test photos that the model was not trained on."""
    test, others = dataset.only("test").photos, dataset.only("", "train", "val").photos
    return replace(dataset, photos=model.training_photos.unseen(test, others))


def evaluation(tally: Tally) -> Evaluation:
    dataset = tally.dataset
    notes = tally.notes + draft_notes(tally.photos, dataset.drafts)
    return Evaluation(
        dataset.title,
        tally.summary(),
        tally.per_class(),
        dataset.left_out,
        notes,
        tally.class_score,
    )
