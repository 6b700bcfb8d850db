"""Show the size of the cache that runs share, or clear it. FRIDGESNAP_CACHE moves it."""

import shutil
from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.files import cache_root, format_bytes

# Only what we wrote, since FRIDGESNAP_CACHE may name a folder that holds other things too.
# `data/crops` stays: runs of format 2 name the crops there, and cannot cut them again.
_OWN = (
    f"features/*-*-{'[0-9a-f]' * 16}",
    f"compiled/*-{'[0-9a-f]' * 8}.bin",
    f"programs/*-{'[0-9a-f]' * 8}.program",
    f"programs/*-{'[0-9a-f]' * 8}.tflite",
    f"models/foods-{'[0-9a-f]' * 16}",
    "photos/index-v*.sqlite",
    "data/sample-*-v[0-9]",
    "data/tfds-*",
    "data/drawn",
    "data/in-memory",
    "data/box-crops",
    "data/kaggle-fridgesnap.json",
    f"data/unpacked-{'[0-9a-f]' * 16}",
)


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.cache", __doc__)
    parser.add_argument(
        "--clear", action="store_true", help="delete it; your runs and models are kept"
    )
    return parser


def _bytes(entry: Path) -> int:
    return sum(path.stat().st_size for path in (entry, *entry.rglob("*")) if path.is_file())


def main(arguments: Namespace) -> None:
    root = cache_root()
    sizes = {entry: _bytes(entry) for pattern in _OWN for entry in sorted(root.glob(pattern))}
    for entry, size in sizes.items():
        print(f"{format_bytes(size):>10}  {entry.relative_to(root)}")
        if arguments.clear and entry.is_dir():
            shutil.rmtree(entry)
        elif arguments.clear:
            entry.unlink()
    print(
        f"{format_bytes(sum(sizes.values())):>10}  {'cleared' if arguments.clear else 'in'} {root}"
    )


if __name__ == "__main__":
    cli.run(parser, main)
