"""Work shared among the cores. Threads suit files: hashing, decoding and writing release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

THREADS = min(os.cpu_count() or 1, 8)  # each may hold a large image
SHARE = 8  # items that a thread takes at once


def on_half_the_cores() -> dict[str, str]:
    """The environment for a process that works beside the server. The user's own number of threads stands."""
    return {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // 2))} | dict(os.environ)


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results in order. Only a few shares are begun ahead, so that items stream and Ctrl+C ends it soon."""
    remaining, begun = iter(items), deque[Future[list[R]]]()
    with ThreadPoolExecutor(THREADS) as pool:
        while share := list(islice(remaining, SHARE)):
            begun.append(pool.submit(list, map(work, share)))
            if len(begun) > 2 * THREADS:
                yield from begun.popleft().result()
        for future in begun:
            yield from future.result()


def batches[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
