"""A `.tflite` file with the standard metadata that MediaPipe and the Task Library read."""

import zipfile
from pathlib import Path

import flatbuffers
import numpy as np

from fridgesnap_ml.core.export.source import ExportSource
from fridgesnap_ml.core.runtime import litert
from fridgesnap_ml.core.serving.card import attach_card

# Values of the enumerations in TensorFlow Lite's metadata_schema.fbs.
_FEATURE, _IMAGE, _BOUNDING_BOX, _RGB, _NORMALIZATION, _AXIS_LABELS = 1, 2, 3, 1, 1, 2
_BOUNDARIES = 1


def write(source: ExportSource, path: Path) -> str:
    import keras
    from ai_edge_litert import schema_py_generated as schema

    card, model = source.card, source.model()
    is_transformer = any(isinstance(x, keras.layers.LayerNormalization) for x in model.layers)
    # A transformer's activations have outliers, which no fixed range can hold.
    has_ranges = card.quantize == "int8" and source.interface.takes_fixed_ranges
    photos = source.calibration() if has_ranges and not is_transformer else []
    scale = 255 / card.input_max
    converted = litert.convert(model, card.size, card.quantize, scale, [x / scale for x in photos])

    compiled = schema.ModelT.InitFromPackedBuf(converted)
    graph = compiled.subgraphs[0]
    # The converter shuffles the outputs, but its names for them are numbered in their order.
    graph.outputs = sorted(graph.outputs, key=lambda at: graph.tensors[at].name)
    for at, name in zip(
        [*graph.inputs, *graph.outputs], ["pixels", *source.output_names], strict=True
    ):
        graph.tensors[at].name = name
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(_metadata(source), np.uint8)
    entry.name, entry.buffer = "TFLITE_METADATA", len(compiled.buffers)
    compiled.buffers, compiled.metadata = (
        [*compiled.buffers, buffer],
        [*(compiled.metadata or []), entry],
    )
    builder = flatbuffers.Builder(len(converted) + 65536)
    builder.Finish(compiled.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    attach_card(path, card)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", source.labels)
        archive.writestr("known.txt", "known\n")
    return _oldest_runtime(converted)


def _oldest_runtime(compiled: bytes) -> str:
    """The oldest runtime that has every operator of a file, which the converter notes in it."""
    from ai_edge_litert import schema_py_generated as schema

    model = schema.Model.GetRootAs(compiled)
    entries = (model.Metadata(at) for at in range(model.MetadataLength()))
    entry = next(each for each in entries if each.Name() == b"min_runtime_version")
    version = model.Buffers(entry.Buffer()).DataAsNumpy().tobytes().rstrip(b"\0").decode()
    return f"TensorFlow Lite {version}, or a LiteRT or MediaPipe built on it"


class Tables:
    """Writes FlatBuffers tables from their fields, given in the order of the schema."""

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()

    def __call__(self, *fields: object) -> tuple[int]:
        """A table. A plain int is an enumeration, a list holds tables, and None is left out."""
        builder, offsets = self._builder, [self._offset(value) for value in fields]
        builder.StartObject(len(fields))
        for slot, (value, offset) in enumerate(zip(fields, offsets, strict=True)):
            if isinstance(value, int):
                builder.PrependUint8Slot(slot, value, 0)
            elif isinstance(value, np.int32):
                builder.PrependInt32Slot(slot, value, 0)
            elif isinstance(value, np.float32):
                builder.PrependFloat32Slot(slot, value, 0)
            elif offset:
                builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return (builder.EndObject(),)

    def finish(self, root: tuple[int], identifier: bytes) -> bytes:
        self._builder.Finish(root[0], identifier)
        return bytes(self._builder.Output())

    def _offset(self, value: object) -> int:
        builder = self._builder
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, np.ndarray):
            return builder.CreateNumpyVector(value)
        if isinstance(value, list):
            builder.StartVector(4, len(value), 4)
            for (table,) in reversed(value):
                builder.PrependUOffsetTRelative(table)
            return builder.EndVector()
        return value[0] if isinstance(value, tuple) else 0


def _metadata(source: ExportSource) -> bytes:
    card, table = source.card, Tables()

    def floats(value: float) -> np.ndarray:
        return np.array([value], np.float32)

    scaling = table(_NORMALIZATION, table(floats(0), floats(255 / card.input_max)))
    limits = table(floats(card.input_max), floats(0))
    picture = table(
        "pixels", "An upright photo", None, table(_IMAGE, table(_RGB)), [scaling], limits
    )

    def output(name: str) -> tuple[int]:
        # MediaPipe finds a detector's outputs by the names "location" and "score".
        if name == "boxes":
            return table("location", None, None, table(_BOUNDING_BOX, table(None, _BOUNDARIES)))
        labels = table("known.txt" if name == "known" else "labels.txt", None, _AXIS_LABELS)
        name = "score" if name == "scores" else name
        return table(name, None, None, table(_FEATURE, table()), None, None, [labels])

    outputs = list(map(output, source.output_names))
    custom = [
        table(name, np.frombuffer(stored, np.uint8))
        for name, stored in source.interface.tflite_metadata.items()
    ]
    graph = table(None, None, [picture], outputs, None, None, None, None, None, custom or None)
    version = "1.5.0" if custom else "1.0.0"  # of the oldest parser that knows these fields
    root = table(f"Food {card.kind}", None, "1", [graph], "fridgesnap-ml", None, None, version)
    return table.finish(root, b"M001")
