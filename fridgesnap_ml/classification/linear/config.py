"""The settings of our linear recipes."""

from dataclasses import dataclass

from data_tools.support import cli
from data_tools.support.errors import InputError
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.settings import Settings, setting

MAX_SIZE = 512


@dataclass(frozen=True)
class Probe(Settings):
    """Pooled features of frozen backbones, joined, under a calibrated linear head."""

    backbones: tuple[str, ...] = setting(
        ("siglip2_base",), "The pretrained network. Ours can join several.", str, many=True
    )
    size: int = setting(192, "The side of the input, in pixels.", cli.positive)
    quantize: str = "int8"  # what `export` does unless told otherwise

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "backbones", tuple(dict.fromkeys(self.backbones)))
        if self.quantize == "int8" and not all(get_backbone(x).int8 for x in self.backbones):
            object.__setattr__(self, "quantize", "none")
        smallest = max(get_backbone(name).min_size for name in self.backbones)
        if not smallest <= self.size <= MAX_SIZE:
            raise InputError(f"a size must be {smallest} to {MAX_SIZE} px, got {self.size}")

    @property
    def reader(self) -> Backbone | None:
        """The backbone whose text tower reads the class names, if the first has one."""
        return first if (first := get_backbone(self.backbones[0])).text else None


@dataclass(frozen=True)
class Distillation:
    """How a probe's last blocks learn from `best`. The default rate suits their architecture.

    An epoch shows each photo once, as one of its `views`: the whole photo or a fixed crop.
    """

    max_epochs: int = 10
    batch_size: int = 32
    patience: int = 10
    learning_rate: float | None = None
    optimizer: str | None = None
    views: int = 3


BEST = Probe()
MOBILE = Probe(("efficientnet_b0_ra",), 224, quantize="float16")
