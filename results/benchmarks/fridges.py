"""`foods` on home fridges, and the taps that the app's shelf screen takes to list each.

`model_labelled_fridges.csv` was written from the photos, before any prediction was seen.
"""

import io
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image, ImageEnhance

import fridgesnap_ml as api
from data_tools.images.decode import read_photo
from data_tools.support import cli
from fridgesnap_ml import vocabulary
from fridgesnap_ml.app.camera import Camera, Piece
from fridgesnap_ml.app.collection import Collection
from fridgesnap_ml.detection.two_stage.finder import TwoStage
from results.benchmarks.common import benchmark_parser, record

_HOUSEHOLD = 1
_FIXED_TAPS = 2  # Take a photo, and Add


def _is_same(one: str, other: str) -> bool:
    """A kind counts for its broader name, and the other way round."""
    one, other = (vocabulary.find(name) or name for name in (one, other))
    kinds = [vocabulary.with_kinds(x) if x in vocabulary.foods() else [x] for x in (one, other)]
    return one in kinds[1] or other in kinds[0]


def _is_among(name: str, names: Sequence[str]) -> bool:
    return any(_is_same(name, each) for each in names)


def _taps(camera: Camera, photo: Image.Image, visible: list[str], there: list[str]) -> int:
    """List a fridge as a careful user would: untick what is absent, and add what is in plain sight.

    Choosing a candidate is one tap. Typing a name counts as two, as tapping the photo would.
    """
    upload = io.BytesIO()
    photo.save(upload, "JPEG", quality=95)
    upload.seek(0)
    token = camera.take(_HOUSEHOLD, upload)
    shot = camera.shot(_HOUSEHOLD, token)
    assert shot is not None
    ticked = [piece for piece in shot.pieces if piece.is_sure]
    kept = {piece.label: piece.jpeg for piece in ticked if _is_among(piece.label, there)}
    taps = _FIXED_TAPS + len(ticked) - len(kept)
    unsure: list[Piece] = [piece for piece in shot.pieces if not piece.is_sure]
    for name in [name for name in visible if not _is_among(name, list(kept))]:
        offering = next((piece for piece in unsure if _is_among(name, piece.candidates)), None)
        taps += 1 if offering else 2
        if offering:
            unsure.remove(offering)
            kept[name] = offering.jpeg
    with camera.keeping(_HOUSEHOLD, token, list(kept.items())):
        return taps


def _photographed_again(photo: Image.Image) -> Image.Image:
    """A stand-in for a second photo: a little turned, nearer and darker."""
    turned = photo.rotate(3, Image.Resampling.BICUBIC)
    margin = 0.03 * photo.width, 0.03 * photo.height
    nearer = turned.crop((*margin, photo.width - margin[0], photo.height - margin[1]))
    return ImageEnhance.Brightness(nearer).enhance(0.85)


def main(arguments: Namespace) -> None:
    model, rows = api.load_classifier("foods"), []
    for row in pd.read_csv(Path(__file__).with_name("model_labelled_fridges.csv")).itertuples():
        path = arguments.data / "food-scenes/home-fridges" / row.photo
        visible = row.plainly_visible.split("; ")
        there = visible + row.also_there.split("; ")
        named = list({food.label for food in api.detect(model, path)[0].foods})
        with tempfile.TemporaryDirectory() as folder:
            camera = Camera(model, TwoStage(), Collection(Path(folder), model))
            photo = read_photo(path)
            taps = [_taps(camera, x, visible, there) for x in (photo, _photographed_again(photo))]
        rows.append(
            {"photo": row.photo, "named": len(named)}
            | {"named_and_there": sum(_is_among(name, there) for name in named)}
            | {"visible": len(visible)}
            | {"visible_and_named": sum(_is_among(name, named) for name in visible)}
            | {"taps_first_visit": taps[0], "taps_second_visit": taps[1]}
        )
    total = pd.DataFrame(rows).drop(columns="photo").sum()
    record("detection/fridges", [*rows, {"photo": "all", **total}])


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("fridges", __doc__), main)
