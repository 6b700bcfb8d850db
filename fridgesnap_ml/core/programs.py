"""Compiled programs, kept in the cache so that each graph is converted once."""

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
from fridgesnap_ml.core.litert import LiteProgram

_CACHE_BYTES = 2_000_000_000  # beyond this, the programs that were used longest ago are dropped
_POOL_BYTES = 400_000_000

Program = Callable[..., np.ndarray]  # from one example's inputs to its output
Runtime = Callable[[bytes, int], Program]  # it loads a program for a number of threads


def _stored_paths(key: str) -> list[Path]:
    return list((cache_root() / "programs").glob(f"{key}-????????.program"))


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
    return cache_root() / "programs" / f"{key}-{zlib.crc32(program):08x}.program"


def _make_room(folder: Path) -> None:
    total = 0
    with suppress(FileNotFoundError):
        for path in sorted(folder.glob("*-????????.program"), key=lambda p: -p.stat().st_mtime):
            if (total := total + path.stat().st_size) > _CACHE_BYTES:
                path.unlink()


class ProgramPool:
    """Runs a program on batches, from any thread.

    Examples side by side keep the cores busier than one example shared out among them. Each copy
    of the program holds the weights again, so a large one has few copies.
    """

    def __init__(self, program: bytes, runtime: Runtime = LiteProgram) -> None:
        self._load, self._lock = partial(runtime, program), threading.Lock()
        self.copies = min(cores(), max(2, _POOL_BYTES // len(program)), 8)

    def __call__(self, *batches: np.ndarray) -> np.ndarray:
        """The outputs, given a batch for each of the program's inputs."""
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
        program = idle.get()
        try:
            return program(*inputs)
        finally:
            idle.put(program)

    @cached_property
    def _on_all_cores(self) -> Program:
        return self._load(cores())

    @cached_property
    def _idle(self) -> "queue.SimpleQueue[Program]":
        idle: queue.SimpleQueue[Program] = queue.SimpleQueue()
        for _ in range(self.copies):
            idle.put(self._load(cores() // self.copies))
        return idle
