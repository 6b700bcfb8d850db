from data_tools.datasets.health import audit as audit
from data_tools.duplicates.findings import find_duplicates as find_duplicates
from data_tools.images.inputs import read_image as read_image
from data_tools.support.console import set_verbose as set_verbose
from data_tools.support.errors import InputError as InputError

__version__: str
