"""A network that the user's own function builds, to be trained by us."""

import random
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from data_tools.support.errors import InputError, one_line
from data_tools.support.files import fingerprint
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.serving.output_kind import gives_probabilities
from fridgesnap_ml.core.training.losses import content_name

if TYPE_CHECKING:
    import keras

# From the number of classes and the photos' side to a model that takes RGB in 0-255.
Builder: TypeAlias = Callable[[int, int], "keras.Model"]
_FROM_SOFTMAX = "log_probabilities"


def name_of(build: Builder) -> str:
    """The function's name, in a form that a file can have."""
    name = getattr(getattr(build, "func", build), "__name__", "")
    return name if re.fullmatch(r"\w+", name) else "own"


def checked_rows(own: Mapping[str, Builder] | None, taken: tuple[str, ...]) -> dict[str, Builder]:
    """The user's further rows of a table, each of which is stored under its name."""
    for name, build in (own or {}).items():
        if name in taken or not re.fullmatch(r"\w[\w -]*", name) or not callable(build):
            raise InputError(
                "own= maps a name that the table lacks, of letters, digits, spaces and dashes, to "
                f"a function; got {name!r}"
            )
    return dict(own or {})


def own_folder(run_folder: Path, name: str, build: Builder, size: int) -> Path:
    """Where a further row of a table is trained. It changes with the network."""
    digest = fingerprint(network_digest(build, size))[:8]
    if compiled := compiled_in(build, size):
        digest = fingerprint([digest, [x and content_name(x) for x in compiled.values()]])[:8]
    return run_folder / "own" / f"{name}-{digest}"


def build_own(build: Builder, classes: int, size: int) -> "keras.Model":
    """The user's model, as a function from pixels to logits whether or not it ends in a softmax."""
    import keras

    from fridgesnap_ml.core.serving.flat_graph import copy_of

    model = _called(build, classes, size)
    copy_of(model)  # a model that cannot be saved is refused before it is trained
    pixels = keras.Input((size, size, 3))
    outputs = model(pixels)
    if getattr(outputs, "shape", [None])[-1] != classes:
        raise InputError(
            f"the model must have one output, with a value for each of {classes} classes"
        )
    if gives_probabilities(model, size):
        outputs = keras.layers.Identity(name=_FROM_SOFTMAX)(keras.ops.log(outputs + 1e-12))
    return keras.Model(pixels, outputs)


def ends_in_softmax(model: "keras.Model") -> bool:
    """Whether the user's network gives probabilities, given the model that `build_own` made."""
    return model.layers[-1].name == _FROM_SOFTMAX


def users_part(model: "keras.Model") -> "keras.Model":
    """What the user's function returned, given the model that `build_own` made of it."""
    return model.layers[1]


@building_models()
def network_digest(build: Builder, size: int) -> str:
    """Changes with the network's layers, settings or weights, so that a run notices an edit."""
    from fridgesnap_ml.core.backbones.custom import model_digest

    random.seed(0)  # Keras draws each new layer's seed from this generator
    model = _called(build, 3, size)  # the data is not read yet, and any number of classes will do
    return f"{model_digest(model)}, {len(model.trainable_weights)} trainable"


@building_models()
def compiled_in(build: Builder, size: int) -> dict[str, Any]:
    """The `optimizer` and `loss` that the function compiles its model with, if it does."""
    import keras

    model = _called(build, 3, size)
    if not model.compiled:
        return {}
    loss = model.loss[0] if isinstance(model.loss, list | tuple) else model.loss
    return {"optimizer": model.optimizer, "loss": loss and keras.losses.get(loss)}


def _called(build: Builder, classes: int, size: int) -> "keras.Model":
    import keras

    try:
        model = build(classes, size)
    except TypeError as error:
        raise InputError(
            f"a recipe's function is called as build(classes, size), and raised: {one_line(error)}"
        ) from error
    if not isinstance(model, keras.Model):
        raise InputError(f"a recipe's function must return a Keras model, got {model!r}")
    model(keras.Input((size, size, 3)))  # which builds a model that has no input yet
    return model
