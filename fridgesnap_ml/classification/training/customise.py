"""A recipe with the user's settings. One that the recipe has no use for is refused."""

from dataclasses import fields, replace
from typing import Any, TypeAlias

from data_tools.support.errors import InputError, option
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.training.own_network import OwnNetwork
from fridgesnap_ml.classification.training.recipes import DISTILLED, RECIPES, Distillation
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.training.own_network import Builder

Recipe: TypeAlias = Trial | Probe | OwnNetwork


def customise(
    name: str | Builder,
    backbones: tuple[str, ...],
    size: int | None,
    given: dict[str, Any],
    distil: bool,
    seed: int,
) -> tuple[Recipe, Distillation | None]:
    """The recipe, and how it is distilled if it is. `given` are fields of `Trial`."""
    if not isinstance(name, str):
        if hasattr(name, "layers") or not callable(name):
            raise InputError("a recipe is a name, or a function that builds a new Keras model")
        others = given | {"backbones": backbones, "distil": distil}
        if extra := _first_unknown(others, OwnNetwork):
            raise InputError(f"{option(extra)} does not apply to your own network; build it in")
        known = {key: value for key, value in given.items() if hasattr(OwnNetwork, key)}
        return OwnNetwork(name, size or OwnNetwork.size, seed=seed, **known), None
    if name not in RECIPES:
        raise InputError(f"unknown recipe {name!r}; choose from {', '.join(RECIPES)}")
    recipe = RECIPES[name]
    size = size or recipe.size
    if isinstance(recipe, Probe):
        probe = replace(recipe, backbones=backbones or recipe.backbones, size=size)
        if probe.quantize == "int8" and not all(get_backbone(b).int8 for b in probe.backbones):
            probe = replace(probe, quantize="none")
        return probe, _distillation(name, given, distil or name in DISTILLED)
    if distil or len(backbones) > 1:
        raise InputError(
            f"{name} has one backbone and learns from the labels, as in the paper; distilling and "
            "joined backbones are for best and mobile"
        )
    backbone = backbones[0] if backbones else recipe.backbone
    return replace(recipe, backbone=backbone, size=size, seed=seed, **given), None


def _distillation(name: str, given: dict[str, Any], distil: bool) -> Distillation | None:
    if given.get("fine_tune"):
        raise InputError(
            f"{option('fine_tune')} is for the paper's recipes; to train the last blocks of {name} "
            f"with best as their teacher, use {option('distil')}"
        )
    if extra := _first_unknown(given, Distillation):
        raise InputError(f"{name} has a linear head; {option(extra)} is for the paper's recipes")
    given = {key: value for key, value in given.items() if value is not False}
    if given and not distil:
        setting = next(iter(given)).removeprefix("max_").replace("_", " ")
        raise InputError(
            f"{name} is solved exactly, and has no {setting} unless it is distilled; add "
            f"{option('distil')}, or choose one of the paper's recipes"
        )
    return Distillation(**given) if distil else None


def _first_unknown(given: dict[str, Any], settings: type) -> str | None:
    """The first setting that is in use, and that the dataclass `settings` lacks."""
    known = {each.name for each in fields(settings)}
    used = (name for name, value in given.items() if value is not False and value != ())
    return next((name for name in used if name not in known), None)
