"""The formats that a model can be exported to."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fridgesnap_ml.core.export.coreml import write_coreml
from fridgesnap_ml.core.export.onnx import write_onnx
from fridgesnap_ml.core.export.source import ExportSource
from fridgesnap_ml.core.export.tflite import oldest_litert, write_tflite


@dataclass(frozen=True)
class ExportFormat:
    """`write` makes `file_name`, which the engine for its suffix then runs, if there is one.

    `oldest_runtime` names what a written file needs at least.
    `extra` installs the `converter`. A package is a folder of the files in `parts`.
    """

    file_name: str
    write: Callable[[ExportSource, Path], None]
    oldest_runtime: Callable[[Path], str]
    converter: str = "tensorflow"
    extra: str = ""
    parts: tuple[str, ...] = ()


_PACKAGE = (
    "Data/com.apple.CoreML/weights/weight.bin",
    "Data/com.apple.CoreML/model.mlmodel",
    "Manifest.json",
)
FORMATS = {
    "litert": ExportFormat("model.tflite", write_tflite, oldest_litert),
    "onnx": ExportFormat(
        "model.onnx", write_onnx, lambda path: "ONNX Runtime 1.13", "tf2onnx", "onnx"
    ),
    "coreml": ExportFormat(
        "model.mlpackage",
        write_coreml,
        lambda path: "iOS 16 or macOS 13",
        "coremltools",
        "coreml",
        _PACKAGE,
    ),
}
