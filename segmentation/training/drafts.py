"""Masks that a model drafts for the small segmenter to learn: in boxes, or on unlabelled photos."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from data_tools.datasets import splits
from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.mask_set import MaskSet, Pair
from data_tools.datasets.mask_sources import cached_mask
from data_tools.datasets.photo_set import unchanged_image
from data_tools.formats.class_list import ClassList
from data_tools.formats.listing import Listing, Photo
from data_tools.images.masks import IGNORE, read_labels
from data_tools.support.console import listed, progress, say
from data_tools.support.errors import InputError
from data_tools.support.files import file_digest
from data_tools.support.parallel import thread_map
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.runs.folder import Run
from segmentation.config import BEST
from segmentation.serving.segmenter import Segmenter, labels_at
from segmentation.zero_shot.boxes import mask_from_boxes
from segmentation.zero_shot.head import Head
from segmentation.zero_shot.scene import read_scene

_BOX_DRAFT_VERSION = 1  # part of each cached mask's name: raise it when a change alters them
_VALIDATION_SHARE = 0.1
_LEAST_DRAWN_SHARE = 0.25  # drawn masks are repeated up to this share of the drafts


def with_masks_from_boxes(listing: Listing, limit: int | None, seed: int) -> Listing:
    """A listing of boxes as one of masks. Its test photos, if it has any, are not used."""
    if len(listing.classes) >= IGNORE:
        raise InputError(f"{listing.title} has over {IGNORE - 1} classes, a segmenter's limit")
    photos = [photo for photo in listing.photos if photo.split != "test"]
    photos = splits.limit_per_class(photos, limit, seed) if limit else photos
    listing = readable_boxes(replace(listing, photos=photos))
    classes = ["background", *listing.classes]
    head = Head.from_names(dict.fromkeys(listing.classes, ()))

    def draft(photo: Photo) -> Path:
        boxes = [(classes.index(s.label), box) for s, box in listing.shapes[photo.name].boxes()]

        def make() -> np.ndarray:
            return mask_from_boxes(head, read_scene(unchanged_image(photo)), boxes)

        return cached_mask([_BOX_DRAFT_VERSION, photo.digest, classes, boxes], make)

    drafted = progress(thread_map(draft, listing.photos), "Drafting masks", len(listing.photos))
    masks = {photo.name: mask for photo, mask in zip(listing.photos, drafted, strict=True)}
    return replace(listing, masks=masks, class_list=ClassList(classes), has_drafted_masks=True)


def with_drafts(run: Run, teacher: Segmenter, drawn: MaskSet, photos: list[Photo]) -> MaskSet:
    """The drawn masks, and the teacher's on `photos`. These are kept in the run's `drafts/`."""

    def draft(photo: Photo) -> Pair:
        path = run.folder / "drafts" / f"{photo.digest[:16]}.png"
        if not path.exists():
            labels = labels_at(teacher.answer_of(unchanged_image(photo)), (BEST.size, BEST.size))
            with atomic(path) as scratch:
                Image.fromarray(labels).save(scratch)
        present = tuple(np.unique(read_labels(path)).tolist())
        return Pair(replace(photo, split="train"), path, file_digest(path), 1, present)

    drafts = list(progress(thread_map(draft, photos), "Drafting masks", len(photos)))
    rows = [(str(pair.photo.path.absolute()), pair.mask.name) for pair in drafts]
    run.write_table("drafts", pd.DataFrame(rows, columns=["path", "mask"]))
    _report_missing(drawn.classes, [*drafts, *drawn.part("train")])
    if not drawn.part("val"):
        # These only draw the learning curve, so they are learnt too.
        shown = drafts[:: round(1 / _VALIDATION_SHARE)][: BEST.fewest_validating - 1]
        drafts += [replace(pair, photo=replace(pair.photo, split="val")) for pair in shown]
    train = drawn.part("train")
    repeats = max(0, round(_LEAST_DRAWN_SHARE * len(photos) / max(len(train), 1)) - 1)
    return drawn.with_pairs([*drawn.pairs, *train * repeats, *drafts])


def _report_missing(classes: list[str], pairs: list[Pair]) -> None:
    shown = {at for pair in pairs for at in pair.present}
    missing = [name for at, name in enumerate(classes) if at and at not in shown]
    if len(missing) == len(classes) - 1:
        raise InputError("none of the foods was found in the unlabelled photos")
    if missing:
        say(f"No photo shows {listed(missing)}, so the student cannot learn to find them.")
