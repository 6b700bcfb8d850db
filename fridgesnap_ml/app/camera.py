"""From an uploaded photo to the foods in it, which wait in memory for someone to confirm them."""

import io
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from PIL import Image

from data_tools.images.crop import crop_box
from data_tools.images.decode import read_photo
from data_tools.support.errors import InputError
from fridgesnap_ml.app.collection import Collection
from fridgesnap_ml.classification.serving.classifier import Classifier, Guess
from fridgesnap_ml.detection.boxes import iou
from fridgesnap_ml.detection.findings import Found, draw
from fridgesnap_ml.detection.model import Detector
from fridgesnap_ml.detection.two_stage.finder import DETAIL

_SURE_ABOVE = 0.6  # for one item, and for a tapped one
_KEPT_SIDE, _CROP_SIDE = 1280, 256
_MAX_WAITING, _WAIT_SECONDS = 40, 900
_MOST_UNSURE, _MOST_PIECES = 12, 100
_SAME_BOX = 0.5  # IoU


@dataclass(frozen=True)
class Piece:
    """One object on a shelf, which has a row on the screen. Its box is in shares of the photo."""

    candidates: list[str]
    jpeg: bytes
    is_sure: bool
    box: tuple[float, ...]

    @property
    def label(self) -> str:
        return self.candidates[0]


@dataclass(frozen=True)
class Shot:
    """Either the `pieces` of a shelf, with their boxes `shown`, or `guesses` at one item."""

    household: int
    photo: bytes
    shown: bytes
    pieces: list[Piece]
    guesses: list[Guess]
    expires: float

    @property
    def unsure(self) -> bool:
        return self.guesses[0].probability < _SURE_ABOVE


class Camera:
    """With a `finder` it reads whole shelves, and with a `collection` it learns from each."""

    def __init__(
        self, model: Any, finder: Any = None, collection: Collection | None = None
    ) -> None:
        """A `Classifier` may have `TwoStage` as its finder, and a `Detector` needs `OnePass`."""
        self.model, self._finder, self.collection = model, finder, collection
        self._waiting: dict[str, Shot] = {}
        self._lock = threading.Lock()  # for the models, and so that one photo is decoded at a time
        self.confirming = threading.Lock()  # so that two taps cannot both keep a photo
        if finder:  # the first call is the slow one
            finder.find(Image.new("RGB", (64, 64)), model)

    @property
    def can_explain(self) -> bool:
        """A heat map is drawn for a crop, and a detector has never seen one."""
        return isinstance(self.model, Classifier) and self.model.can_explain

    def take(self, household: int, upload: IO[bytes]) -> str:
        """Recognise a photo, and return the token under which its result is held."""
        with self._lock:
            model = self._model(household)
            photo = read_photo(upload, DETAIL if self._finder else _KEPT_SIDE // 2)
            foods, unsure = self._finder.find(photo, model) if self._finder else ([], [])
            plain, now, token = _jpeg(photo), time.time(), secrets.token_hex(12)
            if foods or len(unsure) > 1 or (unsure and isinstance(model, Detector)):
                shown = _jpeg(draw(photo, foods, unsure, photo.size))
                pieces, guesses = _pieces(photo, foods, unsure), []
            else:
                shown, pieces, guesses = plain, [], _guesses(model, upload)
            shot = Shot(household, plain, shown, pieces, guesses, now + _WAIT_SECONDS)
            fresh = [entry for entry in self._waiting.items() if entry[1].expires > now]
            self._waiting = dict([*fresh[1 - _MAX_WAITING :], (token, shot)])
        return token

    def shot(self, household: int, token: str) -> Shot | None:
        shot = self._waiting.get(token)
        return shot if shot and shot.household == household and shot.expires > time.time() else None

    def piece_at(self, shot: Shot, point: tuple[float, float]) -> int:
        """The number of the piece at a tapped point. One that the shot lacks is added to it."""
        assert self._finder is not None
        photo = read_photo(io.BytesIO(shot.photo))
        with self._lock:
            found = self._finder.name_at(photo, self._model(shot.household), point)
            overlaps = iou(
                np.array(found.shares(photo.size)), np.array([p.box for p in shot.pieces])
            )
            if overlaps.max() >= _SAME_BOX:
                return int(overlaps.argmax())
            if len(shot.pieces) >= _MOST_PIECES:
                raise InputError("This photo has too many rows. Type the food's name below.")
            shot.pieces.append(_piece(photo, found, found.probability >= _SURE_ABOVE))
            return len(shot.pieces) - 1

    def evidence(self, jpeg: bytes, label: str) -> bytes:
        """A heat map of where a picture looks like `label`, which the caption names."""
        if not self.can_explain or label not in self.model.classes:
            raise InputError("The model does not know that name itself, so it has no evidence.")
        with self._lock:
            return _jpeg(self.model.explain(jpeg, label).plot())

    @contextmanager
    def keeping(
        self, household: int, token: str, named: Sequence[tuple[str, bytes | None]]
    ) -> Iterator[bool]:
        """Save the confirmed pictures, and yield whether any were.

        If the block fails, remove them.
        """
        pictures = [(name, jpeg) for name, jpeg in named if jpeg]
        try:
            if self.collection:
                self.collection.keep(household, token, pictures)
            yield bool(self.collection and pictures)
        except BaseException:
            self.forget(household, token)
            raise
        with self._lock:
            self._waiting.pop(token, None)

    def forget(self, household: int, token: str) -> None:
        if self.collection:
            self.collection.remove(household, token)

    def _model(self, household: int) -> Any:
        return self.collection.taught(household) if self.collection else self.model


def _guesses(model: Classifier | Detector, upload: IO[bytes]) -> list[Guess]:
    """At the one item of a photo in which no box was found. A detector then has none."""
    if isinstance(model, Detector):
        return [Guess("", 0.0, known=False)]
    return model.predict(upload).guesses


def _pieces(photo: Image.Image, foods: Sequence[Found], unsure: Sequence[Found]) -> list[Piece]:
    """Each food once, and then the unsure objects that are probably something else."""
    surest: dict[str, Found] = {}
    for each in foods:
        surest.setdefault(each.label, each)
    others = [each for each in unsure if each.label not in surest][:_MOST_UNSURE]
    return [_piece(photo, each, each in foods) for each in (*surest.values(), *others)]


def _piece(photo: Image.Image, found: Found, is_sure: bool) -> Piece:
    box, names = found.shares(photo.size), [guess.label for guess in found.candidates]
    return Piece(names, _jpeg(crop_box(photo, box, _CROP_SIDE)), is_sure, box)


def _jpeg(photo: Image.Image) -> bytes:
    """Upright, and without the original's metadata, which may hold where it was taken."""
    photo, content = photo.copy(), io.BytesIO()
    photo.thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    photo.info.clear()
    photo.save(content, "JPEG", quality=90)
    return content.getvalue()
