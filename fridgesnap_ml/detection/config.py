"""The two detectors, as data."""

from dataclasses import dataclass
from typing import Any

from data_tools.support.errors import InputError
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.settings import Settings
from fridgesnap_ml.core.training import recipe as shared

_SIZES = 64, 1024
_MOST_VIEWS = 40  # of one photo
_MOST_SHOWINGS = 20  # of one photo in an epoch


@dataclass(frozen=True, kw_only=True)
class DetectorConfig(Settings):
    """A network, and how it is trained.

    Attributes:
        network: The function in `training/networks.py` that builds it.
        backbone: The pretrained network in it.
        cached: What gives the features that training reads from the cache.
        views: How many views to cache in all. Each photo gets at least one.
        shortest_epoch: Fewer photos are shown several times an epoch, each time in another view.
        turns_features: Whether cached grids may be turned, as further views that cost nothing.
        quantize: Its exports' default.
    """

    name: str
    network: str
    backbone: str
    cached: Backbone
    views: int
    shortest_epoch: int
    turns_features: bool = False
    quantize: str
    size: int = shared.size_setting(448)
    epochs: int = shared.epochs_setting(12)
    learning_rate: float = shared.rate_setting(0.004)
    batch_size: int = shared.batch_setting(4)
    optimizer: str | None = shared.optimizer_setting(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not _SIZES[0] <= self.size <= _SIZES[1]:
            raise InputError(f"a size must be {_SIZES[0]} to {_SIZES[1]} px, got {self.size}")

    @property
    def columns(self) -> dict[str, Any]:
        names = ("backbone", "size", "epochs", "learning_rate", "batch_size", "optimizer")
        return {"recipe": self.name} | {name: getattr(self, name) for name in names}

    def epoch_length(self, photos: int) -> int:
        return max(photos, min(self.shortest_epoch, _MOST_SHOWINGS * photos))

    def views_for(self, photos: int) -> int:
        """How many of each photo. No more are cached than training will show."""
        wanted = min(self.views, self.epochs * self.epoch_length(photos))
        return min(-(-wanted // photos), _MOST_VIEWS)
