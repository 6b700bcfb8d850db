"""The classification paper's experiments, as data."""

from dataclasses import asdict, dataclass, replace

from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from fridgesnap_ml.backbones.registry import get_backbone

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
MAX_SIZE = 512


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
    train_share: float = 1.0  # of each class's training photos; less only to screen candidates

    def __post_init__(self) -> None:
        get_backbone(self.backbone)
        choices = {"optimizer": OPTIMIZERS, "activation": ACTIVATIONS, "scaling": SCALINGS}
        for name, valid in choices.items():
            if (value := getattr(self, name)) not in valid:
                raise InputError(f"unknown {name} {value!r}; choose from {', '.join(valid)}")
        if not 32 <= self.size <= MAX_SIZE:
            raise InputError(f"a size must be 32 to {MAX_SIZE} px, got {self.size}")
        if not 0 <= self.dropout < 1:
            raise InputError(f"a dropout must be at least 0 and below 1, got {self.dropout}")
        if self.max_epochs < 1:
            raise InputError(f"epochs must be at least 1, got {self.max_epochs}")

    @property
    def is_partial(self) -> bool:
        return self.train_share < 1

    @property
    def key(self) -> str:
        """Its name in a run folder, which is part of the stored format."""
        settings = asdict(self)
        if not self.is_partial:
            del settings["train_share"]
        return fingerprint(settings)[:10]

    @property
    def title(self) -> str:
        return (
            f"{self.backbone}, {self.size} px, {self.optimizer}, dropout {self.dropout}, "
            f"{self.activation}, batch {self.batch_size}, seed {self.seed}"
        ) + (f", {self.train_share:.0%} of train" if self.is_partial else "")


BASELINE = Trial()
OPTIMAL = Trial(size=224, optimizer="adagrad", activation="swish", batch_size=FINAL_BATCH_SIZE)


@dataclass(frozen=True)
class Grid:
    """What a sweep tries. The defaults are the paper's.

    >>> Grid(backbones=("densenet121_tv", "resnet50_a1"), epochs=10)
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
    prune: bool = False

    def __post_init__(self) -> None:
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
        return {name: tuple(dict.fromkeys(values)) for name, values in listed.items()}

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
    "smallest": Grid(("mobilenetv3_ra",), ("rmsprop", "adagrad"), (32,), (0.5,), ("relu",), 2),
    "quick": Grid(("densenet121_tv", "resnet34_a1"), sizes=(64, 96), epochs=8),
    "paper": Grid(),
}
