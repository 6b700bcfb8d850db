"""What every reader returns: a data set's photos, with their labels, shapes or masks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from data_tools.formats.class_list import ClassList
from data_tools.formats.shapes import Annotated, Box
from data_tools.support.names import class_key

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Crop:
    """Where a crop was cut from: a photo's name, and a box in shares of that photo."""

    photo: str
    box: Box


@dataclass(frozen=True, slots=True)
class Photo:
    """One photo. `name` identifies it within its data set; later stages fill in the rest."""

    path: Path
    name: str
    label: str
    split: str = ""
    digest: str = ""
    group: int = -1  # photos that share it stay on one side of a split
    copy_set: int = -1  # photos that share it are copies of one photo
    scene_set: int = -1  # photos that share it are copies, a series, or in one given group
    given_group: str = ""
    scene: str = ""  # for a crop, the digest of the photo that it was cut from
    crop: Crop | None = None


@dataclass(frozen=True)
class Listing:
    """A data set as its files describe it.

    Attributes:
        title: What reports call it.
        root: The folder from which photos are named.
        photos: With a label each, unless they have shapes or masks. A reader lists a photo once for
            each of its labels, and one that has none with an empty label.
        left_out: The cause for each file that cannot be used, by name.
        format: What it was read as, in words.
        address: What reads the same files again, from any working folder.
        split_origin: What gave the photos their splits, if they have any.
        notes: What a user should know of how it was read.
        classes: The foods that its shapes can be, in the order of the annotations.
        shapes: The boxes and outlines on each photo, by the photo's name.
        masks: Each photo's mask file, by the photo's name.
        class_list: What the values in those masks mean.
        empty_classes: Class folders without a readable photo.
        loose: The photos that were left out only for having no class.
        empty_cell: Where a list first leaves a label empty.
        generated: Whether it is our sample of drawings.
        has_drafted_masks: Whether a model made its masks, from its boxes.
        drafts: The names of the photos whose labels a model drafted, and nobody has changed.
    """

    title: str
    root: Path
    photos: list[Photo]
    left_out: dict[str, str] = field(default_factory=dict)
    format: str = ""
    address: str = ""
    split_origin: str = "folder names"
    notes: tuple[str, ...] = ()
    classes: list[str] = field(default_factory=list)
    shapes: dict[str, Annotated] = field(default_factory=dict)
    masks: dict[str, Path] = field(default_factory=dict)
    class_list: ClassList | None = None
    empty_classes: tuple[str, ...] = ()
    loose: tuple[str, ...] = ()
    empty_cell: str = ""
    generated: bool = False
    has_drafted_masks: bool = False
    drafts: frozenset[str] = frozenset()

    @property
    def has_outlines(self) -> bool:
        """Whether a segmenter can learn from it."""
        return bool(self.class_list) or any(
            shape.has_area for each in self.shapes.values() for shape in each.shapes
        )

    def noting(self, *notes: str) -> "Listing":
        return replace(self, notes=(*self.notes, *notes))


def with_one_spelling(photos: Sequence[Photo]) -> tuple[list[Photo], tuple[str, ...]]:
    """The photos with each class under its most common spelling, and a note on each change."""
    usual: dict[str, str] = {}
    spellings = {
        label: usual.setdefault(class_key(label), label)
        for label, _ in Counter(photo.label for photo in photos).most_common()
    }
    notes = tuple(
        f"The class {label!r} is read as {spelling!r}."
        for label, spelling in spellings.items()
        if label != spelling
    )
    return [replace(photo, label=spellings[photo.label]) for photo in photos], notes
