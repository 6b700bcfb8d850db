"""The duplicates in a data set. This call stands above the packages that read data sets."""

from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.sources import Data, read_source
from data_tools.datasets.summary import announce
from data_tools.duplicates.methods import HASH_METHODS, METHODS
from data_tools.quality.duplicates import Findings, group_duplicates
from data_tools.support.errors import InputError


def find_duplicates(
    data: Data, method: str = "confirmed", threshold: int | None = None
) -> Findings:
    """Group the copies among a data set's photos, which need not be in class folders.

    Args:
        data: A folder of photos, or any data set.
        method: "confirmed", one of the paper's six hashes, or "name".
        threshold: The bits by which two hashes may differ.

    Returns:
        The findings, whose `table` has a row for each photo that is in a group.

    >>> find_duplicates("photos").table.query("not keep").path.tolist()
    []
    """
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if threshold is not None and (method not in HASH_METHODS or not 0 <= threshold <= 64):
        raise InputError(f"a threshold is 0 to 64 bits, for the methods {', '.join(HASH_METHODS)}")
    listing = read_source(data, "either")
    if not listing.masks:
        listing = with_one_label_each(listing)
    findings = group_duplicates(listing, method, threshold)
    photos = findings.listing.photos
    announce(findings.listing, sorted({p.label for p in photos} - {""}), photos, listing.notes)
    return findings
