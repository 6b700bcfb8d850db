"""The recipes that a call asks for, with the user's encoder and loss."""

from collections.abc import Sequence
from dataclasses import replace

from data_tools.support.errors import InputError, option
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.own_network import Builder, name_of
from segmentation import config
from segmentation.config import LOSSES, Recipe

# With a pretrained encoder, the paper's U-Net becomes the one that it builds on ResNet34.
_WITH_ENCODER = {
    "unet": "resnet34-unet",
    "unet-residual": "resnet34-unet",
    "resnet34-unet": "resnet34-unet",
    "multilabel": "multilabel",
}


def recipes_for(
    recipe: str | Builder | None,
    backbones: str | Sequence[str] | None,
    loss: Loss | None,
    class_weights: bool,
) -> list[Recipe]:
    """The recipe, after any that it starts from."""
    names = [backbones] if isinstance(backbones, str) else list(backbones or ())
    if len(names) > 1:
        raise InputError(f"a U-Net has one encoder, got {', '.join(names)}")
    recipe = recipe or ("unet" if names else config.DEFAULT)
    if isinstance(recipe, str):
        if recipe not in config.RECIPES:
            raise InputError(f"unknown recipe {recipe!r}; choose from {', '.join(config.RECIPES)}")
        wanted = config.with_ancestors(config.RECIPES[recipe])
    elif callable(recipe) and not hasattr(recipe, "layers"):
        wanted = [Recipe(name_of(recipe), "own", build=recipe)]
    else:
        raise InputError("a recipe is a name, or a function that builds a new Keras model")
    if names:
        if wanted[-1].network not in _WITH_ENCODER:
            raise InputError(
                f"{wanted[-1].name} has no encoder to change; {option('backbones')} is for U-Nets"
            )
        backbone = get_backbone(names[0]).name
        wanted = [replace(r, network=_WITH_ENCODER[r.network], backbone=backbone) for r in wanted]
    if not (loss or class_weights):
        return wanted
    if wanted[-1].network == "multilabel":
        raise InputError("the multi-label model has its own loss, and no weights for classes")
    loss = _checked_loss(loss or "", class_weights)
    return [
        each
        if each.network == "multilabel"
        else replace(each, loss=loss, class_weights=class_weights)
        for each in wanted
    ]


def _checked_loss(loss: Loss, class_weights: bool) -> Loss:
    if not isinstance(loss, str):
        if class_weights:
            raise InputError("class weights cannot be applied to your own loss; build them in")
        return loss
    terms = sorted({term.strip().lower().replace("_", "-") for term in loss.split("+") if loss})
    if set(terms) - set(LOSSES):
        raise InputError(
            f"a loss is {', '.join(LOSSES)}, or a sum such as dice+focal, got {loss!r}"
        )
    if class_weights and terms == ["dice"]:
        raise InputError("Dice already counts all classes alike, so class weights would do nothing")
    return "+".join(terms)
