"""Downloading and compiling ahead, so that later commands work offline."""

from collections.abc import Sequence

from PIL import Image

from data_tools.images.inputs import one_image
from data_tools.support.console import say
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.extract import feature_model
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.tasks.registry import Model, find_model


def prepare(models: Sequence[Model], backbones: Sequence[str], task: str) -> None:
    """Answer one photo in every way that each model can, and fetch the backbones' weights."""
    wanted = list(map(get_backbone, backbones))
    for model, (own_task, load) in [(each, find_model(each, task)) for each in models]:
        say(f"Preparing {model}")
        loaded = load()
        loaded.compile_for_cpu()
        for route in own_task.routes(loaded).values():
            route.answer(one_image(Image.new("RGB", (64, 64))))
    for backbone in wanted:
        say(f"Fetching {backbone.name}")
        with building_models():
            feature_model(FeatureSpec(backbone, 224))
