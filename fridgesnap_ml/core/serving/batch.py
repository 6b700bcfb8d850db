"""Many photos through one function, each with output files of its own."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image

from data_tools.images.inputs import InputImage, all_images, each_image, given_paths
from data_tools.images.stems import Stems
from data_tools.support.console import progress, say
from data_tools.support.errors import UnreadableImageError
from data_tools.support.outputs import Outputs
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.serving.results import AnyResult


class PhotoBatch:
    """The photos that a call was given, and the files to write for them.

    The constructor raises, before any work is done, if an output would replace a user's file.

    Args:
        images: One or many photos, of any kind.
        out: The folder to write, if any.
        patterns: Each photo's files, such as `"masks/{}.png"`, where `{}` is its stem.
        others: Any further files that the call writes.
    """

    def __init__(
        self,
        images: Any,
        out: str | Path | None = None,
        patterns: Sequence[str] = (),
        others: Sequence[str] = (),
    ) -> None:
        # An iterator may be a camera, so it is read a photo at a time unless files need names.
        self.is_live = isinstance(images, Iterator) and out is None
        self.images: Iterable[InputImage] = (
            each_image(images) if self.is_live else all_images(images)
        )
        self.outputs: Outputs | None = None
        self._patterns = patterns
        if out is not None:
            inputs = [*given_paths(images), *(image.path for image in self.images if image.path)]
            outputs = self.outputs = Outputs(out, others, inputs)

            def has_results(stem: str) -> bool:
                return any(outputs.has_written(pattern.format(stem)) for pattern in patterns)

            self._stems = Stems(outputs.folder, list(self.images), has_results)
            outputs.require_replaceable(self.all_files)

    @property
    def all_files(self) -> list[str]:
        """The files of every photo."""
        return [name for image in self.images for name in self.files_of(image)]

    def stem_of(self, image: InputImage) -> str:
        """The name that its files have, which no other photo's do."""
        return self._stems[image]

    def files_of(self, image: InputImage) -> list[str]:
        """Its files' names in the output folder, in the order of the patterns."""
        return [pattern.format(self._stems[image]) for pattern in self._patterns]

    def map(
        self,
        work: Callable[[InputImage], AnyResult],
        result_type: type[AnyResult],
        title: str,
        workers: int | None = 1,
    ) -> Generator[AnyResult, None, None]:
        """Each photo's result, in order. One that cannot be read gets only its `problem`.

        Closing the iterator waits for the photos that other threads have begun.
        """

        def attempt(image: InputImage) -> AnyResult:
            try:
                if self.outputs:
                    self._stems.record(image)
                return work(image)
            except UnreadableImageError as error:
                say(f"Left out {image.name}: {error.cause}")
                return result_type(image, problem=error.cause)

        if not isinstance(self.images, list):
            yield from map(attempt, self.images)
        elif workers == 1 or len(self.images) == 1:
            yield from progress(map(attempt, self.images), title, len(self.images))
        else:
            with closing(thread_map(attempt, self.images, workers)) as results:
                yield from progress(results, title, len(self.images))

    def save(self, name: str, picture: Image.Image, **options: Any) -> None:
        assert self.outputs is not None
        with self.outputs.write(name) as draft:
            picture.save(draft, **options)
