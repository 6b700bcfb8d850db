"""The recipes that `train` knows by name."""

from dataclasses import dataclass

from fridgesnap_ml.experiments.paper import BASELINE, OPTIMAL, Trial


@dataclass(frozen=True)
class Probe:
    """Pooled features of frozen backbones, joined, under a calibrated logistic regression."""

    backbones: tuple[str, ...]
    size: int
    quantize: str = "none"  # what `export` does unless told otherwise


# `python -m fridgesnap_ml.benchmarks.recipes` makes the ablation behind these two.
BEST = Probe(("siglip_base",), 192)
MOBILE = Probe(("efficientnet_b0_ra", "mobilenetv3_ra"), 224, quantize="float16")

RECIPES: dict[str, Probe | Trial] = {
    "best": BEST,
    "mobile": MOBILE,
    "paper-baseline": BASELINE,
    "paper-optimal": OPTIMAL,
}
