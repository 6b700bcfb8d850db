"""Keeps our work from changing the program that calls us.

Libraries keep many settings for the whole process. Whatever we need of them holds only while our
call runs. Our own commands own their process, and may set more.
"""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from data_tools.support.errors import on_command_line

OWN_THREADS = "fridgesnap"  # the start of their names
# What TensorFlow reads as it starts. Without the second, it takes all of a GPU's memory.
TENSORFLOW_SETTINGS = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
# Our own threads, and those that tqdm, joblib and tf.data keep for us. They write nothing.
_SILENT_THREADS = (
    OWN_THREADS,
    "tqdm_monitor",
    "ExecutorManagerThread",
    "QueueFeederThread",
    "Dummy-",
)
_environment_lock = threading.RLock()


def _has_streams_to_itself() -> bool:
    """Whether we can redirect a standard stream without taking it from another thread."""
    others = [t for t in threading.enumerate() if not t.name.startswith(_SILENT_THREADS)]
    return on_command_line.get() or len(others) <= 1


def unless_shared(redirection: AbstractContextManager) -> AbstractContextManager:
    """A redirection such as `redirect_stdout`, which is skipped if the caller has other threads."""
    return redirection if _has_streams_to_itself() else nullcontext()


class _HiddenStream:
    """Hides stream 2 from when the first of our threads enters until the last one leaves."""

    def __init__(self) -> None:
        self._lock, self._users, self._saved = threading.Lock(), 0, -1

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                sys.stderr.flush()
                self._saved = os.dup(2)
                with open(os.devnull, "w") as nowhere:
                    os.dup2(nowhere.fileno(), 2)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                os.dup2(self._saved, 2)
                os.close(self._saved)


_hidden_stream = _HiddenStream()


def native_logs_hidden() -> AbstractContextManager:
    """Hide what the C++ code of TensorFlow and LiteRT writes, for which they have no switch."""
    # A notebook has other threads, but what they write does not go through that stream.
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return _hidden_stream if in_notebook else unless_shared(_hidden_stream)


@contextmanager
def environment(**defaults: str) -> Iterator[None]:
    """Set variables that the user has not, for a library that reads them as it loads."""
    with _environment_lock:
        added = {name: value for name, value in defaults.items() if name not in os.environ}
        os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def quiet_loggers(*names: str) -> Iterator[None]:
    """Let these loggers report only errors."""
    levels = {name: logging.getLogger(name).level for name in names}
    for name in names:
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
