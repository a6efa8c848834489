"""Timing a job, and measuring its memory."""

import ctypes
import ctypes.util
import gc
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence

import psutil


def seconds(job: Callable[[], object], within: float = 1) -> float:
    """The best of up to twenty runs within so many seconds, of three within twenty times that, or else of one."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < (20 if len(times) < 3 else 1) * within:
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def command(*words: object, **options: object) -> Callable[[], object]:
    return lambda: subprocess.run([str(word) for word in words], check=True, capture_output=True, **options)


def peak_bytes(job: Callable[[], object]) -> int:
    """How far the resident memory rises during a job, sampled every millisecond. Call it in a fresh process."""
    gc.collect()
    if sys.platform == "linux":
        # Otherwise the job would reuse, unseen, memory that loading the table left behind.
        ctypes.CDLL(ctypes.util.find_library("c")).malloc_trim(0)
    process = psutil.Process()
    before = process.memory_info().rss
    return highest(job, lambda: [process.memory_info().rss], 0.001)[0] - before


def highest(job: Callable[[], object], gauges: Callable[[], Sequence[int]], interval: float) -> list[int]:
    """The highest reading of each gauge during a job."""
    samples, done = [gauges()], threading.Event()

    def sample() -> None:
        while not done.wait(interval):
            samples.append(gauges())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        job()
    finally:
        done.set()
        sampler.join()
    return [max(readings) for readings in zip(*samples, strict=True)]


def print_row(cells: Sequence[object]) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_heading(title: str, names: Sequence[str]) -> None:
    print(f"\n## {title}\n")
    print_row(names)
    print_row(["---"] * len(names))


def at_least(ratio: float, must: float) -> str:
    return f"{ratio:.1f}x (must {must:g}x{'' if ratio >= must else ', MISSED'})"


def at_most(ratio: float, limit: float) -> str:
    return f"{ratio:.2f}x (at most {limit:g}x{'' if ratio <= limit else ', MISSED'})"
