"""The segmentation paper's experiments, and ours, as data.

The paper gives no optimiser or learning rate. We use Adam with a cosine schedule, and a tenth of
the rate for fine-tuning.
"""

from dataclasses import dataclass, replace
from typing import Any

from data_tools.support.errors import InputError
from fridgesnap_ml.core.training.losses import Loss, describe_loss
from fridgesnap_ml.core.training.own_network import Builder

RESNET = "resnet34_a1"
DINO = "dinov2_small"
DEFAULT = "best"
# A model from class names, and the small segmenter that learns its drafts.
NAMES, STUDENT = "names", "student"
LOSSES = ("cross-entropy", "dice", "focal")
_PHOTOS_SEEN_BY_DEFAULT = 11_000  # in all the epochs of `best` together
_MOST_EPOCHS = 50


@dataclass(frozen=True)
class ModelConfig:
    """One network and how it is trained.

    `frozen` has an entry for each stage, and the stages share the epochs.
    """

    name: str
    network: str
    size: int = 256
    epochs: int = 50
    batch_size: int = 8
    learning_rate: float = 1e-3
    starts_from: str = ""  # the recipe whose trained weights it starts from
    frozen: tuple[str, ...] = ("nothing",)
    size_step: int = 1  # the size is a whole number of these, such as a transformer's patches
    shortest_epoch: int = 1  # the fewest photos in an epoch; a smaller set is repeated
    fewest_validating: int = 1  # with fewer validation photos, keep the last epoch
    # A user's changes. Where one is empty, the network keeps its own.
    backbone: str = ""
    loss: Loss = ""  # names from `LOSSES`, joined by "+", or a Keras loss
    class_weights: bool = False
    optimizer: str | None = None
    build: Builder | None = None  # of a network that is the user's own

    @property
    def columns(self) -> dict[str, Any]:
        """Its settings as a run's tables show them."""
        hidden = ["size_step", "shortest_epoch", "fewest_validating", "build"]
        changes = ("backbone", "loss", "class_weights", "optimizer")
        hidden += [name for name in changes if not getattr(self, name)]
        shown = {name: value for name, value in vars(self).items() if name not in hidden}
        if not isinstance(self.loss, str):
            shown["loss"] = describe_loss(self.loss)
        return shown | {"frozen": ", then ".join(self.frozen)}

    def with_settings(
        self,
        size: int | None,
        epochs: int | None,
        learning_rate: float | None,
        batch_size: int | None,
        optimizer: str | None = None,
    ) -> "ModelConfig":
        """The recipe with a user's settings. Fine-tuning keeps its share of the learning rate."""
        if size is not None and not 32 <= size <= 1024:
            raise InputError(f"a size must be 32 to 1024 px, got {size}")
        share = self.learning_rate / with_ancestors(self)[0].learning_rate
        return replace(
            self,
            size=round((size or self.size) / self.size_step) * self.size_step,
            epochs=epochs or self.epochs,
            learning_rate=learning_rate * share if learning_rate else self.learning_rate,
            batch_size=batch_size or self.batch_size,
            optimizer=optimizer,
        )

    def keeps_last_epoch(self, validation_photos: int) -> bool:
        return validation_photos < self.fewest_validating

    def for_photos(self, count: int) -> "ModelConfig":
        """The recipe with its epochs decided, if it leaves them to the size of the training set."""
        return replace(
            self, epochs=self.epochs or min(max(_PHOTOS_SEEN_BY_DEFAULT // count, 10), _MOST_EPOCHS)
        )


def _continued(parent: ModelConfig, name: str, *frozen: str) -> ModelConfig:
    return replace(parent, name=name, learning_rate=1e-4, starts_from=parent.name, frozen=frozen)


# Table 4, with two controls: the U-Net without its skips, and trained for longer but unchanged.
FCN = ModelConfig("fcn", "fcn")
UNET_NO_SKIPS = ModelConfig("unet-no-skips", "unet-no-skips")
UNET = ModelConfig("unet", "unet")
UNET_LONGER = _continued(UNET, "unet-longer", "nothing")
UNET_FINE_TUNED = replace(
    _continued(UNET, "unet-fine-tuned", "encoder", "shallow"), network="unet-residual"
)
TABLE_4 = (FCN, UNET_NO_SKIPS, UNET, UNET_LONGER, UNET_FINE_TUNED)

# Table 5, and the segmenters of Figures 9 and 10 that start from its encoder.
MULTILABEL = ModelConfig("multilabel", "multilabel", size=512)
MULTILABEL_FINE_TUNED = _continued(MULTILABEL, "multilabel-fine-tuned", "encoder")
TRANSFERRED = ModelConfig(
    "resnet34-unet-multilabel", "resnet34-unet", size=512, starts_from=MULTILABEL.name
)
TRANSFERRED_FINE_TUNED = _continued(
    TRANSFERRED, f"{TRANSFERRED.name}-fine-tuned", "encoder", "shallow"
)
TABLE_5 = (MULTILABEL, MULTILABEL_FINE_TUNED, TRANSFERRED, TRANSFERRED_FINE_TUNED)

RESNET_UNET = ModelConfig("resnet34-unet", "resnet34-unet", size=512)
RESNET_UNET_FINE_TUNED = _continued(RESNET_UNET, "resnet34-unet-fine-tuned", "encoder", "shallow")
# With no epochs given, their number follows the size of the data set.
BEST = ModelConfig(
    DEFAULT,
    "light",
    size=336,
    epochs=0,
    learning_rate=5e-3,
    size_step=14,
    shortest_epoch=80,
    fewest_validating=20,
)

RECIPES = {r.name: r for r in (BEST, *TABLE_4, *TABLE_5, RESNET_UNET, RESNET_UNET_FINE_TUNED)}

# For the notebooks: from a check that they run, to the paper's whole experiment.
SCALES = {
    "smallest": {"size": 32, "epochs": 1, "limit": 10},
    "quick": {"size": 48, "epochs": 12, "limit": 60},
    "paper": {},
}


def with_ancestors(recipe: ModelConfig) -> list[ModelConfig]:
    return (
        [*with_ancestors(RECIPES[recipe.starts_from]), recipe] if recipe.starts_from else [recipe]
    )
