"""Any model's answers for many photos."""

from typing import Any

from data_tools.images.inputs import Images
from fridgesnap_ml.core.tasks.registry import Model, find_model


def predict(model: Model, images: Images, task: str, stream: bool = False, **settings: Any) -> Any:
    """Each photo's result. `settings` are those of the `Predictor` of the model's task."""
    own_task, load = find_model(model, task)
    return own_task.predictor.with_settings(**settings)(load, images, stream)
