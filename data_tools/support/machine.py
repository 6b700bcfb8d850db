"""Facts about this machine, for the record beside each measurement."""

import platform
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from data_tools.support.errors import InputError
from data_tools.support.parallel import cores


def _processor_info() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def has_bfloat16() -> bool:
    """Whether an x86 processor computes in bfloat16. Only Linux is asked; elsewhere it is False."""
    return "avx512_bf16" in _processor_info()


def describe_processor() -> str:
    """Its name, whether it has the 8-bit and 16-bit products that we use, and its cores."""
    info = _processor_info()
    name = match[1] if (match := re.search(r"model name\s*: (.+)", info)) else platform.machine()
    if "avx2" in info:
        name += " with VNNI" if "_vnni" in info else " without VNNI"
    if has_bfloat16():
        name += " and bfloat16"
    return f"{name}, {cores()} cores"


@dataclass(frozen=True)
class Cost:
    """Wall time, and the peak private memory of a process and its children (not mapped files)."""

    seconds: float
    peak_gb: float


def measure(module: str, arguments: Sequence[object]) -> Cost:
    """Run `python -m module` and watch what it uses."""
    import psutil

    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", module, *map(str, arguments)]
    process = psutil.Popen(command, stdout=sys.stderr)
    while process.poll() is None:
        try:
            uses = [each.memory_info() for each in (process, *process.children(recursive=True))]
            peak = max(peak, sum(use.rss - getattr(use, "shared", 0) for use in uses))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    if process.returncode:
        raise InputError(f"{module} ended with status {process.returncode}")
    return Cost(time.perf_counter() - start, peak / 1e9)
