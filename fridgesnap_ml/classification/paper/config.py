"""The classification paper's experiments, as data."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

from data_tools.support import cli
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from fridgesnap_ml.classification.linear.config import MAX_SIZE
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.settings import Settings, setting
from fridgesnap_ml.core.training.keras_objects import (
    ACTIVATIONS,
    GIVEN,
    OPTIMIZERS,
    activation_name,
    optimizer_name,
    own_rate,
)
from fridgesnap_ml.core.training.recipe import (
    backbone_setting,
    batch_setting,
    epochs_setting,
    optimizer_setting,
    rate_setting,
    size_setting,
)

# Table 2.
BACKBONES = ("vgg16", "vgg19", "inception_v3", "resnet50", "mobilenet", "densenet121", "xception")
# Table 3, with `OPTIMIZERS` and `ACTIVATIONS`.
SIZES = (80, 120, 160, 224)
DROPOUTS = (0.1, 0.5)
# Table 4 trains the winners again at this batch size.
FINAL_BATCH_SIZE = 32

SCALINGS = ("native", "unit")
POOLINGS = ("flatten", "avg", "max")
MAX_HIDDEN_UNITS = 16384
# Settings that the paper holds fixed, and that a sweep varies only when asked.
EXTRA_FACTORS = {
    "learning_rate": "learning_rates",
    "batch_size": "batch_sizes",
    "hidden_units": "hidden_units",
    "patience": "patiences",
    "pooling": "poolings",
    "class_weights": "class_weights",
    "augment": "augment",
    "fine_tune": "fine_tune",
}
# What the paper leaves as future work. A run stores one of these only where it is used.
_EXTENSIONS = ("pooling", "class_weights", "augment", "fine_tune")
CLASS_WEIGHTS = "Weigh the examples so that all classes count alike."
AUGMENT = "Train on crops and flips too."
_FINE_TUNE = "Go on to train the backbone's last blocks from the labels."
patience_setting = partial(
    setting, help="The epochs to wait for a better validation accuracy.", parse=cli.positive
)


@dataclass(frozen=True)
class Trial(Settings):
    """A frozen base under Flatten, Dense, Dropout and softmax. The defaults are the baseline's."""

    backbone: str = backbone_setting("densenet121")
    size: int = size_setting(160)
    optimizer: str = optimizer_setting("rmsprop")
    dropout: float = setting(0.5, "The share of the head's units to drop.", cli.share)
    activation: str = setting(
        "relu",
        "The head's: any of Keras's by name. In Python also a function or a layer.",
        str,
        convert=activation_name,
    )
    batch_size: int = batch_setting(16)
    learning_rate: float = rate_setting(0.001)
    hidden_units: int = setting(1024, "The width of the head.", cli.positive)
    max_epochs: int = epochs_setting(50)
    patience: int = patience_setting(5)  # the paper gives neither the number nor the metric
    scaling: str = "native"
    seed: int = 0
    pooling: str = setting(
        "flatten", "What the head reads of the feature map.", str, choices=POOLINGS
    )
    class_weights: bool = setting(False, CLASS_WEIGHTS, bool)
    augment: bool = setting(False, AUGMENT, bool)
    fine_tune: bool = setting(False, _FINE_TUNE, bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        get_backbone(self.backbone)
        if not 32 <= self.size <= MAX_SIZE:
            raise InputError(f"a size must be 32 to {MAX_SIZE} px, got {self.size}")
        if self.dropout == 1:
            raise InputError("a dropout must be at least 0 and below 1, got 1")
        if self.hidden_units > MAX_HIDDEN_UNITS:
            raise InputError(
                f"a head has at most {MAX_HIDDEN_UNITS} units, got {self.hidden_units}"
            )

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any]) -> "Trial":
        """Read a stored record. Version 1 also stored a share of the photos, which is dropped."""
        return cls(**{name: value for name, value in settings.items() if name != "train_share"})

    @property
    def stored(self) -> dict[str, Any]:
        """Its settings, without the extensions that it does not use."""
        unused = [name for name in _EXTENSIONS if getattr(self, name) == getattr(Trial, name)]
        stored = {x.name: getattr(self, x.name) for x in fields(Trial) if x.name not in unused}
        if self.optimizer in GIVEN:  # an object keeps its own rate
            stored["learning_rate"] = own_rate(self.optimizer)
        return stored

    @property
    def key(self) -> str:
        """Its name in a run folder, which is part of the stored format."""
        return fingerprint(self.stored)[:10]

    @property
    def title(self) -> str:
        changed = [
            f", {name.replace('_', ' ')} {getattr(self, name)}"
            for name in ("learning_rate", "hidden_units", "patience", *_EXTENSIONS)
            if getattr(self, name) != getattr(Trial, name)
        ]
        return (
            f"{self.backbone}, {self.size} px, {self.optimizer}, dropout {self.dropout}, "
            f"{self.activation}, batch {self.batch_size}, seed {self.seed}{''.join(changed)}"
        )


BASELINE = Trial()
OPTIMAL = Trial(size=224, optimizer="adagrad", activation="swish", batch_size=FINAL_BATCH_SIZE)
# The combination of the paper's future work that was best on validation.
# See results/classification-paper.md.
EXTENDED = replace(
    OPTIMAL,
    backbone="densenet121_tv",
    pooling="avg",
    optimizer="adam",
    augment=True,
    fine_tune=True,
)


def _values(default: tuple, help: str, parse: Callable = cli.positive, **more: Any) -> Any:
    return setting(default, help, parse, many=True, **more)


def _switch(help: str) -> Any:
    """In Python `(False, True)` tries both, as the flag does alone."""

    def on_off_or_both(text: str) -> tuple[bool, ...]:
        if text not in (states := {"both": (False, True), "on": (True,), "off": (False,)}):
            raise ValueError
        return states[text]

    help += " Both values are tried in Table 3."
    return _values((), help, on_off_or_both, nargs="?", const="both", metavar="on|off|both")


@dataclass(frozen=True)
class Grid(Settings):
    """What a sweep tries. The defaults are the paper's.

    One value may stand for a list. The lists from `learning_rates` on are tuned after the paper's
    factors. There one value holds for every trial, and none keeps the paper's.

    >>> Grid(backbones="densenet121_tv", epochs=10).backbones
    ('densenet121_tv',)
    """

    backbones: tuple[str, ...] = _values(BACKBONES, "Compared in step 1.", str)
    optimizers: tuple[str, ...] = _values(
        OPTIMIZERS, "Tuned first in step 2: any of Keras's.", str, convert=optimizer_name
    )
    sizes: tuple[int, ...] = _values(SIZES, "Tuned next, in pixels.")
    dropouts: tuple[float, ...] = _values(DROPOUTS, "Tuned next.", cli.share)
    activations: tuple[str, ...] = _values(
        ACTIVATIONS, "Tuned last: any of Keras's.", str, convert=activation_name
    )
    epochs: int = epochs_setting(BASELINE.max_epochs)
    seeds: tuple[int, ...] = _values((0,), "Each configuration is judged on their mean.", cli.seed)
    strategy: str = setting(
        "steps", "One factor at a time, or the full product.", str, choices=("steps", "grid")
    )
    scaling: str = setting(
        "native", "Each backbone's own, or `unit` to divide by 255.", str, choices=SCALINGS
    )
    single_run: bool = setting(False, "Give close calls no more seeds, like the paper.", bool)
    learning_rates: tuple[float, ...] = _values((), "The paper's is 0.001.", cli.rate)
    batch_sizes: tuple[int, ...] = _values((), "The paper's is 16, and 32 in Table 4.")
    hidden_units: tuple[int, ...] = _values((), "Widths of the head. The paper's is 1024.")
    patiences: tuple[int, ...] = _values((), "Epochs to wait for a better accuracy, usually 5.")
    tuning_seeds: tuple[int, ...] = _values((), "In place of the seeds, for Table 3.", cli.seed)
    poolings: tuple[str, ...] = _values((), "Any of flatten, avg and max.", str.lower)
    class_weights: tuple[bool, ...] = _switch(CLASS_WEIGHTS)
    augment: tuple[bool, ...] = _switch(AUGMENT)
    fine_tune: tuple[bool, ...] = _switch(_FINE_TUNE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learning_rates and not GIVEN.keys().isdisjoint(self.optimizers):
            raise InputError("an optimiser object has a rate of its own; leave learning_rates out")
        listed: dict[str, tuple] = self.factors | {"seed": self.seeds}
        for name, values in listed.items():
            if not values:
                raise InputError(f"the grid needs at least one {name}")
            for value in values:
                replace(BASELINE, **{name: value})  # a Trial checks its own values

    @property
    def factors(self) -> dict[str, tuple]:
        """Each field of `Trial` that varies, with its distinct values."""
        listed: dict[str, tuple] = {
            "backbone": self.backbones,
            "optimizer": self.optimizers,
            "size": self.sizes,
            "dropout": self.dropouts,
            "activation": self.activations,
        }
        extra = {name: getattr(self, plural) for name, plural in EXTRA_FACTORS.items()}
        listed |= {name: values for name, values in extra.items() if values}
        return {name: tuple(dict.fromkeys(values)) for name, values in listed.items()}

    def seeds_of(self, table: int) -> tuple[int, ...]:
        seeds = self.tuning_seeds if table == 3 and self.tuning_seeds else self.seeds
        return tuple(dict.fromkeys(seeds))

    @property
    def settings(self) -> dict[str, Any]:
        """What a run folder stores of it: every field but the lists that are left empty."""
        return {name: value for name, value in asdict(self).items() if value != ()}

    @property
    def start(self) -> Trial:
        """The paper's baseline, with the first listed value for any that the grid leaves out."""
        absent = {
            name: values[0]
            for name, values in self.factors.items()
            if getattr(BASELINE, name) not in values
        }
        return replace(BASELINE, max_epochs=self.epochs, scaling=self.scaling, **absent)


# For the notebooks: from a check that they run, to the paper's whole experiment.
SCALES = {
    "smallest": Grid(
        ("mobilenetv3_ra",), ("rmsprop", "adagrad"), (32,), (0.5,), ("relu",), 2, single_run=True
    ),
    "quick": Grid(("densenet121_tv", "resnet34_a1"), sizes=(64, 96), epochs=8, single_run=True),
    "paper": Grid(),
}
