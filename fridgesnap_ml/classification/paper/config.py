"""The classification paper's experiments, as data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from fridgesnap_ml.classification.settings import MAX_SIZE, as_tuple, require_positive
from fridgesnap_ml.core.backbones.registry import get_backbone

# Table 2.
BACKBONES = ("vgg16", "vgg19", "inception_v3", "resnet50", "mobilenet", "densenet121", "xception")
# Table 3, in the order in which the paper tunes them.
OPTIMIZERS = ("sgd", "adam", "rmsprop", "adagrad", "adamax", "nadam")
SIZES = (80, 120, 160, 224)
DROPOUTS = (0.1, 0.5)
ACTIVATIONS = ("relu", "sigmoid", "tanh", "swish", "gelu")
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
SWITCHES = {
    "class_weights": "weigh the photos so that all classes count alike",
    "augment": "train on cached crops and flips too",
    "fine_tune": "go on to train the backbone's last blocks from the labels",
}
_EXTENSIONS = ("pooling", *SWITCHES)


@dataclass(frozen=True)
class Trial:
    """A frozen base under Flatten, Dense, Dropout and softmax. The defaults are the baseline's."""

    backbone: str = "densenet121"
    size: int = 160
    optimizer: str = "rmsprop"
    dropout: float = 0.5
    activation: str = "relu"
    batch_size: int = 16
    learning_rate: float = 0.001
    hidden_units: int = 1024
    max_epochs: int = 50
    patience: int = 5  # on validation accuracy; the paper gives neither the number nor the metric
    scaling: str = "native"
    seed: int = 0
    pooling: str = "flatten"
    class_weights: bool = False
    augment: bool = False
    fine_tune: bool = False

    def __post_init__(self) -> None:
        get_backbone(self.backbone)
        choices = {"optimizer": OPTIMIZERS, "activation": ACTIVATIONS, "scaling": SCALINGS}
        choices["pooling"] = POOLINGS
        for name, valid in choices.items():
            if (value := getattr(self, name)) not in valid:
                raise InputError(f"unknown {name} {value!r}; choose from {', '.join(valid)}")
        for name in SWITCHES:
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} is True or False, got {value!r}")
        if not 32 <= self.size <= MAX_SIZE:
            raise InputError(f"a size must be 32 to {MAX_SIZE} px, got {self.size}")
        if not 0 <= self.dropout < 1:
            raise InputError(f"a dropout must be at least 0 and below 1, got {self.dropout}")
        if self.hidden_units > MAX_HIDDEN_UNITS:
            raise InputError(
                f"a head has at most {MAX_HIDDEN_UNITS} units, got {self.hidden_units}"
            )
        require_positive(
            self, "max_epochs", "batch_size", "learning_rate", "hidden_units", "patience"
        )

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any]) -> "Trial":
        """Read a stored record. Version 1 also stored a share of the photos, which is dropped."""
        return cls(**{name: value for name, value in settings.items() if name != "train_share"})

    @property
    def stored(self) -> dict[str, Any]:
        """Its settings, without the extensions that it does not use."""
        unused = [name for name in _EXTENSIONS if getattr(self, name) == getattr(Trial, name)]
        return {name: value for name, value in asdict(self).items() if name not in unused}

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


@dataclass(frozen=True)
class Grid:
    """What a sweep tries. The defaults are the paper's.

    Attributes:
        backbones: Compared in step 1. Each list may also be given as one value.
        optimizers: Tuned first in step 2.
        sizes: Tuned next, in pixels.
        dropouts: Tuned next.
        activations: Tuned last of the paper's factors.
        epochs: At most this many in each trial.
        seeds: Each configuration is trained with each, and judged on their mean.
        tuning_seeds: Seeds for step 2 (Table 3). They override `seeds` there.
        strategy: "steps" for one factor at a time, or "grid" for the full product.
        scaling: "native" for each backbone's own preprocessing, or "unit" to divide by 255.
        single_run: Train close calls with no more seeds than the rest, as the paper does.
        learning_rates: Tuned after the paper's factors, like each list below. One value holds for
            every trial, and none keeps the paper's.
        batch_sizes: Photos in each step.
        hidden_units: Widths of the head.
        patiences: Epochs to wait for a better validation accuracy.
        poolings: Any of "flatten", "avg" and "max".
        class_weights: `(False, True)` tries both. See `train` for this and the next two.
        augment: Likewise.
        fine_tune: Likewise.

    >>> Grid(backbones="densenet121_tv", epochs=10).backbones
    ('densenet121_tv',)
    """

    backbones: tuple[str, ...] = BACKBONES
    optimizers: tuple[str, ...] = OPTIMIZERS
    sizes: tuple[int, ...] = SIZES
    dropouts: tuple[float, ...] = DROPOUTS
    activations: tuple[str, ...] = ACTIVATIONS
    epochs: int = BASELINE.max_epochs
    seeds: tuple[int, ...] = (0,)
    strategy: str = "steps"
    scaling: str = "native"
    single_run: bool = False
    learning_rates: tuple[float, ...] = ()
    batch_sizes: tuple[int, ...] = ()
    hidden_units: tuple[int, ...] = ()
    patiences: tuple[int, ...] = ()
    tuning_seeds: tuple[int, ...] = ()
    poolings: tuple[str, ...] = ()
    class_weights: tuple[bool, ...] = ()
    augment: tuple[bool, ...] = ()
    fine_tune: tuple[bool, ...] = ()

    def __post_init__(self) -> None:
        for each in fields(self):
            if isinstance(each.default, tuple):
                object.__setattr__(self, each.name, as_tuple(getattr(self, each.name)))
        if self.strategy not in ("steps", "grid"):
            raise InputError(f"unknown strategy {self.strategy!r}; choose steps or grid")
        base = replace(BASELINE, max_epochs=self.epochs, scaling=self.scaling)
        listed: dict[str, tuple] = self.factors | {"seed": self.seeds}
        for name, values in listed.items():
            if not values:
                raise InputError(f"the grid needs at least one {name}")
            for value in values:
                replace(base, **{name: value})  # a Trial checks its own values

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
