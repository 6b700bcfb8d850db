"""Time a ResNet34-UNet training step, ours beside segmentation_models.pytorch's.

Both use bfloat16 where the hardware has it, and a GPU if Keras runs on one through JAX. The two
take turns, so that a change in the machine's speed falls on both.
"""

import subprocess
import timeit
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.errors import InputError
from data_tools.support.files import write_csv
from data_tools.support.machine import has_bfloat16
from fridgesnap_ml.core.runtime.hardware import describe_hardware, jax_gpus, keep_freed_memory

_WARM_UP, _TIMED = 4, 10
# Run by another environment's Python, since PyTorch is no dependency of ours. A step a line.
_PEER = """
import sys, timeit, torch, segmentation_models_pytorch as smp
device, use_bfloat16, size = sys.argv[1], sys.argv[2] == "True", int(sys.argv[3])
layout = {"memory_format": torch.channels_last}
model = smp.Unet("resnet34", encoder_weights=None, classes=5).to(device, **layout)
optimizer = torch.optim.Adam(model.parameters(), fused=True)
pixels, labels = torch.rand(8, 3, size, size).to(**layout), torch.randint(5, (8, size, size))
def loss_of(pixels, labels):
    with torch.autocast(device, torch.bfloat16, enabled=use_bfloat16):
        return torch.nn.functional.cross_entropy(model(pixels), labels)
if device == "cuda":
    torch.backends.cudnn.benchmark = True
    loss_of = torch.compile(loss_of)
def step():
    optimizer.zero_grad()
    loss = loss_of(pixels.to(device), labels.to(device))
    loss.backward()
    optimizer.step()
    loss.item()
for _ in sys.stdin:
    print(timeit.timeit(step, number=1), flush=True)
"""


def _our_step(size: int) -> Callable[[], object]:
    from fridgesnap_ml.core.training.precision import use_fastest_precision
    from segmentation.models import paper, zoo
    from segmentation.models.objectives import pixel_loss

    keep_freed_memory()
    model, rng = zoo.build("resnet34-unet", 5), np.random.default_rng(0)
    paper.freeze(model, "nothing")
    use_fastest_precision(model)
    model.compile("adam", pixel_loss)
    pixels = 255 * rng.random((8, size, size, 3), np.float32)
    labels = rng.integers(5, size=(8, size, size), dtype=np.int32)
    return lambda: model.train_on_batch(pixels, labels)


def parser() -> cli.Parser:
    parser = cli.Parser("results.benchmarks.unet_step", __doc__)
    parser.add_argument("python", metavar="PYTHON", help="one that has segmentation-models-pytorch")
    parser.add_argument("--out", type=Path, required=True, help="CSV file to write")
    parser.add_argument("--size", type=cli.positive, default=256)
    return parser


def main(arguments: Namespace) -> None:
    ours, turns, pipe = _our_step(arguments.size), [], subprocess.PIPE
    setting = ["cuda", "True"] if jax_gpus() else ["cpu", str(has_bfloat16())]
    command = [arguments.python, "-c", _PEER, *setting, str(arguments.size)]
    with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe) as peer:
        assert peer.stdin and peer.stdout
        for _ in range(_WARM_UP + _TIMED):
            peer.stdin.write(b"\n")
            if not (theirs := peer.stdout.readline()):
                raise InputError(f"{arguments.python} could not run segmentation_models.pytorch")
            turns.append((float(theirs), timeit.timeit(ours, number=1)))
    seconds = np.median(turns[_WARM_UP:], axis=0)
    table = pd.DataFrame({"library": ["segmentation_models.pytorch", "ours"], "seconds": seconds})
    print_table(f"One step on 8 random images of {arguments.size} px", table)
    write_csv(
        arguments.out, table.assign(batch=8, size=arguments.size, hardware=describe_hardware())
    )


if __name__ == "__main__":
    cli.run(parser, main)
