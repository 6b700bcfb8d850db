"""The audit of a data set. This call stands above the checks that it runs."""

from pathlib import Path

from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.sources import read_source
from data_tools.quality.checks import Audit, ContentCheck, audit_labels, audit_masks


def audit(data: str | Path, seed: int = 0, content: ContentCheck | None = None) -> Audit:
    """Report on a data set, however unfit for training it is.

    Args:
        data: Anything that `--data` takes, for either task.
        seed: Decides the splits that the data does not give.
        content: Finds the problems that take a model to see, among labelled photos.

    >>> audit("sample").composition
    """
    listing = read_source(data, "either")
    if listing.has_outlines:
        return audit_masks(listing, seed)
    return audit_labels(with_one_label_each(listing), seed, content)
