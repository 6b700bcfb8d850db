"""The HTTP service under load: its rate, its delays, and whether its memory stays flat."""

import io
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice

import numpy as np
import psutil

from data_tools.images.decode import read_photo
from data_tools.images.find import find_photos
from data_tools.support import cli
from results.benchmarks.common import benchmark_parser, record

_SMALL, _LARGE = (640, 480), (4000, 3000)
# The route, the photos' size, the clients at once, and the requests in each of two rounds.
_CLASSIFIER_LOADS = [
    ("predict", _SMALL, 1, 100),
    ("predict", _SMALL, 8, 300),
    ("predict", _LARGE, 8, 60),
    ("predict", _LARGE, 64, 128),
    ("detect", _SMALL, 1, 4),
    ("detect", _LARGE, 4, 8),
]
_SEGMENTER_LOADS = [("predict", _SMALL, 8, 60), ("predict", _LARGE, 8, 16)]


@contextmanager
def _server(module: str, model: object) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", module, str(model), "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.findall(r"http://[\d.:]+", process.stdout.readline())[0], process
        finally:
            process.terminate()


def _post(url: str, photo: bytes) -> float:
    """The seconds that an answer took, or NaN if the server said to try again."""
    start = time.perf_counter()
    try:
        urllib.request.urlopen(url, photo).read()
    except urllib.error.HTTPError as error:
        if error.code != 503:
            raise
        return np.nan
    return time.perf_counter() - start


def _load(url: str, server: psutil.Process, photos: list[bytes], clients: int) -> dict[str, float]:
    megabytes = []
    for _ in range(2):
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            seconds = np.array(list(pool.map(lambda photo: _post(url, photo), photos)))
        elapsed = time.perf_counter() - start
        megabytes.append(round(server.memory_info().rss / 1e6))
    return {
        "answers_a_second": np.isfinite(seconds).sum() / elapsed,
        "median_seconds": np.nanmedian(seconds),
        "p95_seconds": np.nanquantile(seconds, 0.95),
        "refused": np.isnan(seconds).mean(),
        "mb_after_round_1": megabytes[0],
        "mb_after_round_2": megabytes[1],
    }


def main(arguments: Namespace) -> None:
    photos: dict[tuple[int, int], list[bytes]] = {_SMALL: [], _LARGE: []}
    for path in islice(find_photos(arguments.data / "food-scenes/home-fridges"), 8):
        for size, own in photos.items():
            read_photo(path).resize(size).save(content := io.BytesIO(), "JPEG", quality=90)
            own.append(content.getvalue())
    rows = []
    for module, model, loads in [
        ("fridgesnap_ml.serve", "foods", _CLASSIFIER_LOADS),
        ("segmentation.serve", arguments.runs / "segmenter", _SEGMENTER_LOADS),
    ]:
        with _server(module, model) as (address, server):
            for route, size, clients, count in loads:
                sent = list(islice(cycle(photos[size]), count))
                row = {"service": module, "route": route, "size": f"{size[0]}x{size[1]}"}
                measured = _load(f"{address}/{route}", server, sent, clients)
                rows.append({**row, "clients": clients, "requests": count, **measured})
    record("benchmarks/service", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("service", __doc__), main)
