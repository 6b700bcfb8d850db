"""The settings of a prediction, and what it writes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_tools.images.inputs import Images, InputImage
from fridgesnap_ml.core.serving.batch import PhotoBatch, Pictures, Writer
from fridgesnap_ml.core.settings import Settings, setting


@dataclass(frozen=True)
class Predictor(Settings):
    """A task's subclass adds its own settings and files."""

    out: str | Path | None = setting(
        None, "A folder for pictures of the results, and for masks.", Path, metavar="DIR"
    )
    csv: str | Path | None = setting(
        None, "A spreadsheet of the results, written once all are done.", Path, metavar="FILE"
    )

    def writers(self) -> list[Writer]:
        return [Pictures("{}-labels.jpg", quality=88)]

    def results(self, model: Any, images: Iterable[InputImage]) -> Iterator[Any]:
        return model.results(images)

    def __call__(self, load: Callable[[], Any], images: Images, stream: bool) -> Any:
        """The results in a list or, to `stream` them, as they come."""
        batch = PhotoBatch(images, self.out, self.writers(), self.csv)
        model = load()
        results = batch.written(self.results(model, batch.images), model.classes, "Predicting")
        return results if stream else list(results)
