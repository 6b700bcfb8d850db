"""What MediaPipe's ObjectDetector must be told of a detector's `.tflite` file."""

import numpy as np

from fridgesnap_ml.core.export.tflite import Tables


def decoding_options(rows: int, classes: int) -> bytes:
    """An `ObjectDetectorOptions`. Our boxes are finished, so its anchors leave them as they are."""
    table, zero, one = Tables(), np.float32(0), np.float32(1)
    anchors = table(table([table(zero, zero, one, one)] * rows))
    counts = map(np.int32, (classes, rows, 4, 0, 0, 2))  # no keypoints, but each must have 2 values
    return table.finish(table("1.0.0", anchors, table(*counts, one, one, one, one)), b"V001")
