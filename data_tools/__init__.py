"""Files to arrays: decoding, data sources, splits and duplicates. Never imports Keras."""

from data_tools.support.exports import export as _export

__version__ = "0.4.0"

_export(
    __name__,
    {
        "data_tools.datasets.health": "audit",
        "data_tools.duplicates.findings": "find_duplicates",
        "data_tools.images.inputs": "read_image",
        "data_tools.support.console": "set_verbose",
        "data_tools.support.errors": "InputError",
    },
)
