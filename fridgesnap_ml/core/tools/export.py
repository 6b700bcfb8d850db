"""A model in another format, which is kept only if it behaves like the original."""

import importlib
import timeit
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.datasets import stored
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.sources import Data, read_source
from data_tools.formats.listing import Listing, Photo
from data_tools.images.decode import read_square
from data_tools.support.cli import require_extra
from data_tools.support.console import progress, say
from data_tools.support.errors import InputError, one_line, option
from data_tools.support.files import fingerprint, peek_text, write_text
from data_tools.support.host import native_logs_hidden
from data_tools.support.outputs import Outputs
from data_tools.support.parallel import thread_map
from data_tools.support.scratch import scratch_in
from fridgesnap_ml.core.export.formats import FORMATS, ExportFormat
from fridgesnap_ml.core.export.report import Export, render
from fridgesnap_ml.core.export.source import ExportSource
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.intervals import Scores
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.serving.engines import ENGINES, KerasEngine, content_key
from fridgesnap_ml.core.serving.model import FINGERPRINTS_FILE, SavedModel
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, Model, find_model, load_model
from fridgesnap_ml.core.tasks.task import Task
from fridgesnap_ml.core.tools.evaluate import read_for, unseen_test

# The mean share of probability that may move before an export counts as broken.
_TOLERANCE = {"none": 0.002, "float16": 0.02, "int8": 0.12}
_CALIBRATION_PHOTOS = 100
# The training photos' fingerprints may add about a tenth to a file of one byte a weight.
_EMBEDDED_BYTES_A_WEIGHT = 0.1
_INPUT_MAX = {"255": 255.0, "unit": 1.0}


@dataclass(frozen=True)
class _Check:
    """Readable photos to compare two models on, and a data set that has their targets, if any."""

    title: str
    photos: Sequence[Photo]
    calibration: Sequence[Photo] = ()  # real photos, for the ranges of integer activations
    dataset: PhotoSet | None = None


@building_models()
def export(
    model: Model,
    out: str | Path,
    *,
    format: str = "litert",
    quantize: str | None = None,
    input_range: str = "255",
    data: Data | None = None,
    task: str = DEFAULT_TASK,
) -> Export:
    """Write the model, `labels.txt` and `model-card.md` into `out`, if it behaves as it did.

    Args:
        model: A `.keras` file, its run folder, or for a classifier "foods".
        out: The folder to write.
        format: "litert" for `model.tflite`, "onnx" or "coreml".
        quantize: "none", "float16" or "int8". By default, what the model's recipe asks for.
        input_range: "255", or "unit" for a file that takes pixels in 0-1.
        data: Labelled photos to check on. By default, the test photos of the model's run.

    Returns:
        An `Export`, with the file's `path` and how it compared with the original.

    >>> export("runs/small", "phone").scores["agreement"]
    1.0
    """
    own_task, load = find_model(model, task)
    original = load()
    graph, interface = original.engine.graph, own_task.interface(original)
    quantize = quantize or original.card.quantize
    choices = ((format, FORMATS), (quantize, _TOLERANCE), (input_range, _INPUT_MAX))
    for value, valid in choices:
        if value not in valid:
            raise InputError(f"unknown choice {value!r}; choose from {', '.join(valid)}")
    target = FORMATS[format]
    files = [f"{target.file_name}/{part}" for part in target.parts] or [target.file_name]
    templates = ["model-card.md"]
    if format in interface.pages:
        templates.append(interface.pages[format])
    assert original.path is not None
    model_id = fingerprint([content_key(original.path, original.card), original.card.classes])
    _refuse_other_models(Path(out), target, model_id)
    names = [*files, "labels.txt", FINGERPRINTS_FILE, *templates]
    outputs = Outputs(out, names, [p for p in (original.path, data) if isinstance(p, str | Path)])
    with native_logs_hidden():
        require_extra(target.converter, target.extra)
    check = _find_check(own_task, original, data, interface.check_photos)
    card = original.card_with(
        quantize=quantize, input_max=_INPUT_MAX[input_range], compiled_backbone=""
    )
    fingerprints = card.training_photos.fingerprints if card.training_photos else b""
    goes_beside = len(fingerprints) > _EMBEDDED_BYTES_A_WEIGHT * graph.count_params()
    if card.training_photos and goes_beside:
        card = replace(card, training_photos=replace(card.training_photos, fingerprints=b""))
    source = ExportSource(graph, card, interface, partial(_calibration_pixels, check, card.size))

    say("Converting")
    with scratch_in(Path(out)) as scratch:
        draft = scratch / target.file_name
        try:
            runtime = importlib.import_module(target.writer).write(source, draft)
        except (InputError, OSError):
            raise
        except Exception as error:  # the converters' own error types are private
            raise InputError(f"the export failed: {one_line(error)}") from error
        scores = {}
        if draft.suffix in ENGINES:
            # The original itself may run in integers, so the reference is its float32 graph.
            reference = type(original)(original.card, KerasEngine(graph))
            scores = _compare(own_task, reference, load_model(draft), check)
        _refuse_if_broken(scores, quantize, check.title)
        size = sum((scratch / name).stat().st_size for name in files)
        for name in files:
            with outputs.write(name) as place:
                (scratch / name).rename(place)
    result = Export(Path(out, target.file_name), size, check.title, scores)
    if goes_beside:
        with outputs.write(FINGERPRINTS_FILE) as draft:
            draft.write_bytes(fingerprints)
    facts = {"format": format, "model_id": model_id, "runtime": runtime}
    texts = {name: render(name, source, result, facts) for name in templates}
    for name, text in (texts | {"labels.txt": source.labels}).items():
        with outputs.write(name) as draft:
            write_text(draft, text)
    return result


def _refuse_other_models(out: Path, target: ExportFormat, model_id: str) -> None:
    """Formats of one model may share a folder. Another model's would get the wrong labels."""
    others = [out / each.file_name for each in FORMATS.values() if each is not target]
    model_card = out / "model-card.md"
    is_same = model_card.exists() and model_id in peek_text(model_card, 2000)
    if not is_same and (other := next(filter(Path.exists, others), None)):
        raise InputError(
            f"{other} is another model's export, and would be left beside the wrong labels; remove "
            "it, or choose another folder"
        )


def _refuse_if_broken(scores: dict[str, float], quantize: str, title: str) -> None:
    allowed = _TOLERANCE[quantize]
    for name, what in (("probability_moved", "the probability"), ("known_moved", "`known`")):
        if not scores.get(name, 0) <= allowed:
            raise InputError(
                f"the export is broken and was not kept: {scores[name]:.1%} of {what} moved on "
                f"{title}, over the {allowed:.1%} allowed"
            )


def _find_check(task: Task, original: SavedModel, data: Data | None, most: int) -> _Check:
    """The user's photos, or else its run's test photos, its training photos, or drawings."""

    def readable(photos: Sequence[Photo]) -> list[Photo]:
        some = sorted(photos, key=lambda photo: photo.digest)[:most]
        return inspect_listing(Listing("", Path(), some))[0].photos

    split = Path(original.path or "").parent / stored.FILE_NAME
    run = Run(split.parent) if stored.data_root(split) else None
    own = stored.read_split(split) if run else []
    if run and run.has("drafts.csv"):
        own += [Photo(Path(path), path, "", "train") for path in run.table("drafts").path]
    learnt = readable([photo for photo in own if photo.split == "train"])

    def on_test_of(dataset: PhotoSet) -> _Check:
        photos = readable(unseen_test(original, dataset).photos)
        return _Check(dataset.title, photos, learnt or photos, dataset)

    if data is not None:
        return on_test_of(task.test_set(read_for(task, original, data), original, None, 0))
    if run and (names := {x.name for x in readable([p for p in own if p.split == "test"])}):
        dataset = task.run_data(run)
        if test := [photo for photo in dataset.only("test").photos if photo.name in names]:
            title = f"{original.card.data}, test photos"
            return on_test_of(replace(dataset, title=title, photos=test))
    if learnt:
        return _Check("the photos that it learnt from", learnt, learnt)
    drawings = read_source("sample")
    return _Check(drawings.title, drawings.photos[::4])


def _calibration_pixels(check: _Check, size: int) -> list[np.ndarray]:
    if not check.calibration:
        raise InputError(f"int8 needs real photos to calibrate on; name some with {option('data')}")
    step = -(-len(check.calibration) // _CALIBRATION_PHOTOS)
    return [read_square(photo.path, size) for photo in check.calibration[::step]]


def _compare(task: Task, original: SavedModel, exported: SavedModel, check: _Check) -> Scores:
    models, differences = {"original": original, "exported": exported}, []
    tallies = {x: task.tally(check.dataset, original.classes) for x in models if check.dataset}
    decoded = thread_map(lambda p: read_square(p.path, original.card.size)[None], check.photos)
    for photo, pixels in zip(progress(check.photos, "Checking"), decoded, strict=True):
        answers = {name: model.answers(pixels)[0] for name, model in models.items()}
        differences.append(original.difference(*answers.values()))
        for name, tally in tallies.items():
            tally.add(photo, answers[name])
    scores = {"photos": len(differences), **pd.DataFrame(differences).mean(skipna=False).to_dict()}
    scores |= {f"{name}_{tally.score}": tally.overall for name, tally in tallies.items()}
    seconds = timeit.repeat(lambda: exported.outputs(pixels), number=1, repeat=7)
    return scores | {"latency_ms": 1000 * float(np.median(seconds))}
