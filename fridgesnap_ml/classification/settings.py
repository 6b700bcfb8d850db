"""Checks that every classifier's settings share."""

import math
from collections.abc import Iterable
from typing import Any

from data_tools.support.errors import InputError

MAX_SIZE = 512


def as_tuple(values: Any) -> tuple:
    """A list of settings, where one value alone stands for a list of one."""
    return (
        tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
    )


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if not 0 < (value := getattr(settings, name)) < math.inf:
            raise InputError(f"{name.replace('_', ' ')} must be above 0, got {value}")
