"""The formats that a model can be exported to. Reading this table loads no converter."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExportFormat:
    """One format. If an engine runs files of its suffix, each export is checked by running it.

    Attributes:
        file_name: What is written.
        writer: The module whose `write(source, path)` writes it, and returns the oldest runtime
            that can load it.
        converter: The library that the writer needs.
        extra: The extra that installs that library.
        parts: The files inside it, if it is a folder.
    """

    file_name: str
    writer: str
    converter: str = "tensorflow"
    extra: str = ""
    parts: tuple[str, ...] = ()


_PACKAGE = (
    "Data/com.apple.CoreML/weights/weight.bin",
    "Data/com.apple.CoreML/model.mlmodel",
    "Manifest.json",
)
FORMATS = {
    "litert": ExportFormat("model.tflite", f"{__package__}.tflite"),
    "onnx": ExportFormat("model.onnx", f"{__package__}.onnx", "tf2onnx", "onnx"),
    "coreml": ExportFormat(
        "model.mlpackage", f"{__package__}.coreml", "coremltools", "coreml", _PACKAGE
    ),
}
