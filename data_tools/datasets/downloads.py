"""Data sets that are fetched by name: the paper's Kaggle set, and TensorFlow Datasets."""

import contextlib
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from data_tools.datasets.listing import Listing, list_folder, split_named
from data_tools.support.console import progress
from data_tools.support.errors import InputError, one_line
from data_tools.support.files import atomic, cache_root

KAGGLE_SET = "liamboyd1/multi-class-food-image-dataset"


def list_fridgesnap() -> Listing:
    """The classification paper's photos, in its own splits."""
    import kagglehub

    try:
        with contextlib.redirect_stdout(sys.stderr):
            folder = kagglehub.dataset_download(KAGGLE_SET)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Kaggle could not be reached; download https://www.kaggle.com/datasets/{KAGGLE_SET} "
            f"by hand, unzip it and pass the folder as the data ({type(error).__name__})"
        ) from error
    return replace(list_folder(Path(folder)), title="fridgesnap (Kaggle)")


def list_tfds(name: str) -> Listing:
    """An image classification set of TensorFlow Datasets, written once as class folders."""
    folder = cache_root() / "data" / f"tfds-{quote(name, safe='')}"
    if not folder.exists():
        import tensorflow_datasets as tfds

        try:
            builder = tfds.builder(name)
            if not builder.is_prepared():
                with contextlib.redirect_stdout(sys.stderr):
                    builder.download_and_prepare()
        except tfds.core.DatasetNotFoundError as error:
            raise InputError(f"TensorFlow Datasets has no data set named {name!r}") from error
        except Exception as error:  # each data set's own download code raises what it likes
            raise InputError(
                f"tfds:{name} could not be prepared; download it by hand from the home page named "
                f"at tensorflow.org/datasets/catalog and pass its folder ({one_line(error)})"
            ) from error
        with atomic(folder) as draft:
            _write_class_folders(tfds, builder, draft)
    listing = list_folder(folder)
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
