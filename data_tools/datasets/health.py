"""The public `audit` call, which reads a data set and runs the checks in `quality`."""

from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.sources import Data, read_source
from data_tools.quality.checks import Audit, ContentCheck, audit_labels, audit_masks


def audit(data: Data, seed: int = 0, content: ContentCheck | None = None) -> Audit:
    """Report on a data set, however unfit for training it is.

    Args:
        data: A data set of either task.
        seed: Decides the splits that the data does not give.
        content: Finds the problems that take a model to see, among labelled photos.

    Returns:
        The paper's Table 1 as `composition`, a table of `problems`, and `notes`.

    >>> audit("photos").composition.total.tolist()
    [10, 10, 10, 30]
    """
    listing = read_source(data, "either")
    if listing.has_outlines:
        return audit_masks(listing, seed)
    return audit_labels(with_one_label_each(listing), seed, content)
