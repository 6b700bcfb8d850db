"""What the work runs on."""

import ctypes
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from data_tools.support.console import counted
from data_tools.support.errors import on_command_line
from data_tools.support.files import read_json
from data_tools.support.machine import describe_processor
from fridgesnap_ml.core.runtime.host import load_keras_quietly

if TYPE_CHECKING:
    import keras

_OTHER_GPU_DEVICES = ("/dev/dxg", "/dev/kfd")  # those of WSL and of AMD's ROCm
_RECORDED_PACKAGES = ("fridgesnap-ml", "keras", "tensorflow", "ai-edge-litert", "numpy", "pillow")


def backend() -> str:
    """Keras's backend, as it is or will be. Loading Keras to ask would take seconds."""
    if "keras" in sys.modules:
        return load_keras_quietly().config.backend()
    file = Path(os.environ.get("KERAS_HOME", "~/.keras"), "keras.json").expanduser()
    configured = read_json(file).get("backend") if file.is_file() else None
    return os.environ.get("KERAS_BACKEND") or configured or "tensorflow"


def on_tensorflow() -> bool:
    return backend() == "tensorflow"


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn off TF32, in which a GPU rounds float32 products to 10 bits and changes features."""
    load_keras_quietly()
    if on_tensorflow():
        import tensorflow as tf

        was_on = tf.config.experimental.tensor_float_32_execution_enabled()
        tf.config.experimental.enable_tensor_float_32_execution(False)
        try:
            yield
        finally:
            tf.config.experimental.enable_tensor_float_32_execution(was_on)
    elif backend() == "jax":
        import jax

        with jax.default_matmul_precision("highest"):
            yield
    else:
        yield


def _has_nvidia_card() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def gpu_count() -> int:
    """How many GPUs TensorFlow can use. Without a driver or a plug-in, it need not be loaded."""
    has_driver = _has_nvidia_card() or any(map(os.path.exists, _OTHER_GPU_DEVICES))
    may_have_one = has_driver or find_spec("tensorflow-plugins") or "tensorflow" in sys.modules
    if not (on_tensorflow() and may_have_one):
        return 0
    load_keras_quietly()
    import tensorflow as tf

    return len(tf.config.list_physical_devices("GPU"))


def jax_gpus() -> list[str]:
    """The names of the GPUs that Keras uses on JAX."""
    if backend() != "jax":
        return []
    load_keras_quietly()
    import jax

    return [device.device_kind for device in jax.devices() if device.platform == "gpu"]


def use_cpu_kernels() -> bool:
    """Whether LiteRT and the fused head take Keras's place: on TensorFlow without a GPU."""
    return on_tensorflow() and gpu_count() == 0


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. Otherwise each step maps and zeroes its activations afresh.

    That cannot be undone, so only our own commands do it.
    """
    if on_command_line.get() and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # from malloc.h
        for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def describe_hardware() -> str:
    processor = describe_processor()
    if names := jax_gpus():
        return f"{processor}, {names[0]} on JAX"
    return f"{processor}, {counted(gpus, 'GPU')}" if (gpus := gpu_count()) else processor


def where_training_runs() -> str:
    """One line for the user, with the remedy if a card is there and cannot be used."""
    if gpu_count() or jax_gpus():
        return f"Training on the GPU ({describe_hardware()})."
    line = f"Training on the CPU ({describe_hardware()})."
    if not _has_nvidia_card() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return line
    if sys.platform == "win32":
        return f"{line} The NVIDIA card is not used: that needs WSL, and the cuda extra."
    install = 'pip install ".[cuda]"' if on_tensorflow() else 'pip install "jax[cuda12]"'
    return f"{line} The NVIDIA card is not used, for want of CUDA's libraries: {install}"


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _RECORDED_PACKAGES:
        if package := next(iter(metadata.distributions(name=name)), None):
            found[name] = package.version
    return found


def set_precision(model: "keras.Model", policy: str) -> None:
    """Change the precision that a built model computes in. Its last layer stays in float32.

    So does bilinear resizing, whose gradient under XLA is float32 whatever its input.
    """
    for layer in model.layers:
        if hasattr(layer, "layers"):  # a nested model
            set_precision(layer, policy)
        interpolates = getattr(layer, "interpolation", "nearest") != "nearest"
        layer.dtype_policy = "float32" if interpolates or layer is model.layers[-1] else policy
