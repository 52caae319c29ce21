"""Work on files, shared among the cores. Hashing, decoding and writing all release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)  # each may hold a large image
SHARE = 8  # items that a thread takes at once


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results in order. Only a few shares are begun ahead, so that items stream and Ctrl+C ends it soon."""
    remaining, begun = iter(items), deque[Future[list[R]]]()
    with ThreadPoolExecutor(THREADS) as pool:
        while share := list(islice(remaining, SHARE)):
            begun.append(pool.submit(list, map(work, share)))
            if len(begun) > 2 * THREADS:
                yield from begun.popleft().result()
        for future in begun:
            yield from future.result()
