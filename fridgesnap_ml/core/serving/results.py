"""What every result for one photo shares: its photo, a picture of itself, and plain data."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from PIL import Image

from data_tools.images.inputs import InputImage
from data_tools.support.console import say
from data_tools.support.errors import InputError, UnreadableImageError
from data_tools.support.parallel import thread_map

if TYPE_CHECKING:
    from data_tools.formats.shapes import Shape

SHOWN_SIDE = 1280
_IN_A_NOTEBOOK = 480
_METHOD_TITLES = {"gradcam": "Grad-CAM", "gradcam++": "Grad-CAM++", "patches": "Patch evidence"}


@dataclass(frozen=True, eq=False)
class Result(ABC):
    """One photo's result.

    Attributes:
        path: The photo's file, or None if it was given in memory.
        problem: Why the photo could not be read. It is empty if it could.
    """

    columns: ClassVar[tuple[str, ...]] = ()  # those that a spreadsheet has even without `rows`
    image: InputImage = field(repr=False)
    problem: str = field(default="", kw_only=True)

    @classmethod
    def failed(cls, image: InputImage, error: UnreadableImageError) -> Self:
        say(f"Left out {image.name}: {error.cause}")
        return cls(image, problem=error.cause)

    @property
    def path(self) -> Path | None:
        return self.image.path

    def plot(self) -> Image.Image:
        """The upright photo with the result drawn on it, at most 1,280 px, above any legend."""
        if self.problem:
            raise InputError(f"{self.image.name} has no result: {self.problem}")
        return self._draw(self.image.read(SHOWN_SIDE))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, which `json.dumps` takes. The commands print the same."""
        path = None if self.path is None else str(self.path)
        return {"path": path} | ({"problem": self.problem} if self.problem else self._fields())

    @property
    def caption(self) -> str:
        """The result in one line."""
        raise NotImplementedError

    def rows(self) -> list[dict[str, Any]]:
        """The result as rows of a spreadsheet."""
        return [self._fields()]

    def shapes(self, format: str) -> list["Shape"]:
        """What a labelling tool can correct, for a data set in this format."""
        raise NotImplementedError

    def _repr_png_(self) -> bytes | None:
        if self.problem:
            return None
        picture, content = self.plot(), io.BytesIO()
        picture.thumbnail((_IN_A_NOTEBOOK, _IN_A_NOTEBOOK))
        picture.save(content, "PNG")
        return content.getvalue()

    @abstractmethod
    def _draw(self, photo: Image.Image) -> Image.Image: ...

    @abstractmethod
    def _fields(self) -> dict[str, Any]: ...


AnyResult = TypeVar("AnyResult", bound=Result)


def attempted(
    work: Callable[[InputImage], Any], images: Iterable[InputImage], workers: int | None = None
) -> Iterator[Any]:
    """What `work` gives for each photo, in order, or the error of one that cannot be read."""

    def attempt(image: InputImage) -> Any:
        try:
            return work(image)
        except UnreadableImageError as error:
            return error

    return _in_order(attempt, images, workers)


def each_result(
    work: Callable[[InputImage], AnyResult],
    images: Iterable[InputImage],
    result_type: type[AnyResult],
    workers: int | None = None,
) -> Iterator[AnyResult]:
    """The same, where a photo that cannot be read gets a result with only its `problem`."""

    def result_of(image: InputImage) -> AnyResult:
        try:
            return work(image)
        except UnreadableImageError as error:
            return result_type.failed(image, error)

    return _in_order(result_of, images, workers)


def _in_order(
    work: Callable[[InputImage], Any], images: Iterable[InputImage], workers: int | None
) -> Iterator[Any]:
    """An iterator may be a camera, so it is read no further than the photo that is asked for."""
    if isinstance(images, Iterator) or workers == 1:
        return map(work, images)
    return thread_map(work, images, workers)


@dataclass(frozen=True, eq=False)
class Explanation(Result):
    """Where a model finds its evidence for one class.

    Attributes:
        label: The class that is explained.
        probability: The model's probability for it.
        known: False if the photo seems to show none of the model's classes.
        method: "gradcam", "gradcam++" or "patches".
        heatmap: Float32 from 0 to 1, with the height and width of the upright photo.
    """

    label: str = ""
    probability: float = 0.0
    known: bool = True
    method: str = "gradcam"
    coarse_map: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), "f4"), repr=False)

    @property
    def heatmap(self) -> np.ndarray:
        resized = Image.fromarray(self.coarse_map).resize(
            self.image.size, Image.Resampling.BILINEAR
        )
        return np.array(resized)

    @property
    def caption(self) -> str:
        text = f"{self.label} {self.probability:.1%}"
        return text if self.known else f"{text}, but none of these"

    @property
    def method_title(self) -> str:
        return _METHOD_TITLES[self.method]

    def _draw(self, photo: Image.Image) -> Image.Image:
        from data_tools.images.drawing import heat_overlay, with_caption

        return with_caption(heat_overlay(photo, self.coarse_map), [self.caption, self.method_title])

    def _fields(self) -> dict[str, Any]:
        names = ("label", "probability", "known", "method")
        return {name: getattr(self, name) for name in names}
