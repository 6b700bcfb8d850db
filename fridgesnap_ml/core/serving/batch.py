"""The results of many photos, and the files that are written for them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image

from data_tools.images.inputs import InputImage, all_images, each_image, given_paths
from data_tools.images.stems import Stems
from data_tools.support.console import progress
from data_tools.support.errors import InputError, option
from data_tools.support.files import write_csv
from data_tools.support.outputs import Outputs
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.serving.results import AnyResult


class Writer:
    """One kind of output.

    Attributes:
        patterns: Each photo's files, such as `"masks/{}.png"`, where `{}` is its stem.
        shared_files: The files that all photos share.
    """

    patterns: Sequence[str] = ()
    shared_files: Sequence[str] = ()

    def start(self, batch: "PhotoBatch", classes: Sequence[str]) -> None:
        self.batch = batch

    def add(self, stem: str, result: Any) -> None:
        """Write one photo's files. Threads may call this."""

    def finish(self) -> None:
        """Write the shared files. It is called after Ctrl-C too, so that they cover every photo."""


class Pictures(Writer):
    """Each photo with its result drawn on it. `options` are Pillow's for saving."""

    def __init__(self, pattern: str, **options: Any) -> None:
        self.patterns, self._options = [pattern], options

    def add(self, stem: str, result: Any) -> None:
        self.batch.save(self.patterns[0].format(stem), result.plot(), **self._options)


class Drafts(Writer):
    """The photos and their results' shapes, as a data set to correct. `skip` counts backgrounds."""

    def __init__(self, format: str, skip: int = 0) -> None:
        from data_tools.formats.writers import draft_writer

        self._writer, self._skip = draft_writer(format), skip
        self.patterns, self.shared_files = self._writer.patterns, self._writer.shared_files

    def start(self, batch: "PhotoBatch", classes: Sequence[str]) -> None:
        self._writer.start(batch.outputs, classes[self._skip :], batch.all_files)

    def add(self, stem: str, result: Any) -> None:
        self._writer.add(stem, result.image, result.shapes(self._writer.format))

    def finish(self) -> None:
        self._writer.finish()


class PhotoBatch:
    """The photos that a call was given, and the files to write for them.

    The constructor raises, before any work is done, if an output would replace a user's file.

    Args:
        images: One or many photos, of any kind.
        out: The folder for the `writers`. Without it they are not used.
        csv: A file for every result's rows.
    """

    def __init__(
        self,
        images: Any,
        out: str | Path | None = None,
        writers: Sequence[Writer] = (),
        csv: str | Path | None = None,
    ) -> None:
        if out is None and any(isinstance(writer, Drafts) for writer in writers):
            raise InputError(f"drafts need {option('out')}, the folder to write them in")
        self._writers = () if out is None else writers
        # An iterator may be a camera, so it is read a photo at a time unless files need names.
        is_live = isinstance(images, Iterator) and out is None and not csv
        self.images: Iterable[InputImage] = each_image(images) if is_live else all_images(images)
        files = [] if is_live else [image.path for image in self.images if image.path]
        self._csv = Path(csv) if csv else None
        if self._csv:
            self._sheet = Outputs(self._csv.parent, [self._csv.name], files)
        if out is not None:
            shared = [name for writer in writers for name in writer.shared_files]
            self._patterns = [pattern for writer in writers for pattern in writer.patterns]
            self.outputs = Outputs(out, shared, [*given_paths(images), *files])
            self.stems = Stems(self.outputs.folder, list(self.images), self._has_results)
            self.outputs.require_replaceable(self.all_files)

    @property
    def all_files(self) -> list[str]:
        """The files of every photo."""
        return [each.format(self.stems[image]) for image in self.images for each in self._patterns]

    def written(
        self, results: Iterator[AnyResult], classes: Sequence[str], title: str
    ) -> Iterator[AnyResult]:
        """Pass on the photos' results, each once its files are written."""
        for writer in self._writers:
            writer.start(self, classes)
        if not isinstance(self.images, list):
            return results
        return self._written(results, title, len(self.images))

    def save(self, name: str, picture: Image.Image, **options: Any) -> None:
        with self.outputs.write(name) as draft:
            picture.save(draft, **options)

    def _has_results(self, stem: str) -> bool:
        return any(self.outputs.has_written(pattern.format(stem)) for pattern in self._patterns)

    def _written(self, results: Iterator[AnyResult], title: str, count: int) -> Iterator[AnyResult]:
        def write(result: AnyResult) -> AnyResult:
            if not result.problem:
                self.stems.record(result.image)
                for writer in self._writers:
                    writer.add(self.stems[result.image], result)
            return result

        rows = []
        done = thread_map(write, results) if self._writers else (each for each in results)
        try:
            with closing(done):  # which waits for the photos that other threads have begun
                for result in progress(done, title, count):
                    if self._csv:
                        own = [{}] if result.problem else result.rows() or [{}]
                        rows += [{"path": result.image.name, **row} for row in own]
                        rows[-1]["problem"] = result.problem
                    yield result
        finally:
            for writer in self._writers:
                writer.finish()
        if self._csv and rows:
            import pandas as pd

            columns = dict.fromkeys(["path", *result.columns, *pd.DataFrame(rows)])
            del columns["problem"]
            with self._sheet.write(self._csv.name) as draft:
                write_csv(draft, pd.DataFrame(rows, columns=[*columns, "problem"]))
