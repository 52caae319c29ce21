"""What a section of the benchmark reports, and how it takes its times."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    """One figure, of which less is better, beside a peer's from the same run."""

    name: str
    ours: float
    usual: float | None = None
    unit: str = "s"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """Each work's median time. They take turns, so that a busy moment on the machine falls on all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
