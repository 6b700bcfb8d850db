"""Compiled LiteRT programs, kept in the cache so that each graph is converted once."""

import queue
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from data_tools.support.files import cache_root
from data_tools.support.parallel import cores, thread_map
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.litert import LiteProgram

_CACHE_BYTES = 2_000_000_000  # beyond this, the programs that were used longest ago are dropped
_POOL_BYTES = 400_000_000


def _stored_paths(key: str) -> list[Path]:
    return list((cache_root() / "programs").glob(f"{key}-????????.tflite"))


def has_program(key: str) -> bool:
    return bool(_stored_paths(key))


def stored_program(key: str) -> bytes | None:
    """The program under `key`, unless it is absent or fails the checksum in its name."""
    for path in _stored_paths(key):
        with suppress(FileNotFoundError):  # another process may be making room
            program = path.read_bytes()
            if path == _path(key, program):
                path.touch()
                return program
    return None


def cached_program(key: str, compile: Callable[[], bytes]) -> bytes:
    if (program := stored_program(key)) is None:
        program = compile()
        with atomic(path := _path(key, program)) as draft:
            draft.write_bytes(program)
        _make_room(path.parent)
    return program


def _path(key: str, program: bytes) -> Path:
    return cache_root() / "programs" / f"{key}-{zlib.crc32(program):08x}.tflite"


def _make_room(folder: Path) -> None:
    total = 0
    with suppress(FileNotFoundError):
        for path in sorted(folder.glob("*-????????.tflite"), key=lambda p: -p.stat().st_mtime):
            if (total := total + path.stat().st_size) > _CACHE_BYTES:
                path.unlink()


class ProgramPool:
    """Runs a program on batches, from any thread.

    Examples side by side keep the cores busier than one example shared out among them. Each copy
    of the program holds the weights again, so a large one has few copies.
    """

    def __init__(self, program: bytes, size: int | None = None) -> None:
        self._program, self._size, self._lock = program, size, threading.Lock()
        self.copies = min(cores(), max(2, _POOL_BYTES // len(program)), 8)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        if len(batch) > 1:
            return np.stack(list(thread_map(self.one_of_many, batch, self.copies)))
        with self._lock:
            return self._on_all_cores(batch[0])[np.newaxis]

    def one_of_many(self, example: np.ndarray) -> np.ndarray:
        """Run one example on a share of the cores, while other threads run others."""
        with self._lock:
            idle = self._idle
        program = idle.get()
        try:
            return program(example)
        finally:
            idle.put(program)

    @cached_property
    def _on_all_cores(self) -> LiteProgram:
        return LiteProgram(self._program, cores(), self._size)

    @cached_property
    def _idle(self) -> "queue.SimpleQueue[LiteProgram]":
        idle: queue.SimpleQueue[LiteProgram] = queue.SimpleQueue()
        for _ in range(self.copies):
            idle.put(LiteProgram(self._program, cores() // self.copies, self._size))
        return idle
