"""YOLO11n's speed, for a Python that has Ultralytics, OpenVINO, NNCF and ONNX Runtime.

Its weights are random, so it says nothing of accuracy. An answer is decoding, resizing and the
network: its non-maximum suppression is left out, in its favour. So is loading data, in training.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory

os.environ |= {"CI": "true", "YOLO_OFFLINE": "true", "ORT_DISABLE_TELEMETRY": "1"}  # no telemetry

import cv2
import nncf
import numpy as np
import onnxruntime
import openvino as ov
import torch
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel

_CLASSES, _BOXES, _BATCH = 30, 12, 8
Row = tuple[str, str, int, float]  # the job, the setting, the size and the seconds a photo


def _pixels(path: str, size: int) -> np.ndarray:
    return cv2.dnn.blobFromImage(np.asarray(cv2.imread(path)), 1 / 255, (size, size), swapRB=True)


def _best_of_three(work: Callable[[], object], count: int) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(3)) / count


def _answers(paths: list[str], size: int, folder: str) -> Iterator[Row]:
    network = DetectionModel("yolo11n.yaml", nc=_CLASSES, verbose=False).eval().fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"
    file = f"{folder}/{size}.onnx"
    torch.onnx.export(
        network, (torch.zeros(1, 3, size, size),), file, input_names=["x"], dynamo=False
    )

    def one_by_one(run: Callable[[np.ndarray], object]) -> float:
        return _best_of_three(lambda: [run(_pixels(path, size)) for path in paths], len(paths))

    def in_a_queue(queue: ov.AsyncInferQueue) -> None:
        for path in paths:
            queue.start_async(_pixels(path, size))
        queue.wait_all()

    in_onnx = partial(onnxruntime.InferenceSession(file).run, None)
    yield "one photo", "ONNX Runtime", size, one_by_one(lambda x: in_onnx({"x": x}))
    plain = ov.convert_model(file)
    examples = nncf.Dataset([_pixels(path, size) for path in paths[:4]])
    integers = nncf.quantize(plain, examples, subset_size=4, fast_bias_correction=True)
    for setting, model in {"OpenVINO": plain, "OpenVINO, 8-bit": integers}.items():
        yield "one photo", setting, size, one_by_one(ov.compile_model(model, "CPU"))
        queue = ov.AsyncInferQueue(
            ov.compile_model(model, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
        )
        yield "a folder", setting, size, _best_of_three(partial(in_a_queue, queue), len(paths))


def _training(size: int, in_bfloat16: bool) -> Row:
    network = DetectionModel("yolo11n.yaml", nc=_CLASSES, verbose=False).train()
    network.args = get_cfg()
    network.to(memory_format=torch.channels_last)
    optimizer, count = torch.optim.AdamW(network.parameters()), _BATCH * _BOXES
    batch = {
        "img": torch.rand(_BATCH, 3, size, size).to(memory_format=torch.channels_last),
        "batch_idx": torch.arange(count) // _BOXES,
        "cls": torch.randint(_CLASSES, (count, 1)),
        "bboxes": torch.hstack([torch.rand(count, 2) * 0.8 + 0.1, torch.full((count, 2), 0.1)]),
    }

    def step() -> None:
        with torch.autocast("cpu", enabled=in_bfloat16):
            loss = network.loss(batch)[0].sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    setting = f"PyTorch, {'bfloat16' if in_bfloat16 else 'float32'}"
    return "training", setting, size, _best_of_three(step, _BATCH)


def main(paths: list[str], sizes: list[int]) -> None:
    with TemporaryDirectory() as folder:
        rows = [row for size in sizes for row in _answers(paths, size, folder)]
    rows += [_training(size, in_bfloat16) for size in sizes for in_bfloat16 in (False, True)]
    print(json.dumps(rows))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
