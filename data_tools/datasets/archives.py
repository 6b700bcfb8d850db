"""FoodSeg103 as it is distributed, a zip or parquet files, unpacked once into the cache."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from data_tools.formats.class_list import FILE_NAMES
from data_tools.support.console import progress
from data_tools.support.errors import InputError, download_failures, one_line
from data_tools.support.files import cache_root, file_digest, fingerprint, require_space
from data_tools.support.scratch import atomic

HUB_COPY = "EduardoPacheco/FoodSeg103"
_PUBLISHED_PASSWORD = b"LARCdataset9947"  # from the benchmark's README


def download_foodseg103() -> Path:
    import huggingface_hub

    advice = (
        f"FoodSeg103 could not be downloaded; fetch https://huggingface.co/datasets/{HUB_COPY} "
        "by hand and pass its folder as the data"
    )
    patterns = ["data/*.parquet", "id2label.json"]
    with download_failures(advice):
        return Path(
            huggingface_hub.snapshot_download(
                HUB_COPY, repo_type="dataset", allow_patterns=patterns
            )
        )


def unpack_zip(path: Path) -> Path:
    def unpack(folder: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            require_space(folder, sum(member.file_size for member in archive.infolist()), path.name)
            for member in progress(archive.infolist(), f"Unpacking {path.name}", unit="file"):
                archive.extract(member, folder, _PUBLISHED_PASSWORD)

    try:
        return _unpacked([path], unpack)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"{path} could not be unpacked; unzip it and pass the folder ({one_line(error)})"
        ) from error


def unpack_parquet(source: Path) -> Path:
    """Write the rows of `data/*.parquet` as files. The copy's "validation" is the test split."""
    import pyarrow
    from pyarrow import parquet

    files = sorted(source.glob("data/*.parquet"))
    lists = [source / name for name in FILE_NAMES if (source / name).exists()]

    def unpack(folder: Path) -> None:
        for path in lists:
            shutil.copyfile(path, folder / path.name)
        for file in progress(files, "Unpacking", unit="file"):
            split = "train" if file.name.startswith("train") else "test"
            batches = parquet.ParquetFile(file).iter_batches(16, columns=["id", "image", "label"])
            for row in (row for batch in batches for row in batch.to_pylist()):
                for column, part, suffix in (("image", "images", "jpg"), ("label", "masks", "png")):
                    path = folder / part / split / f"{int(row['id']):08d}.{suffix}"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("xb") as target:
                        target.write(row[column]["bytes"])

    try:
        return _unpacked([*files, *lists], unpack)
    except (pyarrow.ArrowException, KeyError, TypeError) as error:
        raise InputError(
            f"{source} does not hold FoodSeg103's columns id, image and label ({one_line(error)})"
        ) from error


def _unpacked(files: Sequence[Path], unpack: Callable[[Path], None]) -> Path:
    folder = cache_root() / "data" / f"unpacked-{fingerprint([file_digest(f) for f in files])}"
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            unpack(draft)
    return folder
