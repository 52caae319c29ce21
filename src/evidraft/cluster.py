"""The same work on the machines of a Ray cluster."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from urllib.parse import urlsplit

from evidraft.errors import ClusterError, EvidraftError
from evidraft.quiet import silenced

RETRIES = 3  # of a job whose worker dies; Ray Data's own default is without end


def spread[Job](start: Callable[[], Callable[[Job], bytes]], jobs: Sequence[Job], address: str) -> Iterator[bytes]:
    """`map(start(), jobs)` on Ray Data. Each worker calls `start` once.

    A job whose worker dies is done again, up to `RETRIES` times.
    """
    with _connected(address):
        yield from _mapped(start, jobs)


def _connected(address: str) -> AbstractContextManager[object]:
    """A program that is connected to a cluster already stays so."""
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # Ray's core prints errors about Ray Data's normal work
    try:
        import ray.data
    except ImportError:
        raise ClusterError("a cluster needs Ray: install evidraft with the extra 'ray'") from None
    if ray.is_initialized():
        return nullcontext()
    try:
        if address != "auto":  # Ray itself would keep trying a mistyped address for many minutes
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname or "", head.port or 0), timeout=10).close()
        return ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise ClusterError(f"the Ray cluster at {address} cannot be joined: {str(error).splitlines()[0]}") from None


def _mapped[Job](start: Callable[[], Callable[[Job], bytes]], jobs: Sequence[Job]) -> Iterator[bytes]:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    resources = ray.cluster_resources()
    unit = "GPU" if resources.get("GPU") else "CPU"
    workers = max(1, min(len(jobs), int(resources.get(unit, 1))))
    # Ray's logs describe a data set and quote its rows, so the rows are mere numbers.
    # `ray.data.range` would make them in tasks of its own, which wait for ever where the workers have every CPU.
    numbers = ray.data.from_items([{"id": number} for number in range(len(jobs))], override_num_blocks=len(jobs))
    numbers.context.execution_options.preserve_order = True
    numbers.context.enable_progress_bars = False
    with silenced("`ray_remote_args` is deprecated"):  # `max_task_retries` is one, and has no successor yet
        done = numbers.map(
            _Worker,
            fn_constructor_args=(start, jobs),
            compute=ray.data.ActorPoolStrategy(initial_size=workers, max_size=workers),
            num_gpus=int(unit == "GPU"),
            num_cpus=1,
            max_task_retries=RETRIES,
        )
    try:
        for row in done.iter_rows():
            if row["error"]:
                raise ClusterError(f"on a worker: {row['error']}")
            yield row["result"]
    except ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError:
        raise ClusterError(
            f"a batch lost its worker {RETRIES + 1} times, so it was given up. "
            "A worker may have too little memory, or an image may crash its decoder: see the cluster's logs"
        ) from None
    except ray.exceptions.RayError as error:
        raise ClusterError(f"the cluster failed ({type(error).__name__}): see its logs, and run again") from None


class _Worker:
    def __init__(self, start: Callable[[], Callable[[Any], bytes]], jobs: Sequence[Any]) -> None:
        self._start, self._jobs = start, jobs
        self._work: Callable[[Any], bytes] | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            self._work = self._work or self._start()
            return {"result": self._work(self._jobs[row["id"]]), "error": ""}
        except EvidraftError as error:  # raised, it would be logged, and it may name a patient's file
            return {"result": b"", "error": str(error)}
