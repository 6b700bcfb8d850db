"""From an uploaded photo to the foods in it, which wait in memory for someone to confirm them."""

import io
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from PIL import Image

from data_tools.images.crop import crop_box
from data_tools.images.decode import read_photo
from data_tools.images.drawing import heat_overlay
from fridgesnap_ml.app.collection import Collection
from fridgesnap_ml.classification.serving.classifier import Classifier, Guess
from fridgesnap_ml.detection.detector import DETAIL, Detector, Found, draw

_SURE_ABOVE = 0.6
_KEPT_SIDE, _CROP_SIDE = 1280, 256
_MAX_WAITING, _WAIT_SECONDS = 40, 900


@dataclass(frozen=True)
class Piece:
    """One food on a shelf, with the crop that scored highest."""

    label: str
    jpeg: bytes
    is_sure: bool


@dataclass(frozen=True)
class Shot:
    """Either the `pieces` of a shelf, with their boxes `shown`, or `guesses` at one item."""

    household: int
    shown: bytes
    pieces: list[Piece]
    guesses: list[Guess]
    expires: float

    @property
    def unsure(self) -> bool:
        return self.guesses[0].probability < _SURE_ABOVE


class Camera:
    """With a `detector` it reads whole shelves, and with a `collection` it learns from each."""

    def __init__(
        self,
        classifier: Classifier,
        detector: Detector | None = None,
        collection: Collection | None = None,
    ) -> None:
        self.classifier, self._detector, self.collection = classifier, detector, collection
        self._waiting: dict[str, Shot] = {}
        self._lock = threading.Lock()  # for the models, and so that one photo is decoded at a time
        self.confirming = threading.Lock()  # so that two taps cannot both keep a photo
        if detector:  # the first call is the slow one
            detector.find(Image.new("RGB", (64, 64)), classifier)

    def take(self, household: int, upload: IO[bytes]) -> str:
        """Recognise a photo, and return the token under which its result is held."""
        with self._lock:
            model = self.collection.taught(household) if self.collection else self.classifier
            photo = read_photo(upload, DETAIL if self._detector else _KEPT_SIDE // 2)
            found = self._detector.find(photo, model) if self._detector else []
            guesses = [] if found else model.predict(upload).guesses
            now, token = time.time(), secrets.token_hex(12)
            shown = draw(photo, found, photo.size) if found else photo
            shot = Shot(
                household, _jpeg(shown), _pieces(photo, found), guesses, now + _WAIT_SECONDS
            )
            fresh = [entry for entry in self._waiting.items() if entry[1].expires > now]
            self._waiting = dict([*fresh[1 - _MAX_WAITING :], (token, shot)])
        return token

    def shot(self, household: int, token: str) -> Shot | None:
        shot = self._waiting.get(token)
        return shot if shot and shot.household == household and shot.expires > time.time() else None

    def gradcam(self, shot: Shot) -> bytes:
        photo = read_photo(io.BytesIO(shot.shown))
        with self._lock:
            return _jpeg(heat_overlay(photo, self.classifier.explain(photo).coarse_map))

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


def _pieces(photo: Image.Image, found: Sequence[Found]) -> list[Piece]:
    surest: dict[str, Found] = {}
    for each in found:
        surest.setdefault(each.label, each)
    return [
        Piece(
            label,
            _jpeg(crop_box(photo, f.shares(photo.size), _CROP_SIDE)),
            f.probability >= _SURE_ABOVE,
        )
        for label, f in surest.items()
    ]


def _jpeg(photo: Image.Image) -> bytes:
    """Upright, and without the original's metadata, which may hold where it was taken."""
    photo, content = photo.copy(), io.BytesIO()
    photo.thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    photo.info.clear()
    photo.save(content, "JPEG", quality=90)
    return content.getvalue()
