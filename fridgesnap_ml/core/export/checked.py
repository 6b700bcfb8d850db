"""A model in another format, which is kept only if it behaves like the original."""

import importlib
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from data_tools.images.decode import read_square
from data_tools.support.cli import require_extra
from data_tools.support.console import format_cell, print_table, progress, say
from data_tools.support.errors import InputError, one_line, option
from data_tools.support.files import fingerprint, format_bytes, peek_text, write_text
from data_tools.support.host import native_logs_hidden
from data_tools.support.machine import describe_processor
from data_tools.support.outputs import Outputs
from data_tools.support.parallel import thread_map
from data_tools.support.scratch import scratch_in
from fridgesnap_ml.core.export.formats import FORMATS, ExportFormat
from fridgesnap_ml.core.export.source import ExportSource, Interface
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.serving.engines import ENGINES, KerasEngine, content_key
from fridgesnap_ml.core.serving.model import FINGERPRINTS_FILE, SavedModel

# The mean share of probability that may move before an export counts as broken.
_TOLERANCE = {"none": 0.002, "float16": 0.02, "int8": 0.12}
_CALIBRATION_PHOTOS = 100
# The training photos' fingerprints may add about a tenth to a file of one byte a weight.
_EMBEDDED_BYTES_A_WEIGHT = 0.1
_INPUT_MAX = {"255": 255.0, "unit": 1.0}


@dataclass(frozen=True)
class Export:
    """An exported model, and how it compared with the original.

    Attributes:
        path: The exported file.
        size: Its size in bytes.
        checked_on: The photos on which the two were compared.
        scores: How closely they agree and, where the photos have labels, each one's score.
    """

    path: Path
    size: int
    checked_on: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Check:
    """Readable photos to compare two models on.

    `score` turns a model's likeliest classes for each photo into named scores, where the photos
    have labels.
    """

    title: str
    paths: Sequence[Path]
    calibration: Sequence[Path] = ()  # real photos, for the ranges of integer activations
    score: Callable[[Sequence[np.ndarray]], dict[str, float]] = lambda predicted: {}


@building_models()
def export_model(
    original: SavedModel,
    interface: Interface,
    out: str | Path,
    find_check: Callable[[], Check],
    *,
    format: str = "litert",
    quantize: str | None = None,
    input_range: str = "255",
    data: object = None,
) -> Export:
    """Write the model, `labels.txt`, `model-card.md` and any web page into `out`.

    Args:
        original: A model that was loaded from a `.keras` file.
        interface: What its task says of its outputs.
        out: The folder to write.
        find_check: Gives the photos to compare on, once the cheap checks have passed.
        format: A key of `FORMATS`.
        quantize: "none", "float16" or "int8". By default, what the model's recipe asks for.
        input_range: "255", or "unit" for a file that takes pixels in 0-1.
        data: The user's check photos, which must not be written over.
    """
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
    graph = original.keras_model
    assert original.path is not None
    model_id = fingerprint([content_key(original.path, original.card), original.card.classes])
    _refuse_other_models(Path(out), target, model_id)
    names = [*files, "labels.txt", FINGERPRINTS_FILE, *templates]
    outputs = Outputs(out, names, [p for p in (original.path, data) if isinstance(p, str | Path)])
    with native_logs_hidden():
        require_extra(target.converter, target.extra)
    check = find_check()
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
            scores = _compare(reference, type(original).load(draft), check)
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
    texts = {name: _render(name, source, result, facts) for name in templates}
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


def print_export(result: Export) -> None:
    if result.scores:
        print_table(f"Against the original, on {result.checked_on}", pd.DataFrame([result.scores]))
    else:
        print("Its input and outputs were checked, but it was not run: that needs Core ML.")
    print(f"\nModel: {result.path}, size {format_bytes(result.size)}")


def _calibration_pixels(check: Check, size: int) -> list[np.ndarray]:
    if not check.calibration:
        raise InputError(f"int8 needs real photos to calibrate on; name some with {option('data')}")
    step = -(-len(check.calibration) // _CALIBRATION_PHOTOS)
    return [read_square(path, size) for path in check.calibration[::step]]


def _compare(original: SavedModel, exported: SavedModel, check: Check) -> dict[str, float]:
    size, moved, known = original.card.size, [], []
    likeliest: dict[str, list[np.ndarray]] = {"original": [], "exported": []}
    decoded = thread_map(lambda path: read_square(path, size)[np.newaxis], check.paths)
    for pixels in progress(decoded, "Checking", len(check.paths)):
        (before, knew), (after, knows) = original.compared(pixels), exported.compared(pixels)
        known.append((knew, knows))
        moved.append(np.abs(before - after).sum(axis=-1).mean() / 2)
        for name, probabilities in zip(likeliest, (before, after), strict=True):
            likeliest[name].append(probabilities.argmax(axis=-1).astype(np.int16))
    scores = {
        "photos": len(moved),
        "agreement": float(np.equal(likeliest["original"], likeliest["exported"]).mean()),
        "probability_moved": float(np.mean(moved)),
    }
    if knew is not None:
        before, after = np.array(known).T
        scores["known_agreement"] = float(np.mean((before >= 0.5) == (after >= 0.5)))
        scores["known_moved"] = float(np.abs(before - after).mean())
    for name, predicted in likeliest.items():
        scores |= {f"{name}_{score}": value for score, value in check.score(predicted).items()}
    seconds = timeit.repeat(lambda: exported.outputs(pixels), number=1, repeat=7)
    return scores | {"latency_ms": 1000 * float(np.median(seconds))}


def _render(name: str, source: ExportSource, result: Export, facts: dict[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name) for name in (source.interface.templates, __package__)]
        ),
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"cell": format_cell, "bytes": format_bytes}
    return templates.get_template(name).render(
        card=source.card,
        outputs=source.output_names,
        processor=describe_processor(),
        result=result,
        **facts,
    )
