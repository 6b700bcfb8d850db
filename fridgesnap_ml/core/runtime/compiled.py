"""Compiled models, kept in the cache so that each Keras model is converted once.

A *runtime* is LiteRT or ONNX Runtime. A *compiled model* is the bytes that one of them loads, and a
*session* is a compiled model that has been loaded.
"""

import queue
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from data_tools.support.files import cache_root
from data_tools.support.parallel import cores, thread_map
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.runtime.litert import LiteRtSession

_CACHE_BYTES = 2_000_000_000  # beyond this, the models that were used longest ago are dropped
_POOL_BYTES = 400_000_000

Session = Callable[..., np.ndarray]  # from one example's inputs to its output
Runtime = Callable[[bytes, int], Session]  # it loads a compiled model for a number of threads


def _stored_paths(key: str) -> list[Path]:
    return list((cache_root() / "compiled").glob(f"{key}-????????.bin"))


def is_compiled(key: str) -> bool:
    return bool(_stored_paths(key))


def cached_compiled(key: str) -> bytes | None:
    """The compiled model under `key`, unless it is absent or fails the checksum in its name."""
    for path in _stored_paths(key):
        with suppress(FileNotFoundError):  # another process may be making room
            compiled = path.read_bytes()
            if path == _path(key, compiled):
                path.touch()
                return compiled
    return None


def cached_or_compiled(key: str, compile: Callable[[], bytes]) -> bytes:
    if (compiled := cached_compiled(key)) is None:
        with building_models():
            compiled = compile()
        with atomic(path := _path(key, compiled)) as draft:
            draft.write_bytes(compiled)
        _make_room(path.parent)
    return compiled


def _path(key: str, compiled: bytes) -> Path:
    return cache_root() / "compiled" / f"{key}-{zlib.crc32(compiled):08x}.bin"


def _make_room(folder: Path) -> None:
    total = 0
    with suppress(FileNotFoundError):
        for path in sorted(folder.glob("*-????????.bin"), key=lambda p: -p.stat().st_mtime):
            if (total := total + path.stat().st_size) > _CACHE_BYTES:
                path.unlink()


class SessionPool:
    """Runs a compiled model on batches, from any thread.

    Examples side by side keep the cores busier than one example shared out among them. Each copy
    of the model holds the weights again, so a large one has few copies.
    """

    def __init__(self, compiled: bytes, runtime: Runtime = LiteRtSession) -> None:
        self._load, self._lock = partial(runtime, compiled), threading.Lock()
        self.copies = min(cores(), max(2, _POOL_BYTES // len(compiled)), 8)

    def __call__(self, *batches: np.ndarray) -> np.ndarray:
        """The outputs, given a batch for each of the model's inputs."""
        examples = list(zip(*batches, strict=True))
        if len(examples) > 1:
            outputs = thread_map(lambda inputs: self.one_of_many(*inputs), examples, self.copies)
            return np.stack(list(outputs))
        with self._lock:
            return self._on_all_cores(*examples[0])[np.newaxis]

    def one_of_many(self, *inputs: np.ndarray) -> np.ndarray:
        """Run one example on a share of the cores, while other threads run others."""
        with self._lock:
            idle = self._idle
        session = idle.get()
        try:
            return session(*inputs)
        finally:
            idle.put(session)

    @cached_property
    def _on_all_cores(self) -> Session:
        return self._load(cores())

    @cached_property
    def _idle(self) -> "queue.SimpleQueue[Session]":
        idle: queue.SimpleQueue[Session] = queue.SimpleQueue()
        for _ in range(self.copies):
            idle.put(self._load(cores() // self.copies))
        return idle
