"""All that a run learns from: drawn masks, class names, boxes and unlabelled photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from data_tools.datasets.folds import Fold
from data_tools.datasets.mask_set import MaskSet, load_masks
from data_tools.datasets.sources import Data, read_source
from data_tools.datasets.unlabelled import unlabelled_photos
from data_tools.formats.listing import SPLITS
from data_tools.formats.shapes import BACKGROUND, UNLABELLED
from data_tools.images.masks import IGNORE
from data_tools.support.console import counted, listed, say
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint
from data_tools.support.names import class_key
from segmentation.training.drafts import with_masks_from_boxes

# With fewer, names and masks together beat the small segmenter, which is then not tried.
MANY_MASKS = 30
_FROM_BOXES = (
    "The data has only boxes, so its masks are model-drafted inside them. There is no test "
    "score, since no mask was drawn."
)


@dataclass(frozen=True)
class Material(MaskSet):
    """A `MaskSet`, which may be empty.

    Attributes:
        descriptions: By class, if the run learns from the names too.
    """

    descriptions: Mapping[str, Sequence[str]] | None = None

    @property
    def other_inputs(self) -> dict[str, str]:
        if self.descriptions is None:
            return {}
        return {
            "descriptions": fingerprint(self.descriptions),
            "unlabelled photos": fingerprint([photo.digest for photo in self.unlabelled]),
        }

    @property
    def has_many_masks(self) -> bool:
        return len(self.part("train")) >= MANY_MASKS and bool(self.part("val"))


def load_material(
    data: Data | None,
    names: Mapping[str, list[str]] | None,
    unlabelled: str | Path | None,
    limit: int | None,
    seed: int,
    run_folder: Path | None = None,
    fold: Fold | None = None,
) -> Material:
    """The arguments after `unlabelled` are those of `load_masks`."""
    uses_names = names is not None or unlabelled is not None
    descriptions = _read_names(names) if names is not None else {}
    classes = list(descriptions)
    if data is None:
        summary = f"Read {counted(len(classes) - 1, 'name')} ({listed(classes[1:])})."
        say(summary)
        masks = MaskSet("class names", Path(), [], {}, False, listed=(*classes,), summary=summary)
    else:
        masks = _load_masks(data, limit, seed, run_folder, fold, () if uses_names else SPLITS)
        masks = masks.with_classes(_checked_against(classes, masks) or masks.classes)
    drawn = {each.name: getattr(masks, each.name) for each in fields(masks)}
    if not uses_names:
        if not masks.part("train")[MANY_MASKS:]:
            say(f"With so few masks, the foods' names usually help: add {option('classes')}.")
        return Material(**drawn)
    photos = []
    if unlabelled is not None:
        photos = unlabelled_photos(Path(unlabelled), masks.photos, masks.root)
    descriptions = {name: descriptions.get(name, []) for name in masks.classes}
    return replace(Material(**drawn), descriptions=descriptions, unlabelled=photos)


def _read_names(rows: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Background, with any descriptions that the list gives it, and then the foods in order."""
    backgrounds = [text for name in rows if BACKGROUND.fullmatch(name) for text in rows[name]]
    foods = {
        name: texts
        for name, texts in rows.items()
        if not (BACKGROUND.fullmatch(name) or UNLABELLED.fullmatch(name))
    }
    if not 0 < len(foods) < IGNORE:
        raise InputError(f"a segmenter has 1 to {IGNORE - 1} foods, got {len(foods)} names")
    return {"background": backgrounds} | foods


def _checked_against(classes: list[str], masks: MaskSet) -> list[str]:
    named = set(map(class_key, classes))
    shown = sorted({masks.classes[at] for pair in masks.pairs for at in pair.present if at})
    if classes and (missing := [name for name in shown if class_key(name) not in named]):
        raise InputError(
            f"the masks of {masks.title} show {listed(missing)}, which the list of classes lacks"
        )
    return classes


def _load_masks(
    data: Data,
    limit: int | None,
    seed: int,
    run_folder: Path | None,
    fold: Fold | None,
    needs: Sequence[str],
) -> MaskSet:
    listing = read_source(data, "outlines")
    if listing.has_outlines or not listing.shapes:
        return load_masks(listing, limit, seed, run_folder, needs=needs, fold=fold)
    if fold:
        raise InputError(f"{listing.title} has only boxes, so no fold would have masks to score")
    drafted = with_masks_from_boxes(listing, limit, seed).noting(_FROM_BOXES)
    return load_masks(drafted, None, seed, run_folder, needs=needs)
