"""The recipes that `train` knows by name."""

from dataclasses import dataclass

from fridgesnap_ml.classification.linear.config import BEST, MOBILE, Probe
from fridgesnap_ml.classification.paper.config import BASELINE, EXTENDED, OPTIMAL, Trial
from fridgesnap_ml.classification.settings import require_positive


@dataclass(frozen=True)
class Distillation:
    """How a probe's last blocks learn from `best`. The default rate suits their architecture.

    An epoch shows each photo once, as one of its `views`: the whole photo or a fixed crop.
    """

    max_epochs: int = 10
    batch_size: int = 32
    patience: int = 10
    learning_rate: float | None = None
    views: int = 3

    def __post_init__(self) -> None:
        require_positive(self, *(name for name, value in vars(self).items() if value is not None))


DISTILLED = ("mobile",)  # the recipes that need no `--distil`

RECIPES: dict[str, Probe | Trial] = {
    "best": BEST,
    "mobile": MOBILE,
    "paper-baseline": BASELINE,
    "paper-optimal": OPTIMAL,
    "paper-extended": EXTENDED,
}
