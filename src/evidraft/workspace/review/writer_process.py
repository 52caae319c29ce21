"""A pretrained writer in a process of its own, where it shares no interpreter lock with the reviewers.

The process reads one job a line and answers with one line. It ends with its standard input, and so with the server.
"""

import subprocess
import sys
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from evidraft.drafting.pretrained.request import Request
from evidraft.errors import EvidraftError
from evidraft.parallel import on_half_the_cores
from evidraft.workspace.models.writer import Pretrained

REMEMBERED = 64  # finished jobs
MOST_WAITING = 16  # cases
IDLE = 600  # seconds without a job, after which the model's memory is given back


@dataclass(frozen=True)
class Job:
    writer: Pretrained
    requests: tuple[Request, ...]


@dataclass(frozen=True)
class Written:
    texts: tuple[str, ...] = ()  # unchecked
    problem: str | None = None


_JOB, _WRITTEN = TypeAdapter(Job), TypeAdapter(Written)


class WriterProcess:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._waiting: OrderedDict[str, Job] = OrderedDict()  # by case: a new answer replaces the case's job
        self._finished: OrderedDict[Job, Written] = OrderedDict()

    def ask(self, case: str, job: Job) -> Written | None:
        """Never waits. None means that the job is under way, or in the queue. A failure is told once."""
        with self._changed:
            if written := self._finished.get(job):
                return self._finished.pop(job) if written.problem else written
            self._waiting[case] = job
            self._waiting.move_to_end(case)
            if len(self._waiting) > MOST_WAITING:
                self._waiting.popitem(last=False)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()
            self._changed.notify()
            return None

    def _work(self) -> None:
        process = None
        while job := self._next():
            process = process or _start()
            written = _exchange(process, job)
            if written is None:
                _stop(process)
                written, process = Written(problem=f"{job.writer.label} stopped. `evidraft draft` may say why."), None
            with self._changed:
                self._finished[job] = written
                self._waiting = OrderedDict((case, other) for case, other in self._waiting.items() if other != job)
                if len(self._finished) > REMEMBERED:
                    self._finished.popitem(last=False)
        if process:
            _stop(process)

    def _next(self) -> Job | None:
        """The one that was asked for last, since a reviewer may have left the others."""
        with self._changed:
            if self._changed.wait_for(lambda: self._waiting, IDLE):
                return self._waiting.popitem()[1]
            self._thread = None
            return None


def _start() -> subprocess.Popen[bytes]:
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    # A library's message could quote the prompt, so none reaches the server's log.
    return subprocess.Popen(command, env=on_half_the_cores(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def _exchange(process: subprocess.Popen[bytes], job: Job) -> Written | None:
    assert process.stdin and process.stdout
    with suppress(OSError, ValueError):
        process.stdin.write(_JOB.dump_json(job) + b"\n")
        process.stdin.flush()
        return _WRITTEN.validate_json(process.stdout.readline())
    return None


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # whatever a library prints is no answer
    for line in sys.stdin.buffer:
        job = _JOB.validate_json(line)
        try:
            written = Written(tuple(job.writer.author.write(job.requests)))
        except EvidraftError as error:
            written = Written(problem=str(error))
        answers.write(_WRITTEN.dump_json(written) + b"\n")
        answers.flush()


if __name__ == "__main__":
    _serve()
