"""The same networks in Transformers and OpenVINO, for a Python that has those and not our package.

It prints the seconds a photo of each job, in each setting.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

os.environ["CI"] = "true"  # which turns OpenVINO's telemetry off

import nncf
import openvino as ov
import torch
import transformers as hf
from PIL import Image

_SIGLIP, _OWL = "google/siglip2-base-patch16-224", "google/owlvit-base-patch32"
Work = Callable[[list[Image.Image]], object]


def _pixels(pictures: list[Image.Image], size: int) -> torch.Tensor:
    content = b"".join(each.convert("RGB").resize((size, size)).tobytes() for each in pictures)
    values = torch.frombuffer(bytearray(content), dtype=torch.uint8).view(-1, size, size, 3)
    return values.permute(0, 3, 1, 2) / 127.5 - 1


def _timed(work: Work, paths: list[str], batch: int) -> float:
    batches = [paths[at : at + batch] for at in range(0, len(paths), batch)]
    work([Image.open(path) for path in batches[0]])
    start = time.perf_counter()
    for each in batches:
        work([Image.open(path) for path in each])
    return (time.perf_counter() - start) / len(paths)


class _Embedding(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tower = hf.SiglipVisionModel.from_pretrained(_SIGLIP)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.tower(pixels, interpolate_pos_encoding=True).pooler_output


def _in_openvino(paths: list[str]) -> float:
    """With 8-bit weights, and activations that are quantised in groups of 128."""
    shape = [1, 3, 192, 192]
    model = ov.convert_model(_Embedding(), example_input=torch.zeros(shape), input=shape)
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32"}
    settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = "128"
    queue = ov.AsyncInferQueue(ov.compile_model(nncf.compress_weights(model), "CPU", settings))

    def embed(photos: list[Image.Image]) -> None:
        for photo in photos:
            queue.start_async(_pixels([photo], 192).contiguous().numpy())
        queue.wait_all()

    return _timed(embed, paths, 50)


def _in_transformers(job: dict[str, Any], dtype: torch.dtype) -> Iterator[tuple[str, float]]:
    siglip = _Embedding().to(dtype)
    owl = hf.OwlViTForObjectDetection.from_pretrained(_OWL).to(dtype)
    dino = hf.AutoModel.from_pretrained("facebook/dinov2-small").to(dtype)
    texts = [*job["names"], "food", "a food package"]
    queries = hf.AutoTokenizer.from_pretrained(_OWL)(texts, padding=True, return_tensors="pt")

    def pixels(pictures: list[Image.Image], size: int) -> torch.Tensor:
        return _pixels(pictures, size).to(dtype)

    def detect(photos: list[Image.Image]) -> None:
        """Only the networks, with as many crops as we name. The same goes for `outline`."""
        owl(**queries, pixel_values=pixels(photos, 768))
        siglip(pixels(photos, 192).repeat(job["boxes"], 1, 1, 1))

    def outline(photos: list[Image.Image]) -> None:
        dino(pixels(photos, 448))
        siglip(pixels(photos, 384))
        siglip(pixels(photos, 192).repeat(job["regions"], 1, 1, 1))

    yield "embed", _timed(lambda photos: siglip(pixels(photos, 192)), job["embed"][:48], 8)
    yield "detect", _timed(detect, job["detect"][:4], 1)
    yield "outline", _timed(outline, job["outline"][:6], 1)


def main(job: dict[str, Any]) -> None:
    torch.set_grad_enabled(False)
    rows = [("embed", "OpenVINO, 8-bit", _in_openvino(job["embed"]))]
    for dtype in ("float32", "bfloat16") if job["has_bfloat16"] else ("float32",):
        timed = _in_transformers(job, getattr(torch, dtype))
        rows += [(name, f"Transformers, {dtype}", seconds) for name, seconds in timed]
    print(json.dumps(rows))


if __name__ == "__main__":
    main(json.load(sys.stdin))
