"""A classifier's answers for many photos, and the spreadsheet of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, overload

from data_tools.images.inputs import Images, all_images, each_image
from data_tools.support.files import write_csv
from data_tools.support.outputs import Outputs
from fridgesnap_ml.classification.serving.classifier import Classifier, Prediction
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.core.serving.results import collected


@overload
def predict(
    model: str | Path | Classifier,
    images: Images,
    top: int = ...,
    csv: str | Path | None = ...,
    *,
    stream: Literal[False] = ...,
) -> list[Prediction]: ...
@overload
def predict(
    model: str | Path | Classifier,
    images: Images,
    top: int = ...,
    csv: str | Path | None = ...,
    *,
    stream: Literal[True],
) -> Iterator[Prediction]: ...
def predict(
    model: str | Path | Classifier,
    images: Images,
    top: int = 3,
    csv: str | Path | None = None,
    *,
    stream: bool = False,
) -> list[Prediction] | Iterator[Prediction]:
    """Name the food in each photo.

    Args:
        model: "foods", a classifier's file or folder, or a loaded classifier.
        images: One or many photos.
        top: How many guesses to give for each.
        csv: A file to write once all are done, with a row for each photo.
        stream: Yield each result as it is made, and keep none.

    Returns:
        A `Prediction` for each photo, in order.

    >>> predict("runs/best", "lunch.jpg")[0].label
    'tomato'
    """
    photos = each_image(images) if isinstance(images, Iterator) and not csv else all_images(images)
    if not csv:
        return collected(load_classifier(model).predictions(photos, top), stream)
    sheet = Path(csv)
    outputs = Outputs(sheet.parent, [sheet.name], [image.path for image in photos if image.path])
    results = load_classifier(model).predictions(photos, top)
    return collected(_with_sheet(results, outputs, sheet.name), stream)


def _with_sheet(results: Iterator[Prediction], outputs: Outputs, name: str) -> Iterator[Prediction]:
    import pandas as pd

    guesses, verdicts = [], []
    for result in results:
        guesses.append(_row(result))
        verdicts.append((result.known if result.guesses else None, result.problem))
        yield result
    table = pd.DataFrame(guesses).join(pd.DataFrame(verdicts, columns=["known", "problem"]))
    with outputs.write(name) as draft:
        write_csv(draft, table)


def _row(result: Prediction) -> dict[str, Any]:
    row: dict[str, Any] = {"path": result.image.name}
    for rank, guess in enumerate(result.guesses, start=1):
        suffix = f"_{rank}" if rank > 1 else ""
        row |= {f"label{suffix}": guess.label, f"probability{suffix}": guess.probability}
    return row
