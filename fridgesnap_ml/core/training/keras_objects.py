"""Optimisers and activations by name. A user's own object is given a name that follows its content.

Settings therefore hold only names, which a run folder can store and compare.
"""

import inspect
from typing import TYPE_CHECKING, Any

from data_tools.support.errors import InputError, one_line
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.training.losses import content_name

if TYPE_CHECKING:
    import keras

# The paper's, in the order in which it tunes them. They are known without loading Keras.
OPTIMIZERS = ("sgd", "adam", "rmsprop", "adagrad", "adamax", "nadam")
ACTIVATIONS = ("relu", "sigmoid", "tanh", "swish", "gelu")
ACTIVATION_LAYER = "hidden_activation"
GIVEN: dict[str, tuple[Any, dict[str, Any] | None]] = {}  # a class and its config, or a function


def optimizer_name(given: Any) -> str:
    """The name under which `make_optimizer` finds a Keras optimiser, or the one of this name."""
    if isinstance(given, str) and (given in GIVEN or given.lower() in OPTIMIZERS):
        return given if given in GIVEN else given.lower()
    with building_models():
        import keras

        try:
            optimizer = keras.optimizers.get(given)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"unknown optimizer {given!r}; give one of Keras's, such as adamw, lion or sgd"
            ) from error
        if isinstance(given, str):
            return given.lower()
        optimizer = getattr(optimizer, "inner_optimizer", optimizer)  # we scale the loss ourselves
        return _remembered(optimizer)


def activation_name(given: Any) -> str:
    """The same for an activation: a name, a function or a layer."""
    if isinstance(given, str) and (given in GIVEN or given.lower() in ACTIVATIONS):
        return given if given in GIVEN else given.lower()
    with building_models():
        import keras

        name = given.lower() if isinstance(given, str) else _remembered(given)
        try:
            layer = activation_layer(name)
            keeps_width = layer(keras.Input((4,))).shape == (None, 4)
            keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
        except (ValueError, TypeError) as error:
            advice = "give one of Keras's, such as elu, leaky_relu or mish"
            if not isinstance(given, str):
                advice = f"register it with register_keras_serializable ({one_line(error)[:80]})"
            raise InputError(f"unknown activation {given!r}; {advice}") from error
    if not keeps_width:
        raise InputError(f"the activation {given!r} changes the number of units")
    return name


def _remembered(given: Any) -> str:
    name = content_name(given)
    if inspect.isfunction(given) or not hasattr(given, "get_config"):
        GIVEN[name] = given, None
    else:
        GIVEN[name] = type(given), given.get_config()
    return name


def optimizer_parts(name: str, learning_rate: Any) -> tuple[type, dict[str, Any]]:
    """An optimiser's class and arguments. One that was given as an object keeps its own rate."""
    import keras

    if name not in GIVEN:
        return type(keras.optimizers.get(name)), {"learning_rate": learning_rate}
    kind, config = GIVEN[name][0], dict(GIVEN[name][1] or {})
    if isinstance(config["learning_rate"], dict):
        config["learning_rate"] = keras.optimizers.schedules.deserialize(config["learning_rate"])
    return kind, config


def own_rate(name: str | None) -> float | None:
    """The constant learning rate of an optimiser that was given as an object."""
    rate = (GIVEN[name][1] or {})["learning_rate"] if name in GIVEN else None
    return float(f"{rate:.6g}") if isinstance(rate, float) else None


def make_optimizer(name: str, learning_rate: float) -> "keras.optimizers.Optimizer":
    kind, arguments = optimizer_parts(name, learning_rate)
    return kind(**arguments)


def activation_layer(name: str) -> "keras.Layer":
    import keras

    source, config = GIVEN.get(name, (name, None))
    if config is None:
        return keras.layers.Activation(source, name=ACTIVATION_LAYER)
    return source.from_config(config | {"name": ACTIVATION_LAYER})
