"""PyTorch checkpoints from the Hugging Face Hub, copied into Keras layers."""

import os
import re
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import huggingface_hub
import numpy as np
from safetensors import SafetensorError, safe_open
from tqdm import tqdm

from data_tools.support.console import is_verbose, say
from data_tools.support.errors import InputError, download_failures
from data_tools.support.files import format_bytes
from data_tools.support.host import quiet_loggers
from fridgesnap_ml.core.backbones.spec import Backbone

if TYPE_CHECKING:
    from keras import layers

Checkpoint = Callable[[str], np.ndarray]

_VGG16_CONVOLUTIONS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_DENSENET_PARTS = {"0_bn": "norm1", "1_conv": "conv1", "1_bn": "norm2", "2_conv": "conv2"}
_DENSENET_ENDS = {"conv1_conv": "conv0", "conv1_bn": "norm0", "bn": "norm5"}


class _HiddenBar(tqdm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": True})


def download_file(backbone: Backbone, name: str) -> str:
    """The local path of a file in a backbone's repository."""
    repository, commit = backbone.weights.split("@")
    advice = (
        f"the weights of {backbone.name} could not be downloaded from huggingface.co/{repository}; "
        "check the connection"
    )
    bar = None if is_verbose() else _HiddenBar
    with download_failures(advice), quiet_loggers("huggingface_hub"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # its progress bar, in a notebook
        if not huggingface_hub.try_to_load_from_cache(repository, name, revision=commit):
            file = huggingface_hub.hf_hub_download(repository, name, revision=commit, dry_run=True)
            size = format_bytes(file.file_size or 0)
            say(f"Downloading {size}, once: {name} from huggingface.co/{repository}")
        return huggingface_hub.hf_hub_download(repository, name, revision=commit, tqdm_class=bar)


def download(backbone: Backbone) -> Checkpoint:
    """A function from a tensor's name to its value."""
    return open_checkpoint(backbone).get_tensor


def open_checkpoint(backbone: Backbone) -> Any:
    """A backbone's safetensors file, of which only the parts that are asked for are read."""
    path = download_file(backbone, "model.safetensors")
    try:
        return safe_open(path, "numpy")
    except SafetensorError as error:
        raise InputError(
            f"{os.path.realpath(path)} is damaged; delete it, and it will be downloaded again"
        ) from error


def copy_convnet(
    graph: Iterable["layers.Layer"], checkpoint: Checkpoint, architecture: str
) -> None:
    """Fill every layer that has weights. A missing tensor or a wrong shape is an error."""
    from keras import layers

    rename = {"VGG16": _vgg16_name, "DenseNet121": _densenet_name}.get(architecture, str)
    for layer in graph:
        if not layer.weights:
            continue
        name = rename(layer.name)
        if isinstance(layer, layers.BatchNormalization):
            parts = ("weight", "bias", "running_mean", "running_var")
            values = [checkpoint(f"{name}.{part}") for part in parts]
        else:
            axes = (2, 3, 0, 1) if isinstance(layer, layers.DepthwiseConv2D) else (2, 3, 1, 0)
            values = [checkpoint(f"{name}.weight").transpose(axes)]
            values += [checkpoint(f"{name}.bias")] if layer.use_bias else []
        layer.set_weights(values)


def _vgg16_name(name: str) -> str:
    block, number = map(int, re.findall(r"\d", name))
    return f"features.{_VGG16_CONVOLUTIONS[block - 1][number - 1]}"


def _densenet_name(name: str) -> str:
    if match := re.fullmatch(r"conv(\d)_block(\d+)_(.+)", name):
        block, layer, part = match.groups()
        return f"features.denseblock{int(block) - 1}.denselayer{layer}.{_DENSENET_PARTS[part]}"
    if match := re.fullmatch(r"pool(\d)_(.+)", name):
        return f"features.transition{int(match[1]) - 1}.{match[2].replace('bn', 'norm')}"
    return f"features.{_DENSENET_ENDS[name]}"
