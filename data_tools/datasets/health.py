"""The public `audit` call, which reads a data set and runs the checks in `quality`."""

import pkgutil

from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.sources import Data, read_source
from data_tools.quality.checks import Audit, audit_labels, audit_masks

# Named and not imported, since nothing else in this package may depend on a model.
_CONTENT_CHECK = "fridgesnap_ml.classification.training.label_checks:content_problems"


def audit(data: Data, seed: int = 0, *, quick: bool = False) -> Audit:
    """Report on a data set, however unfit for training it is.

    Args:
        data: A data set of either task.
        seed: Decides the splits that the data does not give.
        quick: Skip the checks of labelled photos that need a model and its download.

    Returns:
        The paper's Table 1 as `composition`, a table of `problems`, and `notes`.

    >>> audit("photos", quick=True).composition.total.tolist()
    [10, 10, 10, 30]
    """
    listing = read_source(data, "either")
    if listing.has_outlines:
        return audit_masks(listing, seed)
    content = None if quick else pkgutil.resolve_name(_CONTENT_CHECK)
    return audit_labels(with_one_label_each(listing), seed, content)
