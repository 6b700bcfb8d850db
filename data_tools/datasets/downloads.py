"""Data sets that are fetched by name: the paper's Kaggle set, and TensorFlow Datasets."""

import contextlib
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from data_tools.formats.listing import Listing
from data_tools.formats.readers import FOLDERS, read_as
from data_tools.formats.scan import Scan
from data_tools.support.console import progress
from data_tools.support.errors import InputError, download_failures
from data_tools.support.files import cache_root, read_json, write_json
from data_tools.support.host import (
    TENSORFLOW_SETTINGS,
    environment,
    native_logs_hidden,
    unless_shared,
)
from data_tools.support.names import split_named
from data_tools.support.scratch import atomic

KAGGLE_SET = "liamboyd1/multi-class-food-image-dataset"


def list_fridgesnap() -> Listing:
    """The classification paper's photos, in its own splits."""
    # kagglehub asks Kaggle for the latest version even when it has one, so we note where it is.
    note = cache_root() / "data" / "kaggle-fridgesnap.json"
    if not (note.exists() and Path(read_json(note)).is_dir()):
        import kagglehub

        advice = (
            f"Kaggle could not be reached; download https://www.kaggle.com/datasets/{KAGGLE_SET} "
            "by hand, unzip it and pass the folder as the data"
        )
        with download_failures(advice), unless_shared(contextlib.redirect_stdout(sys.stderr)):
            folder = kagglehub.dataset_download(KAGGLE_SET)
        write_json(note, str(folder))
    return replace(read_as(FOLDERS, Scan(Path(read_json(note)))), title="fridgesnap (Kaggle)")


@environment(**TENSORFLOW_SETTINGS)  # this may be the first use of TensorFlow
def list_tfds(name: str) -> Listing:
    """An image classification set of TensorFlow Datasets, written once as class folders."""
    folder = cache_root() / "data" / f"tfds-{quote(name, safe='')}"
    if not folder.exists():
        with native_logs_hidden():
            import tensorflow_datasets as tfds

        advice = (
            f"tfds:{name} could not be prepared; download it by hand from the home page named "
            "at tensorflow.org/datasets/catalog and pass its folder"
        )
        with download_failures(advice), unless_shared(contextlib.redirect_stdout(sys.stderr)):
            try:
                builder = tfds.builder(name)
            except tfds.core.DatasetNotFoundError as error:
                raise InputError(f"TensorFlow Datasets has no data set named {name!r}") from error
            if not builder.is_prepared():
                builder.download_and_prepare()
        with atomic(folder) as draft:
            _write_class_folders(tfds, builder, draft)
    listing = read_as(FOLDERS, Scan(folder))
    photos = [replace(photo, label=unquote(photo.label)) for photo in listing.photos]
    return replace(listing, title=f"tfds:{name}", photos=photos)


def _write_class_folders(tfds: Any, builder: Any, folder: Path) -> None:
    features = builder.info.features
    image, label = builder.info.supervised_keys or ("image", "label")
    kinds = ((image, tfds.features.Image), (label, tfds.features.ClassLabel))
    if not all(key in features and isinstance(features[key], kind) for key, kind in kinds):
        raise InputError(f"tfds:{builder.name} is not an image classification set")
    folder.mkdir()
    for part, details in builder.info.splits.items():
        if split := split_named(str(part)):
            examples = builder.as_dataset(part, decoders={image: tfds.decode.SkipDecoding()})
            rows = progress(examples.as_numpy_iterator(), f"Unpacking {part}", details.num_examples)
            for number, row in enumerate(rows):
                if row[label] >= 0:  # some test splits come without labels
                    name = quote(features[label].int2str(row[label]), safe=" ").replace(".", "%2E")
                    path = folder / split / name / f"{number:07d}.jpg"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(row[image])
    # Food-101 and others publish results on "validation", their only held-out split.
    if (folder / "val").exists() and not (folder / "test").exists():
        (folder / "val").rename(folder / "test")
