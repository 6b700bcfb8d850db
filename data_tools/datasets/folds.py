"""Grouped, stratified folds for cross-validation."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from data_tools.formats.listing import Photo
from data_tools.support.errors import InputError

MAX_FOLDS = 20


@dataclass(frozen=True)
class Fold:
    """One of `count` folds. Its `number` starts at 1."""

    number: int
    count: int

    def as_test(
        self, photos: Sequence[Photo], strata: Sequence[Hashable], seed: int
    ) -> list[Photo]:
        """Grouped photos with this fold as test, and all the others as train.

        Each stratum is spread evenly over the folds, as far as the groups allow.
        """
        from sklearn.model_selection import StratifiedGroupKFold

        groups = [photo.group for photo in photos]
        too_few = f"there are too few different photos for {self.count} folds"
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")
                splitter = StratifiedGroupKFold(self.count, shuffle=True, random_state=seed)
                tests = [set(test.tolist()) for _, test in splitter.split(groups, strata, groups)]
        except ValueError as error:
            raise InputError(too_few) from error
        if not all(tests):
            raise InputError(too_few)
        own = tests[self.number - 1]
        return [replace(p, split="test" if at in own else "train") for at, p in enumerate(photos)]


def folds_of(count: int | None) -> list[Fold]:
    if count is None:
        return []
    if not (isinstance(count, int) and 2 <= count <= MAX_FOLDS):
        raise InputError(f"cross-validation takes 2 to {MAX_FOLDS} folds, got {count!r}")
    return [Fold(number, count) for number in range(1, count + 1)]
