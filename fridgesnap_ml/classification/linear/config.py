"""The settings of our linear recipes."""

from dataclasses import dataclass

from data_tools.support.errors import InputError
from fridgesnap_ml.classification.settings import MAX_SIZE
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.backbones.spec import Backbone


@dataclass(frozen=True)
class Probe:
    """Pooled features of frozen backbones, joined, under a calibrated linear head."""

    backbones: tuple[str, ...]
    size: int
    quantize: str = "none"  # what `export` does unless told otherwise

    def __post_init__(self) -> None:
        smallest = max(get_backbone(name).min_size for name in self.backbones)
        if not smallest <= self.size <= MAX_SIZE:
            raise InputError(f"a size must be {smallest} to {MAX_SIZE} px, got {self.size}")

    @property
    def reader(self) -> Backbone | None:
        """The backbone whose text tower reads the class names, if the first has one."""
        return first if (first := get_backbone(self.backbones[0])).text else None


BEST = Probe(("siglip2_base",), 192, quantize="int8")
MOBILE = Probe(("efficientnet_b0_ra",), 224, quantize="float16")
