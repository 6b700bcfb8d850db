"""How much of each served food is left, from photos of a tray before and after the meal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.images.inputs import InputImage, one_image
from data_tools.images.overlay import food_shares, overlay
from data_tools.support.console import counted, progress, say
from data_tools.support.errors import UnreadableImageError
from data_tools.support.files import write_csv
from data_tools.support.outputs import Outputs
from data_tools.support.pages import Section, photo_uri, write_page
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.tasks.registry import load_model
from segmentation.serving.photo_pairs import PhotoPair, read_pairs
from segmentation.serving.segmenter import Segmenter, labels_at

AREA_IS_NOT_WEIGHT = (
    "These are shares of area in the photos, not of weight. Food that is spread out counts for "
    "more than the same food in a heap. Take both photos from the same height."
)
_COLUMNS = ["before", "after", "food", "share_left", "area_before", "area_after"]
_FILES = ("leftovers.csv", "waste.csv", "report.html")
_SIDE = 448  # of the masks that are counted, and of the page's pictures
# A smaller patch in the first photo is taken for a stray label, and not for a serving.
_LEAST_OF_PHOTO = 0.003
_LEAST_OF_FOOD = 0.03  # of the area that is food
_MOST_SHOWN = 500  # pairs on the page, which holds its pictures

Picture = tuple[str, str]  # its data URI and caption


@dataclass(frozen=True)
class Leftovers:
    """What was left on some trays.

    Attributes:
        table: A row for each food that a pair's first photo shows. `share_left` is from 0 to 1,
            and the areas are shares of each photo.
        waste: A row for each food, with its `servings` and the share of its served area left.
        left_out: The cause for each pair that has no rows, by its second photo's name.
    """

    table: pd.DataFrame
    waste: pd.DataFrame
    left_out: dict[str, str]


@dataclass(frozen=True)
class _Measured:
    pair: PhotoPair
    rows: Sequence[tuple] = ()
    pictures: Sequence[Picture] = ()
    problem: str = ""


def leftovers(
    model: str | Path | Segmenter,
    pairs: str | Path | Iterable[tuple[str | Path, str | Path]],
    out: str | Path | None = None,
) -> Leftovers:
    """Measure the share of each served food's area that is left. Area is not weight.

    Args:
        model: "foods", a segmenter's file or folder, or a loaded segmenter.
        pairs: A CSV file with the columns `before` and `after`, whose paths start from its
            folder, or pairs of paths.
        out: A folder in which to write `leftovers.csv`, `waste.csv` and `report.html`.

    Returns:
        The `Leftovers`.

    >>> list(leftovers("runs/trays", [("lunch.jpg", "lunch.jpg")]).table.columns)[:4]
    ['before', 'after', 'food', 'share_left']
    """
    if isinstance(pairs, str | Path):
        listed, inputs = read_pairs(Path(pairs).expanduser()), [Path(pairs)]
    else:
        listed, inputs = [PhotoPair(str(before), str(after)) for before, after in pairs], []
    inputs += [path for pair in listed for path in pair.paths]
    outputs = None if out is None else Outputs(out, _FILES, inputs)
    segmenter = load_model(model, "segmenter", "segmenter")

    by_first: dict[str, list[PhotoPair]] = {}
    for pair in listed:
        by_first.setdefault(pair.before, []).append(pair)
    shown = set(listed[:_MOST_SHOWN] if outputs else [])
    trays = thread_map(lambda own: _measure_tray(segmenter, own, shown), by_first.values())
    found = {
        m.pair: m for tray in progress(trays, "Measuring", len(by_first), "tray") for m in tray
    }
    measured = [found[pair] for pair in listed]

    left_out = {each.pair.after: each.problem for each in measured if each.problem}
    for name, cause in left_out.items():
        say(f"Left out {name}: {cause}")
    table = pd.DataFrame([row for each in measured for row in each.rows], columns=_COLUMNS)
    result = Leftovers(table, _waste_by_food(table), left_out)
    if outputs:
        _write(outputs, result, measured)
    return result


def _measure_tray(
    segmenter: Segmenter, pairs: Sequence[PhotoPair], shown: set[PhotoPair]
) -> list[_Measured]:
    """Pairs that share their first photo."""
    first, classes = one_image(pairs[0].paths[0]), segmenter.classes
    try:
        logits = segmenter.answer_of(first)
    except UnreadableImageError as error:
        return [_Measured(pair, problem=f"{pair.before}: {error.cause}") for pair in pairs]
    shares = food_shares(labels_at(logits, (_SIDE, _SIDE)), classes)
    is_served = (shares.share_of_photo >= _LEAST_OF_PHOTO) & (shares.share >= _LEAST_OF_FOOD)
    if not (served := shares.index[is_served].tolist()):
        return [_Measured(pair, problem=f"no food was found in {pair.before}") for pair in pairs]
    before = _labels_among(logits, served)
    reader = segmenter.having_seen(first, before)
    first_picture = cache(lambda: _picture(first, before, classes))

    def measure(pair: PhotoPair) -> _Measured:
        second = one_image(pair.paths[1])
        try:
            after = _labels_among(reader.answer_of(second), served)
        except UnreadableImageError as error:
            return _Measured(pair, problem=error.cause)
        rows, lines = [], [pair.after]
        for food in served:
            area_before, area_after = (float((mask == food).mean()) for mask in (before, after))
            left = min(1.0, area_after / area_before)
            rows.append((pair.before, pair.after, classes[food], left, area_before, area_after))
            lines.append(f"{classes[food]}: {left:.0%} left")
        if pair not in shown:
            return _Measured(pair, rows)
        pictures = [
            (first_picture(), pair.before),
            (_picture(second, after, classes), "\n".join(lines)),
        ]
        return _Measured(pair, rows, pictures)

    return [measure(pair) for pair in pairs]


def _labels_among(logits: np.ndarray, served: list[int]) -> np.ndarray:
    """A mask in which whatever is food goes to the likeliest of the served foods."""
    own = logits[..., served]
    own = own + (logits[..., 1:].max(axis=-1) - own.max(axis=-1))[..., np.newaxis]
    positions = labels_at(np.dstack([logits[..., 0], own]), (_SIDE, _SIDE))
    return np.array([0, *served], np.uint8)[positions]


def _picture(image: InputImage, mask: np.ndarray, classes: Sequence[str]) -> str:
    photo = image.read(_SIDE)
    photo.thumbnail((_SIDE, _SIDE))
    return photo_uri(overlay(photo, mask, classes), _SIDE)


def _waste_by_food(table: pd.DataFrame) -> pd.DataFrame:
    areas = table.assign(left=table.share_left * table.area_before).groupby("food")
    waste = pd.DataFrame(
        {"servings": areas.size(), "share_left": areas.left.sum() / areas.area_before.sum()}
    )
    return waste.sort_values("share_left", ascending=False).reset_index()


def _write(outputs: Outputs, result: Leftovers, measured: Sequence[_Measured]) -> None:
    for name, table in (("leftovers.csv", result.table), ("waste.csv", result.waste)):
        with outputs.write(name) as draft:
            write_csv(draft, table)
    note = "The legends give each food's share of that photo's food area."
    if len(measured) > _MOST_SHOWN:
        note += f" The first {_MOST_SHOWN} pairs are shown; leftovers.csv has them all."
    sections = [
        Section("Waste by food", "The share of all its served area that was left.", result.waste),
        Section("Before and after", note, galleries=[m.pictures for m in measured if m.pictures]),
    ]
    if result.left_out:
        causes = pd.DataFrame(result.left_out.items(), columns=["after", "cause"])
        sections.append(Section("Pairs left out", table=causes))
    lead = f"{counted(sum(bool(each.rows) for each in measured), 'pair')} of photos."
    with outputs.write("report.html") as draft:
        write_page(draft, "Leftovers", lead, sections, AREA_IS_NOT_WEIGHT)
