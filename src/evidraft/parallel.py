"""Work shared among the cores. Threads suit files: hashing, decoding and writing release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, chain

CORES = os.process_cpu_count() or 1
HALF_THE_CORES = max(1, CORES // 2)
THREADS = min(CORES, 8)  # each may hold a large image
SHARE = 8  # items that a thread takes at once


def on_half_the_cores() -> dict[str, str]:
    """The environment for a process that works beside the server. The user's own number of threads stands."""
    return {"OMP_NUM_THREADS": str(HALF_THE_CORES)} | dict(os.environ)


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results in order. Only a few shares are begun ahead, so that items stream and Ctrl+C ends it soon."""
    shares = (map(work, share) for share in batched(items, SHARE, strict=False))
    with ThreadPoolExecutor(THREADS) as pool:
        yield from chain.from_iterable(pool.map(list, shares, buffersize=2 * THREADS))


def batches[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
