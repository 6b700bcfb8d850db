"""The segmentation paper's experiments, and ours, as data.

The paper gives no optimiser or learning rate. We use Adam with a cosine schedule, and a tenth of
the rate for fine-tuning.
"""

from dataclasses import dataclass, replace

RESNET = "resnet34_a1"
DINO = "dinov2_small"
DEFAULT = "best"


@dataclass(frozen=True)
class Recipe:
    """`frozen` has an entry for each stage, and the stages share the epochs."""

    name: str
    network: str
    size: int = 256
    epochs: int = 50
    batch_size: int = 8
    learning_rate: float = 1e-3
    starts_from: str = ""  # the recipe whose weights it goes on from
    frozen: tuple[str, ...] = ("nothing",)


def _continued(parent: Recipe, name: str, *frozen: str) -> Recipe:
    return replace(parent, name=name, learning_rate=1e-4, starts_from=parent.name, frozen=frozen)


# Table 4, with two controls: the U-Net without its skips, and trained for longer but unchanged.
FCN = Recipe("fcn", "fcn")
UNET_NO_SKIPS = Recipe("unet-no-skips", "unet-no-skips")
UNET = Recipe("unet", "unet")
UNET_LONGER = _continued(UNET, "unet-longer", "nothing")
UNET_FINE_TUNED = replace(
    _continued(UNET, "unet-fine-tuned", "encoder", "shallow"), network="unet-residual"
)
TABLE_4 = (FCN, UNET_NO_SKIPS, UNET, UNET_LONGER, UNET_FINE_TUNED)

# Table 5, and the segmenters of Figures 9 and 10 that start from its encoder.
MULTILABEL = Recipe("multilabel", "multilabel", size=512)
MULTILABEL_FINE_TUNED = _continued(MULTILABEL, "multilabel-fine-tuned", "encoder")
TRANSFERRED = Recipe(
    "resnet34-unet-multilabel", "resnet34-unet", size=512, starts_from=MULTILABEL.name
)
TRANSFERRED_FINE_TUNED = _continued(
    TRANSFERRED, f"{TRANSFERRED.name}-fine-tuned", "encoder", "shallow"
)
TABLE_5 = (MULTILABEL, MULTILABEL_FINE_TUNED, TRANSFERRED, TRANSFERRED_FINE_TUNED)

RESNET_UNET = Recipe("resnet34-unet", "resnet34-unet", size=512)
RESNET_UNET_FINE_TUNED = _continued(RESNET_UNET, "resnet34-unet-fine-tuned", "encoder", "shallow")
# With no epochs given, their number follows the size of the data set.
BEST = Recipe(DEFAULT, "light", size=336, epochs=0, learning_rate=5e-3)

RECIPES = {r.name: r for r in (BEST, *TABLE_4, *TABLE_5, RESNET_UNET, RESNET_UNET_FINE_TUNED)}

# For the notebooks: from a check that they run, to the paper's whole experiment.
SCALES = {
    "smallest": {"size": 32, "epochs": 1, "limit": 10},
    "quick": {"size": 48, "epochs": 12, "limit": 60},
    "paper": {},
}


def with_ancestors(recipe: Recipe) -> list[Recipe]:
    return (
        [*with_ancestors(RECIPES[recipe.starts_from]), recipe] if recipe.starts_from else [recipe]
    )
