"""Boxes that a model drafts on unlabelled photos, for a detector to learn."""

from dataclasses import replace

import pandas as pd

from data_tools.datasets.photo_set import unchanged_image
from data_tools.formats.listing import Photo
from data_tools.formats.shapes import Shape
from data_tools.support.console import listed, progress, say
from data_tools.support.errors import InputError
from data_tools.support.files import read_json, write_json
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.detection.data import BoxSet
from fridgesnap_ml.detection.evaluation import is_ignored
from fridgesnap_ml.detection.prediction import PHOTOS_AT_ONCE, Finding, detect_one


def with_drafts(run: Run, data: BoxSet, teacher: Finding) -> BoxSet:
    """The data, with its unlabelled photos among those to train on. Drafts are kept in `drafts/`.

    Where the teacher is unsure, the detector learns neither a food nor background.
    """

    def draft(photo: Photo) -> list[Shape]:
        path = run.folder / "drafts" / f"{photo.digest[:16]}.json"
        if not path.exists():
            result = detect_one(teacher, unchanged_image(photo))
            entries = [
                {"label": each.label, "box": each.shares(result.size), "difficult": is_unsure}
                for is_unsure, found in ((False, result.foods), (True, result.unsure))
                for each in found
            ]
            write_json(path, entries)
        return [Shape(**entry) for entry in read_json(path)]

    photos = [replace(p, split="train", group=-1 - at) for at, p in enumerate(data.unlabelled)]
    drafted = progress(thread_map(draft, photos, PHOTOS_AT_ONCE), "Drafting boxes", len(photos))
    boxes = {photo.path: own for photo, own in zip(photos, drafted, strict=True)}
    rows = [(str(p.path.absolute()), f"{p.digest[:16]}.json") for p in photos]
    run.write_table("drafts", pd.DataFrame(rows, columns=["path", "boxes"]))

    data = replace(data, photos=[*data.photos, *photos], boxes={**data.boxes, **boxes})
    learnt = (box for photo in data.only("train").photos for box in data.boxes[photo.path])
    if not (shown := {box.label for box in learnt if not is_ignored(box)}):
        raise InputError("none of the foods was found in the unlabelled photos")
    if missing := [name for name in data.classes if name not in shown]:
        say(f"No photo shows {listed(missing)}, so the detector cannot learn to find them.")
    return data
